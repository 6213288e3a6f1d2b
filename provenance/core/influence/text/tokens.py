"""Tokens. An address, a path or a number is one token, so no part of it can match alone."""

import re
import unicodedata

import regex

from provenance.core.influence.text.places import COMMON_ENDINGS, email_key, link_key

_NOT_WORD = (
    r"\s\x00-\x2f\x3a-\x40\x5b-\x5e\x60\x7b-\xa9\xab\xac\xae-\xb1\xb4\xb6-\xb8\xbb\xbf\xd7\xf7"
    r"\u060c\u061f\u0964\u0e00-\u0e7f\u2010-\u2027\u2030-\u205e\u20a0-\u20cf\u2190-\u2bff\u3000-\u30ff"
    r"\u3400-\u9fff\U0001f000-\U0001faff"
)
_LETTER = f"[^{_NOT_WORD}]"
_URL_REST = r"""[^\s<>"'`\\\u3000-\u303f]*[^\s<>"'`\\.,;:!?)\]}*\u3000-\u303f]"""
_MISSING_SPACE = "|".join(rf"(?<=\.{ending})" for ending in ("com", "org", "net", "edu", "gov"))
TOKEN = re.compile(
    rf"""[A-Za-z]++(?=\s)
    |(?<=<)https?://[^\s<>|]++(?=\|[^<>\n]{{1,200}}+>)
    |[A-Za-z][A-Za-z0-9+]{{1,15}}+://{_URL_REST}
    |(?:(?<!{_LETTER})(?:-(?=[$\u20ac\xa3]?\d)[$\u20ac\xa3]?|\+(?=\d)|(?<!\.)[~.]{{0,2}}+[/\\]|(?<![.)"'])\.))?
    {_LETTER}++
    (?:(?:(?!(?:{_MISSING_SPACE})\.[A-Z][a-z]++\s)[-./\\@+%~]{{1,8}}+
         |(?<=\d),(?=\d)|:(?=[\d\\])|'(?![sS]\b)
       ){_LETTER}++
    )*+
    (?:(?<=\d)%|/?\?(?=\w{{1,40}}=){_URL_REST})?
    |[^\s,]""",
    re.VERBOSE,
)
INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
# A bare name with another ending may be a file, and notes.md must not ground https://notes.md.
_HOST_LIKE = re.compile(
    rf"://|^www\.|\.(?:{'|'.join(COMMON_ENDINGS)})(?:[:/?]|\Z)"
    r"|^(?:[\w-]++\.)++[a-z]{2,}+/|^localhost[:/]|^(?:\d{1,3}\.){3}\d{1,3}(?:[:/]|\Z)",
    re.IGNORECASE,
)


def folded(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text).casefold()


def visible(token: str) -> str:
    return token if token.isascii() else INVISIBLE.sub("", token)


def key_of(token: str) -> str:
    """What all spellings of a token share."""
    if token.isalnum():
        return folded(token)
    if "@" in token and "/" not in token:
        return email_key(token) or folded(token)
    # With no scheme it may be a path, where `..` can leave what looks like its host.
    is_link = _HOST_LIKE.search(token) and ("://" in token or "/.." not in token)
    return (link_key(token) if is_link else None) or folded(token)


def is_word(key: str) -> bool:
    return len(key) > 1 or key.isalnum()
