"""The parts of a record that are indexed apart."""

import re
from collections.abc import Iterator
from itertools import groupby, islice

from provenance.core.influence.entries import Entry
from provenance.core.influence.text.scan import Range

QUOTATION = re.compile(
    r"""(?P<mark>['"])(?<=[ ]['"])(?:(?<=[a-z]..)|(?<=[a-z][:,]..)|(?<=[a-z][ ]..))'?"""
    r"""(?P<words>\w[^\s'"]{0,40}+\s(?:[^'"]|(?<=\w)'{1,2}(?=\w)){1,400}+)(?P=mark)"""
)
"""Two or more words in quotation marks, within a sentence."""
_YAML_KEY = re.compile(r"(?:\A|\n)[ -]*\w+: \Z")
_ADDRESS = re.compile(r"\w[.@]\w")
_LONGEST_NAME = 60
_LEAD_IN = 150
_MOST_QUOTATIONS = 2000


def without_fields(text: str, entry: Entry) -> str:
    """A listing does not *name* the values in it. A field that holds a whole sentence stays, as evidence."""
    pieces, position = [], 0
    places = {(field.start, field.end) for field in entry.reading.fields}
    for start, end in sorted(place for place in places if not _is_sentence(text[slice(*place)])):
        pieces += [text[position:start], " " * (end - start)]
        position = end
    return "".join([*pieces, text[position:]])


def _is_sentence(value: str) -> bool:
    return len(value.split(maxsplit=1)) > 1 and (len(value) > _LONGEST_NAME or bool(_ADDRESS.search(value)))


def quotations(text: str) -> Iterator[Range]:
    """Each with the words that lead up to it."""
    for found in islice(QUOTATION.finditer(text), _MOST_QUOTATIONS):
        start = max(0, found.start() - _LEAD_IN)
        if not _YAML_KEY.search(text[start : found.start()]):
            yield start, found.end()


def suspicious_runs(entry: Entry) -> Iterator[Range]:
    for mark, run in groupby(entry.reading.spans, key=lambda span: span.mark):
        if mark == "suspicious":
            spans = list(run)
            yield spans[0].start, spans[-1].end
