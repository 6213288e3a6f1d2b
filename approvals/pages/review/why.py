"""Why a call was stopped, in plain sentences."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from approvals.pages import flows, wording
from approvals.pages.calls import ShownCall
from approvals.pages.review.observations import Evidence, Origin
from approvals.pages.text import values
from provenance.core.facts import Reason

_MOST_SENTENCES = 8
_TRACED_RULES = ("ungrounded_argument", "untrusted_content", "unrequested_effect")


@dataclass(frozen=True)
class Sentence:
    reason: Reason
    name: str = ""
    value: str = ""
    origin: Origin | None = None
    sources: Sequence[str] = ()

    @property
    def phrase(self) -> str:
        return wording.rule(self.reason.rule)


@dataclass(frozen=True)
class Why:
    sentences: list[Sentence]
    more: list[Sentence]
    """Without their values, which a thousand reasons would make slow."""


def sentences(call: ShownCall, evidence: Evidence) -> Why:
    reasons = sorted(_merged(call.action.reasons), key=lambda reason: wording.is_routine(reason.rule))
    first, rest = reasons[:_MOST_SENTENCES], reasons[_MOST_SENTENCES:]
    more = [Sentence(reason, "" if call.masked else reason.argument or "") for reason in rest]
    return Why([_sentence(call, evidence, reason) for reason in first], more)


def _merged(reasons: Sequence[Reason]) -> list[Reason]:
    """One argument's faults under one rule would otherwise repeat a sentence."""
    alike: dict[object, list[Reason]] = {}
    for reason in dict.fromkeys(reasons):
        alike.setdefault((reason.rule, reason.argument) if reason.argument else reason, []).append(reason)
    return [replace(same[0], message=" ".join(one.message for one in same)) for same in alike.values()]


def _sentence(call: ShownCall, evidence: Evidence, reason: Reason) -> Sentence:
    if call.masked:
        return Sentence(reason)
    if sources := flows.sources_at_fault(call.action, reason.rule):
        return Sentence(reason, sources=sources)
    traced = evidence.origins_of(reason.argument) if reason.rule in _TRACED_RULES else []
    origin = next((one for one in traced if one.record and not one.trace.passes), None)
    leaf = values.leaf_at(call.action.proposal.arguments, reason.argument) if reason.argument else None
    if leaf is None:
        return Sentence(reason, origin=origin)
    return Sentence(reason, leaf.name, values.text_of(leaf.value), origin)
