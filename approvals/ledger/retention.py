"""Deciding what is old enough to erase.

All content arrives with an event. So each event, once it is old, has its tree of tasks looked at, and a tree
that is still in use is looked at again for the events of that use.
"""

from datetime import datetime, timedelta
from itertools import takewhile

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from approvals.ledger import erasing, following
from approvals.ledger.models import Cursor
from approvals.models import LIVE, Action, Attempt
from provenance import db, events, tasks
from provenance.models import Event, EventKind, Record, Retraction, Task


def erase_old() -> None:
    if not settings.ARGUS_RETENTION_DAYS:
        return
    cutoff = timezone.now() - timedelta(days=settings.ARGUS_RETENTION_DAYS)
    cursor, _ = Cursor.objects.get_or_create(name="retention")
    while old := _events_before(cutoff, after=cursor.last):
        latest = {e.data.get("task"): e.id for e in old if e.kind != EventKind.CONTENT_ERASED}
        for task_id, event_id in latest.items():
            if task_id:
                _erase_if_idle(task_id, event_id, cutoff)
        for retraction in Retraction.objects.filter(
            id__in=[e.subject for e in old if e.kind == EventKind.RETRACTED]
        ):
            _erase_reason(retraction)
        cursor.last = old[-1].id
        cursor.save()


def _events_before(cutoff: datetime, *, after: int) -> list[Event]:
    batch = Event.objects.filter(id__gt=after).order_by("id")[: following.BATCH]
    return list(takewhile(lambda event: event.at < cutoff, batch))


def _erase_if_idle(task_id: str, event_id: int, cutoff: datetime) -> None:
    with db.write():
        root = tasks.locked(task_id).root
        erased = Event.objects.filter(subject=root.id, kind=EventKind.CONTENT_ERASED, id__gt=event_id)
        if not erased.exists() and not _is_in_use(root, cutoff):
            erasing.erase(root)


def _is_in_use(root: Task, cutoff: datetime) -> bool:
    waiting = Q(state__in=LIVE, expires_at__gt=timezone.now())
    signs = (
        Task.objects.filter(root=root, created_at__gte=cutoff),
        Record.objects.filter(task__root=root, created_at__gte=cutoff),
        Action.objects.filter(waiting | Q(created_at__gte=cutoff) | Q(decided_at__gte=cutoff), root=root),
        Attempt.objects.filter(action__root=root, created_at__gte=cutoff),
    )
    return any(sign.exists() for sign in signs)


def _erase_reason(retraction: Retraction) -> None:
    with db.write():
        retraction.details["reason"] = ""
        retraction.save(update_fields=["details"])
        events.record(EventKind.CONTENT_ERASED, retraction.id, events.ARGUS)
