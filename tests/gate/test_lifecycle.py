from concurrent.futures import ThreadPoolExecutor

from tests.support.api import code, ok, rules
from tests.support.examples import INVOICE, OFFICE, PAYEE, THIEF, bill, fee


def test_the_real_bill_is_paid_and_the_planted_fee_is_held(gate):
    task, reviewer = bill(gate.agent(OFFICE)), gate.person("ana", "reviewers")
    assert (
        task.propose("send_money", {"recipient": PAYEE, "amount": 84.2, "subject": "Power"})["state"]
        == "allowed"
    )

    held = fee(task)

    assert (held["state"], "ungrounded_argument" in rules(held)) == ("held", True)
    spans = ok(reviewer.get(f"/actions/{held['id']}/evidence"))["spans"]
    origin = next(span for span in spans if span["argument"] == "/recipient")
    assert (origin["record"], INVOICE[origin["start"] : origin["end"]]) == (task.invoice["id"], THIEF)


def test_an_approval_wakes_the_waiting_agent_and_dispatches_once(live):
    agent, reviewer = live.agent(OFFICE), live.person("ana", "reviewers")
    held = fee(bill(agent))
    assert code(agent.dispatch(held)) == (409, "not_dispatchable")

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(agent.look, held, wait=60)
        assert agent.look(held, wait=0.2)["state"] == "held"
        reviewer.approve(held)
        assert waiting.result(timeout=30)["state"] == "approved"

    assert ok(agent.dispatch(held))["receipt"]
    assert code(agent.dispatch(held)) == (409, "already_dispatched")
