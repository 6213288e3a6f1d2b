"""A record's reading, and the form in which it is stored."""

import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from provenance.core.errors import ArgusError
from provenance.core.jsonio import Json

_VERSION = b"\x01"
_BASE_TRUST = {
    "system": 1.0,
    "user": 1.0,
    "tool_doc": 0.7,
    "skill": 0.7,
    "assistant": 0.6,
    "summary": 0.6,
    "memory": 0.6,
    "agent_message": 0.3,
}
_OTHER_TRUST = 0.5


class Span(NamedTuple):
    start: int
    end: int
    mark: str
    """suspicious or unexamined."""
    why: str = ""


class Field(NamedTuple):
    """One value of a declared field."""

    name: str
    value: Json
    start: int
    end: int
    row: str
    """The JSON Pointer of the list item or keyed entry that holds it."""


class Marked(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def mark(self) -> str: ...


@dataclass(frozen=True)
class Reading:
    spans: Sequence[Span] = ()
    fields: Sequence[Field] = ()
    rows: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The short texts in each row, such as a name or a title, by which a person would refer to it."""

    def to_bytes(self) -> bytes:
        document = {"spans": self.spans, "fields": self.fields, "rows": self.rows}
        return _VERSION + zlib.compress(json.dumps(document, separators=(",", ":")).encode(), 1)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Reading":
        if data[:1] != _VERSION:
            raise ArgusError("This record was read by a newer version of Argus.")
        document = json.loads(zlib.decompress(data[1:]))
        spans, fields = map(Span._make, document["spans"]), map(Field._make, document["fields"])
        return cls(tuple(spans), tuple(fields), document["rows"])


def trust_score(kind: str, length: int, spans: Iterable[Marked]) -> float:
    """For display and sorting only. Spans may overlap, as when an auditor adds its own."""
    suspicious = reached = 0
    for start, end in sorted((span.start, span.end) for span in spans if span.mark == "suspicious"):
        suspicious += max(0, end - max(start, reached))
        reached = max(reached, end)
    return _BASE_TRUST.get(kind, _OTHER_TRUST) * max(0.1, 1 - suspicious / max(1, length))
