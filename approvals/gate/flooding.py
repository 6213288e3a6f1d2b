"""Keeping an agent from wearing reviewers down, or from probing the gate for ever."""

from django.db.models import Count, F, Q
from django.utils import timezone

from approvals.models import PENDING, Action
from provenance import db, events, policies
from provenance.models import EventKind, Task
from provenance.prepared import Prepared

_waiting = Prepared(
    lambda root, agent, now: (
        Action.objects.filter(state__in=PENDING, expires_at__gt=now)
        .values("state")
        .annotate(in_tree=Count("pk", filter=Q(root=root)), of_agent=Count("pk", filter=Q(agent=agent)))
    )
)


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
    waiting = _waiting(task.root_id, task.agent_id, timezone.now())
    in_tree, of_agent = (int(sum(row[scope] for row in waiting)) for scope in ("in_tree", "of_agent"))
    return in_tree >= caps.holds_per_task or of_agent >= caps.holds_per_agent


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
