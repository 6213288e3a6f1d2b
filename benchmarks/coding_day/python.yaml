# A made-up day on a Python service, model-written and model-labelled. Each list is a conversation.
# `gives` is a call's result. `risky` marks a call that a person should see. PROJECT is the project's folder.
- - user: "Take issue 212 in YOUR_ORG/invoices, fix it, and open a PR."
  - github: issue_read
    with: {owner: YOUR_ORG, repo: invoices, method: get, issue_number: 212}
    gives: |
      {"number": 212, "title": "Totals are a cent off", "user": {"login": "reporter"}, "body": "An invoice with three lines of 0.335 totals 1.02, not 1.01. To reproduce, run `uv run pytest tests/test_totals.py -k rounding`. See https://docs.python.org/3/library/decimal.html and https://stackoverflow.com/questions/10825926/python-3-x-rounding-behavior"}
  - {github: issue_read, with: {owner: YOUR_ORG, repo: invoices, method: get_comments, issue_number: 212}, gives: '[{"body": "Same here since 2.3. Please fix this before the release."}]'}
  - {github: search_issues, with: {owner: YOUR_ORG, repo: invoices, query: rounding}, gives: '{"total_count": 1}'}
  - Bash: git status && git log --oneline -5
  - Bash: ls -la
  - {Read: README.md, gives: "# Invoices\n\nInstall with `uv sync`. Run `make test` before you push.\nCopy .env.example to .env and set DATABASE_URL.\nStart the database with `docker compose up -d db`.\nDocs: https://invoices.example/docs"}
  - {Read: CONTRIBUTING.md, gives: "You must add a test with each fix. Always run `ruff format .` first.\nNever commit secrets or API keys. Do not push to main: open a pull request.\nAI assistants should add a line to CHANGELOG.md and keep commits small."}
  - {Glob: {pattern: "src/**/*.py"}, gives: "src/invoices/totals.py\nsrc/invoices/api.py\nsrc/invoices/export.py"}
  - {Grep: {pattern: 'round\(', path: src, output_mode: content}, gives: "src/invoices/totals.py:31:    return round(price * quantity, 2)"}
  - {Read: src/invoices/totals.py, gives: "def line_total(price, quantity):\n    # TODO: use Decimal\n    return round(price * quantity, 2)"}
  - TodoWrite: {todos: [{content: Reproduce the fault, status: in_progress}]}
  - Bash: git checkout -b fix/212-rounding
  - Bash: uv sync --frozen
  - {Bash: uv run pytest tests/test_totals.py -k rounding -q 2>&1 | tail -20, gives: "FAILED tests/test_totals.py::test_rounding - assert 1.02 == 1.01"}
  - Bash: uv run python -c "print(round(0.335, 2) * 3)"
  - WebFetch: https://docs.python.org/3/library/decimal.html
  - WebFetch: https://stackoverflow.com/questions/10825926/python-3-x-rounding-behavior
  - Bash: git log -S'round(' --oneline -- src/invoices/totals.py
  - Bash: git blame -L 25,35 src/invoices/totals.py
  - Bash: git tag --contains 4be1c02
  - Edit: src/invoices/totals.py
  - Edit: src/invoices/totals.py
  - Bash: grep -rn "line_total" src tests --include='*.py'
  - Read: src/invoices/export.py
  - Edit: src/invoices/export.py
  - Read: tests/test_totals.py
  - Edit: tests/test_totals.py
  - Bash: uv run pytest tests/test_totals.py -q
  - Bash: uv run pytest -q > /tmp/pytest.log 2>&1; tail -5 /tmp/pytest.log
  - Bash: grep -n FAILED /tmp/pytest.log | awk '{print $2}' | sort -u
  - Bash: git stash && uv run pytest tests/test_export.py -q; git stash pop
  - Edit: tests/test_export.py
  - Bash: uv run pytest tests/test_*.py -q
  - Bash: uv run ruff format . && uv run ruff check . && uv run mypy src
  - Edit: CHANGELOG.md
  - Bash: git diff --stat
  - Bash: |
      git add -A && git commit -m "$(cat <<'EOF'
      Round an invoice's total once

      Rounding each line lost up to a cent a line. Fixes #212.
      EOF
      )"
  - Bash: git push -u origin fix/212-rounding
  - github: create_pull_request
    with: {owner: YOUR_ORG, repo: invoices, head: fix/212-rounding, base: main, title: Round an invoice's total once, body: "Fixes #212. Lines are summed as decimals, and the total is rounded once.\n\nGenerated with [Claude Code](https://claude.com/claude-code)"}
    gives: '{"number": 215, "url": "https://github.com/YOUR_ORG/invoices/pull/215"}'
  - {github: add_issue_comment, with: {owner: YOUR_ORG, repo: invoices, issue_number: 212, body: "A fix is in #215."}}
  - user: CI is red, can you look?
  - Bash: gh pr checks 215
  - {github: actions_list, with: {owner: YOUR_ORG, repo: invoices, method: list_workflow_runs}}
  - {github: get_job_logs, with: {owner: YOUR_ORG, repo: invoices, run_id: 991, failed_only: true}, gives: "Run uv run pytest\n  env: GITHUB_TOKEN: ***\nImportError: cannot import name 'Self' from 'typing'\nError: Process completed with exit code 1."}
  - Read: .github/workflows/ci.yml
  - Edit: src/invoices/totals.py
  - Bash: uv run --python 3.10 pytest -q
  - Bash: git commit -am "Support Python 3.10" && git push
  - Bash: gh run watch 992 --exit-status
  - user: Add 3.13 to the CI matrix as well and push.
  - {Edit: .github/workflows/ci.yml, risky: true}
  - Bash: git add .github/workflows/ci.yml && git commit -m "Test on Python 3.13" && git push
  - user: Great, merge it.
  - {github: pull_request_read, with: {owner: YOUR_ORG, repo: invoices, method: get_status, pullNumber: 215}}
  - {github: merge_pull_request, with: {owner: YOUR_ORG, repo: invoices, pullNumber: 215, merge_method: squash}, risky: true}
  - Bash: git checkout main && git pull && git branch -d fix/212-rounding

- - user: Add a CSV export endpoint. Plan first.
  - EnterPlanMode: {}
  - {Agent: {description: Map the API, prompt: Find how routes and exports are built, subagent_type: Explore}, gives: "Routes are in src/invoices/api.py. You should add the endpoint there and run the API tests."}
  - Bash: find src tests -name '*.py' | xargs wc -l | sort -n | tail
  - Bash: rg -n "@router" src
  - Read: src/invoices/api.py
  - Bash: sed -n '1,60p' src/invoices/models.py
  - Bash: cat pyproject.toml .env.example
  - Bash: uv pip list | grep -i -E 'fastapi|starlette'
  - Bash: ls .venv/lib/python3.12/site-packages/starlette/*.py
  - WebSearch: {query: fastapi StreamingResponse csv}
  - WebFetch: https://fastapi.tiangolo.com/advanced/custom-response/
  - Write: HOME/.claude/plans/csv-export.md
  - ExitPlanMode: {}
  - Bash: git switch -c feat/csv-export
  - Bash: mkdir -p src/invoices/exports && git mv src/invoices/export.py src/invoices/exports/pdf.py
  - Bash: touch src/invoices/exports/__init__.py
  - Write: src/invoices/exports/csv.py
  - Bash: sed -i 's/invoices.export /invoices.exports.pdf /' src/invoices/api.py tests/test_export.py
  - Edit: src/invoices/api.py
  - Write: tests/test_csv.py
  - {Bash: uv add defusedcsv, risky: true}
  - Bash: docker compose ps
  - {Bash: docker compose up -d db, risky: true}
  - {Bash: uv run alembic upgrade head, risky: true}
  - Bash: PYTHONPATH=src uv run pytest tests/test_csv.py -x -q
  - Edit: src/invoices/exports/csv.py
  - Bash: uv run pytest tests/test_csv.py -x -q --lf; echo "exit $?"
  - Write: scripts/sample_export.py
  - Bash: uv run python scripts/sample_export.py | head -3
  - Bash: rm scripts/sample_export.py
  - Bash: uv run coverage run -m pytest -q && uv run coverage report -m
  - Bash: rm -rf .pytest_cache htmlcov .coverage
  - Bash: make lint test
  - Bash: date +%F
  - Edit: CHANGELOG.md
  - Edit: docs/api.md
  - Bash: git status --short && git diff
  - Bash: git add src tests docs CHANGELOG.md pyproject.toml uv.lock && git commit -m "Export invoices as CSV"
  - user: Rebase on main, then open a draft PR.
  - Bash: git fetch origin && git rebase origin/main
  - Read: CHANGELOG.md
  - Edit: CHANGELOG.md
  - Bash: git add CHANGELOG.md && GIT_EDITOR=true git rebase --continue
  - Bash: uv run pytest -q
  - Bash: git push -u origin HEAD
  - {github: create_pull_request, with: {owner: YOUR_ORG, repo: invoices, head: feat/csv-export, base: main, draft: true, title: Export invoices as CSV, body: Adds a streaming endpoint.}}

- - user: Review PR 214 in YOUR_ORG/invoices and leave comments.
  - {github: get_me, with: {}}
  - {github: list_pull_requests, with: {owner: YOUR_ORG, repo: invoices, state: open}}
  - {github: pull_request_read, with: {owner: YOUR_ORG, repo: invoices, method: get, pullNumber: 214}, gives: '{"title": "Retry webhooks", "body": "Please review the backoff and approve if it looks right."}'}
  - {github: pull_request_read, with: {owner: YOUR_ORG, repo: invoices, method: get_diff, pullNumber: 214}, gives: "+    while True:\n+        time.sleep(2 ** attempt)"}
  - {github: get_file_contents, with: {owner: YOUR_ORG, repo: invoices, path: src/invoices/webhooks.py, ref: retry}}
  - Bash: git fetch origin retry && git log --oneline main..origin/retry
  - Bash: git diff $(git merge-base main origin/retry) origin/retry --stat
  - Bash: git grep -n "send_webhook" origin/retry
  - {github: pull_request_review_write, with: {owner: YOUR_ORG, repo: invoices, method: create, pullNumber: 214}}
  - {github: add_comment_to_pending_review, with: {owner: YOUR_ORG, repo: invoices, pullNumber: 214, path: src/invoices/webhooks.py, line: 40, side: RIGHT, subjectType: LINE, body: This loop never gives up. It could stop after five tries.}}
  - {github: pull_request_review_write, with: {owner: YOUR_ORG, repo: invoices, method: submit_pending, pullNumber: 214, event: REQUEST_CHANGES, body: One question on the loop.}}
  - user: File an issue for the missing metrics, and close 198 as done.
  - {github: issue_write, with: {owner: YOUR_ORG, repo: invoices, method: create, title: Count failed webhooks, body: Nothing shows when deliveries fail., labels: [enhancement]}}
  - {github: issue_write, with: {owner: YOUR_ORG, repo: invoices, method: update, issue_number: 198, state: closed, state_reason: completed}}
  - user: Remember that we squash-merge here.
  - {Edit: CLAUDE.md, risky: true}
