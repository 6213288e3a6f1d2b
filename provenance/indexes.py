"""Each task's index, built from stored readings and kept between decisions.

Records never change, so a cached index only ever needs the ones that came after it. Use it with the
task's root locked, and never after adding a record in the same transaction, which could roll back.
"""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field

from django.conf import settings
from django.db.models import Q

from provenance import labels
from provenance.core.influence import Entry, Index, Producer
from provenance.core.reading import Reading, read
from provenance.models import Edge, Mark, Record, Task

_OVERHEAD = 4096


@dataclass
class _Loaded:
    index: Index = field(default_factory=Index)
    position: int = 0
    marks: int = 0
    applied: set[int] = field(default_factory=set)
    weight: int = 0


_cache: OrderedDict[str, _Loaded] = OrderedDict()
_weight = 0
_lock = threading.Lock()


def in_context(task: Task, prefix: str = "") -> Q:
    """A filter for the records that a task's model has seen: its own, and its ancestors' up to the fork."""
    seen = Q(**{f"{prefix}task_id": task.id})
    for ancestor, position in task.lineage:
        seen |= Q(**{f"{prefix}task_id": ancestor, f"{prefix}position__lte": position})
    return seen & Q(**{f"{prefix}opaque": False})


def index_of(task: Task) -> Index:
    # Out of the cache while it grows, so that a failure halfway leaves nothing behind.
    loaded = _take(task.id)
    grew = task.last_record > loaded.position
    if grew:
        _add_records(loaded, task)
    if task.root.marks and (grew or task.root.marks != loaded.marks):
        _add_marks(loaded, task)
    _keep(task.id, loaded)
    return loaded.index


def _add_records(loaded: _Loaded, task: Task) -> None:
    rows = Record.objects.filter(in_context(task), position__gt=loaded.position)
    new = list(rows.select_related("produced_by").order_by("position"))
    labelled = labels.get_many(record.label_id for record in new)
    parents: dict[str | None, list[str]] = {}
    for child, parent in Edge.objects.filter(to_record__in=rows).values_list("to_record_id", "record_id"):
        parents.setdefault(child, []).append(parent)
    for record in new:
        loaded.index.add(
            entry_of(record, labelled[record.label_id].trusted, tuple(parents.get(record.id, ())))
        )
    loaded.position = task.last_record


def reading_of(record: Record) -> Reading:
    erased = record.reading is None
    return read("", kind=record.kind, output=None) if erased else Reading.from_bytes(record.reading)


def entry_of(record: Record, trusted: bool, derived_from: tuple[str, ...]) -> Entry:
    call, details = record.produced_by, record.details
    return Entry(
        id=record.id,
        position=record.position,
        kind=record.kind,
        source=record.source,
        trusted=trusted,
        text=record.content or "",
        reading=reading_of(record),
        producer=Producer(call.tool, call.arguments or {}, details["steered"], details["failed"])
        if call
        else None,
        rewritten=details["rewritten"],
        derived_from=derived_from,
    )


def _add_marks(loaded: _Loaded, task: Task) -> None:
    marks = Mark.objects.filter(in_context(task, "record__"), mark="suspicious").order_by("id")
    for mark_id, record, start, end in marks.values_list("id", "record_id", "start", "end"):
        if mark_id not in loaded.applied:
            loaded.index.mark(record, start, end)
            loaded.applied.add(mark_id)
    loaded.marks = task.root.marks


def _take(task_id: str) -> _Loaded:
    global _weight
    with _lock:
        loaded = _cache.pop(task_id, None) or _Loaded()
        _weight -= loaded.weight
    return loaded


def _keep(task_id: str, loaded: _Loaded) -> None:
    global _weight
    loaded.weight = loaded.index.weight + _OVERHEAD
    with _lock:
        _cache[task_id] = loaded
        _weight += loaded.weight
        while _weight > settings.ARGUS_INDEX_CACHE_BYTES and len(_cache) > 1:
            _weight -= _cache.popitem(last=False)[1].weight


def forget(task_id: str) -> None:
    _take(task_id)
