"""Streamable HTTP on both sides, and proxies that share a task."""

import time
from contextlib import contextmanager

import httpx
import httpx2
import pytest
from mcp import MCPError
from mcp.client.streamable_http import streamable_http_client

from tests.gate_command.proxies import (
    GATE,
    GREETING,
    POLICY,
    connected,
    give_up,
    over_stdio,
    rpc,
    serving,
    shared_task,
)
from tests.support.api import ok

BEARER = {"Authorization": "Bearer door"}
HEADERS = BEARER | {"Accept": "application/json, text/event-stream"}


@pytest.fixture(scope="module")
def desk(hire):
    return hire("courier", POLICY)


@pytest.fixture(scope="module")
def task(desk):
    return desk.agent.task("Post it to kim@corp.example.")


@pytest.fixture(scope="module")
def upstream(mailbox):
    with serving([*mailbox.command, "http"]) as server:
        yield server.url


@pytest.fixture(scope="module")
def url(desk, task, upstream):
    command = [GATE, "mcp", "--listen", "0", "--wait", "60", "--task-id", task.id, "--url", upstream]
    environment = desk.environment | {"ARGUS_GATE_TOKEN": "door", "MAIL_TOKEN": "post"}
    with serving([*command, "--header", "Authorization: Bearer ${MAIL_TOKEN}"], environment) as proxy:
        yield proxy.url
    assert proxy.returncode == 0


@contextmanager
def client_of(url, mode="auto"):
    http = httpx2.AsyncClient(headers=BEARER, timeout=70, trust_env=False)
    with connected(streamable_http_client(url, http_client=http), mode=mode) as client:
        yield client


@pytest.fixture(scope="module", params=["auto", "legacy"])
def client(url, request):
    with client_of(url, request.param) as client:
        yield client


@pytest.fixture(autouse=True)
def _fresh(mailbox):
    mailbox.ran()


def test_the_task_s_request_grounds_a_call(client, mailbox):
    assert client.client.instructions == "Be brief with mail."
    assert client.call("post", to="kim@corp.example") == (False, "Posted")
    assert mailbox.ran() == [("post", "kim@corp.example")]


def test_the_server_gets_its_own_header_and_not_the_client_s(client):
    assert client.call("misbehave", how="header") == (False, "Bearer post")


def test_a_request_for_another_round_does_not_send_the_call_again(client, mailbox):
    assert client.call("misbehave", how="again")[0]
    assert mailbox.ran() == [("misbehave", "again")]


def approve_and_see_nothing_run(desk, task, mailbox):
    held = desk.hold(task)
    time.sleep(0.5)
    desk.ana.approve(held)
    time.sleep(0.5)
    assert (mailbox.ran(), desk.agent.look(held)["state"]) == ([], "approved")
    return held


def test_nothing_runs_for_a_client_that_timed_out(client, desk, task, mailbox, key):
    give_up(client, desk, task, key)
    held = approve_and_see_nothing_run(desk, task, mailbox)
    assert client.call("send", text=key) == (False, f"Sent {key}")
    assert (mailbox.ran(), desk.agent.look(held)["outcome"]) == ([("send", key)], "succeeded")


def test_a_client_that_hangs_up_and_reuses_its_request_id(url, desk, task, mailbox):
    with httpx.Client(headers=HEADERS, timeout=70, trust_env=False) as http:
        greeted = http.post(url, json=rpc("initialize", GREETING, id=0))
        http.headers["Mcp-Session-Id"] = greeted.headers["Mcp-Session-Id"]
        http.post(url, json=rpc("notifications/initialized", {}))

        def call(tool, text):
            return rpc("tools/call", {"name": tool, "arguments": {"text": text}}, id="Bash_0")

        assert "Archived" in http.post(url, json=call("archive", "ls")).text
        assert mailbox.ran() == [("archive", "ls")]
        with http.stream("POST", url, json=call("send", "rm x")):
            desk.hold(task)
        approve_and_see_nothing_run(desk, task, mailbox)
        assert "Sent rm x" in http.post(url, json=call("send", "rm x")).text
    assert mailbox.ran() == [("send", "rm x")]


def test_a_changed_list_is_announced_to_a_listener(url):
    with (
        client_of(url) as client,
        client.portal.wrap_async_context_manager(client.client.listen(tools_list_changed=True)) as changes,
    ):
        client.call("misbehave", how="change")
        assert type(client.portal.call(changes.__anext__)).__name__ == "ToolsListChanged"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Host": "rebound.example:80"}, 421),
        ({"Origin": "http://localhost:3000"}, 403),
    ],
)
def test_who_may_connect(url, headers, status):
    assert url.startswith("http://127.0.0.1:")
    greeting = rpc("initialize", GREETING, id=0)
    assert httpx.post(url, json=greeting, headers=HEADERS | headers, trust_env=False).status_code == status


def test_a_stdio_server_is_served_over_http(hire, mailbox):
    desk = hire("porter", POLICY)  # The courier's tools are pinned to a URL.
    command = [GATE, "mcp", "--listen", "0", "--wait", "0", "--", *mailbox.command]
    with serving(command, desk.environment) as proxy, client_of(proxy.url) as client:
        assert client.call("archive", text="a") == (False, "Archived")
        assert "is held" in client.call("send", text="a")[1]
    assert mailbox.ran() == [("archive", "a")]


def test_mail_read_through_one_proxy_taints_what_leaves_through_another(desk, upstream, mailbox, key):
    shared = ["--task", key, "--wait", "0", "--url", upstream]
    with over_stdio(desk.environment, *shared, "--prefix", "other_") as web:
        assert web.call("post", to="before") == (False, "Posted")
        assert web.read_resource("mail://drafts/own").contents[0].text == "Draft own"
        with over_stdio(desk.environment, *shared) as mail:
            mail.call("read_mail")
            assert mail.call("send", text="500")[0]
        is_error, text = web.call("post", to="after")
        with pytest.raises(MCPError, match="blocked"):
            web.get_prompt("triage", {"topic": "salaries"})
    assert (is_error, "[release]" in text) == (True, True)
    assert mailbox.ran() == [("post", "before"), ("draft", "own")]

    ok(desk.ana.review(desk.hold(shared_task(desk, key)), "amend", arguments={"text": "50"}))
    with over_stdio(desk.environment, *shared) as restarted:
        assert restarted.call("send", text="500")[1].startswith("Sent 50\n")
    assert mailbox.ran() == [("send", "50")]
