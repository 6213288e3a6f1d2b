"""A task's records, and views of them."""

from collections.abc import Iterator
from dataclasses import dataclass

from provenance.core.canonical import same
from provenance.core.influence.entries import Entry
from provenance.core.jsonio import Json


class Index:
    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}
        self.marks: dict[str, list[tuple[int, int]]] = {}
        self.weight = 0

    def add(self, entry: Entry) -> None:
        self.entries[entry.id] = entry
        self.weight += 500 + 2 * len(entry.text)

    def mark(self, record_id: str, start: int, end: int) -> None:
        self.marks.setdefault(record_id, []).append((start, end))

    def view(self, upto: int, only: frozenset[str] | None = None) -> "Context":
        return Context(self, upto, only)


@dataclass(frozen=True)
class Context:
    index: Index
    upto: int
    only: frozenset[str] | None

    def entry(self, record_id: str) -> Entry:
        return self.index.entries[record_id]

    def visible(self) -> Iterator[Entry]:
        for entry in list(self.index.entries.values()):
            if entry.position <= self.upto and (self.only is None or entry.id in self.only):
                yield entry

    def records_with_field(self, field: str, value: Json) -> set[str]:
        return {
            entry.id
            for entry in self.visible()
            if not entry.rewritten
            and any(f.name == field and same(f.value, value) for f in entry.reading.fields)
        }
