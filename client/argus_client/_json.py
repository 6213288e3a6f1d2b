"""JSON as Argus reads it: the canonical form (RFC 8785) and the hashes over it."""

import hashlib
import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, TypeAlias

import rfc8785

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]

_LARGEST_EXACT = 2**53 - 1


def canonical(document: JsonObject) -> str:
    """Integers that a double cannot hold are written as strings, and listed in `big_integers`."""
    quoted: list[str] = []
    spelled = _spelled(document, "", quoted)
    return rfc8785.dumps(spelled | {"big_integers": sorted(quoted)} if quoted else spelled).decode()


def _spelled(value: Json, at: str, quoted: list[str]) -> Json:
    if isinstance(value, dict):
        return {key: _spelled(item, f"{at}/{_escaped(key)}", quoted) for key, item in value.items()}
    if isinstance(value, list):
        return [_spelled(item, f"{at}/{index}", quoted) for index, item in enumerate(value)]
    if isinstance(value, float) and value.is_integer():
        value = int(Decimal(repr(value)))
    if isinstance(value, int) and abs(value) > _LARGEST_EXACT:
        quoted.append(at)
        return str(value)
    return value


def _escaped(key: str) -> str:
    return key.replace("~", "~0").replace("/", "~1")


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def fingerprint(*parts: object) -> str:
    """For operation ids, which are stored: it must never change."""
    return sha256(json.dumps(parts, sort_keys=True))[:24]


def digest(text: str) -> str:
    return f"sha256:{sha256(text)}"


def call_hash(tool: str, arguments: JsonObject) -> str:
    """A receipt's `call` claim."""
    return digest(canonical({"tool": tool, "arguments": arguments}))


def same(left: Json, right: Json) -> bool:
    """5 is 5.0, but true is not 1."""
    return canonical({"": left}) == canonical({"": right})


def nodes(value: Any) -> Iterator[Any]:
    """A value and everything inside it."""
    yield value
    if isinstance(value, dict | list | tuple | set | frozenset):
        for item in value.values() if isinstance(value, dict) else value:
            yield from nodes(item)


def handle_in(value: Any) -> str | None:
    """The record id, if the value is `{"$handle": id}`."""
    record = value.get("$handle") if isinstance(value, dict) and len(value) == 1 else None
    return record if isinstance(record, str) else None
