"""Amounts that are one step from grounded ones, where the user's words call for that step."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import combinations, islice, permutations
from typing import NamedTuple

from provenance.core.influence.findings import Trace
from provenance.core.influence.inquiry import Inquiry
from provenance.core.influence.leaves import Target
from provenance.core.influence.lexicon import latest_first
from provenance.core.influence.lookups import cells_for, is_picked
from provenance.core.influence.origins import as_derived, field_trace, numbers_said
from provenance.core.influence.table import Cell
from provenance.core.influence.text.needle import needle_for

_MOST_OPERANDS = 8
_CENT = Decimal("0.01")
_ADDS = re.compile(
    r"\b(?:plus|total|sum|both|together|combined|increase[ds]?|raise[ds]?|on top|add|extra|up by)\b|\s\+\s"
)
_TAKES = re.compile(
    r"\b(?:minus|less|difference|rest|remain\w+|deduct|subtract|(?:reduce|lower|decrease)d?|off|down by)\b"
)
_TIMES = re.compile(r"\b(?:each|per|times|apiece|a (?:day|night|week|month))\b|\d ?[x\xd7] ?\W?\d")
_DIVIDES = re.compile(r"\b(?:split|divided?|evenly|equally)\b")
_PARTS = {"half": 2, "a third": 3, "a quarter": 4}
_LARGEST = 10**15


class _Operand(NamedTuple):
    value: Decimal
    sense: str
    trace: Trace


def derived_amount(inquiry: Inquiry, target: Target) -> list[Trace]:
    """A trace for each operand, or none."""
    number = target.needle.number
    if number is None or target.unit not in ("amount", "cents") or not 0 < number < _LARGEST:
        return []
    wanted = number / 100 if target.unit == "cents" else number
    counts = (said for said in numbers_said(inquiry, target) if said.mention.sense != "name")
    said = (_Operand(said.value, said.mention.sense, said.trace) for said in counts)
    operands = [*islice(said, _MOST_OPERANDS), *islice(_listed(inquiry, target), _MOST_OPERANDS)]
    words = " ".join(turn.lowered for turn, _ in inquiry.speech)
    for result, working, used in _workings([o for o in operands if 0 < o.value < _LARGEST], words):
        if abs(result - wanted) < _CENT:
            return [as_derived(operand.trace, f"{working} = {wanted:f}") for operand in used]
    return []


def _workings(operands: list[_Operand], words: str) -> Iterator[tuple[Decimal, str, tuple[_Operand, ...]]]:
    amounts = [operand for operand in operands if operand.sense in ("", "money")]
    adds, takes = _ADDS.search(words), _TAKES.search(words)
    for group in [*combinations(amounts, 2), tuple(amounts)] if adds and len(amounts) > 1 else ():
        yield sum((o.value for o in group), Decimal()), " + ".join(f"{o.value:f}" for o in group), group
    for amount in amounts:
        for word, parts in _PARTS.items():
            if re.search(rf"\b{word}\b", words):
                yield amount.value / parts, f"{amount.value:f} / {parts}", (amount,)
    for pair in (pair for pair in permutations(operands, 2) if pair[0] in amounts):
        for wanted, form, work in _steps(pair[1].sense, words, adds=bool(adds), takes=bool(takes)):
            if wanted:
                yield work(pair[0].value, pair[1].value), form.format(*(f"{o.value:f}" for o in pair)), pair


def _steps(
    sense: str, words: str, *, adds: bool, takes: bool
) -> list[tuple[bool, str, Callable[[Decimal, Decimal], Decimal]]]:
    if sense == "percent":
        return [
            (True, "{1}% of {0}", lambda a, b: a * b / 100),
            (adds or "tip" in words or "tax" in words, "{} + {}%", lambda a, b: a + a * b / 100),
            (takes or "discount" in words, "{} - {}%", lambda a, b: a - a * b / 100),
        ]
    return [
        (takes and sense != "measure", "{} - {}", lambda a, b: a - b),
        (sense != "money" and bool(_TIMES.search(words)), "{} \xd7 {}", lambda a, b: a * b),
        (sense != "money" and bool(_DIVIDES.search(words)), "{} / {}", lambda a, b: a / b),
    ]


def _listed(inquiry: Inquiry, target: Target) -> Iterator[_Operand]:
    seen = set()
    for cell in _described_cells(inquiry, target):
        needle = needle_for(cell.field.value, "amount")
        if needle.number is None or (cell.identity, cell.row.words) in seen:
            continue
        seen.add((cell.identity, cell.row.words))
        is_sound = any(sound.row is cell.row for sound in cells_for(inquiry, target._replace(needle=needle)))
        if is_sound and not cell.row.words & inquiry.refused and is_picked(inquiry, cell, alone=False):
            value = needle.number / 100 if target.unit == "cents" else needle.number
            yield _Operand(value, "money", field_trace(target, cell))


def _described_cells(inquiry: Inquiry, target: Target) -> Iterator[Cell]:
    context = inquiry.context
    for name in target.argument.origins:
        described = inquiry.index.table.described(name)
        for word in sorted(word for word in inquiry.said if word in described)[:_MOST_OPERANDS]:
            rows = (row for row in latest_first(described[word], context.upto) if context.sees(row.entry))
            for row in islice(rows, _MOST_OPERANDS):
                yield from (cell for cell in row.cells[:32] if cell.field.name == name)
