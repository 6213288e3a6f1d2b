"""Letters that pose as Latin ones. Words that keep to one alphabet are left alone, so prose stays readable."""

from collections.abc import Iterator

import regex

_OTHER_ALPHABETS = r"\p{Cyrillic}\p{Greek}\p{Armenian}\p{Cherokee}\p{Coptic}\p{Lisu}"
_RESTYLED = r"\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\u2100-\u217f\u24b6-\u24e9\U0001d400-\U0001d7ff"
_LETTER = rf"[\p{{Latin}}\p{{Nd}}\p{{M}}{_OTHER_ALPHABETS}{_RESTYLED}]"
_FALSE_DOT = r"\u2024\u3002\uff0e\uff61"
_FALSE_STROKE = r"\u2010-\u2015\u2044\u2212\u2215\u30ce\u30fc\u4e00\u4e3f\uff0f\uff20"
_FALSE_JOINT = rf"(?<=[A-Za-z0-9])[{_FALSE_DOT}{_FALSE_STROKE}](?=[A-Za-z0-9])"

_TOKEN = regex.compile(rf"(?:{_LETTER}|[-_.@+:/]|{_FALSE_JOINT})++")
_ADDRESS = regex.compile(rf"://|\w@\w|\w[.{_FALSE_DOT}]\p{{L}}{{2}}")
_WORD = regex.compile(rf"{_LETTER}++|{_FALSE_JOINT}")
_ASCII_LETTER = regex.compile("[A-Za-z]")
_FOREIGN = regex.compile(f"[{_OTHER_ALPHABETS}{_RESTYLED}]")
_TWIN = regex.compile(
    r"[\u0430\u0435\u043e\u0440\u0441\u0443\u0445\u0455\u0456\u0458\u04bb\u04cf\u0501\u051b\u051d"
    r"\u0405\u0406\u0408\u0410\u0412\u0415\u041a\u041c-\u041e\u0420-\u0423\u0425\u04c0"
    r"\u0391\u0392\u0395-\u0397\u0399\u039a\u039c\u039d\u039f\u03a1\u03a4\u03a5\u03a7"
    r"\u03b1\u03b9\u03ba\u03bd\u03bf\u03c1\u03c5\u03c7\u0570\u0578\u057d\u0581\u0585"
    rf"\p{{Cherokee}}\p{{Lisu}}{_RESTYLED}{_FALSE_DOT}{_FALSE_STROKE}]"
)
_NOT_ASCII = regex.compile(r"[^\x00-\x7f]")


def lookalikes(text: str) -> Iterator[int]:
    """Their offsets."""
    for token in () if text.isascii() else _TOKEN.finditer(text):
        if token[0].isascii():
            continue
        in_address = _ADDRESS.search(token[0]) is not None
        for word in _WORD.finditer(token[0]):
            if suspects := _suspects(word[0], in_address=in_address):
                start = token.start() + word.start()
                yield from (start + found.start() for found in suspects.finditer(word[0]))


def _suspects(word: str, *, in_address: bool) -> regex.Pattern[str] | None:
    latin = len(_ASCII_LETTER.findall(word))
    if in_address:
        all_twins = len(_TWIN.findall(word)) == len(_NOT_ASCII.findall(word))
        return _NOT_ASCII if latin or all_twins else None
    if not latin:
        return None
    return _FOREIGN if 2 * latin > len(word) else _TWIN
