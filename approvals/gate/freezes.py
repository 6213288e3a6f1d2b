"""The security group's stop button. A freeze pauses a tree of tasks or an agent; it ends no action."""

from django.utils import timezone

from approvals.people.viewer import SECURITY, Viewer
from provenance import db, events, tasks
from provenance.models import Agent, EventKind, Task


def set_task_frozen(*, viewer: Viewer, task_id: str, frozen: bool) -> Task:
    """Releasing also starts the count of blocks afresh."""
    with db.write(exclusive=True):
        viewer.reloaded().require(SECURITY)
        task = tasks.locked(task_id)
        root = task.root
        if frozen != (root.frozen_at is not None):
            root.frozen_at, root.blocks = (timezone.now(), root.blocks) if frozen else (None, 0)
            root.save(update_fields=["frozen_at", "blocks"])
            kind = EventKind.TASK_FROZEN if frozen else EventKind.TASK_RELEASED
            events.record(kind, root.id, viewer.actor, **events.about_task(root))
    return task


def set_agent_frozen(*, viewer: Viewer, agent: Agent, frozen: bool) -> None:
    with db.write(exclusive=True):
        viewer.reloaded().require(SECURITY)
        agent.frozen_at = timezone.now() if frozen else None
        if Agent.objects.filter(id=agent.id, frozen_at__isnull=frozen).update(frozen_at=agent.frozen_at):
            kind = EventKind.AGENT_FROZEN if frozen else EventKind.AGENT_RELEASED
            events.record(kind, agent.id, viewer.actor, agent=agent.name)
