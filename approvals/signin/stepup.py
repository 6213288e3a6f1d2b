"""How lately, and with what, the person at the browser proved who they are."""

import time
from typing import Any
from urllib.parse import urlencode

from allauth.account.authentication import get_authentication_records
from allauth.mfa.models import Authenticator
from django.http import HttpRequest

FRESH_SECONDS = 5 * 60
CONFIRMED_SECONDS = 10 * 60


def has_fresh_factor(request: HttpRequest) -> bool:
    """Reads only the session. Enrolling a factor is not passing one."""
    return any(proof["method"] == "mfa" for proof in _proofs(request, FRESH_SECONDS))


def step_up_url(next_url: str) -> str:
    return f"/accounts/step-up?{urlencode({'next': next_url})}"


def is_confirmed(request: HttpRequest) -> bool:
    """Whether they may change a credential, which a stolen session alone must not be enough for.

    It takes their second factor if they have one. Otherwise it takes their password, typed again, or a new
    sign-in by a link or the provider.
    """
    proofs = _proofs(request, CONFIRMED_SECONDS)
    if Authenticator.objects.filter(user=request.user).exists():
        return any(proof["method"] == "mfa" for proof in proofs)
    return any(proof["method"] != "password" or proof.get("reauthenticated") for proof in proofs)


def _proofs(request: HttpRequest, seconds: float) -> list[dict[str, Any]]:
    now = time.time()
    return [
        proof for proof in get_authentication_records(request, request.user) if now - proof["at"] < seconds
    ]
