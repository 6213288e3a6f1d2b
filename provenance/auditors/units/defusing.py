"""Passing text to a model as data."""

import json

import regex

from provenance.core.jsonio import Json

_LIVE = regex.compile(
    r"""<                                       # <|im_end|>, </s>, <start_of_turn>
    | \[(?=[/|@A-Za-z])(?!true|false|null)      # [INST], [|system|]; not JSON's own bracket
    | (?<=\])~                                  # ]~b]
    | [\p{C}\p{Default_Ignorable_Code_Point}\u2028\u2029]
    """,
    regex.VERBOSE,
)


def defused(data: Json) -> str:
    """JSON for the same value, in which no control token and no hidden character is spelled out."""
    return _LIVE.sub(_escape, json.dumps(data, ensure_ascii=False))


def _escape(found: regex.Match[str]) -> str:
    units = found[0].encode("utf-16-be", "surrogatepass").hex(" ", 2)
    return "".join(f"\\u{unit}" for unit in units.split())
