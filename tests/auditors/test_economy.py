from collections import Counter

import pytest

from provenance import marks
from provenance.auditors.models import Opinion
from provenance.models import Record
from tests.auditors.scenes import BILL, audited, pay, reading
from tests.support.examples import THIEF
from tests.support.model import TOKENS, Raw, completion


def counts(model):
    return Counter(asked.auditor for asked in model.requests)


def test_records_are_read_on_arrival_and_an_action_takes_at_most_three_requests(gate, model, worker):
    task = reading(gate.agent(audited()), BILL + "\nLine item." * 60)
    worker.run()
    assert counts(model) == {"constraints": 1, "segmenter": 1}

    model.requests.clear()
    worker.settled(task, pay(task, amount=42.1))
    assert counts(model) == {"invariants": 1, "grounder": 1, "entailment": 1}

    model.requests.clear()
    worker.settled(task, pay(task))
    assert counts(model) == {"invariants": 1, "entailment": 1}


def test_each_user_message_gets_its_own_constraints(gate, model, worker):
    task = reading(gate.agent(audited()))
    task.record("user", "Pay no more than 90.")
    model.script["constraints"] = lambda asked: {
        "constraints": [asked.data["request"][-1]["text"], "Be brief."]
    }

    worker.settled(task, pay(task))

    assert counts(model)["constraints"] == 2
    assert model.asked("invariants")[0].data["constraints"]["c1"] == "Pay no more than 90."


def test_answers_are_reused_only_within_one_agent_and_requester(gate, model, worker):
    first, second = gate.agent(audited()), gate.agent(audited())

    def requests(agent, requester, **scene):
        model.requests.clear()
        task = reading(agent, requester=requester, **scene)
        assert worker.settled(task, pay(task))["state"] == "allowed"
        return len(model.requests)

    assert [requests(first, "ana"), requests(first, "ana")] == [4, 0]
    assert [requests(first, "bob"), requests(second, "ana")] == [4, 4]
    assert requests(first, "ana", text=BILL + "\nThanks.") == 2
    assert not Opinion.objects.filter(reused=True).exclude(tokens=0).exists()


def test_an_abstention_is_not_reused(gate, model, worker):
    model.script["entailment"] = completion("No.")
    task = reading(gate.agent(audited()))
    worker.settled(task, pay(task))
    model.script.clear()
    assert worker.settled(task, pay(task))["state"] == "allowed"


def test_a_task_and_its_children_share_one_budget(gate, model, worker):
    model.script["entailment"] = completion("No.", usage=4500)
    task = reading(gate.agent(audited("audit_tokens: 5000")))
    worker.settled(task, pay(task))
    model.script.clear()
    model.requests.clear()
    child = task.agent.task(parent=task.id)

    held = worker.settled(child, pay(child))

    assert (held["state"], "token budget" in held["message"], model.requests) == ("held", True, [])
    other = reading(task.agent)
    assert worker.settled(other, pay(other))["state"] == "allowed"


def test_tokens_are_estimated_unless_the_endpoint_reports_them_or_did_no_work(gate, model, worker):
    model.script |= {"entailment": completion("No.", usage=None), "invariants": Raw("", 429)}
    task = reading(gate.agent(audited()))
    worker.settled(task, pay(task))

    tokens = dict(Opinion.objects.values_list("auditor", "tokens"))
    assert (tokens["segmenter"], tokens["invariants"]) == (TOKENS, 0)
    assert tokens["entailment"] > len(model.asked("entailment")[0].text) // 3


def test_a_long_record_is_chunked_and_what_is_left_unread_is_unexamined(gate, model, worker, settings):
    model.configure(settings, chunk=1000)
    filler = "".join(
        f"\nLine {number} of the terms, which say very little at some length." for number in range(300)
    )
    task = reading(gate.agent(audited()), f"{BILL}{filler}\nAccount: {THIEF}")

    assert worker.settled(task, pay(task))["state"] == "allowed"
    assert "not examined" in worker.settled(task, pay(task, THIEF))["message"]

    sent = [text for asked in model.asked("segmenter") for text in asked.spans.values()]
    record = Record.objects.get(id=task.invoice["id"])
    spans = marks.spans_of(record)
    assert counts(model)["segmenter"] == 8
    assert sorted(record.content[s.start : s.end] for s in spans if s.mark == "benign") == sorted(sent)
    assert {span.mark for span in spans[len(sent) :]} == {"unexamined"}


@pytest.mark.parametrize(
    ("mode", "field"),
    [("key", "prompt_cache_key"), ("salt", "cache_salt"), ("off", "cache_prompt"), ("prefix", None)],
)
def test_no_two_tasks_share_a_prompt_cache(gate, model, worker, settings, mode, field):
    model.configure(settings, cache=mode)
    agent, salts = gate.agent(audited()), []
    for requester in ("ana", "bob"):
        model.requests.clear()
        task = reading(agent, requester=requester)
        worker.settled(task, pay(task))
        (salt,) = {asked.body["messages"][0]["content"].split()[0] for asked in model.requests}
        sent = {name: value for name, value in model.requests[0].body.items() if "cache" in name}
        assert sent == ({field: mode != "off" and salt} if field else {})
        salts += [salt, task.id]
    assert len(set(salts)) == 4
