"""Uploads that never reach the disk unsealed, as a large one would in Django's temporary file."""

from functools import wraps
from typing import Any

from django.core.files.uploadhandler import MemoryFileUploadHandler
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt, csrf_protect

from approvals.pages.base import View


class _InMemory(MemoryFileUploadHandler):
    def handle_raw_input(self, *args: Any, **kwargs: Any) -> None:
        """The server has already bounded the body, and holds all of it."""
        self.activated = True


def kept_in_memory(view: View) -> View:
    """The CSRF check reads the body, so it moves from the middleware to after the handler is set."""
    protected = csrf_protect(view)

    @csrf_exempt
    @wraps(view)
    def receiving(request: HttpRequest, **path: str) -> HttpResponse:
        request.upload_handlers = [_InMemory(request)]
        return protected(request, **path)

    return receiving
