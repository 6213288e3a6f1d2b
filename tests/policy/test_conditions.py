import re

import pytest

from provenance.core.conditions import check_condition, evaluate, variables

ONLY_READS = "shell(args.command).all(c, c.name in ['ls', 'cat'])"
FORCES = "shell(args.command).exists(c, c.name == 'git' && '--force' in c.args)"


def result(expression, **arguments):
    return evaluate(check_condition(expression), variables(arguments, {"team": "ops"}, "ana", "bot"))


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("ls | cat", True),
        ("cat $file *.py", True),
        ("ls; rm x", False),
        ("ls > x", False),
        ("PATH=. ls", False),
        ("sudo ls", False),
        ("", None),
        ("# nothing", None),
        ("ls '", None),
        ("$x", None),
        (["ls"], None),
        (None, None),
    ],
)
def test_a_list_of_names_passes_only_those_commands(command, expected):
    assert result(ONLY_READS, command=command) is expected


def test_looking_at_unknown_arguments_is_an_error():
    assert result(FORCES, command="git push --force") is True
    assert result(FORCES, command="git push; echo $x") is False
    assert result(FORCES, command="git push $x") is None
    assert result("shell(args.command).all(c, has(c.args))", command="git push $x") is False


def test_an_unreadable_command_fails_the_whole_condition_and_logs_nothing(caplog):
    assert result("shell(args.command) != []", command="'") is None
    assert result(f"{ONLY_READS} || true", command="'") is None
    assert not caplog.records


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("args.a >", "not valid CEL: at 1:9"),
        ("amount > 1", "unknown variable 'amount'; an argument is written args.amount"),
        ("arg.a > 1", "unknown variable 'arg'; did you mean 'args'?"),
        ("args.a.all(x, y > 1)", "unknown variable 'y'"),
        ("args.a == '.all(y,' && y", "unknown variable 'y'"),
        ("args.a.startswith('x')", "unknown function 'startswith'; did you mean 'startsWith'?"),
        ("args.a.all(true)", "a loop is written list.all(item, expression)"),
        ("args.a.matches('(?!x)')", "is not a regular expression"),
        pytest.param("1" + "+1" * 20_000, "split it", id="a chain that would overflow the stack"),
    ],
)
def test_mistakes_are_found_before_any_call(expression, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        check_condition(expression)


@pytest.mark.parametrize(
    "expression",
    [
        "task.team == 'ops' && requester == 'ana' && agent == 'bot'",
        "type(args.n) == int && args.n == 5",
        "args.items.map(x, x * 2).filter( y , y > 2).exists_one(z, z == 4)",
        "!has(args.other) && size(args.items) == 2 // a comment that names nothing()",
        "string(args.n).matches('^' + r'\\d$')",
        "timestamp('2030-01-02T00:00:00Z').getFullYear() == 2030",
    ],
)
def test_accepts_and_evaluates(expression):
    assert result(expression, n=5.0, items=[1, 2]) is True


@pytest.mark.parametrize("amount", ["5000", None, True, [5000], {"a": 1}, 10**399, "\ud800"], ids=type)
def test_a_value_of_the_wrong_kind_is_an_error(amount):
    assert result("args.amount > 1000", amount=amount) is None


def test_overflow_and_a_result_that_is_not_a_boolean_are_errors():
    assert result("args.n * args.n > 0", n=2**62) is None
    assert result("args.n", n=1) is None


def test_loops_refuse_arguments_with_too_many_items():
    loop = "size(args.items.map(x, x)) > 0"
    assert result(loop, items=[0] * 999) is True
    assert result(loop, items=[0] * 200_000) is None
    assert result("size(args.items) > 0", items=[0] * 200_000) is True


def test_patterns_do_not_backtrack():
    assert result("args.text.matches('^(a+)+$')", text="a" * 1_000_000 + "b") is False
    assert result("'a'.matches(args.text)", text="(a{1000}){1000}") is None
