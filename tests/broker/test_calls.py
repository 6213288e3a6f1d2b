import base64
import gzip
import html
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from django.db import connection

from approvals import jobs
from approvals.broker import credentials
from approvals.outbound import http
from provenance.models import Event
from tests.broker.desk import SECRET, desk_policy, file_ticket, keep_secret
from tests.broker.endpoint import certified, listening
from tests.support.api import code, ok, rules
from tests.support.servers import eventually

HELD = {"review": {"always": True}}


@pytest.fixture
def desk(gate, endpoint):
    keep_secret(endpoint.url)
    return lambda **keys: gate.agent(desk_policy(endpoint.url, **keys)).task("File a ticket.")


def said(answer):
    return answer["outcome"], answer["result"] and answer["result"]["content"]


def test_argus_makes_the_call_and_records_its_result(desk, endpoint):
    task = desk()
    answer = file_ticket(task, {"project": "web shop?#", "id": 2**53 + 1}, operation_id="op-1")

    (sent,) = endpoint.seen
    assert (sent.method, sent.path) == ("POST", "/projects/web%20shop%3F%23/tickets")
    assert sent.json == {"id": 2**53 + 1}
    assert (sent.headers["Authorization"], sent.headers["Idempotency-Key"]) == (f"Bearer {SECRET}", "op-1")
    assert (answer["brokered"], answer["receipt"], said(answer)) == (
        True,
        None,
        ("succeeded", '{"ok": true}'),
    )
    assert (answer["result"]["kind"], answer["result"]["trusted"]) == ("tool_result", False)
    assert Event.objects.get(kind="action.outcome").actor == "argus"


def test_a_held_call_is_sent_only_once_approved(gate, desk, endpoint):
    task = desk(tool=HELD)
    held = file_ticket(task)
    assert (code(task.agent.dispatch(held)), endpoint.seen) == ((409, "not_dispatchable"), [])
    gate.person("ana", "reviewers").approve(held)
    assert (ok(task.agent.dispatch(held))["outcome"], len(endpoint.seen)) == ("succeeded", 1)


def test_a_repeat_gets_the_recorded_result_and_sends_nothing(desk, endpoint):
    task = desk()
    first = file_ticket(task, operation_id="op", attempt_id="a")
    repeats = [file_ticket(task, operation_id="op", attempt_id="a"), ok(task.agent.dispatch(first, "a"))]
    assert repeats == [first | {"replayed": True}] * 2
    assert (code(task.agent.dispatch(first, "b")), len(endpoint.seen)) == ((409, "already_dispatched"), 1)


def test_a_time_out_is_unknown_and_the_agent_can_neither_resend_nor_resolve_it(desk, endpoint):
    endpoint.answer = lambda handler: handler.rfile.read(1)
    task = desk(timeout="1s")
    answer = file_ticket(task, attempt_id="a")

    for status in ("not_sent", "succeeded"):
        report = task.agent.post(f"/actions/{answer['id']}/outcome", attempt_id="a", status=status)
        assert code(report) == (403, "brokered")
    assert ok(task.agent.dispatch(answer, "a"))["outcome"] == answer["outcome"] == "unknown"
    assert (code(task.agent.dispatch(answer, "b")), len(endpoint.seen)) == ((409, "already_dispatched"), 1)


def test_an_idempotent_tool_is_sent_again_under_the_same_key(desk, endpoint):
    answers = iter([lambda handler: None, endpoint.answer])
    endpoint.answer = lambda handler: next(answers)(handler)
    task = desk(tool={"idempotent": True})
    lost = file_ticket(task, operation_id="op\r\nX-Evil: 1")
    assert (lost["outcome"], ok(task.agent.dispatch(lost))["outcome"]) == ("unknown", "succeeded")
    assert [sent.headers["Idempotency-Key"] for sent in endpoint.seen] == ["op%0D%0AX-Evil:%201"] * 2


def test_a_call_that_never_left_can_be_dispatched_again(desk, endpoint, settings):
    task, allowed = desk(), settings.ARGUS_OUTBOUND_ALLOW
    settings.ARGUS_OUTBOUND_ALLOW = []
    refused = file_ticket(task)
    assert (refused["outcome"], endpoint.seen) == ("not_sent", [])
    assert "ARGUS_OUTBOUND_ALLOW" in refused["result"]["content"]
    settings.ARGUS_OUTBOUND_ALLOW = allowed
    assert ok(task.agent.dispatch(refused))["outcome"] == "succeeded"


