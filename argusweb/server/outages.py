"""What the pages answer while the store is down or full. The API has its own handler."""

from collections.abc import Callable

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse

from approvals.api import problems

_WORDING = "Argus cannot use its store, which is down or full. Try again in a moment, or tell its operator.\n"


class StoreOutages:
    def __init__(self, answer: Callable[[HttpRequest], HttpResponse]) -> None:
        self._answer = answer

    def __call__(self, request: HttpRequest) -> HttpResponse:
        return self._answer(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, OperationalError | InterfaceError):
            return None
        response = problems.unavailable(error)
        if "text/html" in request.headers.get("Accept", ""):
            response.content, response["Content-Type"] = _WORDING, "text/plain; charset=utf-8"
        return response
