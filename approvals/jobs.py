"""Celery's share of an action's life. Each job is safe to lose and safe to repeat."""

from celery import shared_task
from django.db.models import F

from approvals.gate import ending, states
from approvals.models import Action
from provenance import db

PERIODIC = {"approvals.expire": 1.0, "approvals.sweep": 5.0}


@shared_task(name="approvals.expire")
def expire() -> None:
    ending.expire_overdue()


@shared_task(name="approvals.sweep")
def sweep() -> None:
    """Brings open holds up to a policy that was loaded since, perhaps by another process."""
    stale = Action.objects.filter(state="held").exclude(checked_under=F("agent__policy__current"))
    for action_id in list(stale.values_list("pk", flat=True)):
        with db.write():
            ending.refresh_hold(states.locked(action_id))
