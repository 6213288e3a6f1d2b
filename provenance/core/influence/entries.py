"""A record, as step 4 sees it."""

from dataclasses import dataclass

from provenance.core.jsonio import JsonObject
from provenance.core.reading import Reading


@dataclass(frozen=True)
class Producer:
    """The call that brought a record back."""

    tool: str
    arguments: JsonObject
    steered: bool
    failed: bool = False
    """The outcome was not `succeeded`, so the record is an error message."""


@dataclass(frozen=True)
class Entry:
    id: str
    position: int
    kind: str
    source: str
    trusted: bool
    """Whether the record's whole label is."""
    text: str
    reading: Reading
    producer: Producer | None = None
    rewritten: bool = False
    """An action with an untrusted label had stored into this source."""
    derived_from: tuple[str, ...] = ()
