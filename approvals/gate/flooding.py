"""Keeping an agent from wearing reviewers down, or from probing the gate for ever."""

from django.db.models import F
from django.utils import timezone

from approvals.models import PENDING, Action
from provenance import db, events, policies
from provenance.models import EventKind, Task


def standing_rejection(task: Task, call_key: str) -> Action | None:
    """A person's rejection of the same call, anywhere in the tree, since the user last spoke."""
    root = task.root
    since = root.user_spoke_at or root.created_at
    if root.rejected_at is None or root.rejected_at < since:
        return None
    rejected = Action.objects.filter(root=root, state="rejected", repeat_of=None, decided_at__gte=since)
    return rejected.filter(proposal__call_key=call_key).first()


def count_repeat(rejected: Action) -> None:
    Action.objects.filter(pk=rejected.pk).update(repeats=F("repeats") + 1)


def holds_are_full(task: Task) -> bool:
    db.lock_name("holds", task.agent_id)
    caps = policies.current(task.agent).flood
    waiting = Action.objects.filter(state__in=PENDING, expires_at__gt=timezone.now())
    if waiting.filter(root_id=task.root_id).count() >= caps.holds_per_task:
        return True
    return waiting.filter(agent=task.agent).count() >= caps.holds_per_agent


def count_block(task: Task) -> None:
    if task.is_frozen or task.is_closed:
        return
    root = task.root
    root.blocks += 1
    if root.blocks >= policies.current(task.agent).flood.blocks_to_freeze:
        root.frozen_at = timezone.now()
        events.record(
            EventKind.TASK_FROZEN, root.id, events.ARGUS, blocks=root.blocks, **events.about_task(root)
        )
    root.save(update_fields=["blocks", "frozen_at"])
