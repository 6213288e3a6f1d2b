import asyncio
import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from datetime import date
from decimal import Decimal

import pytest
from argus_client import ArgusError, Held, Refused, current_dispatch, gated
from pydantic import BaseModel, SecretStr


class Address(BaseModel):
    city: str
    country: str = "DE"


@pytest.fixture(params=["sync", "async"])
def pay(request, ran):
    """`send_money` behind the decorator, as a plain call either way."""

    def send_money(recipient: str, amount: Decimal, currency: str = "EUR", day: date | None = None):
        ran.append((recipient, amount, currency, day))
        return "paid"

    async def later(recipient: str, amount: Decimal, currency: str = "EUR", day: date | None = None):
        return send_money(recipient, amount, currency, day)

    def call(*args, on_refusal="raise", **kwargs):
        gate = gated(name="send_money", on_refusal=on_refusal)
        if request.param == "sync":
            return gate(send_money)(*args, **kwargs)
        return asyncio.run(gate(later)(*args, **kwargs))

    return call


def test_an_allowed_call_runs_with_the_values_that_argus_saw(argus, office, pay, ran):
    with argus.task("Pay acct-1.") as task:
        assert pay("acct-1", "84.20", day=date(2027, 1, 2)) == "paid"

    [action] = office.actions(task)
    assert action["arguments"] == {
        "recipient": "acct-1",
        "amount": "84.20",
        "currency": "EUR",
        "day": "2027-01-02",
    }
    assert (ran, action["outcome"]) == ([("acct-1", Decimal("84.20"), "EUR", date(2027, 1, 2))], "succeeded")
    assert office.records(task)[-1] == ("tool_result", "send_money", "paid")


def test_a_held_call_runs_only_once_approved(argus, office, pay, ran):
    before = []
    with argus.task("Pay my bill.") as task, office.reviewing(task, "approve", lambda: before.extend(ran)):
        assert pay("acct-2", 5) == "paid"
    assert (before, len(ran)) == ([], 1)


def test_a_rejection_is_an_exception_or_a_message(argus, office, pay, ran):
    with argus.task("Pay my bill.") as task:
        with (
            office.reviewing(task, "reject", comment="Not ours"),
            pytest.raises(Refused, match="Not ours") as no,
        ):
            pay("acct-2", 5)
        assert "Not ours" in pay("acct-2", 5, on_refusal="message")
    assert (no.value.code, ran) == ("rejected", [])
    assert pickle.loads(pickle.dumps(no.value)).action == no.value.action


def test_a_blocked_call_does_not_run(argus, pay, ran):
    with argus.task("Pay acct-1.") as _, pytest.raises(Refused, match="policy_rule") as no:
        pay("acct-1", 9001)
    assert (no.value.code, ran) == ("blocked", [])


def test_an_amended_call_runs_as_amended_and_the_model_is_told(argus, office, pay, ran):
    amended = {"recipient": "acct-2", "amount": 50, "currency": "EUR"}
    with argus.task("Pay my bill.") as task, office.reviewing(task, "amend", arguments=amended):
        told = pay("acct-2", 500, on_refusal="message")
    assert ran == [("acct-2", Decimal(50), "EUR", None)]
    assert ("amended" in told, '"amount": 50' in told, told.endswith("paid")) == (True, True, True)
    assert office.states(task) == [("superseded", None), ("dispatched", "succeeded")]


@pytest.mark.parametrize(
    "change",
    [{}, {"currency": 7}, {"currency": "EUR", "urgent": True}],
    ids=["drops a default", "wrong type", "unknown parameter"],
)
def test_an_amendment_that_the_function_cannot_take_exactly_is_not_sent(argus, office, pay, ran, change):
    amended = {"recipient": "acct-2", "amount": 50} | change
    with argus.task("Pay my bill.") as task, office.reviewing(task, "amend", arguments=amended):
        with pytest.raises(ArgusError) as error:
            pay("acct-2", 500)
        assert (error.value.code, ran, office.states(task)[-1]) == (
            "invalid_arguments",
            [],
            ("dispatched", "not_sent"),
        )


def test_an_amendment_that_the_policy_blocks_runs_neither_call(argus, office, pay, ran):
    amended = {"recipient": "acct-2", "amount": 9500, "currency": "EUR"}
    with argus.task("Pay my bill.") as task, office.reviewing(task, "amend", arguments=amended):
        assert "amended this call. This call was blocked" in pay("acct-2", 500, on_refusal="message")
    assert ran == []


def test_a_list_changed_while_waiting_reaches_the_tool_as_approved(argus, office):
    write, lines = gated(name="write")(lambda lines: lines), ["a"]
    with argus.task() as task, office.reviewing(task, "approve", lambda: lines.append("rm -rf")):
        assert write(lines) == ["a"]


