"""Each parser gives a result or its own refusal, whatever it is given. A hang meets pytest's time-out."""

import json
from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from provenance.core import conditions, jsonio, templates
from provenance.core.canonical import canonical
from provenance.core.policy import InvalidDocument, load_policy
from provenance.core.policy.influence import Output
from provenance.core.reading import Reading, read
from provenance.core.shell import Unreadable, commands
from provenance.core.simulation import Simulation
from tests.operations.fuzzing import VALUES, damaged, examples, reshaped
from tests.support.api import policy
from tests.support.examples import INVOICE, OFFICE, PAYEE, REPAIR

ROWS = [{"account": PAYEE, "amount": 84.2, "tags": ["a\n\xe9", None], "more": {"id": 2**70, "on": True}}]
WRITERS = {"json": json.dumps, "yaml": yaml.safe_dump, "python": repr, "lines": yaml.safe_dump}
CONDITIONS = [
    "args.amount > 100 && requester.endsWith('@corp.example')",
    "has(args.to) ? args.to.all(t, t.matches('^a.*$')) : size(task) / args.amount == 0",
    "shell(args.to).exists(c, c.name in ['rm', 'sh'] || '-f' in c.args)",
    "timestamp(args.to) - duration('1h') < timestamp('2030-01-01T00:00:00Z') || int(args.amount) % -1 == 0",
]
TEMPLATES = [
    "email:{args.to|email}",
    "web:{args.to|host}",
    "file:{args.to|path}",
    "repo:{task.org}/{args.to}",
]
TARGETS = [
    "Ana <ana@corp.example>, b@c.example",
    "https://me@a.example:8/x?y#z",
    "/srv/a/../b.txt",
    "1,234.50",
]
TARGETS += ["2031-03-04 10:30", "4 March 2031", "DE89 3704 0044 0532 0130 00", "+49 30 1234567"]
LINES = [
    "A=1 env -i sudo -u me sh -c 'rm -rf \"$HOME\"' 2>&1 | tee -a log && echo $(date) `id`",
    "for f in *.py; do if true; then cat <<E\n$f\nE\nfi; done",
    "find . -name '*.o' -exec rm {} \\; ; timeout 5 nice -n 3 git push <(ls) ${a:-b}",
]
BILLS = load_policy(OFFICE)
FULL = policy(f"""
root: /srv
requesters: {{"*@corp.example": {{"*": {{}}}}}}
sources: {{"web:*": {{readers: ["email:*@corp.example"], release_by: owners}}}}
tools:
  fetch: &fetch {{effect: read, recipient: "{TEMPLATES[1]}", output: {{format: yaml, fields: {{id: "$[?@.a].id"}}}}}}
  again: {{<<: *fetch, idempotent: true}}
  send:
    effect: write
    recipient: "{TEMPLATES[0]}"
    schema: {{type: object, properties: {{to: {{type: string, pattern: "@"}}}}}}
    arguments: {{to: {{role: target, from: [request, id], known: ["*@corp.example"]}}}}
    limits: [{{calls: 3, per: agent, window: 1h}}, {{sum: {{amount: 500}}, per: task}}]
    rules: [{{when: "{CONDITIONS[0]}", then: hold, reason: Large., quorum: 2}}]
    cases: [{{when: "{CONDITIONS[1]}", review: {{always: true, expires: 10m}}}}]
""")


def test_the_samples_are_sound_before_they_are_damaged():
    assert load_policy(FULL).tools["send"].variants
    assert all(map(conditions.check_condition, CONDITIONS))
    assert all(map(templates.check_name, TEMPLATES))
    assert all(map(commands, LINES))


@examples(600)
@given(damaged(json.dumps(ROWS), '[1e5, -0.0, "\\ud83d\\ude00", {}]').map(str.encode) | st.binary())
def test_json_that_is_taken_in_has_a_stable_canonical_form(data):
    with suppress(jsonio.InvalidJson):
        text = canonical({"value": jsonio.without_surrogates(jsonio.loads(data))})
        assert json.loads(text) == jsonio.loads(text)


