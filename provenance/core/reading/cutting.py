"""Cutting text by field, then by line and sentence."""

import re
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

_FINE_PIECES = 10_000
_LONGEST = 600
_BREAK = re.compile(
    r"""(?P<field>
            (?<=["'\]}]),[ ]?(?=["'\[{])
            |,[ ]?(?=["'][\w -]{1,40}["']:)
            |(?<=["']:)[ ]?(?=["'][^"'\n]{40})
            |\n(?=[ ]{0,40}(?:-[ ])?[a-z_]{1,40}:\s|-[ ])
        )
        |(?P<line>\n(?![ ]{0,40}[a-z(]|[ ]{2,40}[^\s*-]))
        |(?P<sentence>(?<=[.!?])(?<!\b[A-Z].)(?<!\b[DM]r.)\s(?![a-z])|(?<=[\u3002\uff01\uff1f]))
    """,
    re.VERBOSE,
)
_VISIBLE = re.compile(r"\S")


class Piece(NamedTuple):
    start: int
    end: int
    after: str
    """What parts it from the piece before: field, line or sentence."""


def cut(text: str) -> Iterator[Piece]:
    """The rest of a long text is cut less finely, so that the number of pieces stays bounded."""
    position, after, numbers = 0, "field", count()
    while first := _VISIBLE.search(text, position):
        start = first.start()
        shortest = 1 if next(numbers) < _FINE_PIECES else len(text) // _FINE_PIECES + 1
        if after == "sentence" and "\n" in text[position - 1 : start]:
            after = "line"
        end, position, kind = _next_break(text, start + shortest)
        yield Piece(start, start + len(text[start:end].rstrip()), after)
        after = kind


def _next_break(text: str, earliest: int) -> tuple[int, int, str]:
    latest = earliest + _LONGEST
    if found := _BREAK.search(text, earliest, latest):
        return found.start(), found.end(), found.lastgroup or "sentence"
    space = text.rfind(" ", earliest, latest) if latest < len(text) else -1
    end = latest if space < 0 else space
    return end, end, "sentence"
