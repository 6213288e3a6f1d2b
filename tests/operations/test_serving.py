"""`argusweb serve` as a process, embedded."""

import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.operations.sites import METRICS, logged, metrics, served, staffed
from tests.support.api import code, ok
from tests.support.examples import THIEF, bill, fee
from tests.support.servers import ROOT, Installation, eventually

PUBLIC = "https://argus.example.com"
FROM_THE_PROXY = {"Host": "argus.example.com", "X-Forwarded-Proto": "https"}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return staffed(
        tmp_path_factory.mktemp("serving"), ARGUS_PUBLIC_URL=PUBLIC, ARGUS_LOG_LEVEL="debug", **METRICS
    )


@pytest.fixture(scope="module")
def server(installed):
    with served(installed) as process:
        process.http.headers.update(FROM_THE_PROXY)
        yield process


def test_djangos_deployment_check_is_clean(installed):
    command = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    done = subprocess.run(command, env=installed.environment, capture_output=True, text=True)
    assert (done.returncode, "no issues (0 silenced)" in done.stdout) == (0, True), done.stderr


def test_behind_a_tls_proxy_cookies_are_secure_and_links_are_public(server):
    page = server.http.get("/accounts/login/")
    assert (page.status_code, "Secure" in page.headers["set-cookie"]) == (200, True)
    assert "max-age=31536000" in page.headers["strict-transport-security"]
    assert fee(bill(server.agent))["review_url"].startswith(f"{PUBLIC}/actions/")


def test_plain_http_serves_probes_and_nothing_else(server):
    with httpx.Client(base_url=server.url, headers={"Host": "10.1.2.3:8000"}, trust_env=False) as direct:
        assert ok(direct.get("/healthz")) == {"status": "ok"}
        assert metrics(direct)["argus_store_up"] == 1
        assert direct.get("/api/v1/actions").headers["location"] == f"{PUBLIC}/api/v1/actions"


def test_metrics_need_their_token_and_count_what_happened(server):
    assert code(server.http.get("/metrics", headers=server.agent.headers)) == (401, "unauthorized")
    before = metrics(server.http)
    bill(server.agent).propose("write")
    after = metrics(server.http)
    grown = {name: value - before.get(name, 0) for name, value in after.items()}
    assert grown["argus_events_total action.held"] == grown["argus_live_actions held"] == 1
    assert grown["argus_events_total action.dispatched"] == 2
    assert grown["argus_request_seconds_count api/v1/tasks/<str:id>/actions 201"] == 3
    assert after["argus_oldest_hold_seconds"] > 0
    eventually(lambda: metrics(server.http)["argus_unsealed_events"] == 0)


def test_logs_and_metrics_hold_no_content(server):
    task = bill(server.agent)
    server.ana.reject(fee(task, explanation=THIEF), comment=THIEF)
    task.propose(THIEF, {THIEF: THIEF})
    server.agent.raw(f"/tasks/{THIEF}/actions?{THIEF}", THIEF)
    server.http.get(f"/{THIEF}")
    server.http.post("/accounts/login/", data={"login": THIEF}, headers={"Origin": f"https://{THIEF}"})
    assert server.http.get("/accounts/login/", headers={"Host": THIEF}).status_code in (200, 400)
    lines = server.output().splitlines()
    assert [line.split()[0] for line in lines if not line.startswith("{")] == ["Argus", "Create"]
    assert any(line.get("route") == "api/v1/actions/<str:id>/reviews" for line in logged(server))
    said = f"{lines} {metrics(server.http)}".lower()
    assert [secret for secret in (THIEF, server.agent.secret) if secret.lower() in said] == []


def test_a_shutdown_answers_those_who_wait_and_finishes_what_has_begun(installed):
    body = b'{"request": "Hello"}'
    with served(installed) as server, ThreadPoolExecutor() as pool:
        server.http.headers.update(FROM_THE_PROXY)
        waiting = pool.submit(server.agent.look, server.agent.task().propose("write"), wait=60)
        eventually(lambda: metrics(server.http)["argus_listeners"])
        head = FROM_THE_PROXY | server.agent.headers | {"Content-Length": len(body), "Expect": "100-continue"}
        lines = "".join(f"{name}: {value}\r\n" for name, value in head.items())
        with socket.create_connection(("127.0.0.1", server.port), 30) as upload:
            upload.sendall(f"POST /api/v1/tasks HTTP/1.1\r\n{lines}\r\n".encode())
            assert b" 100 " in upload.recv(4096)
            server.terminate()
            assert waiting.result(30)["state"] == "held"
            upload.sendall(body)
            assert re.match(rb"HTTP/1.1 201 ", upload.recv(4096))
        assert server.wait(30) == 0


def test_a_store_is_never_given_a_new_key(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "argus.sqlite3").touch()
    assert "master.key is missing" in Installation(tmp_path).run("serve", check=False).stderr
    assert not (tmp_path / "data" / "master.key").exists()
