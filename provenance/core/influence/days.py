"""Days and times that the user gave without writing them out."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from itertools import islice

from provenance.core.influence.findings import Trace
from provenance.core.influence.inquiry import Inquiry
from provenance.core.influence.leaves import Target
from provenance.core.influence.origins import (
    as_derived,
    field_trace,
    numbers_said,
    spoken_trace,
    time_was_said,
)
from provenance.core.influence.text.dates import Moment, parse_moment
from provenance.core.influence.text.needle import for_moment, needle_for

_MOST_NUMBERS = 32
_DURATION = re.compile(r"[ -]?(minute|min|hour|day|night|week)s?\b")
_DAY = 1440
_MINUTES = {"minute": 1, "min": 1, "hour": 60, "day": _DAY, "night": _DAY, "week": 7 * _DAY}
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_NEAR_DAYS = {0: ("today", "tonight"), 1: ("tomorrow",)}


def derived_moment(inquiry: Inquiry, target: Target) -> list[Trace]:
    """A trace for each operand, or none."""
    moment = target.needle.moment
    if moment is None or moment.day.year < 100:
        return []
    return _from_today(inquiry, target, moment) or _after_duration(inquiry, target, moment)


def _from_today(inquiry: Inquiry, target: Target, moment: Moment) -> list[Trace]:
    """ "Tomorrow" and "on Friday" count from a field named `today`."""
    cells = inquiry.index.table.cells.get("today", ()) if "today" in target.argument.origins else ()
    cell = next(inquiry.context.cells(cells), None)
    today = parse_moment(str(cell.field.value), day_only=True) if cell else None
    if cell is None or today is None or not time_was_said(inquiry, target, moment):
        return []
    for word in _names_of(moment.day, today.day):
        found = spoken_trace(inquiry, target._replace(needle=needle_for(word), others=()))
        if found and found.passes:
            note = f"{word}, counted from {today.day}"
            return [as_derived(found, note), as_derived(field_trace(target, cell), note)]
    return []


def _names_of(day: date, today: date) -> Iterator[str]:
    ahead = (day - today).days
    yield from _NEAR_DAYS.get(ahead, ())
    if 0 <= ahead < 14:
        yield _WEEKDAYS[day.weekday()]


def _after_duration(inquiry: Inquiry, target: Target, moment: Moment) -> list[Trace]:
    """The end of "from 3 May, for four nights"."""
    end = datetime.combine(moment.day, time.fromisoformat(moment.time or "00:00"))
    for said in islice(numbers_said(inquiry, target), _MOST_NUMBERS):
        unit = _DURATION.match(said.turn.lowered, said.mention.end)
        if not unit or not 0 < said.value < 1000 or (not moment.time and _MINUTES[unit[1]] < _DAY):
            continue
        for count in (said.value, said.value - 1) if unit[1] == "day" else (said.value,):
            start = end - timedelta(minutes=float(count * _MINUTES[unit[1]]))
            began = Moment(start.date(), moment.time and f"{start:%H:%M}")
            if traces := _grounded(inquiry, target, began):
                note = f"{start:%Y-%m-%d %H:%M}".removesuffix(" 00:00") + f" + {said.value:f}{unit[0]}"
                return [as_derived(trace, note) for trace in (*traces, said.trace)]
    return []


def _grounded(inquiry: Inquiry, target: Target, moment: Moment) -> list[Trace]:
    found = spoken_trace(inquiry, target._replace(needle=for_moment("", moment), others=()))
    return [found] if found and found.passes else _from_today(inquiry, target, moment)
