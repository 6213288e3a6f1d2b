"""Step 4: the checks together, and their evidence in order."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from provenance.core.facts import Call, Reason, TaskFacts
from provenance.core.influence.asking import check_effect
from provenance.core.influence.content import check_content
from provenance.core.influence.evidence import call_keys, likely_passages
from provenance.core.influence.findings import Fault, Influence, Trace, Verdict
from provenance.core.influence.index import Context
from provenance.core.influence.inquiry import Inquiry
from provenance.core.influence.leaves import leaves_of
from provenance.core.influence.search import Overrun, Search
from provenance.core.influence.targets import check_targets
from provenance.core.influence.text.needle import needle_for
from provenance.core.policy import Policy, Tool

_MOST_OPTIONS = 50
_BEFORE_PASSAGE = 2
_TOO_MUCH = Verdict(
    fault=Fault(Reason("ungrounded_argument", None, "This call has more values than can be traced.")),
    steered=True,
)


def assess(policy: Policy, tool: Tool, call: Call, task: TaskFacts, context: Context) -> Influence:
    inquiry, verdicts = Inquiry(policy, tool, call, task, context), []
    try:
        for verdict in _verdicts(inquiry):
            verdicts.append(verdict)
    except Overrun:
        verdicts.append(_TOO_MUCH)
    faults = tuple(dict.fromkeys(verdict.fault for verdict in verdicts if verdict.fault))
    steered = inquiry.has_suspicion and any(verdict.steered for verdict in verdicts)
    return Influence(faults, _in_order(inquiry, verdicts), steered)


def passages(call: Call, context: Context) -> list[Trace]:
    """Evidence for a hold or a block that has another cause: what most likely asked for the call."""
    with suppress(Overrun):
        return likely_passages(Search(context), call_keys(call))
    return []


def _verdicts(inquiry: Inquiry) -> Iterator[Verdict]:
    yield from check_targets(inquiry)
    yield check_effect(inquiry)
    yield from check_content(inquiry)
    if inquiry.has_suspicion:
        options = (leaf.value for leaf in islice(leaves_of(inquiry, "option"), _MOST_OPTIONS))
        named = [inquiry.call.tool] if "_" in inquiry.call.tool else []
        values = (value for value in (*named, *options) if not isinstance(value, bool))
        yield Verdict(steered=any(inquiry.is_steered(needle_for(value)) for value in values))


def _in_order(inquiry: Inquiry, verdicts: list[Verdict]) -> tuple[Trace, ...]:
    """Failing values in untrusted text, the passage that asked, other failures, and then what passed."""
    ranked = sorted(
        ((_rank(trace, verdict), trace) for verdict in verdicts for trace in verdict.traces),
        key=lambda pair: pair[0],
    )
    traces = [trace for _, trace in ranked]
    if any(verdict.fault for verdict in verdicts):
        located = min(_BEFORE_PASSAGE, sum(rank[0] == 0 for rank, _ in ranked))
        with suppress(Overrun):
            found = likely_passages(Search(inquiry.context), inquiry.keys, inquiry.cues.by_first)
            traces[located:located] = found
    return tuple(dict.fromkeys(traces))


def _rank(trace: Trace, verdict: Verdict) -> tuple[int, bool, bool]:
    if trace.passes:
        return 3 + (trace.argument is None), False, False
    if trace.record is None:
        return 2, False, False
    # A short value, such as 1, may be where it was found by chance.
    return int(trace.origin != "untrusted"), not verdict.steered, trace.end - trace.start < 4
