"""The index of stopped calls: what each can be found by, and which sources it is traced to."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache

from approvals.console.models import Facet
from approvals.models import Action
from approvals.people import visibility
from provenance import labels, stores, vault
from provenance.core.labels import Label
from provenance.models import Event, EventKind, RecordSource

STOPPED = ("blocked", "rejected", "voided")
OBSERVED, UNTRIAGED = "observed", "none"
MOST_SOURCES = 100
_MOST_BLAMED = 3
_INDEXED_ON = {*(f"action.{state}" for state in STOPPED), EventKind.ACTION_TRIAGED}


def key(name: str, value: str = "") -> str:
    """A source's facet is the key that the rest of Argus knows it by."""
    return stores.source_key(value) if name == "source" else vault.keyed("facet", name, value)


def everything() -> str:
    return key("stopped")


def kind_of(action: Action) -> str | None:
    if action.state in STOPPED:
        return action.state
    return OBSERVED if action.would_be not in ("", "allowed") else None


def stopped_at(action: Action) -> datetime:
    return (action.decided_at if action.state in STOPPED else None) or action.created_at


@lru_cache(maxsize=256)
def _keyed_sources(label: Label) -> dict[str, str]:
    names = label.sources | {restriction.source for restriction in label.restrictions}
    return {stores.source_key(name): name for name in sorted(names)}


def source_names(label_id: str) -> dict[str, str]:
    """A label's sources, by their keys."""
    return _keyed_sources(labels.get(label_id))


def changed_by(events: Iterable[Event]) -> set[str]:
    return {event.subject for event in events if event.kind in _INDEXED_ON or "observed" in event.data}


def build(action_ids: set[str]) -> list[Facet]:
    related = ("proposal", "task", "agent__policy", "triage", "retraction")
    actions = Action.objects.filter(pk__in=action_ids).select_related(*related)
    return [facet for action in actions.iterator(20) if kind_of(action) for facet in _facets(action)]


def store(action_ids: set[str], built: list[Facet]) -> None:
    Facet.objects.filter(action_id__in=action_ids).delete()
    Facet.objects.bulk_create(built)


def _facets(action: Action) -> list[Facet]:
    blamed = _blamed(action)[:_MOST_BLAMED]
    sources = list(dict.fromkeys([*blamed, *source_names(action.proposal.label_id)]))[:MOST_SOURCES]
    keys = {everything(), *sources, *(key(name, value) for name, value in _values(action))}
    at = stopped_at(action)
    return [Facet(key=each, action_id=action.id, at=at, blamed=each in blamed) for each in keys]


def _values(action: Action) -> Iterator[tuple[str, str]]:
    yield "kind", kind_of(action) or ""
    yield "agent", action.agent.name
    yield "requester", action.task.requester.lower()
    yield "triage", action.triage.verdict if hasattr(action, "triage") else UNTRIAGED
    yield from (("tool", name) for name in (action.entry, action.proposal.tool))
    yield from (("rule", reason.rule) for reason in action.reasons)
    yield from (("recipient", name) for name in action.proposal.body["recipients"])


def _blamed(action: Action) -> list[str]:
    """What was retracted, may not go there, or supplied a value. Failing those, what was untrusted."""
    if action.retraction and action.retraction.source_key:
        return [action.retraction.source_key]
    label = visibility.label_today(action.proposal.label_id, action.agent)
    forbidding = [r.source for name in action.proposal.body["recipients"] for r in label.forbidding(name)]
    traced = {trace.record for trace in action.traces if trace.record and not trace.passes}
    supplying = RecordSource.objects.filter(record_id__in=traced).values_list("source_key", flat=True)
    found = [*map(stores.source_key, forbidding), *supplying]
    return list(dict.fromkeys(found or map(stores.source_key, sorted(label.untrusted))))
