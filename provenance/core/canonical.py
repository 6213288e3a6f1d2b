"""The canonical form (RFC 8785) and the hashes that are taken over it."""

import hashlib

import rfc8785

from provenance.core.jsonio import MAX_SAFE_INTEGER, Json, JsonObject, map_leaves, plain_number

DIGEST_FORMAT = 1


def canonical(document: JsonObject) -> str:
    """RFC 8785 text. Integers past 2^53 become strings, and `big_integers` lists their pointers."""
    big: list[str] = []

    def exact(at: str, value: Json) -> Json:
        number = plain_number(value)
        if _is_big(number):
            big.append(at)
            return str(number)
        return number

    safe = map_leaves(document, exact)
    if big:
        safe["big_integers"] = sorted(big)
    return rfc8785.dumps(safe).decode()


def as_text(content: Json) -> str:
    """A record's text: a string as it is, any other value in RFC 8785 with big integers quoted."""
    if isinstance(content, str):
        return content
    return rfc8785.dumps(map_leaves(content, lambda _, v: str(v) if _is_big(v) else v)).decode()


def digest(text: str) -> str:
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


def call_hash(tool: str, arguments: JsonObject) -> str:
    """What a receiving service can recompute from the call alone."""
    return digest(canonical({"tool": tool, "arguments": arguments}))


def identity(value: Json) -> str:
    """Equal for equal JSON: 5 is 5.0, but true is not 1 and "5" is not 5."""
    return canonical({"value": value})


def same(left: Json, right: Json) -> bool:
    return identity(left) == identity(right)


def _is_big(value: Json) -> bool:
    return isinstance(value, int) and abs(value) > MAX_SAFE_INTEGER