def test_a_credential_goes_only_to_its_own_origins(gate, desk):
    with listening() as other:
        elsewhere = file_ticket(gate.agent(desk_policy(other.url)).task())
    assert (elsewhere["outcome"], other.seen) == ("not_sent", [])
    credentials.remove(name="tracker", actor="operator")
    assert said(file_ticket(desk())) == (
        "not_sent",
        "The call was not sent. Argus holds no credential named 'tracker'.",
    )


def test_a_pin_in_the_policy_is_enforced(gate, settings, tmp_path):
    context, _, settings.ARGUS_OUTBOUND_CA_FILE = certified(tmp_path)
    with listening(context) as server:
        keep_secret(server.url)
        pinned = file_ticket(gate.agent(desk_policy(server.url, certificates="sha256:" + "ab" * 32)).task())
        assert (pinned["outcome"], server.seen) == ("not_sent", [])
        assert file_ticket(gate.agent(desk_policy(server.url)).task())["outcome"] == "succeeded"


@pytest.mark.parametrize(
    ("status", "outcome"),
    [(201, "succeeded"), (307, "failed"), (404, "failed"), (500, "failed"), (504, "unknown")],
)
def test_the_status_gives_the_outcome_and_no_redirect_is_followed(desk, endpoint, status, outcome):
    endpoint.answer = lambda handler: handler.say(b"", status, {"Location": f"{endpoint.url}/next"})
    assert (file_ticket(desk())["outcome"], len(endpoint.seen)) == (outcome, 1)


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (b"x" * (2**23 + 1), {}),
        (gzip.compress(SECRET.encode(), 0), {"Content-Encoding": "gzip"}),
        (SECRET[:-1].encode(), {"Content-Length": 999}),
    ],
    ids=["too large", "compressed", "cut short"],
)
def test_a_body_that_cannot_be_scrubbed_whole_is_left_out(desk, endpoint, body, headers):
    endpoint.answer = lambda handler: handler.say(body, 200, headers)
    assert said(file_ticket(desk())) == ("succeeded", None)


@pytest.mark.parametrize("status", [200, 401])
def test_an_echoed_secret_is_scrubbed(desk, endpoint, status):
    spellings = [
        *(SECRET, quote(SECRET, safe=""), quote(quote(SECRET)), html.escape(SECRET), SECRET.encode().hex()),
        SECRET.replace("/", "\\/").replace("&", "\\u0026"),
        "\0".join(SECRET),
    ]
    endpoint.answer = lambda handler: handler.say(" ".join(spellings).encode(), status)
    assert file_ticket(desk())["result"]["content"].endswith(" ".join(["[secret]"] * len(spellings)))


@pytest.mark.parametrize("username", ["a", "ab", "abc"])
def test_a_basic_password_is_scrubbed_from_its_base64(desk, endpoint, username):
    task = desk()
    keep_secret(endpoint.url, username=username)
    endpoint.answer = lambda handler: handler.say(handler.headers["Authorization"].encode())
    content = file_ticket(task)["result"]["content"]
    sent = endpoint.seen[0].headers["Authorization"].removeprefix("Basic ")
    assert base64.b64decode(sent).decode() == f"{username}:{SECRET}"
    assert "[secret]" in content
    assert sent[8:16] not in content


def test_no_log_or_event_holds_the_secret_or_an_argument(desk, endpoint, caplog):
    caplog.set_level("INFO")
    endpoint.answer = lambda handler: handler.wfile.write(f"{SECRET}\r\n\r\n".encode())
    answer = file_ticket(desk(), {"project": "tok-4471", "title": "tok-4471"})
    ours = "".join(record.getMessage() for record in caplog.records if record.name != "httpx")
    written = ours + "".join(Event.objects.values_list("text", flat=True)) + answer["result"]["content"]
    assert answer["id"] in ours
    assert [secret for secret in (SECRET, "tok-4471") if secret in written] == []


@pytest.mark.parametrize(
    "project",
    ["..", ".", "", " ", "..;", "a/b", "a\\b", "%2e%2e", "a\nb", "//evil.example", None, True, ["a"]],
)
def test_an_argument_that_would_leave_its_segment_is_blocked_even_when_observing(desk, endpoint, project):
    answer = file_ticket(desk(top="mode: observe"), {"project": project})
    assert (answer["state"], rules(answer), endpoint.seen) == ("blocked", {"unresolved_recipient"}, [])


