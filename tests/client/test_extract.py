"""The quarantined reader, with a scripted model behind the real server."""

import asyncio
from datetime import date

import pytest
from argus_client import Argus, ArgusError
from pydantic import BaseModel

from tests.auditors.conftest import model  # noqa: F401
from tests.support.api import policy
from tests.support.model import Raw

POLICY = policy("tools: {search: {effect: read, recipient: web}}")
BILL = "84.20 euros are due on 1 March 2031."


class Bill(BaseModel, extra="forbid"):
    amount: float
    due: date


@pytest.fixture
def reader(model, live):  # noqa: F811
    model.argus = Argus(live.url, live.agent(POLICY).secret)
    return model


def bill_in(task):
    return task.record("document", BILL, source="mail", opaque=True)


def test_a_claim_has_a_typed_value_and_its_record_s_label(reader):
    reader.script["reader"] = {"amount": 84.2, "due": "2031-03-01"}
    with reader.argus.task("What do I owe?") as task:
        claim = task.extract(bill_in(task), "How much is due, and when?", Bill)
    assert (claim.value, claim.complete) == (Bill(amount=84.2, due=date(2031, 3, 1)), True)
    assert (claim.record.kind, claim.record.trusted) == ("claim", False)
    assert "mail" in claim.record.label["sources"]

    async def plainly():
        async with reader.argus.task() as task:
            return await task.extract(await bill_in(task), "How much?", {"type": "number"})

    reader.script["reader"] = {"answer": 84.2}
    assert asyncio.run(plainly()).value == 84.2


def test_with_no_usable_answer_it_raises(reader):
    with reader.argus.task() as task:
        for answer, schema, code in [
            ({"amount": 84.2, "due": None}, Bill, "not_stated"),
            (Raw("No", 400), Bill, "abstained"),
            ({}, {"type": "object"}, "invalid_schema"),
        ]:
            reader.script["reader"] = answer
            with pytest.raises(ArgusError) as raised:
                task.extract(bill_in(task), f"What is due? ({code})", schema)
            assert raised.value.code == code