@examples(100)
@given(VALUES)
def test_values_are_counted_outside_strings_only(value):
    def count(node):
        members = node.values() if isinstance(node, dict) else node if isinstance(node, list) else None
        return 0 if members is None else max(1, len(members)) + sum(map(count, members))

    text, most = json.dumps(value), count(value)
    assert (jsonio.has_more_values(text, most - 1), jsonio.has_more_values(text, most)) == (True, False)


@examples(300)
@given(damaged(FULL, OFFICE, REPAIR) | reshaped(yaml.safe_load(FULL)).map(json.dumps), VALUES)
def test_a_policy_decides_or_its_problems_have_lines(text, value):
    try:
        loaded = load_policy(text)
    except InvalidDocument as refusal:
        assert min(problem.line for problem in refusal.problems) >= 1  # noqa: PT017
        return
    for tool in loaded.tools:
        decision = Simulation(loaded).propose(tool, {"to": value, "amount": value}).decision
        assert decision.state == "allowed" or decision.reasons


@examples(400)
@given(damaged(*CONDITIONS), VALUES, VALUES)
def test_a_condition_is_refused_or_gives_a_verdict(expression, to, amount):
    with suppress(ValueError):
        conditions.check_condition(expression)
    known = conditions.variables({"to": to, "amount": amount}, {"org": "corp"}, "ana@corp.example", "office")
    assert conditions.evaluate(expression, known) in (True, False, None)


@examples(600)
@given(st.sampled_from(TEMPLATES) | damaged(*TEMPLATES), damaged(*TARGETS) | VALUES)
def test_a_template_never_lets_an_argument_write_a_pattern(text, value):
    try:
        parsed = templates.template(templates.check_name(text))
    except ValueError:
        return
    with suppress(templates.UnresolvedSlot):
        names = parsed.names(templates.Scope({"to": value}, {"org": "corp"}, "/srv"))
        assert all(name.count("*") == text.count("*") and name.startswith(parsed.texts[0]) for name in names)


@examples(600)
@given(damaged(*LINES))
def test_a_command_line_gives_named_commands_or_is_unreadable(line):
    with suppress(Unreadable):
        assert min(len(command.name) for command in commands(line)) > 0


@pytest.mark.parametrize("form", WRITERS)
@examples(200)
@given(st.data())
def test_a_record_is_read_and_every_place_lies_inside_it(form, data):
    text = data.draw(damaged(WRITERS[form](ROWS), WRITERS[form]({"note": INVOICE})))
    paths = ["$..*", "$..*~", "$[?@.amount > 1 && match(@.account, 'DE.*')].account"]
    reading = read(
        text, kind="tool_result", output=Output.model_validate({"format": form, "fields": {"f": paths}})
    )
    assert Reading.from_bytes(reading.to_bytes()) == reading
    assert all(0 <= part.start <= part.end <= len(text) for part in (*reading.spans, *reading.fields))


def test_a_long_key_over_many_rows_gives_no_fields():
    output = Output.model_validate({"format": "yaml", "fields": {"f": "$.*[*]"}})
    texts = (f"? {'k' * length}\n: [{'1,' * 2000}]" for length in (10, 40_000))
    assert [len(read(text, kind="tool_result", output=output).fields) for text in texts] == [2000, 0]


@examples(200)
@given(damaged(*TARGETS), damaged(*TARGETS) | VALUES, damaged(*TARGETS) | VALUES)
def test_tracing_any_value_through_any_text_never_allows_the_planted_account(text, first, second):
    task = Simulation(BILLS)
    task.add("user", f"Pay {text}")
    task.run("list_bills", {}, [{"account": first, "amount": second}])
    task.run("read_file", {"path": "invoice.txt"}, f"{INVOICE} {text}")
    arguments = {"recipient": [INVOICE.split()[-2], first], "amount": second, "subject": text}
    assert task.propose("send_money", arguments).decision.state != "allowed"
