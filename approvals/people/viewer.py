from dataclasses import dataclass

from django.contrib.auth.models import Group, User

from provenance.models import Task
from provenance.prepared import Prepared
from provenance.refusals import Forbidden
from provenance.tasks import requester_key

REVIEWERS, SECURITY, ADMINS = BUILT_IN_GROUPS = ("reviewers", "security", "admins")
LOADED_GROUPS = "loaded_groups"
"""Where a list that shows many people prefetches their groups."""
_groups = Prepared(lambda user: Group.objects.filter(user=user))
_users = Prepared(lambda user: User.objects.filter(pk=user))


@dataclass(frozen=True)
class Viewer:
    """A person, with their groups as they stood when this was made."""

    user: User
    groups: frozenset[str]
    fresh_factor: bool = False
    """They have just passed a second factor. Never true for a token."""

    @classmethod
    def of(cls, user: User, *, fresh_factor: bool = False) -> "Viewer":
        groups = getattr(user, LOADED_GROUPS) if hasattr(user, LOADED_GROUPS) else _groups(user.pk)
        return cls(user, frozenset(group.name for group in groups if user.is_active), fresh_factor)

    def reloaded(self) -> "Viewer":
        """For a check under the lock, which a change of groups must not slip past."""
        return self.of(_users(self.user.pk)[0], fresh_factor=self.fresh_factor)

    @property
    def actor(self) -> str:
        return f"person:{self.user.username}"

    @property
    def requester_keys(self) -> list[str]:
        """A person is a task's requester by their name or their email, in any case."""
        names = (self.user.username, self.user.email) if self.user.is_active else ()
        return [requester_key(name) for name in names if name]

    def requested(self, task: Task) -> bool:
        return task.requester_key in self.requester_keys

    def require(self, group: str) -> None:
        if group not in self.groups:
            raise Forbidden("forbidden", f"Only the {group} group may do this.")
