"""The filters of the list of stopped calls, and how they travel in a URL."""

import base64
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import QueryDict

from approvals.console import facets
from approvals.console.models import Verdict
from approvals.models import Action
from provenance import vault
from provenance.fields import ID_PATTERN

CONTENT = ("q", "tool", "source", "recipient")
"""Filters whose values a model may have written. Our URLs carry them encrypted."""
_SEALED, _PURPOSE = "~", b"console filter:"
_KINDS = [("", "Any"), *((kind, kind.title()) for kind in facets.STOPPED), (facets.OBSERVED, "Observed")]
_VERDICTS = [("", "Any"), (facets.UNTRIAGED, "Not triaged"), *Verdict.choices]


def _text(label: str) -> forms.CharField:
    return forms.CharField(label=label, required=False, max_length=500)


def _time(label: str) -> forms.DateTimeField:
    widget = forms.DateTimeInput({"type": "datetime-local"})
    return forms.DateTimeField(label=label, required=False, widget=widget)


class Filters(forms.Form):
    q = _text("Search")
    kind = forms.ChoiceField(label="Decision", choices=_KINDS, required=False)
    triage = forms.ChoiceField(label="Triage", choices=_VERDICTS, required=False)
    since = _time("From (UTC)")
    until = _time("Until (UTC)")
    agent = _text("Agent")
    requester = _text("Requester")
    tool = _text("Tool")
    rule = _text("Rule")
    source = _text("Source")
    recipient = _text("Recipient")
    source_key = forms.RegexField(f"^{ID_PATTERN}$", required=False, widget=forms.HiddenInput)
    after = forms.CharField(required=False, widget=forms.HiddenInput)

    def clean_after(self) -> tuple[datetime, str] | None:
        at, _, action = self.cleaned_data["after"].partition("_")
        return (forms.DateTimeField().clean(at), action) if at else None

    def clean(self) -> dict[str, Any]:
        if self.data.keys() - {*self.fields, "csrfmiddlewaretoken"}:
            raise forms.ValidationError("The address names a filter that does not exist.")
        return self.cleaned_data

    @property
    def chosen(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value}

    def query(self) -> str:
        """For the first page of these filters."""
        given = {name: str(self.data[name]).strip() for name in self.chosen if name != "after"}
        return urlencode(
            {name: _seal(text) if is_content(name, text) else text for name, text in given.items()}
        )


def from_query(query: QueryDict) -> Filters:
    return Filters({name: _unseal(str(text)) if name in CONTENT else text for name, text in query.items()})


def is_content(name: str, value: str) -> bool:
    """A policy's name for a tool is not."""
    return name in CONTENT and not (name == "tool" and Action.objects.filter(entry=value).exists())


def _seal(text: str) -> str:
    return _SEALED + base64.urlsafe_b64encode(vault.seal(_PURPOSE + text.encode())).decode()


def _unseal(text: str) -> str:
    """Anything that we did not seal as a filter is taken as typed, so this opens no other stored content."""
    try:
        opened = vault.unseal(base64.urlsafe_b64decode(text.removeprefix(_SEALED)))
    except (ValueError, vault.WrongKey):
        return text
    return opened.removeprefix(_PURPOSE).decode() if opened.startswith(_PURPOSE) else text
