"""What earlier dispatches have used of a tool's limits."""

from django.db.models import QuerySet
from django.utils import timezone

from approvals.models import Action
from provenance import db
from provenance.core.decision import Resolved
from provenance.core.decision.limits import usage_of
from provenance.core.facts import Usage
from provenance.core.policy.tool import Limit
from provenance.models import Task


def usage(task: Task, resolved: Resolved, *, apart_from: str | None) -> dict[int, Usage]:
    if any(limit.per != "task" for limit in resolved.tool.limits):
        db.lock_name("limits", task.agent.policy.name, resolved.entry or "")
    sent = Action.objects.filter(entry=resolved.entry or "", dispatched_at__isnull=False)
    sent = sent.exclude(outcome="not_sent").exclude(pk=apart_from or "")
    return {
        number: _used(limit, _counted(limit, task, sent)) for number, limit in enumerate(resolved.tool.limits)
    }


def _counted(limit: Limit, task: Task, sent: QuerySet[Action]) -> QuerySet[Action]:
    if limit.window:
        sent = sent.filter(dispatched_at__gt=timezone.now() - limit.window)
    if limit.per == "task":
        return sent.filter(root_id=task.root_id)
    if limit.per == "agent":
        return sent.filter(agent=task.agent)
    return sent.filter(task__requester_key=task.requester_key, agent__policy=task.agent.policy)


def _used(limit: Limit, sent: QuerySet[Action]) -> Usage:
    if not limit.sum:
        return Usage(calls=sent.count())
    return usage_of(
        limit, (body["arguments"] or {} for body in sent.values_list("proposal__body", flat=True))
    )
