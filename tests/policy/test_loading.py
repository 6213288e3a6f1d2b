import codecs

import pytest

from provenance.core.policy import InvalidDocument, load_policy

HEAD = "format: 1\nname: café\ndefault_readers: anyone\n"
POLICY = f"""{HEAD}tools:
  pay:
    effect: write
    recipient: bank
    asked_by: [pay, no, on]
    rules:
      - when: >
          args.amount >
          1000
        then: hold
"""


def problems(source):
    with pytest.raises(InvalidDocument) as raised:
        load_policy(source)
    return [str(problem) for problem in raised.value.problems]


def tool(keys):
    return f"{HEAD}tools:\n  pay:\n    effect: write\n    recipient: bank\n    {keys}\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "utf-16-le"),
        (b"", "utf-16-be"),
        (codecs.BOM_UTF32_LE, "utf-32-le"),
    ],
)
def test_every_way_of_saving_gives_the_same_policy_and_lines(mark, encoding, ending):
    def saved(text):
        return mark + text.replace("\n", ending).encode(encoding)

    assert load_policy(saved(POLICY)).model_dump() == load_policy(POLICY).model_dump()
    assert problems(saved(POLICY.replace("hold", "wait")))[0].startswith("line 13: ")


def test_bare_no_and_on_are_text_and_never_a_boolean():
    assert load_policy(POLICY).tools["pay"].asked_by == ["pay", "no", "on"]
    assert list(load_policy(POLICY.replace("  pay:", "  on:")).tools) == ["on"]
    assert problems(tool("attests: no")) == ["line 8: tools.pay.attests: write true or false, not 'no'"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("", "line 1: the file is empty"),
        ("- a", "line 1: expected a mapping"),
        (HEAD.encode("cp1252"), "line 2: the file is not UTF-8 or UTF-16"),
        (HEAD + "tools:\n\tpay: {}", "line 5: YAML does not allow a tab here"),
        (HEAD + "mode:\tobserve", "line 4: YAML does not allow a tab here"),
        (HEAD + "tools:\n\u00a0\u00a0pay: {}", "line 5: the indentation holds U+00A0"),
        (HEAD.replace(": ", ":\u00a0", 1), "line 1: the space after the colon is not a plain space"),
        (f"```yaml\n{HEAD}```", "line 1: remove the Markdown fence"),
        ("// Billing\n" + HEAD, "line 1: a comment starts with #"),
        (tool("summary: Pay: now"), "line 8: mapping values are not allowed here; text with ': '"),
        (HEAD + "mode: \x1b", "line 4: the character U+001B is not allowed"),
        (HEAD + "name: b", "line 4: the key 'name' is repeated (first on line 2)"),
        (HEAD + "tool: {}", "line 4: tool: unknown key; did you mean 'tools'?"),
        (HEAD + "mode: !!python/name:os.system a", "line 4: YAML tags are not supported"),
        (HEAD + "tools:\n  *_list: {}", "a pattern that starts with * needs quotes"),
        (HEAD + "---\n" + HEAD, "line 4: expected a single document"),
        (HEAD.replace("1", "2"), "line 1: format: should be 1, not 2"),
        ("format: 1\nname: a", "line 1: the key 'default_readers' is required"),
        (tool("review: {quorom: 2}"), "line 8: tools.pay.review.quorom: unknown key; did you mean 'quorum'?"),
        (
            tool("review: {expires: 10}"),
            "line 8: tools.pay.review.expires: a duration is a number and a unit",
        ),
        (
            tool("arguments: {to: {from: [reqest]}}"),
            "no tool gives a field 'reqest'; did you mean 'request'?",
        ),
        (tool("arguments: {to: {form: [request]}}"), "unknown key; did you mean 'from'?"),
        (
            tool("rules: [{when: amount > 1, then: hold}]"),
            "line 8: tools.pay.rules[0].when: unknown variable",
        ),
        (tool("cases: [{when: 'sh(args.a)'}]"), "line 8: tools.pay.cases[0].when: unknown function 'sh'"),
        (tool("rules:\n    - when: !has(args.a)\n      then: hold"), "quote text that starts with !"),
        (tool("rules:\n    - when: ! has(args.a)\n      then: hold"), "quote text that starts with !"),
        (tool("rules:\n    - when: “args.a > 1”\n      then: hold"), "line 9: "),
        (tool("stores: '{args.path}'"), "line 8: tools.pay.stores: a template starts with a fixed kind"),
        (
            tool("schema: {$ref: 'https://example.org/s'}"),
            "line 8: tools.pay.schema: not a usable JSON Schema",
        ),
        pytest.param("a: " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("a: &a [*a]", "too large or too deep", id="an alias to itself"),
        pytest.param("#" * 2**21, "larger than 1 MiB", id="large"),
    ],
)
def test_a_mistake_is_named_with_its_line(source, expected):
    assert expected in problems(source)[0]


def test_all_mistakes_are_reported_in_the_order_of_the_file():
    found = problems(tool("idempotent: 1\n    zzz: 1") + "audit: maybe")
    assert [problem.split(":")[0] for problem in found] == ["line 8", "line 9", "line 10"]


def test_a_value_that_fits_no_type_is_one_problem():
    assert problems(tool("limits: [{sum: {amount: lots}}]")) == [
        "line 8: tools.pay.limits[0].sum.amount: expected a number, not 'lots'"
    ]


def test_aliases_and_merges_work_but_cannot_blow_up():
    policy = load_policy(HEAD + "tools:\n  a: &a {effect: read, recipient: x}\n  b: {<<: *a, effect: write}")
    assert (policy.tools["b"].effect, policy.tools["b"].recipient) == ("write", ["x"])
    bomb = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
    assert "once aliases are expanded" in problems(bomb)[0]
    long_text = f"a: &a '{'x' * 500_000}'\nb: [{'*a, ' * 1000}]"
    assert "once aliases are expanded" in problems(long_text)[0]
