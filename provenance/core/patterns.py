"""Name patterns. `*` is any run of characters and nothing else is special, so matching is linear."""

import unicodedata
from collections.abc import Iterable


def matches(pattern: str, name: str) -> bool:
    if "*" not in pattern:
        return pattern == name
    first, *middle, last = pattern.split("*")
    position, end = len(first), len(name) - len(last)
    if position > end or not name.startswith(first) or not name.endswith(last):
        return False
    for piece in middle:
        position = name.find(piece, position, end)
        if position < 0:
            return False
        position += len(piece)
    return True


def caseless(name: str) -> str:
    """As file systems and services that ignore case would compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def matches_any(patterns: Iterable[str], name: str) -> bool:
    return any(matches(pattern, name) for pattern in patterns)


def best_match(patterns: Iterable[str], name: str) -> str | None:
    """The exact name, else the matching pattern with the most fixed text, else the first of those."""
    found = [pattern for pattern in patterns if matches(pattern, name)]
    return max(found, key=lambda p: ("*" not in p, len(p.replace("*", ""))), default=None)
