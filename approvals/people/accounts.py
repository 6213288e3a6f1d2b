"""Adding and removing people, and setting their groups."""

from collections.abc import Iterable

from django.contrib.auth.models import Group, User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.validators import ProhibitNullCharactersValidator
from django.db.models import QuerySet
from django.utils import timezone

from approvals.people.viewer import BUILT_IN_GROUPS
from approvals.review import needs
from provenance import db, events
from provenance.core.policy.tool import REQUESTER
from provenance.models import EventKind
from provenance.refusals import Conflict, Invalid, NotFound


def ensure_built_in_groups() -> None:
    groups_named(BUILT_IN_GROUPS)


def everyone() -> QuerySet[User]:
    return User.objects.filter(is_active=True)


def named(name: str) -> User:
    user = everyone().filter(username=name).first() if name.isprintable() else None
    if user is None:
        raise NotFound("person")
    return user


def known_as(*names: str) -> list[User]:
    """Everyone, removed or not, with one of these as name or email. SQLite would fold the case of ASCII only."""
    wanted = {name.lower() for name in names if name}
    return [user for user in User.objects.all() if wanted & {user.username.lower(), user.email.lower()}]


def add_person(
    *, name: str, email: str = "", groups: Iterable[str] = (), password: str | None = None, actor: str
) -> User:
    """With no password, the person can use a token or single sign-on, but not the password form."""
    user = User(username=name, email=email)
    try:
        user.clean_fields(exclude=["password"])
        ProhibitNullCharactersValidator()(email)
        if password is not None:
            validate_password(password, user)
    except ValidationError as error:
        raise Invalid("invalid_person", " ".join(error.messages).replace("username", "name")) from None
    user.set_password(password)
    with db.write(exclusive=True):
        _check_unclaimed(name, email)
        user.save()
        user.groups.set(chosen := groups_named(groups))
        events.record(EventKind.PERSON_ADDED, name, actor, groups=[group.name for group in chosen])
    return user


def set_groups(*, user: User, groups: Iterable[str], actor: str) -> None:
    """Unspent grants that rested on a lost group are void."""
    with db.write(exclusive=True):
        chosen = groups_named(groups)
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


def _check_unclaimed(name: str, email: str) -> None:
    """Either one makes a person a task's requester, so neither may be another's name or email."""
    if any(user.is_active or user.username.lower() == name.lower() for user in known_as(name)):
        raise Conflict("name_taken", f"There is already a person named '{name}'.")
    if any(user.is_active for user in known_as(email)):
        raise Conflict("email_taken", "Someone already has this email.")


def groups_named(names: Iterable[str]) -> list[Group]:
    """Creates those that are missing."""
    wanted = sorted(set(names))
    for name in wanted:
        if name == REQUESTER or not name.isprintable() or name != name.strip() or not 0 < len(name) <= 150:
            raise Invalid(
                "invalid_group", "A group's name is 1 to 150 printable characters, and not 'requester'."
            )
    return [Group.objects.get_or_create(name=name)[0] for name in wanted]
