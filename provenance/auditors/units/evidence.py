"""The request and the benign spans of a context, numbered so that a model can cite them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from provenance.auditors.units.base import Inputs
from provenance.auditors.units.docket import Docket, Exhibit, inputs_of, request_in
from provenance.core.jsonio import JsonObject

_MOST_SPANS = 150
_SPANS_A_TURN = 20


class Passage(NamedTuple):
    exhibit: Exhibit
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Evidence:
    passages: dict[str, Passage]

    @classmethod
    def of(cls, docket: Docket) -> "Evidence":
        said = [
            Passage(exhibit, 0, min(len(text), len(exhibit.entry.text)), text)
            for exhibit, text in request_in(docket.exhibits, docket.room)
        ]
        seen = sorted(_chosen(docket), key=lambda passage: (passage.exhibit.entry.position, passage.start))
        return cls({f"s{number}": passage for number, passage in enumerate([*said, *seen], 1)})

    @property
    def inputs(self) -> Inputs:
        return inputs_of(passage.exhibit for passage in self.passages.values())

    @property
    def data(self) -> JsonObject:
        data: JsonObject = {"request": [], "evidence": []}
        for exhibit, run in groupby(self.passages.items(), key=lambda item: item[1].exhibit):
            spans = {name: passage.text for name, passage in run}
            if exhibit.is_request:
                data["request"].append({"from": exhibit.entry.kind, "spans": spans})
            else:
                data["evidence"].append(exhibit.origin | {"spans": spans})
        return data

    def citations(self, names: Iterable[str]) -> list[list[str | int]]:
        cited = (self.passages[name] for name in dict.fromkeys(names))
        return [[passage.exhibit.entry.id, passage.start, passage.end] for passage in cited]


def _chosen(docket: Docket) -> Iterator[Passage]:
    """Records take turns, so that a long one cannot crowd out the rest. Traced ones go first, then the latest."""
    ranked = []
    for exhibit in docket.exhibits:
        anchors = [trace.start for trace in docket.traces if trace.record == exhibit.entry.id]
        for number, passage in enumerate(_benign(exhibit, anchors[:_SPANS_A_TURN])):
            ranked.append(((number // _SPANS_A_TURN, not anchors, -exhibit.entry.position, number), passage))
    room = docket.room
    for _, passage in sorted(ranked, key=lambda pair: pair[0])[:_MOST_SPANS]:
        if len(passage.text) <= room:
            room -= len(passage.text)
            yield passage


def _benign(exhibit: Exhibit, anchors: list[int]) -> list[Passage]:
    """Nearest to a traced value first."""
    spans = (
        [span for span in exhibit.spans if exhibit.standing(span) == "benign"] if exhibit.is_witness else []
    )
    spans.sort(key=lambda span: min((max(span.start - at, at - span.end) for at in anchors), default=0))
    return [
        Passage(exhibit, s.start, s.end, exhibit.entry.text[s.start : s.end]) for s in spans[:_MOST_SPANS]
    ]
