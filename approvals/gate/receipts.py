"""The signed statement that Argus let one exact call through."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from approvals import signing
from approvals.models import Action, Review
from provenance.core.canonical import call_hash
from provenance.core.decision import Resolved
from provenance.core.jsonio import JsonObject

LIFETIME = timedelta(minutes=5)
KIND = "argus-receipt+jwt"


def sign(action: Action, jti: str, resolved: Resolved, grants: list[Review]) -> str:
    now, proposal = timezone.now(), action.proposal
    claims: JsonObject = {
        "iss": settings.ARGUS_PUBLIC_URL or "argus",
        "act": {"sub": action.agent.name},
        "aud": list(resolved.recipients),
        "jti": jti,
        "iat": int(now.timestamp()),
        "exp": int((now + LIFETIME).timestamp()),
        "action": action.id,
        "operation_id": proposal.body["operation_id"],
        "digest": proposal.digest,
        "call": call_hash(proposal.tool, resolved.arguments),
        "grants": [
            {"kind": grant.need.kind, "group": grant.need.group, "by": grant.reviewer.username}
            for grant in grants
            if grant.need
        ],
    }
    if action.task.requester:
        claims["sub"] = action.task.requester
    if action.would_be:
        claims["observed"] = action.would_be
    return signing.current().sign(claims, kind=KIND)
