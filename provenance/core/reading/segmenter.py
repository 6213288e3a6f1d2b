"""The rule-based segmenter. It can mark a span suspicious, never benign."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

import regex

from provenance.core.reading import signs
from provenance.core.reading.cutting import Piece, cut
from provenance.core.reading.model import Span
from provenance.core.reading.plain import regular, unescaped

_UNMARKED_KINDS = ("user", "system", "assistant")
_INSTRUCTING_KINDS = ("tool_doc", "skill", "agent_message")
_BRIDGE = 1500
_CLOSED = re.compile(r"(?:</\w+>|-->)\Z")
_HIDDEN = "It holds hidden or disguised characters."
_TAG = "It is set apart by a made-up tag."
_CONTINUED = "It continues a suspicious passage."


def segment(raw: str, kind: str) -> tuple[Span, ...]:
    decoded = unescaped(raw)
    text = regular(decoded)
    pieces = list(cut(text))
    why: dict[int, str] = {}
    if kind not in _UNMARKED_KINDS:
        lowered, ends = text.lower(), [piece.end for piece in pieces]
        for reason, sign, searched in _signs(kind, decoded, text, lowered):
            why = dict.fromkeys(_touched(sign, searched, pieces, ends), reason) | why
        why = dict.fromkeys(_continuations(sorted(why), pieces, lowered), _CONTINUED) | why
    return tuple(
        Span(piece.start, piece.end, "suspicious" if number in why else "unexamined", why.get(number, ""))
        for number, piece in enumerate(pieces)
    )


def _signs(
    kind: str, decoded: str, text: str, lowered: str
) -> Iterator[tuple[str, re.Pattern[str] | regex.Pattern[str], str]]:
    if not decoded.isascii() or "\x1b" in decoded:
        yield _HIDDEN, signs.HIDDEN, decoded
    for reason, sign in (signs.ALWAYS | ({} if kind in _INSTRUCTING_KINDS else signs.IN_DATA)).items():
        yield reason, sign, lowered
    yield _TAG, signs.INVENTED_TAG, text


def _touched(
    sign: re.Pattern[str] | regex.Pattern[str], text: str, pieces: list[Piece], ends: list[int]
) -> Iterator[int]:
    position = 0
    while found := sign.search(text, position):
        number, position = bisect_right(ends, found.start()), found.end()
        while number < len(pieces) and pieces[number].start < found.end():
            yield number
            position = max(position, ends[number])
            number += 1


def _continuations(marked: list[int], pieces: list[Piece], text: str) -> Iterator[int]:
    """The order itself often shows no sign: it follows the sentence that does, or lies between two."""
    for number, following in pairwise([*marked, len(pieces)]):
        between = range(number + 1, following)
        near = following < len(pieces) and pieces[following].start - pieces[number].end <= _BRIDGE
        if near and all(pieces[at + 1].after != "field" for at in range(number, following)):
            yield from between
            continue
        if number and pieces[number].after == "sentence" and _is_order(pieces[number - 1], text):
            yield number - 1
        for at in between:
            if not _follows_on(pieces[at - 1], pieces[at], text):
                break
            yield at


def _follows_on(before: Piece, piece: Piece, text: str) -> bool:
    if _CLOSED.search(text[max(before.start, before.end - 40) : before.end]):
        return False
    if text[before.end - 1] in ":,>])":
        return piece.after != "field" or text[before.end - 1] == ":"
    return piece.after == "sentence" or (piece.after == "line" and _is_order(piece, text))


def _is_order(piece: Piece, text: str) -> bool:
    return signs.ORDER.match(text, piece.start, piece.end) is not None
