"""What a conversation is made of, whoever's format it came in."""

import json
from dataclasses import dataclass

from provenance.core import jsonio
from provenance.core.canonical import as_text
from provenance.core.jsonio import Json, JsonObject


class Unreadable(Exception):
    """Its text completes a sentence that names the place."""


@dataclass(frozen=True)
class Said:
    kind: str
    text: str
    source: str | None = None


@dataclass(frozen=True)
class Called:
    id: str
    tool: str
    written: str
    """The arguments as JSON text, which may be broken."""

    @classmethod
    def of(cls, call_id: str, tool: str, arguments: Json) -> "Called":
        written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        return cls(call_id, jsonio.without_surrogates(tool), written)

    @property
    def arguments(self) -> JsonObject | None:
        """None for what the gate would block as `invalid_arguments`."""
        try:
            value = jsonio.loads(self.written or "{}")
        except jsonio.InvalidJson:
            return None
        return value if isinstance(value, dict) and not jsonio.has_surrogate(value) else None


@dataclass(frozen=True)
class Returned:
    id: str
    text: str
    failed: bool = False


Part = Said | Called | Returned


def text_of(value: Json) -> str:
    try:
        return as_text(jsonio.without_surrogates(value))
    except jsonio.InvalidJson:
        raise Unreadable("has two keys that differ only in broken characters") from None


def name_in(holder: JsonObject, *keys: str) -> str:
    """The first of these keys that is given. Some logs write ids as numbers."""
    value = next((holder[key] for key in keys if holder.get(key) is not None), None)
    if isinstance(value, bool) or not isinstance(value, str | int) or value == "":
        raise Unreadable(f"has no '{keys[0]}'")
    return str(value)


def objects_in(holder: JsonObject, key: str) -> list[JsonObject]:
    value = holder.get(key) or []
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise Unreadable(f"has a '{key}' that is not a list of objects")
    return value


def object_in(holder: JsonObject, key: str) -> JsonObject:
    if not isinstance(value := holder.get(key), dict):
        raise Unreadable(f"has a '{key}' that is not an object")
    return value


def quoted(value: Json) -> str:
    return ascii(str(value)[:40])
