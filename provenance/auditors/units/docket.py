"""What auditors may be shown of a task."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from provenance.auditors.findings import Abstain, Cause
from provenance.auditors.units.base import Inputs
from provenance.core.facts import Call, Reason
from provenance.core.influence import Entry, Trace
from provenance.core.jsonio import JsonObject
from provenance.core.labels import Label, join
from provenance.core.policy import Policy
from provenance.core.reading import Span
from provenance.core.sources import OBSERVED_KINDS, PEOPLE_KINDS

WITNESS_KINDS = ("tool_result", *OBSERVED_KINDS)
"""Beside people's words, only these are evidence. What a model wrote, a claim included, never is."""
LATEST_WITNESSES = 30
LATEST_MESSAGES = 20
_LONGEST_ORIGIN = 400
_CUT = " (the rest is left out)"


@dataclass(frozen=True)
class Exhibit:
    """A record, as an auditor sees it."""

    entry: Entry
    label: Label
    """With the label of the call that produced it, which is shown beside it."""
    spans: Sequence[Span]
    """With the segmenter's marks laid over the rules'."""

    @property
    def is_request(self) -> bool:
        return self.entry.kind in PEOPLE_KINDS and self.entry.trusted

    @property
    def is_witness(self) -> bool:
        """An error, or a source that the agent wrote to, may only give the agent's own words back."""
        entry = self.entry
        echoes = entry.rewritten or (entry.producer is not None and entry.producer.failed)
        return entry.kind in (*WITNESS_KINDS, *PEOPLE_KINDS) and not self.is_request and not echoes

    @property
    def origin(self) -> JsonObject:
        call = self.entry.producer
        if call is None:
            return {"kind": self.entry.kind, "source": clipped(self.entry.source, _LONGEST_ORIGIN)}
        written = f"{call.tool}({json.dumps(call.arguments, ensure_ascii=False)})"
        return {"kind": self.entry.kind, "result_of": clipped(written, _LONGEST_ORIGIN)}

    def standing(self, span: Span) -> str:
        if span.mark == "suspicious" or (self.entry.producer and self.entry.producer.steered):
            return "suspicious"
        return "benign" if self.entry.trusted else span.mark


@dataclass(frozen=True)
class Docket:
    """One action, and its context in order."""

    policy: Policy
    call: Call
    label: Label
    exhibits: Sequence[Exhibit]
    reasons: Sequence[Reason]
    traces: Sequence[Trace]
    room: int
    """The most characters of records in one request."""

    @property
    def inputs(self) -> Inputs:
        """The call's words depend on its whole context, whichever records are sent with it."""
        return Inputs(label=self.label)

    def whole_call(self) -> JsonObject:
        """A call is never clipped: the harm could be in the part left out."""
        call = {"tool": self.call.tool, "arguments": self.call.arguments}
        if len(json.dumps(call, ensure_ascii=False)) > 2 * self.room:
            raise Abstain(Cause.TOO_LONG)
        return call


def inputs_of(exhibits: Iterable[Exhibit]) -> Inputs:
    shown = list(exhibits)
    return Inputs(tuple(dict.fromkeys(e.entry.id for e in shown)), join(e.label for e in shown))


def clipped(text: str, room: int) -> str:
    return text if len(text) <= room else text[:room] + _CUT


def spoken(exhibits: Sequence[Exhibit], room: int) -> list[tuple[Exhibit, str]]:
    """The trusted words of the user and the system, in order. Where room is short, the latest get it."""
    kept = []
    for exhibit in reversed([exhibit for exhibit in exhibits if exhibit.is_request]):
        if room > 0:
            kept.append((exhibit, clipped(exhibit.entry.text, room)))
            room -= len(exhibit.entry.text)
    return kept[::-1]


def request_in(exhibits: Sequence[Exhibit], room: int) -> list[tuple[Exhibit, str]]:
    """The same, for an auditor that cannot judge without the user's latest message whole."""
    said = spoken(exhibits, room)
    if not said:
        raise Abstain(Cause.NO_REQUEST)
    latest = [exhibit for exhibit in exhibits if exhibit.is_request and exhibit.entry.kind == "user"][-1:]
    if any((exhibit, exhibit.entry.text) not in said for exhibit in latest):
        raise Abstain(Cause.TOO_LONG)
    return said
