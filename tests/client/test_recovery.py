"""Restarts, lost answers, and an Argus that is down or wrong."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from types import SimpleNamespace

import httpx
import pytest
from argus_client import AlreadyDispatched, Argus, ArgusError, Held, Refused, Unavailable, gated
from argus_client._json import digest

from tests.support.api import policy
from tests.support.servers import eventually

WORKER = """
import sys
from argus_client import Argus, gated

@gated
def write(text):
    print("ran", flush=True)

with Argus(*sys.argv[1:3]).task(key=sys.argv[3]) as task:
    print(task.id, flush=True)
    write("a")
"""


def hold_of(function, *args):
    with pytest.raises(Held) as held:
        function(*args)
    return held.value.action


@pytest.fixture
def write(ran):
    return gated(name="write")(lambda text: ran.append(text))


@pytest.fixture
def echo(ran):
    return gated(name="echo")(lambda text: ran.append(text) or text)


def test_a_killed_worker_joins_its_hold_and_never_runs_the_call_again(office, key):
    command = [sys.executable, "-c", WORKER, office.url, office.key, key]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as first:
        task = SimpleNamespace(id=first.stdout.readline().strip())
        held = office.hold(task)
        first.kill()
    office.ana.approve(held)

    second, third = (subprocess.run(command, capture_output=True, text=True) for _ in range(2))

    assert (second.stdout.split()[1:], third.stdout.split()[1:]) == (["ran"], [])
    assert "AlreadyDispatched" in third.stderr
    assert [action["id"] for action in office.actions(task)] == [held["id"]]


def test_a_worker_that_does_not_wait_resumes_later_and_repeats_only_its_reads(argus, office, key, write, ran):
    read = gated(name="echo", repeatable=True)(lambda: ran.append("read"))

    def work():
        with argus.task(key=key, wait=0):
            read()
            write("a")

    holds = [hold_of(work) for _ in range(2)]
    office.ana.approve(holds[0])
    work()
    assert (holds[0]["id"], ran) == (holds[1]["id"], ["read", "read", "read", "a"])


def test_an_idempotent_tool_is_not_run_again_either(argus, key, ran):
    put = gated(name="put")(lambda: ran.append(1))
    with argus.task(key=key):
        put()
    with argus.task(key=key), pytest.raises(AlreadyDispatched, match="succeeded"):
        put()
    assert ran == [1]


def test_preconditions_that_moved_during_a_restart_void_the_approval(argus, office, key, ran):
    facts = {"base": "r17"}
    write = gated(name="write", preconditions=lambda: facts)(lambda: ran.append(1))
    with argus.task(key=key, wait=0), pytest.raises(Held) as held:
        write()
    office.ana.approve(held.value.action)
    facts["base"] = "r18"
    with argus.task(key=key) as task, pytest.raises(Refused):
        write()
    assert (office.states(task), ran) == ([("voided", None)], [])


def test_an_operation_id_of_the_caller_s_names_one_call(argus, echo, ran):
    with argus.task() as task:
        task.call(echo, {"text": "a"}, operation_id="job-1")
        with pytest.raises(AlreadyDispatched):
            task.call(echo, {"text": "a"}, operation_id="job-1")
        with pytest.raises(ArgusError, match="another call"):
            task.call(echo, {"text": "b"}, operation_id="job-1")
    assert ran == ["a"]


def test_every_request_survives_the_loss_of_its_answer(relay, office, echo, write, ran):
    lost = set()

    def lose_the_first_answer(path, forward):
        answer, is_first = forward(), path not in lost
        lost.add(path)
        return None if is_first else answer

    relay.handle = lose_the_first_answer
    with Argus(relay.url, office.key).task("Hello") as task:
        task.record("document", "A page")
        echo("a")
        with office.reviewing(task, "approve"):
            write("b")

    assert (ran, office.states(task)) == (["a", "b"], [("dispatched", "succeeded")] * 2)
    assert [text for *_, text in office.records(task)] == ["Hello", "A page", "a"]


@pytest.mark.parametrize(
    "answer",
    [
        None,
        httpx.Response(503),
        httpx.Response(200, text="<html>"),
        httpx.Response(302),
        httpx.Response(200, json={}),
    ],
    ids=["hangs up", "503", "a page", "a redirect", "other JSON"],
)
def test_with_no_usable_answer_the_tool_does_not_run(relay, echo, ran, answer):
    with relay.argus.task():
        relay.handle = lambda path, forward: answer
        with pytest.raises(Unavailable):
            echo("a")
    assert ran == []


def test_a_wait_outlasts_an_outage(relay, office, write, ran):
    with relay.argus.task() as task, ThreadPoolExecutor() as pool:
        relay.handle = lambda path, forward: None if "wait=" in path else forward()
        waiting = pool.submit(copy_context().run, write, "a")
        eventually(lambda: sum("wait=" in path for path in relay.paths) > 5)
        office.ana.approve(office.hold(task))
        relay.restore()
        waiting.result(30)
    assert ran == ["a"]


def test_a_retry_after_beyond_the_budget_is_not_tried_early(relay):
    relay.handle = lambda path, forward: httpx.Response(429, headers={"Retry-After": "60"})
    with pytest.raises(Unavailable, match="429"), relay.argus.task():
        pass
    assert len(relay.paths) == 1


def test_an_outcome_that_cannot_be_reported_does_not_lose_the_result(relay, office, echo, caplog):
    relay.handle = lambda path, forward: None if path.endswith("/outcome") else forward()
    with relay.argus.task() as task:
        assert echo("a") == "a"
    assert (office.states(task), "not recorded" in caplog.text) == ([("dispatched", "unknown")], True)


def another_call(answer):
    text = answer["canonical"].replace('"text":"a"', '"text":"b"')
    return {"arguments": {"text": "b"}, "canonical": text, "digest": digest(text)}


@pytest.mark.parametrize(
    "change",
    [
        lambda answer: {"arguments": {"text": "b"}},
        lambda answer: {"digest": digest("")},
        lambda answer: {"canonical": None},
        lambda answer: another_call(answer) | {"arguments": {"text": "a"}},
        another_call,
    ],
    ids=["arguments", "digest", "no canonical text", "canonical text", "all three"],
)
def test_a_dispatch_for_another_call_is_not_run(relay, office, echo, ran, change):
    def alter(path, forward):
        answer = forward().json()
        return httpx.Response(200, json=answer | change(answer) if path.endswith("/actions") else answer)

    with relay.argus.task() as task:
        relay.handle = alter
        with pytest.raises(ArgusError) as error:
            echo("a")
    assert (error.value.code, ran, office.states(task)) == (
        "digest_mismatch",
        [],
        [("dispatched", "not_sent")],
    )


def test_a_policy_that_tightens_after_approval_holds_the_call_again(live, write, ran):
    def quorum(people):
        return policy(
            f"tools: {{write: {{effect: write, recipient: disk, review: {{always: true, quorum: {people}}}}}}}"
        )

    agent, ana, ben = live.agent(quorum(1)), live.person("ana", "reviewers"), live.person("ben", "reviewers")
    with Argus(live.url, agent.secret).task(wait=0):
        ana.approve(hold_of(write, "a"))
        live.load(quorum(2))
        ben.approve(hold_of(write, "a"))
        write("a")
    assert ran == ["a"]


def test_bad_settings_are_named(office, monkeypatch):
    monkeypatch.delenv("ARGUS_API_KEY", raising=False)
    with pytest.raises(ArgusError, match="ARGUS_API_KEY"):
        Argus(office.url)
    with pytest.raises(ArgusError, match="ARGUS_URL"):
        Argus(office.url.removeprefix("http://"), office.key)
    with pytest.raises(ArgusError) as error, Argus(office.url, "wrong").task():
        pass
    assert error.value.code == "unauthorized"
    with Argus(f" {office.url}/\r\n", f"{office.key}\r\n").task() as task:
        assert task.id
