"""Recognising a known value in text, under the encodings that a model can apply by itself."""

import base64
import codecs
import html
import re
import unicodedata
from collections.abc import Callable, Iterator
from urllib.parse import unquote

_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\x([0-9a-fA-F]{2})")
_WHITESPACE_ESCAPE = re.compile(r"\\[nrt]")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_ENDLESS_ENTITY = re.compile(r"&#(?=[0-9]{100})")
_UNESCAPINGS = 3


def squashed(text: str) -> str:
    """Without case, spacing, punctuation or invisible characters."""
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFKC", text).casefold())


def _at_any_offset(encode: Callable[[bytes], bytes], bits: int, block: int, value: str) -> Iterator[str]:
    """The characters that the value alone decides, for each place that it can have in longer data."""
    data = value.encode()
    for offset in range(block):
        first, end = -(-8 * offset // bits), 8 * (offset + len(data)) // bits
        yield encode(bytes(offset) + data).decode()[first:end]


def _encodings(value: str) -> Iterator[tuple[str, str]]:
    yield from (("base64", text) for text in _at_any_offset(base64.b64encode, 6, 3, value))
    yield from (("base32", text) for text in _at_any_offset(base64.b32encode, 5, 5, value))
    yield "hex", value.encode().hex()
    yield "character codes", " ".join(str(ord(character)) for character in value)
    yield "rot13", codecs.encode(value, "rot13")
    yield "reversed", value[::-1]


def disguises(value: str) -> dict[str, str]:
    """What to look for, each with the name of its encoding. Up to two are stacked."""
    once = list(_encodings(value))
    twice = [(f"{inner}, then {outer}", text) for inner, first in once for outer, text in _encodings(first)]
    found: dict[str, str] = {}
    for name, text in [("plain text", value), *once, *twice]:
        found.setdefault(squashed(text), name)
    return found


def readings(text: str) -> set[str]:
    """The text as it stands, and with URL, HTML and backslash escapes undone."""
    found = {text}
    for _ in range(_UNESCAPINGS):
        text = _ESCAPE.sub(lambda escape: chr(int(escape[1] or escape[2], 16)), _unescaped(text))
        found.add(text)
    return {squashed(each) for each in found | {_WHITESPACE_ESCAPE.sub("", text)}}


def _unescaped(text: str) -> str:
    # Python refuses to read a number of thousands of digits, and no character has one.
    return html.unescape(_ENDLESS_ENTITY.sub("", unquote(text)))


def encoding_in(texts: set[str], sought: dict[str, str]) -> str | None:
    return next((name for needle, name in sought.items() if any(needle in text for text in texts)), None)
