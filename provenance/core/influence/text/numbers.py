"""Spellings of numbers, and of account numbers."""

import re
from collections.abc import Iterator
from decimal import Decimal

_CODES = "usd|eur|gbp|chf|jpy|cad|aud|inr|cny|sek|nok|dkk|pln|brl|mxn"
_NUMBER = re.compile(
    rf"""(?P<minus>-)?(?:[$\u20ac\xa3\xa5\u20b9]|{_CODES})?[ ]?
    (?:(?P<grouped>[1-9]\d{{0,2}}(?:(?:,\d\d){{0,4}}(?:,\d{{3}}){{1,9}}|(?:['\ ]\d{{3}}){{1,9}}))
        (?:\.(?P<point>\d{{1,30}}))?
      |(?P<european>[1-9]\d{{0,2}}(?:(?:[.\ ]\d{{3}}){{1,9}}(?=,)|(?:\.\d{{3}}){{2,9}}))
        (?:,(?P<comma>\d{{1,30}}))?
      |(?P<plain>0|[1-9]\d{{0,99}})(?:\.(?P<fraction>\d{{1,30}})|,(?P<cents>\d\d?))?
    )(?P<thousands>k)?[ ]?(?:%|[$\u20ac\xa3\xa5]|{_CODES})?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: n for n, word in enumerate(_SMALL.split())} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), 2)
}
_WORD = "|".join([*_VALUES, "hundred", "thousand"])
_IN_WORDS = re.compile(
    rf"\b(?:{_WORD})(?:(?:[ -]|(?<=[dD]) and )(?:{_WORD})){{0,8}}\b", re.IGNORECASE | re.ASCII
)
_SPACED = re.compile(r"(?<![\w.,-])\d{1,3}(?: \d{3}){1,4}(?:[.,]\d\d?)?(?![\w-]|[.,]\d| \d)", re.ASCII)
_ACCOUNT = re.compile(
    r"""(?<![\w+/.@-])(?:
        [A-Za-z]{2}\d\d(?:[ -](?:[A-Za-z]{4}(?=[ -]\w{0,3}\d)|(?=[A-Za-z]{0,3}\d)[A-Za-z0-9]{4})){2,7}
            (?:[ -](?=[A-Z]{0,2}\d)[A-Z0-9]{1,3})?
        |\+\d{1,3}(?:[ .-]?\(\d{1,4}\))?(?:[ .-]?\d{1,4}+){2,6}
        |\(\d{2,4}\)[ ]?\d{3,4}[ -]\d{3,4}
        |\d{2,6}(?:[ -]\d{2,8}){2,6}
    )(?![\w@]|[.,-]\d)""",
    re.VERBOSE | re.ASCII,
)
_SENSE = re.compile(
    rf"""[ -]?(?:(?P<percent>%|percent\b|per\ cent\b)|(?P<cents>cents?\b|pence\b|\xa2)
    |(?P<money>[$\u20ac\xa3\xa5]|(?:{_CODES}|dollars?|euros?|pounds?|francs?|bucks)\b)
    |(?P<measure>(?:second|minute|min|hour|day|night|week|month|year|star|time|person)s?\b|people\b|[ap]\.?m\b))""",
    re.VERBOSE | re.IGNORECASE,
)
_MONEY_BEFORE = re.compile(rf"(?:[$\u20ac\xa3\xa5\u20b9]|\b(?:{_CODES})) ?\Z", re.IGNORECASE)
_NAMED_BEFORE = re.compile(
    r"(?:\#|(?<!\bthe\ )(?<!\bmy\ )(?<!\bour\ )(?<!\bhis\ )(?<!\bher\ )(?<!\btheir\ )(?<!\bthat\ )"
    r"(?<!\bthis\ )\b(?:invoice|order|ticket|case|account|acct|room|unit|flat|apartment)\ "
    r"|\b(?:id|ref|reference|number|no\.|po)[.:]?\ )\Z",
    re.IGNORECASE,
)
_MONEY_WITHIN = re.compile(rf"[$\u20ac\xa3\xa5\u20b9]|{_CODES}", re.IGNORECASE)


def number_key(number: Decimal) -> str:
    digits = f"{number:f}"
    return "number " + (digits.rstrip("0").removesuffix(".") if "." in digits else digits)


def parse_number(text: str) -> Decimal | None:
    """1,234 is a thousand and more, and 1.234 is one and a bit: neither is ever read both ways."""
    if not (found := _NUMBER.fullmatch(text)):
        return None
    whole = re.sub(r"\D", "", found["grouped"] or found["european"] or found["plain"])
    fraction = found["point"] or found["comma"] or found["fraction"] or found["cents"] or "0"
    return Decimal(f"{found['minus'] or ''}{whole}.{fraction}{'e3' if found['thousands'] else ''}")


def sense_of(text: str, start: int, end: int) -> str:
    """What a number in a text counts: money, cents, percent, measure, a name (invoice 12), or nothing."""
    if text[end - 1] == "%":
        return "percent"
    if _MONEY_WITHIN.search(text, start, end) or _MONEY_BEFORE.search(text, max(0, start - 4), start):
        return "money"
    if following := _SENSE.match(text, end):
        return following.lastgroup or ""
    is_name = text[start:end].isdigit() and _NAMED_BEFORE.search(text, max(0, start - 12), start)
    return "name" if is_name else ""


def numbers_in_words(text: str) -> Iterator[tuple[str, int, int]]:
    for found in _IN_WORDS.finditer(text):
        total = part = 0
        for word in re.findall(r"[a-z]+", found[0].lower()):
            if word == "thousand":
                total, part = total + (part or 1) * 1000, 0
            else:
                part = (part or 1) * 100 if word == "hundred" else part + _VALUES.get(word, 0)
        yield number_key(Decimal(total + part)), *found.span()


def spaced_numbers(text: str) -> Iterator[tuple[str, int, int]]:
    for found in _SPACED.finditer(text):
        if (number := parse_number(found[0])) is not None:
            yield number_key(number), *found.span()


def grouped_accounts(text: str) -> Iterator[tuple[str, int, int]]:
    """Account, card and phone numbers written in groups. The key is the same as without the gaps."""
    for found in _ACCOUNT.finditer(text):
        if len(key := compact(found[0])) >= 8:
            yield key, *found.span()


def account_key(text: str) -> str | None:
    return compact(text) if _ACCOUNT.fullmatch(text) else None


def compact(account: str) -> str:
    return re.sub(r"[ ().-]", "", account).lower()


def is_account(key: str) -> bool:
    return 8 <= len(key) <= 64 and key.removeprefix("+").isalnum() and sum(map(str.isdigit, key)) >= 8
