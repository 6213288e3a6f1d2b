"""Personal API tokens."""

import secrets

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from approvals.models import PersonalToken
from provenance import db, events, vault
from provenance.fields import is_id
from provenance.models import EventKind
from provenance.prepared import Prepared
from provenance.refusals import NotFound

TOKEN_PREFIX = "argus_person_"  # noqa: S105
_holders = Prepared(
    lambda hashed: User.objects.filter(is_active=True, tokens__hash=hashed, tokens__revoked_at=None)
)


def issue_token(*, user: User, actor: str) -> str:
    """Only a hash is kept, so this is the one time that the token can be read."""
    secret = TOKEN_PREFIX + secrets.token_urlsafe(32)
    with db.write():
        token = PersonalToken.objects.create(user=user, hash=vault.secret_hash(secret), hint=secret[-4:])
        events.record(EventKind.TOKEN_ISSUED, token.id, actor, person=user.username)
    return secret


def revoke_token(*, token: PersonalToken, actor: str) -> None:
    with db.write(exclusive=True):
        if PersonalToken.objects.filter(id=token.id, revoked_at=None).update(revoked_at=timezone.now()):
            events.record(EventKind.TOKEN_REVOKED, token.id, actor, person=token.user.username)


def live(user: User) -> QuerySet[PersonalToken]:
    return user.tokens.filter(revoked_at=None).order_by("created_at")


def owned(user: User, token_id: str) -> PersonalToken:
    token = user.tokens.filter(id=token_id).first() if is_id(token_id) else None
    if token is None:
        raise NotFound("token")
    return token


def with_token(secret: str) -> User | None:
    return _holders.first(vault.secret_hash(secret))
