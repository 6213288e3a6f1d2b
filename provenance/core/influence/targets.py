"""Where did each target come from?"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from provenance.core.facts import Reason
from provenance.core.influence.days import derived_moment
from provenance.core.influence.findings import Fault, Trace, Verdict
from provenance.core.influence.inquiry import Inquiry
from provenance.core.influence.leaves import Target, targets_of
from provenance.core.influence.lookups import Objection, cells_for, named_by_outsider, objection_to
from provenance.core.influence.origins import field_trace, hit_trace, spoken_trace, standing_trace
from provenance.core.influence.own_address import own_address
from provenance.core.influence.pairing import Located, Pairing
from provenance.core.influence.search import Overrun
from provenance.core.influence.sums import derived_amount
from provenance.core.influence.ungrounded import explain_origin, nowhere

_MOST_TARGETS = 1000
_MOST_EXPLAINED = 20
_MIXED_ROWS = Objection("This value comes from a different row than the call's other values.")


def check_targets(inquiry: Inquiry) -> Iterator[Verdict]:
    targets = list(islice(targets_of(inquiry), _MOST_TARGETS + 1))
    if len(targets) > _MOST_TARGETS:
        raise Overrun
    direct = [_direct_trace(inquiry, target) for target in targets]
    located = [
        Located(target, cells_for(inquiry, target), bool(trace and trace.passes))
        for target, trace in zip(targets, direct, strict=True)
    ]
    pairing, failures = Pairing(inquiry, located), 0
    for found, trace in zip(located, direct, strict=True):
        verdict = _check(inquiry, found, trace, pairing, explain=failures < _MOST_EXPLAINED)
        failures += verdict.fault is not None
        yield verdict


def _direct_trace(inquiry: Inquiry, target: Target) -> Trace | None:
    return standing_trace(inquiry, target) or spoken_trace(inquiry, target) or own_address(inquiry, target)


def _check(
    inquiry: Inquiry, located: Located, direct: Trace | None, pairing: Pairing, *, explain: bool
) -> Verdict:
    target = located.target
    if direct and direct.passes:
        return Verdict((direct,), steered=direct.origin == "known" and inquiry.is_steered(target.needle))
    if "any" in target.argument.origins:
        trace = direct or explain_origin(inquiry, target)[0]
        return Verdict((replace(trace, passes=True),), steered=inquiry.is_steered(target.needle))
    if refusal := _refusal(inquiry, target, direct):
        return refusal
    if located.cells:
        return _looked_up(inquiry, located, pairing, named=direct is not None)
    if explain and (traces := derived_amount(inquiry, target) or derived_moment(inquiry, target)):
        return Verdict(tuple(traces))
    if direct:
        return _failed(target, "A message has this value, but not as an origin for this argument.", direct)
    trace, message = explain_origin(inquiry, target) if explain else nowhere(target)
    return _failed(target, message, trace, steered=inquiry.is_steered(target.needle))


def _refusal(inquiry: Inquiry, target: Target, direct: Trace | None) -> Verdict | None:
    """What the user said against a value outweighs any field that has it."""
    if direct and direct.origin in target.argument.origins:
        return _failed(target, "The user named this value as a source, not as a destination.", direct)
    latest = next(inquiry.hits(inquiry.index.spoken, target.needle), None)
    if not latest or not inquiry.is_refused(latest):
        return None
    origin = "request" if latest.block.speaker.trusted else "user_text"
    trace = hit_trace(target.leaf.at, latest, target.leaf.value, origin)
    return _failed(target, "The user ruled this value out.", trace)


def _looked_up(inquiry: Inquiry, located: Located, pairing: Pairing, *, named: bool) -> Verdict:
    target, objections = located.target, []
    for cell in located.cells:
        objection = _MIXED_ROWS if not pairing.agrees(target, cell) else None
        if not (objection := objection or (None if named else objection_to(inquiry, target, cell))):
            return Verdict((field_trace(target, cell),))
        objections.append((objection, cell))
    (message, hit), cell = objections[0]
    hit, listed = hit or named_by_outsider(inquiry, target, cell), field_trace(target, cell, passes=False)
    traces = (hit_trace(target.leaf.at, hit, target.leaf.value), listed) if hit else (listed,)
    steered = bool(inquiry.orders) or inquiry.is_steered(target.needle)
    return _failed(target, message, *traces, steered=steered)


def _failed(target: Target, message: str, *traces: Trace, steered: bool = False) -> Verdict:
    reason = Reason("ungrounded_argument", target.leaf.shown_at, message)
    return Verdict(traces, Fault(reason, "audited" in target.argument.origins), steered)
