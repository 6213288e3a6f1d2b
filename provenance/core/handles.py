"""Handles: `{"$handle": id}` stands for an opaque record's content until dispatch."""

from collections.abc import Iterator, Mapping

from provenance.core.facts import Handle
from provenance.core.jsonio import Json, JsonObject, pointer

MARKER = "$handle"


def named_handles(value: Json, at: str = "") -> Iterator[tuple[str, str | None]]:
    """The pointer and record id of each handle. A malformed one has no id."""
    if isinstance(value, dict) and MARKER in value:
        well_formed = at and len(value) == 1 and isinstance(value[MARKER], str)
        yield at, value[MARKER] if well_formed else None
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from named_handles(item, at + pointer(key))
    elif isinstance(value, list):
        for number, item in enumerate(value):
            yield from named_handles(item, f"{at}/{number}")


def filled(arguments: JsonObject, handles: Mapping[str, Handle]) -> JsonObject:
    """The arguments as the tool will get them."""

    def fill(value: Json) -> Json:
        if isinstance(value, list):
            return [fill(item) for item in value]
        if not isinstance(value, dict):
            return value
        if len(value) == 1 and isinstance(name := value.get(MARKER), str) and name in handles:
            return handles[name].content
        return {key: fill(item) for key, item in value.items()}

    return {key: fill(item) for key, item in arguments.items()} if handles else arguments
