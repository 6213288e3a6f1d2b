"""Tools that Argus calls itself: the client runs nothing and reports nothing."""

import pytest
from argus_client import Argus, Refused, gated

from tests.broker.desk import Provider, desk_policy, keep_secret
from tests.broker.endpoint import LOOPBACK, listening
from tests.client.frameworks import LangChain, OpenAIAgents, PydanticAI


@pytest.fixture
def endpoint(settings, live):
    settings.ARGUS_OUTBOUND_ALLOW = LOOPBACK
    with listening() as server:
        keep_secret(server.url)
        yield server


@pytest.fixture
def file_ticket(ran):
    def file_ticket(project: str, title: str):
        """Files a ticket."""
        ran.append(title)

    return file_ticket


def test_the_caller_gets_the_endpoint_s_answer(live, endpoint, file_ticket, ran, caplog):
    agent = live.agent(desk_policy(endpoint.url, tool={"arguments": {"title": "content"}}))
    call = [("a", "file_ticket", {"project": "web", "title": "Down"})]
    with Argus(live.url, agent.secret).task() as task:
        log = task.record("document", "row 1", opaque=True, usable_by=["file_ticket"])
        told = [gated(file_ticket)("web", log.handle)]
        told += [
            framework().run([file_ticket], call)[0] for framework in (OpenAIAgents, LangChain, PydanticAI)
        ]
        endpoint.answer = lambda handler: handler.say(b"No", 403)
        failed = task.call(file_ticket, {"project": "web", "title": "Up"})

    assert (told, failed.outcome, failed.value) == (['{"ok": true}'] * 4, "failed", "HTTP 403\nNo")
    assert [request.json["title"] for request in endpoint.seen] == ["row 1", "Down", "Down", "Down", "Up"]
    assert (ran, [line for line in caplog.records if line.name == "argus_client"]) == ([], [])


def test_a_task_can_prove_its_requester(live, endpoint, file_ticket):
    with listening() as server:
        provider = Provider(server)
        argus = Argus(live.url, live.agent(desk_policy(endpoint.url, top=provider.requirement())).secret)
        with argus.task(requester_token=provider.token()) as task:
            assert task.call(file_ticket, {"project": "web", "title": "Down"}).outcome == "succeeded"
        with argus.task(requester="ana"), pytest.raises(Refused):
            gated(file_ticket)("web", "Down")
