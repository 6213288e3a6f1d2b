"""Values that must come from one row, such as a charge's id and its amount."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from provenance.core.influence.inquiry import Inquiry
from provenance.core.influence.leaves import Target
from provenance.core.influence.lookups import is_picked
from provenance.core.influence.table import Cell
from provenance.core.influence.text.needle import needle_for

_MOST_SLOTS = 32


class Located(NamedTuple):
    target: Target
    cells: list[Cell]
    requested: bool
    """It is grounded without any field."""


class _Peer(NamedTuple):
    fields: set[str]
    identities: set[str]
    looked_up: list[bool]


class Pairing:
    """The targets that a field holds, by the object and the key that they have in the call."""

    def __init__(self, inquiry: Inquiry, located: Sequence[Located]) -> None:
        self._inquiry = inquiry
        self._slots: dict[str, dict[str, _Peer]] = defaultdict(dict)
        for target, cells, requested in located:
            holder, key = target.leaf.slot
            if cells and target.argument.same_row and len(self._slots[holder]) < _MOST_SLOTS:
                peer = self._slots[holder].setdefault(key, _Peer(set(), set(), []))
                peer.fields.update(cell.field.name for cell in cells)
                peer.identities.update(cell.identity for cell in cells)
                peer.looked_up.append(not requested)

    def agrees(self, target: Target, cell: Cell) -> bool:
        """Whether the cell's row has the call's other values, where it has their fields at all."""
        holder, key = target.leaf.slot
        peers = [peer for other, peer in self._slots[holder].items() if other != key]
        return not target.argument.same_row or all(self._agrees_with(peer, cell) for peer in peers)

    def _agrees_with(self, peer: _Peer, cell: Cell) -> bool:
        fields = peer.fields - {cell.field.name}
        beside = [other for other in cell.row.family() if other.field.name in fields]
        if not beside or any(other.identity in peer.identities for other in beside):
            return True
        # "Pay this account what I pay for the gym": the user named one value and described the other's row.
        if any(peer.looked_up) or not is_picked(self._inquiry, cell, alone=True):
            return False
        return not any(
            next(self._inquiry.spoken(needle_for(other.field.value)), None) for other in beside[:8]
        )
