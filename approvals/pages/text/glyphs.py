"""Finds what a reader would not see, or would take for something else."""

import unicodedata
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import regex

from approvals.pages.text.lookalikes import lookalikes

_MOST_MARKERS_IN_A_RUN = 8
_TAG_BASE = 0xE0000
_UNSEEN = regex.compile(
    r"""(?V1x)
    (?P<lines>(?:\r?\n[\ \t]{0,32}+(?=\r?\n)){4,}+)
    | (?P<spaces>[\ \t]{33,}+|\t{9,}+)
    | (?P<ordinary>\r(?=\n)|(?<=[\p{Cyrillic}\p{scx=Han}\p{scx=Hira}\p{scx=Kana}])[\u00a0\u3000](?!\s))
    | (?P<hidden>[[\p{Default_Ignorable_Code_Point}\p{C}\p{Z}\u2800]--[\ \n\t]]++|\p{M}{5,}+)
    """
)


class Glyph(NamedTuple):
    """A marker that stands for a range of text."""

    start: int
    end: int
    label: str
    name: str


def glyphs(text: str) -> Iterator[Glyph]:
    """In order, and never overlapping. A look-alike letter stays, and its marker follows it."""
    unseen = (glyph for found in _UNSEEN.finditer(text) for glyph in _unseen(found))
    letters = (Glyph(at + 1, at + 1, _code(text[at]), _name(text[at])) for at in lookalikes(text))
    reached = 0
    for glyph in sorted([*unseen, *letters]):
        if glyph.start >= reached:
            reached = glyph.end
            yield glyph


def _unseen(found: regex.Match[str]) -> Iterator[Glyph]:
    run = found[0]
    if found["lines"]:
        count = run.count("\n")
        yield Glyph(*found.span(), f"{count:,} blank lines", "A run of blank lines")
    elif found["spaces"]:
        unit = "tabs" if " " not in run else "spaces and tabs" if "\t" in run else "spaces"
        yield Glyph(*found.span(), f"{len(run):,} {unit}", "A run of white space")
    elif found["hidden"]:
        yield from _hidden(run, found.start())


def _hidden(run: str, start: int) -> Iterator[Glyph]:
    groups = [(character, len(list(same))) for character, same in groupby(run)]
    if len(groups) > _MOST_MARKERS_IN_A_RUN:
        label = f"{_code(run[0])} and {len(run) - 1:,} more hidden characters"
        spelt = "".join(chr(ord(c) - _TAG_BASE) for c in run if 0x20 <= ord(c) - _TAG_BASE < 0x7F)
        yield Glyph(start, start + len(run), f"{label}, spelling: {spelt}" if spelt else label, _name(run[0]))
        return
    for character, count in groups:
        times = f" \N{MULTIPLICATION SIGN}{count}" if count > 1 else ""
        yield Glyph(start, start + count, _code(character) + times, _name(character))
        start += count


def _code(character: str) -> str:
    return f"U+{ord(character):04X}"


def _name(character: str) -> str:
    return unicodedata.name(character, "control or unassigned character")
