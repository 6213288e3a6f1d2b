"""Leaving a notice in an event's own transaction. It costs one insert; the rest happens in a job."""

from approvals.notifications.models import Notice
from provenance import events
from provenance.models import Event, EventKind

ALERTS = (EventKind.CANARY_SEEN, EventKind.TASK_FROZEN, EventKind.CONTENT_REVEALED)
DECISIONS = (
    EventKind.ACTION_ALLOWED,
    EventKind.ACTION_BLOCKED,
    EventKind.ACTION_APPROVED,
    EventKind.ACTION_REJECTED,
    EventKind.ACTION_SUPERSEDED,
    EventKind.ACTION_EXPIRED,
    EventKind.ACTION_VOIDED,
)


def follow_events() -> None:
    events.follow(_leave, EventKind.ACTION_HELD, *ALERTS)
    events.follow(_leave_if_news_to_the_agent, *DECISIONS)


def is_news_to_the_agent(event: Event) -> bool:
    """What an agent's own request decided was in the answer to it."""
    return not event.actor.startswith("agent:")


def _leave(event: Event) -> None:
    Notice.objects.create(event=event, subject=event.subject)


def _leave_if_news_to_the_agent(event: Event) -> None:
    if is_news_to_the_agent(event):
        _leave(event)
