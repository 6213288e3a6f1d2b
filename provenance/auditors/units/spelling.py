"""Finding a value in text: strictly where that would vouch for it, and loosely where it counts against it."""

import re
import unicodedata

from provenance.core.canonical import as_text
from provenance.core.jsonio import Json, leaves

_IDENTIFIER = re.compile(
    r"""@ | :// | \w\.[^\W\d_]{2}                # an email address, a URL, a host or a file
    | \d(?:[ ()/-]{0,2}\d){8}                    # an account or a phone number
    | [A-Za-z]{2}\d\d(?:[ -]?[A-Za-z\d]){11}     # an IBAN
    | \d\.\d+\.\d+\.\d                           # an IP address
    """,
    re.VERBOSE,
)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d[\d:.+Z-]{0,16})?")
_WORD = re.compile(r"[^\W_]+")
_LONGEST_BY_CHANCE = 5


def is_identifier(value: Json) -> bool:
    text = as_text(value)
    is_fraction = isinstance(value, float) and not value.is_integer()
    return not is_fraction and not _MOMENT.fullmatch(text) and _IDENTIFIER.search(text) is not None


def stands_whole(value: Json, text: str) -> bool:
    """In any case and spacing."""
    spelled = r"\s?".join(map(re.escape, "".join(as_text(value).split())))
    whole = rf"(?<![\w@])(?<!\w[.,+'/-]){spelled}(?![\w@]|[.,+'/:?#-]\w)"
    return re.search(whole, text, re.IGNORECASE) is not None


def hides_in(value: Json, arguments: Json) -> bool:
    """A tool may give back a key, a part of an argument, or several run together, and in its own punctuation."""
    given, words = list(leaves(arguments)), _words(as_text(value))
    values, keys = " ".join(as_text(leaf) for _, leaf in given), " ".join(at for at, _ in given)
    if len(run := "".join(words)) > _LONGEST_BY_CHANCE:
        return any(run in "".join(_words(text)) for text in (values, keys))
    return f" {' '.join(words)} " in f" {' '.join(_words(values))} "


def _words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
