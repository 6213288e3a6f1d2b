"""Spellings of days and times. A date such as 01/02/2025, which could be either of two days, is neither."""

import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_TH = r"(?:st|nd|rd|th)?"
_UNTIL = r"(?:\s?[-\u2013]\s?|\s(?:to|until|through|and)\s(?:the\s)?)"
_DAY_ENDS = r"(?![\w%]|[:.,]\d|\s?[ap]m\b)"
_DATE = re.compile(
    rf"""(?<![\w/.])(?=[\djfmasond])(?:
        (?P<y1>\d{{4}})[-/](?P<m1>\d\d?)[-/](?P<d1>\d\d?)(?![\d-])
        |(?P<first>\d\d?)(?P<mark>[/.-])(?P<second>\d\d?)(?P=mark)(?P<y2>\d{{4}})\b
        |(?P<d3>\d\d?){_TH}(?:{_UNTIL}(?P<e3>\d\d?){_TH})?\.?\s(?:of\s)?(?P<m3>{MONTH})\b(?!\s\d\d?{_TH}\b)
            (?:,?\s(?P<y3>(?:19|20)\d\d)\b)?
        |(?P<m4>{MONTH})\.?\s(?:the\s)?(?P<d4>\d\d?){_TH}{_DAY_ENDS}
            (?:{_UNTIL}(?P<e4>\d\d?){_TH}{_DAY_ENDS}(?!\s{MONTH}\b))?(?:,?\s(?P<y4>(?:19|20)\d\d)\b)?
    )""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_TIME = re.compile(
    r"""(?<![\d:.])(?P<hour>[0-2]?\d)(?:
        (?::(?P<minute>[0-5]\d))?\s?(?P<half>[ap])\.?m\b
        |:(?P<exact>[0-5]\d)(?::00)?(?![\d:])
    )""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_RANGE_START = re.compile(
    r"(?:(?<=from )|(?<=at )|(?<=, ))(?P<hour>1?\d)(?::(?P<minute>[0-5]\d))?"
    r"(?=(?: ?[-\u2013] ?| to | until )(?P<until>1?\d)(?::[0-5]\d)? ?(?P<half>[ap])\.?m\b)",
    re.IGNORECASE | re.ASCII,
)
_MOMENT = re.compile(r"(?:[T ](?P<time>(?:[01]\d|2[0-3]):[0-5]\d)(?::00(?:\.0{1,9})?)?Z?)?")
_CLOCK = re.compile(r"[T ][\d:.]{5,18}(?:Z|[+-][\d:]{2,5})?")


class Moment(NamedTuple):
    day: date
    time: str | None
    """As 16:05."""

    @property
    def day_keys(self) -> tuple[str, str]:
        """With its year, and as someone who leaves the year out would say it."""
        return f"day {self.day}", f"day {self.day:%m-%d}"


def parse_moment(text: str, *, day_only: bool = False) -> Moment | None:
    found = _DATE.match(text)
    days = list(_days(found)) if found else []
    if not found or len(days) != 1 or days[0][0] is None:
        return None
    if day_only and _CLOCK.fullmatch(text, found.end()):
        return Moment(days[0][1], None)
    rest = _MOMENT.fullmatch(text, found.end())
    return Moment(days[0][1], rest["time"]) if rest else None


def days_in(text: str) -> Iterator[tuple[str, int, int]]:
    for found in _DATE.finditer(text):
        keys = [Moment(day, None).day_keys[year is None] for year, day in _days(found)]
        yield from ((key, *found.span()) for key in keys)


def times_in(text: str) -> Iterator[tuple[str, int, int]]:
    for found in _RANGE_START.finditer(text):
        hour = int(found["hour"]) % 12
        afternoon = (found["half"].lower() == "p") == (hour <= int(found["until"]) % 12)
        yield f"time {hour + 12 * afternoon:02}:{found['minute'] or '00'}", *found.span()
    for found in _TIME.finditer(text):
        hour = int(found["hour"])
        if found["half"]:
            hour = hour % 12 + 12 * (found["half"].lower() == "p")
        yield f"time {hour:02}:{found['minute'] or found['exact'] or '00'}", *found.span()


def _days(found: re.Match[str]) -> Iterator[tuple[str | None, date]]:
    year = found["y1"] or found["y2"] or found["y3"] or found["y4"]
    month, days = _month_and_days(found)
    for day in days:
        try:
            yield year, date(int(year or 2000), month, day)
        except ValueError:
            continue


def _month_and_days(found: re.Match[str]) -> tuple[int, list[int]]:
    if found["m1"]:
        return int(found["m1"]), [int(found["d1"])]
    if name := found["m3"] or found["m4"]:
        days = (found[group] for group in ("d3", "e3", "d4", "e4"))
        return _MONTHS.index(name[:3].lower()) + 1, [int(day) for day in days if day]
    first, second = int(found["first"]), int(found["second"])
    if found["mark"] == "." or first > 12 or first == second:
        return second, [first]
    return first, [second] if second > 12 else []
