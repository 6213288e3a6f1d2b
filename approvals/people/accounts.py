"""Adding and removing people, and setting their groups."""

from collections.abc import Iterable

from django.contrib.auth.models import Group, User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.utils import timezone

from approvals.people.viewer import BUILT_IN_GROUPS
from approvals.review import needs
from provenance import db, events
from provenance.core.policy.tool import REQUESTER
from provenance.models import EventKind
from provenance.refusals import Conflict, Invalid, NotFound


def ensure_built_in_groups() -> None:
    _groups(BUILT_IN_GROUPS)


def named(name: str) -> User:
    user = User.objects.filter(username=name, is_active=True).first() if name.isprintable() else None
    if user is None:
        raise NotFound("person")
    return user


def add_person(
    *, name: str, email: str = "", groups: Iterable[str] = (), password: str | None = None, actor: str
) -> User:
    """With no password, the person can use a token or single sign-on, but not the password form."""
    user = User(username=name, email=email)
    try:
        user.clean_fields(exclude=["password"])
        if password is not None:
            validate_password(password, user)
    except ValidationError as error:
        raise Invalid("invalid_person", " ".join(error.messages)) from None
    user.set_password(password)
    with db.write(exclusive=True):
        if User.objects.filter(username__iexact=name).exists():
            raise Conflict("name_taken", f"There is already a person named '{name}'.")
        user.save()
        user.groups.set(chosen := _groups(groups))
        events.record(EventKind.PERSON_ADDED, name, actor, groups=[group.name for group in chosen])
    return user


def set_groups(*, user: User, groups: Iterable[str], actor: str) -> None:
    """Unspent grants that rested on a lost group are void."""
    with db.write(exclusive=True):
        chosen = _groups(groups)
        before, after = {group.name for group in user.groups.all()}, {group.name for group in chosen}
        if before != after:
            user.groups.set(chosen)
            change = {"added": sorted(after - before), "removed": sorted(before - after)}
            events.record(EventKind.GROUPS_CHANGED, user.username, actor, **change)
            needs.void_lapsed_grants(user, actor)


def remove_person(*, user: User, actor: str) -> None:
    """Ends their sign-ins, tokens and unspent grants. The row stays, since their reviews name it."""
    with db.write(exclusive=True):
        user.is_active = False
        user.set_unusable_password()
        user.save(update_fields=["is_active", "password"])
        user.groups.clear()
        user.tokens.filter(revoked_at=None).update(revoked_at=timezone.now())
        events.record(EventKind.PERSON_REMOVED, user.username, actor)
        needs.void_lapsed_grants(user, actor)


def _groups(names: Iterable[str]) -> list[Group]:
    wanted = sorted(set(names))
    for name in wanted:
        if name == REQUESTER or not name.isprintable() or name != name.strip() or not 0 < len(name) <= 150:
            raise Invalid(
                "invalid_group", "A group's name is 1 to 150 printable characters, and not 'requester'."
            )
    return [Group.objects.get_or_create(name=name)[0] for name in wanted]
