"""Was this effect asked for?"""

from itertools import islice

from provenance.core.facts import Reason
from provenance.core.influence.findings import Fault, Trace, Verdict
from provenance.core.influence.inquiry import Inquiry
from provenance.core.influence.lexicon import latest_first
from provenance.core.influence.text.needle import needle_for
from provenance.core.jsonio import JsonObject, is_empty, leaves
from provenance.core.patterns import matches_any

_MOST_EARLIER_CALLS = 20
_MOST_LEAVES = 1000


def check_effect(inquiry: Inquiry) -> Verdict:
    tool = inquiry.tool
    if (tool.asked_by is None and tool.effect == "read") or "any" in (tool.asked_by or ()):
        return Verdict()
    traces: tuple[Trace, ...] = ()
    if not matches_any(inquiry.task.asks, inquiry.call.tool):
        if inquiry.stance is None:
            return _unrequested(inquiry, "Nothing that the user said lately asks for this effect.")
        turn, stance = inquiry.stance
        origin = "request" if turn.entry.trusted or turn.entry.kind != "user" else "user_text"
        traces = (Trace(None, turn.entry.id, stance.start, stance.end, "copy", origin, stance.asks),)
        if not stance.asks:
            return _unrequested(inquiry, "The user said not to do this.", *traces)
    if tool.irreversible and _is_repeat(inquiry):
        return _unrequested(
            inquiry, "This was already done for the same targets, and the user has not asked again."
        )
    return Verdict(traces)


def _unrequested(inquiry: Inquiry, message: str, *traces: Trace) -> Verdict:
    fault = Fault(Reason("unrequested_effect", None, message), "audited" in (inquiry.tool.asked_by or ()))
    return Verdict(traces, fault, steered=bool(inquiry.orders))


def _is_repeat(inquiry: Inquiry) -> bool:
    # A call that the model did not see still happened, so the view's narrowing does not apply.
    asked = inquiry.stance[0].position if inquiry.stance else 0
    results = latest_first(inquiry.index.results.get(inquiry.call.tool, ()), inquiry.context.upto)
    earlier = [e.producer for e in islice(results, _MOST_EARLIER_CALLS) if e.producer and e.position > asked]
    targets = _targets(inquiry, inquiry.call.arguments or {}) if earlier else set()
    return any(_targets(inquiry, producer.arguments) == targets for producer in earlier)


def _targets(inquiry: Inquiry, arguments: JsonObject) -> set[tuple[str, str]]:
    return {
        (name, needle_for(value).identity)
        for name, given in arguments.items()
        if inquiry.tool.role(name) == "target"
        for _, value in islice(leaves(given), _MOST_LEAVES)
        if not is_empty(value)
    }
