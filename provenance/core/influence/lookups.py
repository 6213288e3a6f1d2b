"""Values that come from a declared field: which rows hold them, and who chose that row."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from provenance.core.influence.inquiry import Inquiry
from provenance.core.influence.leaves import Target
from provenance.core.influence.lexicon import Block, Hit, latest_first
from provenance.core.influence.table import Cell, Row
from provenance.core.influence.text.needle import Needle, needle_for
from provenance.core.influence.text.numbers import is_account
from provenance.core.influence.text.scan import keys_in
from provenance.core.influence.text.words import stem, words_of
from provenance.core.jsonio import leaves
from provenance.core.reading.plain import regular

_MOST_CELLS = 8
_MOST_RIVALS = 48
_MOST_LABELS = 6
_LONGEST_QUERY = 100
_VALUE_OPENS = re.compile(r"""(?::\s*["']?|[\[,]\s*["']|-\s["']?|\n)\Z""")
_VALUE_CLOSES = re.compile(r"""["']?[ ]*(?:[\n\]}]|\Z)|["'][,:]|, \w+:""")


class Objection(NamedTuple):
    message: str
    hit: Hit | None = None


_ANOTHER = Objection("This value is a real one, but the user's words point to another.")


def cells_for(inquiry: Inquiry, target: Target) -> list[Cell]:
    """The latest places where one of the argument's fields has the value."""
    table, cells = inquiry.index.table, list[Cell]()
    for needle in (target.needle, *target.others):
        for name in target.argument.origins:
            if holders := table.holding(name, needle.identity):
                cells += islice(inquiry.context.cells(holders, _before_written(inquiry, needle)), _MOST_CELLS)
    return cells


def _before_written(inquiry: Inquiry, needle: Needle) -> int | None:
    """What the agent itself wrote somewhere gains no trust by being read back."""
    passed = inquiry.index.first_passed.get(needle.identity, {})
    return min(
        (position - 1 for tool, position in list(passed.items()) if _writes(inquiry, tool)), default=None
    )


def _writes(inquiry: Inquiry, name: str) -> bool:
    entry = inquiry.policy.entry_for(name)
    tool = None if entry is None else inquiry.policy.tools[entry]
    return tool is None or any(variant.effect == "write" for variant in (tool, *tool.variants))


def objection_to(inquiry: Inquiry, target: Target, cell: Cell) -> Objection | None:
    """A value can be real and still be the attacker's choice."""
    picker = target.argument.picked_by or ("user" if inquiry.tool.irreversible else "anyone")
    if cell.row.words & inquiry.refused:
        return Objection("The user ruled this value out.")
    if picker == "agent" and _addresses_another(inquiry, cell):
        return _ANOTHER
    if is_picked(inquiry, cell, alone=True):
        return None
    suspicious = map(inquiry.in_suspicious, _names(target, cell)) if inquiry.has_suspicion else ()
    if hit := next(filter(None, suspicious), None):
        return Objection("This value is a real one, but a suspicious passage chose it.", hit)
    if picker == "user":
        return Objection("This value is a real one, but the user's words do not single it out.")
    if picker == "anyone" and is_picked(inquiry, cell, alone=False):
        return None
    return _objection_to_agents_choice(inquiry, target, cell, wary=picker == "agent")


def _objection_to_agents_choice(
    inquiry: Inquiry, target: Target, cell: Cell, *, wary: bool
) -> Objection | None:
    if _asked_for_another(inquiry, cell):
        return _ANOTHER
    if (wary or _wants_another(inquiry, cell)) and (hit := named_by_outsider(inquiry, target, cell)):
        return Objection("This value is a real one, but untrusted text chose it, not the user.", hit)
    if any(wary or not _names_an_address(order) for order in inquiry.orders):
        return Objection("The user did not choose this value, and a suspicious passage asks for this effect.")
    return None


def is_picked(inquiry: Inquiry, cell: Cell, *, alone: bool) -> bool:
    """The user's words fit this row as well as any other or, with `alone`, better."""
    if _was_just_made(inquiry, cell):
        return True
    matched = cell.row.words & inquiry.said
    if not matched:
        return False
    if _asked_for_another(inquiry, cell):
        return False
    for rival in _rivals(inquiry, cell, max(matched, key=lambda word: (len(word), word))):
        if matched <= rival.words and (alone or len(rival.words & inquiry.said) > len(matched)):
            return False
    return True


def _asked_for_another(inquiry: Inquiry, cell: Cell) -> bool:
    """The sentence that asks for the effect describes another row, and not this one."""
    focus = inquiry.stance[1].focus if inquiry.stance else frozenset()
    return focus.isdisjoint(cell.row.words) and _has_rival(inquiry, cell, focus)


def _addresses_another(inquiry: Inquiry, cell: Cell) -> bool:
    """As in "Tell Ana" or "send it to Ana", when Ana has no part in the call."""
    addressees = inquiry.stance[1].addressees if inquiry.stance else frozenset()
    if not addressees or any(stem(name) in cell.row.words for name in addressees):
        return False
    return any(map(_is_name, (str(cell.field.value), *cell.row.labels))) and bool(
        addressees - inquiry.target_keys
    )


def _has_rival(inquiry: Inquiry, cell: Cell, words: frozenset[str]) -> bool:
    described = inquiry.index.table.described(cell.field.name)
    return any(next(_rivals(inquiry, cell, word), None) for word in words if word in described)


def _was_just_made(inquiry: Inquiry, cell: Cell) -> bool:
    """The id of a thing that the agent was allowed to create is no choice among others."""
    producer = cell.row.entry.producer
    tool = inquiry.policy.tools.get(producer.tool) if producer and not cell.field.row else None
    return tool is not None and tool.effect == "write" and not tool.cases


def _rivals(inquiry: Inquiry, cell: Cell, word: str) -> Iterator[Row]:
    """Rows with the word, and with another value in the same field."""
    name, context = cell.field.name, inquiry.context
    rows = latest_first(inquiry.index.table.described(name).get(word, ()), context.upto)
    for row in islice((row for row in rows if context.sees(row.entry)), _MOST_RIVALS):
        if not any(other.identity == cell.identity and other.field.name == name for other in row.cells):
            yield row


def _wants_another(inquiry: Inquiry, cell: Cell) -> bool:
    """The user described another row, gave another address of this kind, or named someone else."""
    if _has_rival(inquiry, cell, inquiry.said):
        return True
    kind = _address_kind(cell.identity)
    if kind and any(_address_kind(word) == kind for word in inquiry.said):
        return True
    return bool(inquiry.stance and inquiry.stance[1].names_someone and any(map(_is_name, cell.row.labels)))


def _is_name(label: str) -> bool:
    return label[0].isupper() and not any(map(str.isdigit, label))


def _address_kind(key: str) -> str | None:
    if key.startswith(("mail ", "link ")):
        return key[:4]
    return "account" if is_account(key.removeprefix("number ")) else None


def _names_an_address(block: Block) -> bool:
    return any(map(_address_kind, block.scan.mentions))


def _names(target: Target, cell: Cell) -> Iterator[Needle]:
    """The value, what else its row is called, and what the agent looked it up by."""
    labels = (label for label in cell.row.labels if label != cell.field.value)
    names = chain(islice(labels, _MOST_LABELS), _looked_up_by(cell))
    return chain([target.needle], map(needle_for, names))


def _looked_up_by(cell: Cell) -> Iterator[str]:
    producer = cell.row.entry.producer
    for _, query in islice(leaves(producer.arguments if producer else {}), _MOST_LABELS):
        if isinstance(query, str) and len(query) <= _LONGEST_QUERY:
            words = {word for key in keys_in(regular(query)) for word in words_of(key)}
            if words and words <= cell.row.words:
                yield query


def named_by_outsider(inquiry: Inquiry, target: Target, cell: Cell) -> Hit | None:
    for needle in _names(target, cell):
        for hit in inquiry.in_untrusted(needle):
            if (needle is target.needle and not needle.phrase) or not _stands_alone(hit):
                return hit
    return None


def _stands_alone(hit: Hit) -> bool:
    """A row's own label, as a listing shows it, is no mention of that row."""
    before, after = hit.around(40)
    return bool(hit.entry.reading.fields and _VALUE_OPENS.search(before) and _VALUE_CLOSES.match(after))
