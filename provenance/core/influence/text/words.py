"""The words that tell one thing from another."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

_FUNCTION_WORDS = """
a about after again all also am an and any anyone are as at be because been before both but by can could did
do does don't each else every everyone for from had has have he her here him his how i i'd i'll i'm i've if in
into is it its just may me more most must my no none nor not now of off on one only or other our out over own
please s same shall she should so some than that the their them then there these they this those to too under
up us very was we were what when where which who whom why will with would yes you your
"""
_EVERYDAY_WORDS = """
add ask best check could create dear delete document e-mail email false file find following get give go help
hello hey hi know let like look mail make message name need new null pay payment read regards see send sent
sure take tell thank thanks true use want com org net www http https
csv doc docx jpg json md pdf png pptx txt xls xlsx
"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())
_PART = re.compile(r"[^\W\d_]{2,}|\d{3,}")
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ing|ed|es|(?<!s)s|e|y)\Z")
_WHOLE = ("mail ", "link ", "day ", "time ")


def stem(word: str) -> str:
    return _ENDING.sub("", word)


_UNTELLING = FUNCTION_WORDS | {stem(word) for word in _EVERYDAY_WORDS.split()}


@lru_cache(maxsize=16384)
def _word(word: str) -> tuple[str, ...]:
    return () if word in _UNTELLING or stem(word) in _UNTELLING else (stem(word),)


def words_of(key: str) -> tuple[str, ...]:
    """An address or a date stays whole. Any other token counts by its parts, and whole if it has a digit."""
    if key.isalpha():
        return _word(key) if len(key) <= 40 and (len(key) > 1 or not key.isascii()) else ()
    if key.startswith(_WHOLE):
        return (key,)
    if key.startswith("number ") or key in FUNCTION_WORDS:
        return ()
    parts = [word for part in _PART.findall(key[:200]) if part.isalpha() for word in words_of(part)]
    is_code = (len(key) > 2 or not key.isdigit()) and any(map(str.isdigit, key[:200]))
    return (*parts, key) if is_code else tuple(parts)


def label_words(keys: Iterable[str]) -> Iterator[str]:
    """A row also answers to the name in an address, and to a day without its year."""
    for key in keys:
        yield from words_of(key)
        if key.startswith("mail "):
            yield from words_of(key[5:].partition("@")[0])
        elif key.startswith("day "):
            yield "day " + key[-5:]


def name_parts(name: str) -> list[str]:
    """The words of an identifier, such as a tool's or an argument's name."""
    return [part.lower() for part in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name[:200])]
