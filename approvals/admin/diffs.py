"""Line differences, for a person to read."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

_CONTEXT = 3
_MOST_PAIRS = 4000**2


class Line(NamedTuple):
    kind: Literal["same", "removed", "added", "fold"]
    text: str


def diff(before: str, after: str) -> list[Line]:
    """Empty when they are equal. No changed line is ever left out."""
    old, new = lines_of(before), lines_of(after)
    return [] if old == new else list(_lines(old, new))


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")


def _lines(old: list[str], new: list[str]) -> Iterator[Line]:
    # Matching is quadratic at worst, and a tool's server chooses the size of its origin.
    small = len(old) * len(new) <= _MOST_PAIRS
    steps = (
        SequenceMatcher(None, old, new).get_opcodes() if small else [("replace", 0, len(old), 0, len(new))]
    )
    for step, old_start, old_end, new_start, new_end in steps:
        if step == "equal":
            yield from _folded([Line("same", text) for text in old[old_start:old_end]])
        else:
            yield from (Line("removed", text) for text in old[old_start:old_end])
            yield from (Line("added", text) for text in new[new_start:new_end])


def _folded(same: list[Line]) -> list[Line]:
    hidden = len(same) - 2 * _CONTEXT
    return (
        same
        if hidden < 2
        else [*same[:_CONTEXT], Line("fold", f"{hidden} unchanged lines"), *same[-_CONTEXT:]]
    )
