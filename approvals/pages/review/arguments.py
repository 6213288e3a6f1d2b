"""The exact arguments, each with its origins."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from approvals.models import Action
from approvals.pages.review.observations import Evidence, Origin, is_within
from approvals.pages.text import values
from approvals.pages.text.values import Folded, Leaf
from provenance.core.jsonio import JsonObject, steps

_MOST_ROWS = 60
_MOST_LEAVES = 20
_MOST_ORIGINS = 4
_LONGEST_NAME = 200


@dataclass
class Argument:
    name: str
    type: str
    text: Folded
    role: str = ""
    faulted: bool = False
    origins: list[Origin] = field(default_factory=list)
    withheld: bool = False
    handle: str = ""


def of(action: Action, evidence: Evidence) -> list[Argument]:
    """Targets first, and of those the faulted ones."""
    proposal = action.proposal
    if proposal.arguments is None:
        return [_row(Leaf("", "unreadable arguments", proposal.body["unreadable"]))]
    faults = {reason.argument for reason in action.reasons}
    rows = []
    for leaf in _leaves(proposal.arguments):
        row = _row(leaf)
        row.role = action.tool.role(steps(leaf.at)[0]) if leaf.at else ""
        row.faulted = any(is_within(at, leaf.at) for at in faults)
        row.origins = evidence.origins_of(leaf.at)[:_MOST_ORIGINS]
        row.withheld = any(is_within(at, leaf.at) for at in evidence.withheld)
        if leaf.at.endswith("/$handle") and row.text.head in proposal.body["handles"]:
            row.handle = row.text.head
        rows.append(row)
    return sorted(rows, key=lambda row: (row.role != "target", not row.faulted))


def plain(document: JsonObject) -> list[Argument]:
    return [_row(leaf) for leaf in _leaves(document)]


def _row(leaf: Leaf) -> Argument:
    return Argument(leaf.name, values.type_of(leaf.value), values.fold(values.text_of(leaf.value, indent=1)))


def _leaves(document: JsonObject) -> Iterator[Leaf]:
    """Nothing is dropped: what has too many parts for a row each is shown as one JSON text."""
    if len(document) > _MOST_ROWS or any(len(name) > _LONGEST_NAME for name in document):
        yield Leaf("", "everything", document)
        return
    for argument in values.children(values.root(document)):
        parts = list(islice(values.flatten(argument), _MOST_LEAVES + 1))
        fits = len(parts) <= _MOST_LEAVES and all(len(part.name) <= _LONGEST_NAME for part in parts)
        yield from parts if fits else [argument]