def test_a_get_sends_its_arguments_in_the_query_and_cannot_replace_a_fixed_one(gate, endpoint):
    keep_secret(endpoint.url, header="X-Api-Key")
    text = desk_policy(endpoint.url, method="GET").replace("/tickets", "/tickets?team=7")
    task = gate.agent(text).task()
    file_ticket(task, {"project": 5, "q": "a&team=8", "tag": ["x", True], "none": None})
    assert file_ticket(task, {"project": 5, "team": 8})["state"] == "blocked"
    (sent,) = endpoint.seen
    assert (sent.path, sent.body) == ("/projects/5/tickets?team=7&q=a%26team%3D8&tag=x&tag=true", b"")
    assert (sent.headers["X-Api-Key"], sent.headers["Authorization"]) == (SECRET, None)


def test_a_handle_is_filled_for_the_endpoint_but_not_for_the_agent(desk, endpoint):
    task = desk(tool={"arguments": {"title": "content"}})
    record = task.record("document", "sealed words", opaque=True, usable_by=["file_ticket"])
    answer = file_ticket(task, {"project": "web", "title": {"$handle": record["id"]}})
    assert endpoint.seen[0].json == {"title": "sealed words"}
    assert "sealed words" not in json.dumps(answer)


@pytest.mark.parametrize("swept", [False, True], ids=["approved first", "swept first"])
@pytest.mark.parametrize("change", ["path", "method", "credential", "harness"])
def test_no_approval_outlives_a_change_of_destination(gate, desk, endpoint, change, swept):
    task, reviewer = desk(tool=HELD), gate.person("ana", "reviewers")
    held = file_ticket(task)
    if not swept:
        reviewer.approve(held)
    changed = {
        "path": desk_policy(endpoint.url + "/v2", tool=HELD),
        "method": desk_policy(endpoint.url, tool=HELD, method="DELETE"),
        "credential": desk_policy(endpoint.url, tool=HELD, credential="root"),
        "harness": desk_policy(endpoint.url, tool=HELD | {"broker": None}),
    }
    gate.load(changed[change])
    jobs.sweep()
    assert code(task.agent.dispatch(held)) == (409, "not_dispatchable")
    assert (task.agent.look(held)["state"], endpoint.seen) == ("voided", [])


def test_an_approval_outlives_a_longer_time_out(gate, desk, endpoint):
    task = desk(tool=HELD)
    held = file_ticket(task)
    gate.person("ana", "reviewers").approve(held)
    gate.load(desk_policy(endpoint.url, tool=HELD, timeout="1m"))
    assert ok(task.agent.dispatch(held))["outcome"] == "succeeded"


def test_a_slow_endpoint_holds_no_transaction_and_at_most_half_the_threads(
    live, endpoint, settings, monkeypatch
):
    in_transaction, request, go_on = [], http.request, threading.Event()

    def watched(*arguments, **options):
        in_transaction.append(connection.in_atomic_block)
        return request(*arguments, **options)

    monkeypatch.setattr(http, "request", watched)
    endpoint.answer = lambda handler: go_on.wait(60) and handler.say()
    keep_secret(endpoint.url)
    task, half = live.agent(desk_policy(endpoint.url)).task(), settings.ARGUS_THREADS // 2
    actions = [file_ticket(task, attempt_id=None) for _ in range(half + 1)]
    with ThreadPoolExecutor(half) as pool:
        slow = [pool.submit(task.agent.dispatch, action, action["id"]) for action in actions[:half]]
        eventually(lambda: len(endpoint.seen) == half)
        busy = task.agent.dispatch(actions[-1], "last")
        in_flight = ok(task.agent.dispatch(actions[0], actions[0]["id"]))
        unspent = task.agent.look(actions[-1])
        go_on.set()

    assert (code(busy), busy.headers["Retry-After"], unspent["state"]) == (
        (429, "rate_limited"),
        "1",
        "allowed",
    )
    assert (in_flight["replayed"], said(in_flight)) == (True, ("unknown", None))
    finished = [*(call.result() for call in slow), task.agent.dispatch(actions[-1], "last")]
    assert {ok(response)["outcome"] for response in finished} == {"succeeded"}
    assert in_transaction == [False] * (half + 1)
