"""What a delivery says, to a person and to a program."""

import re
from datetime import datetime

from django.conf import settings

from approvals.notifications import notices
from approvals.notifications.models import Delivery
from provenance.core.jsonio import JsonObject

TEST = "test"
_WAITS = "It waits for {groups} until {expires}."
_TEXTS = {
    notices.HELD: ("Review needed: {tool}", f"The agent {{agent}} has a call on hold. {_WAITS}"),
    notices.REMINDER: ("Still waiting: {tool}", f"The agent {{agent}} still has a call on hold. {_WAITS}"),
    notices.ESCALATED: (
        "Escalated: {tool}",
        f"A held call of the agent {{agent}} is still undecided. {_WAITS} Ask them to look at it.",
    ),
    "canary.seen": ("A canary was seen", "A planted value showed up in a call that an agent proposed."),
    "task.frozen": ("A task was frozen", "It can do nothing until the security group releases it."),
    "content.revealed": ("Your content was revealed", "{by} revealed masked content that your group owns."),
    TEST: ("Test notification", "This route works."),
}
# Chat services read markup and mentions even in plain text, and each in its own way.
_NOT_PLAIN = re.compile(r"[^\w .*-]")


def link(delivery: Delivery) -> str:
    site, data = settings.ARGUS_PUBLIC_URL or delivery.route.site, delivery.data
    if "action" in data:
        return f"{site}/actions/{data['action']}"
    return f"{site}/tasks/{data['task']}" if "task" in data else f"{site}/queue"


def payload(delivery: Delivery) -> JsonObject:
    data = delivery.data | {"url": link(delivery)}
    return {"type": delivery.kind, "timestamp": delivery.created_at.isoformat(), "data": data}


def title_and_body(delivery: Delivery) -> tuple[str, str]:
    data = delivery.data
    expires = data.get("expires_at")
    words = {
        "tool": _plain(data.get("tool") or "a tool that the policy does not list"),
        "agent": _plain(data.get("agent", "")),
        "by": _plain(data.get("by", "")),
        "groups": " and ".join(map(_plain, data.get("groups", ()))),
        "expires": expires and f"{datetime.fromisoformat(expires):%Y-%m-%d %H:%M} UTC",
    }
    title, body = (text.format(**words) for text in _TEXTS[delivery.kind])
    return f"Argus: {title}", f"{body}\n\n{link(delivery)}"


def _plain(name: str) -> str:
    return _NOT_PLAIN.sub("?", name.replace("@", " at "))
