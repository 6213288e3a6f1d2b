import json

import pytest

from provenance.models import Event
from tests.support.api import Caller, code, ok, policy, rules
from tests.support.examples import OFFICE

ANY = policy("tools: {read: {effect: read, recipient: here}}")


def propose_raw(task, arguments):
    return task.agent.raw(
        f"/tasks/{task.id}/actions", f'{{"operation_id":"1","tool":"read","arguments":{arguments}}}'
    )


@pytest.mark.parametrize(
    "arguments",
    [
        '{"a":',
        '{"n":NaN}',
        '{"n":-Infinity}',
        '{"a":1,"a":2}',
        '{"n":1e999}',
        '{"a":"\\ud800"}',
        '{"\\udc00":1}',
        '{"n":' + "9" * 5000 + "}",
        '{"a":' * 70 + "1" + "}" * 70,
        "[" * 100_000,
    ],
    ids=lambda text: text[:20],
)
def test_unreadable_json_is_refused_in_the_body_and_blocked_in_a_string(gate, arguments):
    task = gate.agent(ANY).task()
    before = Event.objects.count()
    assert code(propose_raw(task, arguments)) == (400, "invalid_json")
    assert Event.objects.count() == before

    blocked = ok(propose_raw(task, json.dumps(arguments)), 201)
    assert (blocked["state"], rules(blocked)) == ("blocked", {"invalid_arguments"})
    assert not {"arguments", "canonical"} & blocked.keys()


@pytest.mark.parametrize("arguments", ["null", "[1]", "5", "true", '"null"', '"[1]"', '" "', '"\\ud800"'])
def test_arguments_that_are_no_object_are_blocked(gate, arguments):
    assert rules(ok(propose_raw(gate.agent(ANY).task(), arguments), 201)) == {"invalid_arguments"}


def test_an_empty_string_is_no_arguments(gate):
    assert ok(propose_raw(gate.agent(ANY).task(), '""'))["arguments"] == {}


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"colour": 1}, "colour"),
        ({"request": 5}, "request"),
        ({"attributes": {"a": 1}}, "attributes.a"),
        ({"grant": {"read": {"a": "b"}}}, "grant.read.a"),
        ({"asks": "read"}, "asks"),
        ({"expires_in": "5"}, "expires_in"),
    ],
)
def test_a_wrong_field_is_named(gate, body, named):
    refusal = gate.agent(ANY).post("/tasks", **body)
    assert (code(refusal), named in refusal.json()["detail"]) == ((400, "invalid_request"), True)


@pytest.mark.parametrize("body", [b"[]", b"null", b"\xff", b"{", b'{"\\ud800": 1}'])
def test_a_body_must_be_a_json_object(gate, body):
    assert gate.agent(ANY).raw("/tasks", body).status_code == 400


@pytest.mark.parametrize(
    "query", [{"colour": "x"}, {"state": "odd"}, {"cursor": "x"}, {"limit": "0"}, {"task": "a\0"}]
)
def test_a_wrong_query_is_refused(gate, query):
    assert code(gate.agent(ANY).get("/actions", **query)) == (400, "invalid_request")


def test_nul_is_kept_everywhere_and_a_lone_surrogate_in_content_is_replaced(gate):
    agent, ana, odd = gate.agent(OFFICE), gate.person("ana", "reviewers"), "a\0b"
    task = agent.task(odd, requester=odd, attributes={odd: odd}, key=odd, asks=[odd])
    record = task.record("document", {odd: "\ud800"}, source=odd, version=odd, key=odd)
    held = task.propose("write", {odd: odd}, operation_id=odd, explanation=odd, origin=odd)
    assert odd in ana.reject(held, comment=odd)["message"]
    assert task.propose(odd)["tool"] == odd
    stored = ok(agent.get(f"/records/{record['id']}"))
    assert (stored["content"], stored["source"], stored["version"]) == ('{"a\\u0000b":"\ufffd"}', odd, odd)


def test_sizes_past_the_limits_are_413_and_chunked_bodies_arrive(live):
    agent = live.agent(ANY)
    task = agent.task()
    assert task.propose("read", {"a": "x" * (2**20 - 8)})["state"] == "allowed"
    assert code(task.post("actions", operation_id="1", tool="read", arguments={"a": "x" * (2**20 - 7)})) == (
        413,
        "too_large",
    )
    assert code(task.post("records", kind="document", content="x" * 2**23)) == (413, "too_large")
    assert code(agent.raw("/tasks", iter([b" " * 2**20] * 9))) == (413, "too_large")
    assert len(ok(agent.raw("/tasks", iter([b'{"request"', b':"hello"}'])))["records"]) == 1


@pytest.mark.parametrize("secret", ["x", "argus_agent_x", "argus_person_x", "a b"])
def test_a_bad_token_is_401(gate, secret):
    assert (
        code(Caller(gate.http, secret).get("/actions"))
        == code(gate.http.get("/api/v1/actions"))
        == (401, "unauthorized")
    )


def test_another_agents_objects_do_not_exist(gate):
    owner, other = gate.agent(OFFICE), gate.agent(OFFICE)
    task = owner.task("Hello")
    action, record = task.propose("list_bills"), task.records[0]["id"]
    refusals = [
        other.get(f"/actions/{action['id']}"),
        other.get(f"/records/{record}"),
        other.dispatch(action),
        other.post(f"/actions/{action['id']}/cancel"),
        other.post(f"/actions/{action['id']}/outcome", attempt_id="a", status="failed"),
        other.post(f"/tasks/{task.id}/records", kind="user", content="x"),
        other.post(f"/tasks/{task.id}/actions", operation_id="1", tool="write", arguments={}),
        other.post(f"/tasks/{task.id}/close"),
        other.post(f"/records/{record}/excerpt"),
        other.post("/tasks", parent=task.id),
        other.get("/actions/%00"),
        other.get("/actions/"),
    ]
    assert {code(refusal) for refusal in refusals} == {(404, "not_found")}


@pytest.mark.parametrize("source", ["user", "system", "send_money"])
def test_a_record_cannot_claim_a_source_that_is_not_its_own(gate, source):
    refusal = gate.agent(OFFICE).task().post("records", kind="document", content="x", source=source)
    assert code(refusal) == (400, "invalid_source")


def test_an_error_in_step_four_holds(gate, monkeypatch):
    task = gate.agent(ANY).task()
    task.record("document", "x")
    monkeypatch.setattr("provenance.core.decision.inference.assess", lambda *_: 1 / 0)
    assert task.propose("read")["state"] == "held"
