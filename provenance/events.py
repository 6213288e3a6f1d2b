"""Writing the event for a change, in the change's own transaction."""

import json
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from django.db import connection

from provenance import db, news
from provenance.core.jsonio import Json, JsonObject
from provenance.models import Agent, Event, EventKind, Task

ARGUS = "argus"
OPERATOR = "operator"
_followers: dict[EventKind, list[Callable[[Event], None]]] = defaultdict(list)


def follow(follower: Callable[[Event], None], *kinds: EventKind) -> None:
    """For outboxes and jobs, from an app's `ready()`. It runs in the event's transaction, so it must be quick."""
    for kind in kinds:
        if follower not in _followers[kind]:
            _followers[kind].append(follower)


def agent_actor(agent: Agent) -> str:
    return f"agent:{agent.name}"


def about_task(task: Task) -> JsonObject:
    return {"task": task.id, "agent": task.agent.name, "requester": task.requester}


def record(kind: EventKind, subject: str, actor: str, /, **data: Json) -> Event:
    """Never pass content: no argument, record text, comment, host, path or name that a model wrote."""
    if not connection.in_atomic_block:
        raise RuntimeError("An event is written inside the transaction of its change.")
    event = Event.objects.create(kind=kind.value, subject=subject, actor=actor, text=json.dumps(data))
    db.after_commit("Sending news", partial(news.publish, news.item(event)))
    for follower in _followers[kind]:
        follower(event)
    return event
