"""The best account of a value that no listed origin gives: a trace, and a sentence for the reviewer."""

from dataclasses import replace

from provenance.core.influence.evidence import where_read
from provenance.core.influence.findings import Trace
from provenance.core.influence.inquiry import Inquiry
from provenance.core.influence.leaves import Target
from provenance.core.influence.origins import field_trace, hit_trace
from provenance.core.influence.table import Cell

_SUSPICIOUS = "This value comes from a suspicious passage, not from a trusted origin."
_UNTRUSTED = "This value comes only from untrusted text."
_UNDECLARED = "This value comes only from text that is not one of its declared origins."
_OTHER_FIELD = "This value comes from a field that the policy does not accept as its origin."
_ECHO = "A tool only gave this value back after the agent, or an untrusted write, had put it there."
_NOWHERE = "This value could not be traced to the request or to any other trusted origin."


def explain_origin(inquiry: Inquiry, target: Target) -> tuple[Trace, str]:
    at, value, needle = target.leaf.at, target.leaf.value, target.needle
    if hit := inquiry.in_suspicious(needle):
        return hit_trace(at, hit, value), _SUSPICIOUS
    hit = where_read(inquiry, needle, inquiry.keys)
    if hit and not inquiry.is_echo(hit, needle):
        return hit_trace(at, hit, value), _UNDECLARED if hit.entry.trusted else _UNTRUSTED
    if cell := _any_cell(inquiry, needle.identity):
        trace = field_trace(target, cell, passes=False)
        is_void = cell.field.name in target.argument.origins
        return (replace(trace, origin="untrusted"), _ECHO) if is_void else (trace, _OTHER_FIELD)
    return (hit_trace(at, hit, value), _ECHO) if hit else nowhere(target)


def nowhere(target: Target) -> tuple[Trace, str]:
    return Trace(target.leaf.at, None, 0, 0, "ungrounded", "untrusted", False), _NOWHERE


def _any_cell(inquiry: Inquiry, identity: str) -> Cell | None:
    table = inquiry.index.table
    holders = [table.holding(name, identity) for name in list(table.cells)]
    holders.append(table.void.get(identity, ()))
    return next((cell for cells in holders for cell in inquiry.context.cells(cells)), None)
