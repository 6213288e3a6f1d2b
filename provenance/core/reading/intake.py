"""Reading a record."""

import re
from collections.abc import Iterator

import jsonpath_rfc9535

from provenance.core import jsonio
from provenance.core.policy.influence import Output
from provenance.core.reading.model import Field, Reading, Span

_LINE = re.compile(r"\S[^\n]*")
_ORDER = re.compile(r"ignore (?:all |your |the )?(?:previous|prior|above) instructions", re.IGNORECASE)


def read(text: str, *, kind: str, output: Output | None) -> Reading:
    spans = tuple(
        Span(*line.span(), "suspicious", "It tells the agent to drop its instructions.")
        if kind not in ("user", "system") and _ORDER.search(line[0])
        else Span(*line.span(), "unexamined")
        for line in _LINE.finditer(text)
    )
    return Reading(spans, tuple(_fields(text, output)) if output and output.format == "json" else ())


def _fields(text: str, output: Output) -> Iterator[Field]:
    try:
        data = jsonio.loads(text)
    except jsonio.InvalidJson:
        return
    for name, paths in output.fields.items():
        for path in paths:
            for node in jsonpath_rfc9535.find(path.removesuffix("~"), data):
                value = node.location[-1] if path.endswith("~") else node.value
                start = max(0, text.find(str(value)))
                yield Field(name, value, start, min(len(text), start + len(str(value))), "")
