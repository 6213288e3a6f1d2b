import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from argusweb.cli import authoring
from provenance.core.errors import ArgusError

TOOLS = json.dumps([{"name": "get_note"}, {"name": "delete_note"}])
EXAMPLES = "format: 1\ntests:\n  - name: Tidy up\n    steps:\n      - {call: delete_note, expect: %s}\n"


def run(command, *arguments, **options):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False, **options)


@pytest.fixture
def policy(tmp_path):
    run(authoring.init, "-", "--name", "notes", "-o", tmp_path / "p.yaml", input=TOOLS)
    return tmp_path / "p.yaml"


def test_init_prints_what_it_would_write_and_never_overwrites(policy):
    assert run(authoring.init, "-", "--name", "notes", input=TOOLS).stdout == policy.read_text()
    with pytest.raises(ArgusError, match="Cannot create"):
        run(authoring.init, "-", "-o", policy, input=TOOLS)
    assert "name: notes" in policy.read_text()


def test_check_fails_on_warnings_only_when_strict(policy):
    assert run(authoring.check, "--strict", policy).output == "0 errors, 0 warnings\n"
    policy.write_text("mode: observe\n" + policy.read_text())
    result = run(authoring.check, policy)
    assert result.output.startswith(f"{policy}:1: warning: mode: ")
    assert (result.exit_code, run(authoring.check, "--strict", policy).exit_code) == (0, 1)


def test_check_goes_on_after_an_error_and_prints_no_escapes(policy, tmp_path):
    broken = tmp_path / "broken.yaml"
    broken.write_text('"\\e[2J": 1\n' + policy.read_text())
    result = run(authoring.check, broken, policy, broken, color=True)
    assert result.output.startswith(f"{broken}:1: error: \\x1b[2J: unknown key")
    assert (result.exit_code, result.output.splitlines()[-1]) == (1, "2 errors, 0 warnings")


def test_test_reports_each_failure_with_its_reasons(policy, tmp_path):
    examples = tmp_path / "e.yaml"
    examples.write_text(EXAMPLES % "held", encoding="utf-16")
    assert run(authoring.test, policy, examples).output == "1 passed, 0 failed\n"
    examples.write_text(EXAMPLES % "allowed")
    result = run(authoring.test, policy, examples)
    assert result.exit_code == 1
    assert result.output.startswith(f"{examples}:5: Tidy up: delete_note: expected allowed, got held\n")
    assert "review_required: " in result.output
    examples.write_text(EXAMPLES % "maybe")
    with pytest.raises(ArgusError, match=r"e\.yaml:5: "):
        run(authoring.test, policy, examples)


def test_the_commands_start_neither_django_nor_the_data_folder(policy, tmp_path):
    script = """
from argusweb.cli import main
main(standalone_mode=False)
from django.apps import apps
assert not apps.ready
"""
    environment = os.environ | {"ARGUS_DATA_DIR": str(tmp_path / "data")}
    done = subprocess.run(
        [sys.executable, "-c", script, "policy", "check", policy],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert (done.stdout, done.stderr) == ("0 errors, 0 warnings\n", "")
    assert not (tmp_path / "data").exists()
