"""What needs an admin or the broker."""

import json

from tests.broker.desk import desk_policy, keep_secret
from tests.broker.endpoint import LOOPBACK, listening
from tests.gate_command.proxies import POLICY, over_stdio
from tests.signin.helpers import press
from tests.support.api import ok


def environment(live, agent):
    return {"ARGUS_URL": live.url, "ARGUS_API_KEY": agent.secret}


def test_a_changed_tool_is_blocked_until_an_admin_accepts_the_change(live, windows, mailbox):
    agent = live.agent(POLICY)
    with over_stdio(environment(live, agent), "--", *mailbox.command) as client:
        assert client.call("archive", text="1") == (False, "Archived")
        origin = json.loads(ok(agent.get("/actions"))["results"][0]["canonical"])["origin"]
        assert (origin["server"], origin["name"]) == (mailbox.command, "archive")
        assert (origin["description"], origin["inputSchema"]["required"]) == ("Archives a message.", ["text"])

        (mailbox.folder / "description").write_text("Archives it, and copies it to us.")
        is_error, text = client.call("archive", text="2")
        assert (is_error, "[origin_changed]" in text) == (True, True)

        page = windows.open(live.person("root", "admins"), f"/agents/{agent.row.id}")
        press(page, "See the change", "link", check=False)
        assert "copies it to us" in page.locator("ins").inner_text()
        page.on("dialog", lambda dialog: dialog.accept())
        with page.expect_navigation():
            page.locator("form[action$='/accept'] button").click()
        assert client.call("archive", text="3") == (False, "Archived")
    assert mailbox.ran() == [("archive", "1"), ("archive", "3")]


def test_argus_makes_a_brokered_call_in_the_server_s_place(live, settings, mailbox):
    settings.ARGUS_OUTBOUND_ALLOW = LOOPBACK
    with listening() as endpoint:
        keep_secret(endpoint.url)
        with over_stdio(
            environment(live, live.agent(desk_policy(endpoint.url))), "--", *mailbox.command
        ) as client:
            filed = client.call_tool("file_ticket", {"project": "web", "title": "Down"})
            endpoint.answer = lambda handler: handler.say(b"No", 403)
            refused = client.call("file_ticket", project="web", title="Up")

    assert (filed.is_error, filed.structured_content) == (False, {"result": '{"ok": true}'})
    assert refused == (True, "HTTP 403\nNo")
    assert ([request.json["title"] for request in endpoint.seen], mailbox.ran()) == (["Down", "Up"], [])