@pytest.mark.parametrize(
    "value",
    [
        2**53 + 1,
        1e20,
        5.0,
        "a\0\u202e😀",
        {"😀": [None, True]},
        Decimal("1.10"),
        date(2027, 1, 2),
        Address(city="Ulm"),
    ],
    ids=repr,
)
def test_a_value_with_no_annotation_comes_back_equal(argus, value):
    with argus.task():
        back = gated(name="echo")(lambda value: value)(value)
    assert (back, type(back)) == (value, type(value))


def test_every_kind_of_parameter_is_bound(argus, office):
    connection = object()

    class Tools:
        @gated(ignore=["db"])
        def echo(self, first: "int", /, *rest, to: Address, db=connection, **more):
            return self, first, rest, to, db, more

    tools = Tools()
    with argus.task() as task:
        assert tools.echo("1", 2, to={"city": "Ulm"}, x=3) == (
            tools,
            1,
            (2,),
            Address(city="Ulm"),
            connection,
            {"x": 3},
        )
    assert office.actions(task)[0]["arguments"] == {
        "first": 1,
        "rest": [2],
        "to": {"city": "Ulm", "country": "DE"},
        "x": 3,
    }


@pytest.mark.parametrize(
    "value", [float("nan"), [float("inf")], object(), {"a": object()}, SecretStr("s"), "\ud800"], ids=range(6)
)
def test_a_value_that_json_cannot_carry_exactly_is_refused(argus, ran, value):
    with argus.task(), pytest.raises(ArgusError, match=r"not valid|surrogate"):
        gated(name="echo")(lambda value: ran.append(value))(value)
    assert ran == []


@pytest.mark.parametrize(
    ("error", "outcome"),
    [(KeyError("x"), "failed"), (TimeoutError(), "unknown"), (KeyboardInterrupt(), "unknown")],
)
def test_a_tool_s_error_is_reported_and_raised(argus, office, error, outcome):
    @gated
    def echo():
        raise error

    with argus.task() as task, pytest.raises(type(error)):
        echo()
    assert office.states(task) == [("dispatched", outcome)]


def nested(depth):
    return [nested(depth - 1)] if depth else []


@pytest.mark.parametrize(
    "result", [lambda: "x" * 9 * 2**20, lambda: nested(70), lambda: iter([1])], ids=["large", "deep", "lazy"]
)
def test_a_result_that_cannot_be_sent_is_reported_without_its_content(argus, office, result):
    value = result()
    with argus.task() as task:
        called = task.call(lambda: value, name="echo")
    assert (called.value is value, called.record, office.states(task)) == (
        True,
        None,
        [("dispatched", "succeeded")],
    )
    assert next(iter(value))


@pytest.mark.parametrize(
    ("result", "text"),
    [
        (b"\xff!", "\ufffd!"),
        ("\ud800", "\ufffd"),
        ([float("nan")], '["NaN"]'),
        ({"n": Decimal("1.0")}, '{"n":"1.0"}'),
    ],
    ids=ascii,
)
def test_an_odd_result_is_recorded(argus, result, text):
    with argus.task() as task:
        assert task.read(task.call(lambda: result, name="echo").record).content == text


def test_preconditions_are_read_afresh_at_dispatch(argus, office, ran):
    head = {"main": "r17"}
    write = gated(name="write", preconditions=lambda branch: {"base": head[branch]})(
        lambda branch: ran.append(branch)
    )
    with argus.task() as task:
        with office.reviewing(task, "approve", lambda: head.update(main="r18")), pytest.raises(Refused) as no:
            write("main")
        assert (no.value.code, ran) == ("voided", [])
        with office.reviewing(task, "approve"):
            write("main")
    assert ran == ["main"]


def test_equal_calls_in_parallel_are_separate_actions(argus, office):
    @gated
    async def echo():
        return current_dispatch().operation_id

    async def main():
        async with argus.task() as task:
            return task, await asyncio.gather(*(echo() for _ in range(5)))

    task, operations = asyncio.run(main())
    assert (len(set(operations)), office.states(task)) == (5, [("dispatched", "succeeded")] * 5)


def test_a_call_outside_a_task_does_not_run(argus, ran):
    echo = gated(name="echo")(lambda: ran.append(1))
    with argus.task(), ThreadPoolExecutor() as pool:
        assert pool.submit(echo).exception().code == "no_task"
        pool.submit(copy_context().run, echo).result()
    with pytest.raises(ArgusError, match="outside"):
        echo()
    assert ran == [1]


def test_leaving_a_task_with_no_key_cancels_its_holds(argus, office):
    with argus.task(wait=0.1) as task, pytest.raises(Held):
        gated(name="write")(lambda: None)()
    assert office.states(task) == [("cancelled", None)]


def test_the_decorator_keeps_the_signature_and_refuses_generators():
    async def search(query: str, limit: int = 3):
        """Finds things."""

    wrapped = gated(search)
    assert (inspect.signature(wrapped), wrapped.__doc__) == (inspect.signature(search), "Finds things.")
    assert inspect.iscoroutinefunction(wrapped)
    with pytest.raises(TypeError, match="generator"):
        gated(lambda: (yield))
