"""Stopped calls as CSV and as JSON Lines."""

import csv
import io
import json
import unicodedata
from collections.abc import Iterable, Iterator

import regex

from approvals.console.rows import Row
from provenance.core.jsonio import Json, JsonObject

_COLUMNS = (
    *("id", "at", "state", "would_be", "task", "agent", "requester", "tool", "rules"),
    *("recipients", "sources", "arguments", "masked", "triage", "digest"),
)
_HIDDEN = regex.compile(r"(?V1)[[\p{Default_Ignorable_Code_Point}\p{C}\p{Z}\u2800]--[ ]]")
# Where the list separator is a semicolon or a space is skipped, a cell can also begin inside ours.
_CELL_START = regex.compile(r"""(?<=^|[;,])(?=[ "]*([^ "]))""")
_MOST_IN_A_CELL = 32_000


def _fields(row: Row) -> JsonObject:
    special = {"at": row.at.isoformat(), "sources": sorted(row.sources.values())}
    return {name: special.get(name, getattr(row, name)) for name in _COLUMNS}


def as_json_lines(rows: Iterable[Row]) -> Iterator[str]:
    for row in rows:
        yield json.dumps(_fields(row) | {"arguments": json.loads(row.arguments or "null")}) + "\n"


def as_csv(rows: Iterable[Row]) -> Iterator[str]:
    yield "\N{BYTE ORDER MARK}" + _line(_COLUMNS)
    for row in rows:
        yield _line(map(inert, _fields(row).values()))


def inert(value: Json) -> str:
    """Text that no spreadsheet takes for a formula, with nothing in it invisible."""
    text = " ".join(value) if isinstance(value, list) else str(value)
    text = _HIDDEN.sub(lambda found: f"<U+{ord(found[0]):04X}>", text[: _MOST_IN_A_CELL + 1])
    text = _CELL_START.sub(lambda found: "'" if _starts_a_formula(found[1]) else "", text)
    return text if len(text) <= _MOST_IN_A_CELL else f"{text[:_MOST_IN_A_CELL]}… (cut)"


def _starts_a_formula(character: str) -> bool:
    return unicodedata.normalize("NFKC", character)[0] in "=+-@"


def _line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(cells)
    return line.getvalue()
