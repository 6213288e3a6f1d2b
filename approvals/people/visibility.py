"""People are recipients too: which actions and tasks a person can open, and what is masked for them."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from approvals.models import Action, Need
from approvals.people.viewer import BUILT_IN_GROUPS, Viewer
from provenance import labels, policies
from provenance.core.labels import Label
from provenance.core.sources import under_policy
from provenance.models import Agent, Record, Task


def _sees_every_task(viewer: Viewer) -> bool:
    return not viewer.groups.isdisjoint(BUILT_IN_GROUPS)


def actions_for(viewer: Viewer) -> QuerySet[Action]:
    """The built-in groups can open any action. Others open what they requested or are asked to review."""
    if _sees_every_task(viewer):
        return Action.objects.all()
    asked = Need.objects.filter(action=OuterRef("pk"), group__in=viewer.groups)
    return Action.objects.filter(Exists(asked) | Q(task__requester_key__in=viewer.requester_keys))


def tasks_for(viewer: Viewer) -> QuerySet[Task]:
    if _sees_every_task(viewer):
        return Task.objects.all()
    asked = Need.objects.filter(action__root=OuterRef("root_id"), group__in=viewer.groups)
    return Task.objects.filter(Exists(asked) | Q(requester_key__in=viewer.requester_keys))


def label_today(label_id: str, agent: Agent) -> Label:
    return under_policy(policies.current(agent), labels.get(label_id))


def can_read(viewer: Viewer, record: Record) -> bool:
    """Whether the content may be shown. Its source, version and hash are content too."""
    return label_today(record.label_id, record.task.agent).shows_to(viewer.groups)


def can_see_arguments(viewer: Viewer, action: Action) -> bool:
    """Also covers all else that the model wrote or chose: recipients, explanation, pointers, an unknown tool."""
    return label_today(action.proposal.label_id, action.agent).shows_to(viewer.groups) or any(
        need.active and need.kind == "declassification" and need.group in viewer.groups
        for need in action.all_needs
    )
