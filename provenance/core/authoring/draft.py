"""A first policy for a set of tools, with comments that say what to check."""

import json
import re
from collections.abc import Iterator

from provenance.core.authoring.definitions import Definition
from provenance.core.authoring.guesses import Guess, guess
from provenance.core.policy import load_policy

_HEAD = """\
# A draft. Each tool's entry is a guess from its name and arguments: correct it, then run
# `argusweb policy check` and `argusweb policy test`. Descriptions were not used, since a
# tool's author can write anything there.
format: 1
name: {name}

# Who may receive data from a source that lists no readers. Results are untrusted either way.
default_readers: anyone
# Keep private data in by listing its readers, with the people who review calls among them:
# sources:
#   "data:payroll": {{readers: ["data:payroll", "group:reviewers"], release_by: hr}}

# A tool that is not listed below never runs.
unknown_tools: block

# Once the agent has read anything untrusted, a write is held unless the user asked for it
# (`asked_by`) and each `target` is in their request. To accept more, list `known` values, or
# name a trusted field of a result in `output.fields` and add it to the target's `from`.
tools:"""
_BARE = re.compile(r"(?!(?:true|false|null|yes|no|on|off|y|n)\Z)[a-z_][\w-]*", re.IGNORECASE)


def draft(definitions: list[Definition], name: str) -> str:
    guesses = [guess(definition) for definition in definitions]
    readable = {tool.data for tool in guesses if tool.reads}
    entries = ("\n".join(_entry(tool, readable)) for tool in guesses)
    text = _HEAD.format(name=_text(name)) + "\n" + "\n\n".join(entries) + "\n"
    load_policy(text)
    return text


def _entry(tool: Guess, readable: set[str]) -> Iterator[str]:
    yield f"  {_text(tool.name)}:"
    yield "    effect: read  # Check that it changes nothing." if tool.reads else "    effect: write"
    yield f"    recipient: {_list([tool.data, *tool.addresses]) if tool.addresses else _text(tool.data)}"
    if tool.roles:
        yield "    arguments:"
        yield from (f"      {_text(name)}: {role}" for name, role in tool.roles.items())
    if tool.reads:
        yield f"    output: {{source: {_text(tool.data)}}}"
    else:
        yield from _write(tool, readable)


def _write(tool: Guess, readable: set[str]) -> Iterator[str]:
    if tool.cues:
        yield f"    asked_by: {_list(tool.cues)}"
    else:
        yield "    # asked_by: []  # List the words with which a user asks for this."
    if tool.data in readable:
        yield f"    stores: {_text(tool.data)}  # Whoever reads it back gets this call's label."
    if tool.grave or tool.addresses:
        yield "    irreversible: true"
    if tool.grave:
        yield "    review: {always: true}  # Remove this once you trust the checks above."


def _text(text: str) -> str:
    return text if text.isascii() and _BARE.fullmatch(text) else json.dumps(text)


def _list(texts: list[str]) -> str:
    return f"[{', '.join(map(_text, texts))}]"
