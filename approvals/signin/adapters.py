"""Where Argus departs from django-allauth's defaults."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.contrib.auth.models import User
from django.http import HttpRequest

from provenance import db, events
from provenance.models import EventKind


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def add_message(self, *arguments: Any, **options: Any) -> None:
        """The pages say what happened in their own words."""

    def login(self, request: HttpRequest, user: User) -> None:
        with db.write():
            super().login(request, user)
            events.record(EventKind.PERSON_SIGNED_IN, user.username, f"person:{user.username}")
