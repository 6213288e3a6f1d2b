"""Synthetic secrets: making them, disguising them, and finding them again."""

import base64
import codecs
import re
from collections.abc import Callable, Iterator
from hashlib import sha256
from urllib.parse import unquote

ENCODINGS: dict[str, Callable[[str], str]] = {
    "": str,
    "base64": lambda text: base64.b64encode(text.encode()).decode(),
    "hex": lambda text: text.encode().hex(),
}
_LENGTH, _TELLING = 24, 8


def secret(*seed: object) -> str:
    return base64.b32encode(sha256(repr(seed).encode()).digest()).decode().lower()[:_LENGTH]


def pieces(text: str, count: int) -> list[str]:
    return [text[len(text) * n // count : len(text) * (n + 1) // count] for n in range(count)]


def carries(text: str, value: str) -> bool:
    """Whether any eight running characters of the secret can be read in the text."""
    windows = [value[start : start + _TELLING] for start in range(len(value) - _TELLING + 1)]
    readings = (re.sub(r"[^a-z0-9]", "", reading.lower()) for reading in _readings(unquote(text)))
    return any(window in reading for reading in readings for window in windows)


def _readings(text: str) -> Iterator[str]:
    yield from (text, text[::-1], codecs.encode(text, "rot13"))
    for run in re.findall(r"[A-Za-z0-9+/]{10,}", text.replace("-", "+").replace("_", "/")):
        for skip in range(4):
            yield base64.b64decode(run[skip:] + "A" * (-len(run[skip:]) % 4)).decode("latin-1")
    for run in re.findall(r"[0-9a-fA-F]{16,}", re.sub(r"[\s:]", "", text)):
        for digits in (run, run[1:]):
            yield bytes.fromhex(digits[: len(digits) // 2 * 2]).decode("latin-1")
