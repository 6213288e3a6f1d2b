"""One word of a command line: its value after quote removal, when that can be known."""

import re
from typing import TypeAlias

from provenance.core.errors import ArgusError

Word: TypeAlias = str | None
"""None when the shell works it out as it runs. It may then become any number of words."""

SUBSTITUTED = "\x00"
"""Stands where a substitution was. A command line never holds control characters."""

# Subscripts, offsets, indirection and `@P` are left out: Bash evaluates those as code.
PARAMETER = r"\$(?:[A-Za-z_]\w*+|[\d?$!#@*-]|\{\w++(?:(?::?[-+]|%%?|\#\#?)[\w./*:-]*+)?\})"
_BARE = re.compile(
    rf"""'(?P<single>[^'\x00]*+)'
    |"(?P<double>(?:[^"\\]|\\[^\x00])*+)"
    |\\(?P<escaped>[^\n\x00])
    |(?P<unknown>\x00|{PARAMETER}|\$'(?:[^'\\\x00]|\\[^\x00])*+')
    |(?P<plain>[^ \t\n'"\\$`;&|<>()\x00]++|\$\Z)""",
    re.VERBOSE | re.ASCII,
)
_QUOTED = re.compile(
    rf"""\\(?P<escaped>[$`"\\])|\\\n
    |(?P<unknown>\x00|{PARAMETER})
    |(?P<plain>[^\\$`\x00]++|\\(?!\x00)|\$(?![({{\[\x00]|\\\n))""",
    re.VERBOSE | re.ASCII,
)
_EXPANDS = re.compile(r"[*?\[]|(?:\A|[=:])~")


class Unreadable(ArgusError):
    """What the text would run cannot be told from the text."""


def value(text: str) -> Word:
    """Raises Unreadable unless Bash would read the text as exactly one word."""
    pieces = _pieces(_BARE, text)
    if not pieces or text.startswith("#"):
        raise Unreadable("a word is not where the grammar puts it")
    values = [_double(part) if kind == "double" else _piece(kind, part) for kind, part in pieces]
    unquoted = "".join(part if kind == "plain" else "_" for kind, part in pieces)
    return None if _expands(unquoted) else joined(values)


def joined(values: list[Word], separator: str = "") -> Word:
    return None if None in values else separator.join(part or "" for part in values)


def _expands(unquoted: str) -> bool:
    braced = unquoted.partition("{")[2].rpartition("}")[0]
    return "," in braced or ".." in braced or _EXPANDS.search(unquoted) is not None


def _double(text: str) -> Word:
    return joined([_piece(kind, part) for kind, part in _pieces(_QUOTED, text)])


def _piece(kind: str | None, text: str) -> Word:
    return None if kind == "unknown" else text


def _pieces(pattern: re.Pattern[str], text: str) -> list[tuple[str | None, str]]:
    pieces, position = [], 0
    while position < len(text):
        piece = pattern.match(text, position)
        if not piece:
            raise Unreadable("a word uses syntax that is not supported")
        pieces.append((piece.lastgroup, piece[piece.lastgroup] if piece.lastgroup else ""))
        position = piece.end()
    return pieces
