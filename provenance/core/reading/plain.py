"""Text as a model understands it. Each change keeps the length, so offsets hold in the raw text."""

import re
import unicodedata
from functools import lru_cache

FILLER = "\xad"
"""Pads a decoded escape inside a word. A soft hyphen, which matching ignores like any invisible character."""

_ESCAPE = re.compile(
    r"""\\(?:
        (?P<line>(?:r\\)?n(?:\\\r?\n[ ]*+)?)
        |(?P<space>[tr_ ]|\r?\n[ ]*+\\[ ])
        |(?P<fold>\r?\n[ ]*+)
        |u(?P<high>[dD][89abAB][0-9a-fA-F]{2})\\u(?P<low>[dD][c-fC-F][0-9a-fA-F]{2})
        |(?P<code>x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})
        |(?P<same>[\\/"'])
    )""",
    re.VERBOSE,
)
_TAG_CHARACTERS = range(0xE0020, 0xE007F)
_LOOKALIKES = dict(zip("\u2018\u2019\u201c\u201d\u2010\u2011\u2212\u0130", "''\"\"---I", strict=True))
_NOT_ASCII = re.compile(r"[^\x00-\x7f]{1,64}")


def unescaped(text: str) -> str:
    """Without the escapes and line folding of JSON, YAML and Python."""
    return _ESCAPE.sub(_decode, text) if "\\" in text else text


def regular(text: str) -> str:
    """With plain quotes and hyphens, ordinary forms of styled letters, and tag characters made visible."""
    return text if text.isascii() else _NOT_ASCII.sub(lambda run: "".join(map(_regular, run[0])), text)


def _decode(escape: re.Match[str]) -> str:
    length = len(escape[0])
    match escape.lastgroup:
        case "line":
            return "\n\n".ljust(length)
        case "space":
            return " " * length
        case "fold":
            return FILLER * length
        case "same":
            return (FILLER if escape["same"] in "/'" else " ") + escape["same"]
        case "low":
            character = bytes.fromhex(escape["high"] + escape["low"]).decode("utf-16-be")
        case _:
            character = chr(int(escape["code"][1:], 16))
    return character.ljust(length, FILLER if character.isalnum() or character in "@.-&=" else " ")


@lru_cache(maxsize=8192)
def _regular(character: str) -> str:
    if ord(character) in _TAG_CHARACTERS:
        return chr(ord(character) - 0xE0000)
    # A superscript or a circled digit is not that digit: ten squared is not 102.
    if unicodedata.category(character) == "No":
        return character
    form = _LOOKALIKES.get(character) or unicodedata.normalize("NFKC", character)
    return form if len(form) == 1 else character
