"""The sources behind a failed flow check, and the records that brought them into the context."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, TextField
from django.db.models.functions import Cast

from approvals.models import Action
from approvals.pages import records
from approvals.people import visibility
from provenance import stores
from provenance.core.patterns import matches_any
from provenance.models import RecordSource

_MOST_SOURCES = 200


def sources_at_fault(action: Action, rule: str) -> list[str]:
    """They are content: show them only to one who may see the arguments."""
    if rule not in ("release", "evidence") or f",{rule}," not in action.rules:
        return []
    label, accepts = visibility.label_today(action.proposal.label_id, action.agent), action.tool.accepts
    if rule == "evidence":
        return sorted(s for s in label.sources if accepts is not None and not matches_any(accepts, s))
    recipients = action.proposal.body["recipients"]
    return sorted({r.source for r in label.restrictions if not all(map(r.admits, recipients))})


def records_at_fault(action: Action, most: int) -> list[str]:
    """The latest first."""
    sources = [*sources_at_fault(action, "release"), *sources_at_fault(action, "evidence")][:_MOST_SOURCES]
    if not sources:
        return []
    found = records.context_of(action.proposal).filter(of_sources(sources))
    return list(found.order_by("-position").values_list("id", flat=True)[:most])


def of_sources(sources: Iterable[str]) -> Exists:
    keys = {stores.source_key(source) for source in sources}
    rows = RecordSource.objects.filter(record=OuterRef("pk")).alias(key=Cast("source_key", TextField()))
    return Exists(rows.filter(key__in=keys))
