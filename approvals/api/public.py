"""Routes that anyone may read."""

from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_safe

from approvals import signing
from approvals.api import problems
from provenance.core.errors import ArgusError


@require_safe
def jwks(request: HttpRequest) -> HttpResponse:
    signing.current()
    return JsonResponse(signing.jwks())


@require_safe
def health(request: HttpRequest) -> HttpResponse:
    """Ready means that the store answers, and that this process holds the key that opens it."""
    try:
        signing.current()
    except (Error, ArgusError):
        return problems.problem(
            503, "unavailable", "The store does not answer, or does not open with this key."
        )
    return JsonResponse({"status": "ok"})
