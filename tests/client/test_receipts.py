import base64
import json
import time

import httpx
import pytest
import time_machine
from argus_client import Unavailable, current_dispatch, receipts
from argus_client.receipts import InvalidReceipt, Verifier

from approvals import signing
from tests.client.office import http_server
from tests.support.api import at_once, ok, policy

CALL = {"id": 2**53 + 1, "amount": 5.0, "note": "a\0😀"}
BANK = policy("tools: {pay: {effect: read, recipient: bank}}")


def issue(gate, text=BANK):
    agent = gate.agent(text)
    return ok(agent.dispatch(agent.task(requester="ana").propose("pay", CALL)))["receipt"]


def fault(verifier, receipt, tool="pay", arguments=CALL):
    with pytest.raises(InvalidReceipt) as error:
        verifier.verify(receipt, tool, arguments)
    return error.value.code


def encoded(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


def decoded(part):
    return json.loads(base64.urlsafe_b64decode(part + "=="))


@pytest.fixture
def receipt(gate):
    return issue(gate)


@pytest.fixture
def verifier(receipt):
    return Verifier("bank", jwks=signing.jwks())


@pytest.mark.filterwarnings("error")
def test_a_receipt_is_accepted_once(verifier, receipt):
    assert verifier.verify(receipt, "pay", CALL | {"amount": 5}).sub == "ana"
    assert fault(verifier, receipt) == "replayed"


def test_of_simultaneous_uses_one_is_accepted(verifier, receipt):
    def use():
        try:
            return verifier.verify(receipt, "pay", CALL).sub
        except InvalidReceipt as error:
            return error.code

    assert sorted(at_once(*[use] * 4)) == ["ana", "replayed", "replayed", "replayed"]


def test_a_shared_store_stops_a_replay_to_another_process(receipt):
    store = {}

    def first_use(jti, until):
        is_new, store[jti] = jti not in store, until
        return is_new

    one, other = (Verifier("bank", jwks=signing.jwks(), first_use=first_use) for _ in range(2))
    claims = one.verify(receipt, "pay", CALL)
    assert (fault(other, receipt), store[claims.jti] > claims.exp + 30) == ("replayed", True)


def test_another_call_is_refused_and_spends_nothing(verifier, receipt):
    changes = [
        {"id": 2**53},
        {"id": str(2**53 + 1)},
        {"amount": "5"},
        {"amount": float("nan")},
        {"more": None},
    ]
    assert {fault(verifier, receipt, arguments=CALL | change) for change in changes} == {"call_mismatch"}
    assert fault(verifier, receipt, tool="refund") == "call_mismatch"
    assert verifier.verify(receipt, "pay", CALL).aud == ["bank"]


def test_another_recipient_refuses_it(receipt):
    assert fault(Verifier("ban", jwks=signing.jwks()), receipt) == "audience"


@pytest.mark.parametrize("seconds", [340, -100])
def test_it_is_refused_outside_its_lifetime(verifier, receipt, seconds):
    with time_machine.travel(time.time() + seconds):
        assert fault(verifier, receipt) == "expired"


def test_only_argus_s_signature_on_a_receipt_counts(verifier, receipt):
    header, body, signature = receipt.split(".")
    others = [
        f"{header}.{encoded(decoded(body) | {'sub': 'ben'})}.{signature}",
        f"{encoded(decoded(header) | {'alg': 'none'})}.{body}.",
        f"{encoded(decoded(header) | {'alg': 'HS256'})}.{body}.{signature}",
        f"{encoded(decoded(header) | {'kid': []})}.{body}.{signature}",
        f"{encoded([])}.{body}.{signature}",
        signing.current().sign(decoded(body), kind="another+jwt"),
        signing.add_key(actor="operator").sign(decoded(body), kind="argus-receipt+jwt"),
        *(None, "", "a.b", "a.b.c", "\ud800", "x" * 10**6),
    ]
    assert {fault(verifier, other) for other in others} == {"signature"}


def test_a_call_that_was_only_observed_is_refused_unless_asked_for(gate):
    receipt = issue(
        gate, policy("mode: observe\ntools: {pay: {effect: read, recipient: bank, schema: {required: [x]}}}")
    )
    assert fault(Verifier("bank", jwks=signing.jwks()), receipt) == "observed"
    assert Verifier("bank", jwks=signing.jwks(), accept_observed=True).verify(receipt, "pay", CALL).observed


def test_keys_are_fetched_sparingly_and_follow_a_rotation(gate, receipt, monkeypatch):
    published, fetches = [signing.jwks()], []
    monkeypatch.setattr(receipts, "_FETCH_GAP", 1000)
    with http_server(lambda *_: fetches.append(1) or httpx.Response(200, json=published[-1])) as url:
        verifier = Verifier("bank", url=url)
        verifier.verify(receipt, "pay", CALL)
        signing.add_key(actor="operator")
        published.append(signing.jwks())
        rotated = issue(gate)
        assert (fault(verifier, rotated), len(fetches)) == ("signature", 1)
        monkeypatch.setattr(receipts, "_FETCH_GAP", 0)
        assert verifier.verify(rotated, "pay", CALL).sub == "ana"


def test_with_no_keys_nothing_is_accepted(receipt):
    with http_server(lambda *_: httpx.Response(200, text="<html>")) as url, pytest.raises(Unavailable):
        Verifier("bank", url=url).verify(receipt, "pay", CALL)


def test_a_gated_tool_s_receipt_covers_a_handle_s_content(argus, office):
    def echo(text):
        return Verifier("workspace", url=office.url).verify(
            current_dispatch().receipt, "echo", {"text": text}
        )

    with argus.task() as task:
        log = task.record("document", "row 1", opaque=True, usable_by=["echo"])
        assert task.call(echo, {"text": log.handle}).value.act == {"sub": "clerk"}
