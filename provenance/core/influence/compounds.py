"""Arguments that a recipient's template joins into one name, as `owner` and `repo` make acme/web."""

from collections.abc import Iterator, Sequence
from itertools import islice

from provenance.core.influence.text.needle import Form, Needle, needle_for, unit_of
from provenance.core.influence.turns import Turn
from provenance.core.jsonio import JsonObject, pointer
from provenance.core.policy import Tool
from provenance.core.templates import Scope, Template, template

_MOST_LINKS = 8


def compounds(tool: Tool, arguments: JsonObject, turns: Sequence[Turn]) -> dict[str, list[Needle]]:
    """By pointer: the whole names, and the user's links, that ground a value as one of their parts."""
    found: dict[str, list[Needle]] = {}
    for parsed in map(template, tool.recipient):
        if not (name := _joined(parsed, arguments)):
            continue
        links = list(islice(_links_under(name, turns), _MOST_LINKS))
        for slot in parsed.slots:
            found.setdefault(pointer(slot.name), []).extend([needle_for(name), *(link for link, _ in links)])
        for argument, value in arguments.items() if links else ():
            if type(value) is int and unit_of(argument) in ("", "id"):
                named = (link for link, steps in links if str(value) in steps)
                found.setdefault(pointer(argument), []).extend(named)
    return found


def _joined(parsed: Template, arguments: JsonObject) -> str | None:
    if len(parsed.slots) < 2 or any(slot.scope != "args" or slot.filter for slot in parsed.slots):
        return None
    values = [arguments.get(slot.name) for slot in parsed.slots]
    if not all(isinstance(value, str) and value for value in values) or not all(parsed.texts[1:-1]):
        return None
    return parsed.headline(Scope(arguments, {})).partition(":")[2]


def _links_under(name: str, turns: Sequence[Turn]) -> Iterator[tuple[Needle, list[str]]]:
    """Each link whose path starts with the name, with the rest of that path."""
    wanted = name.lower().split("/")
    for key in (key for turn in turns for key in turn.scan.mentions if key.startswith("link //")):
        steps = key.lower().partition("#")[0].partition("?")[0].split("/")[3:]
        if steps[: len(wanted)] == wanted:
            yield Needle(key, key, (Form(key),)), steps[len(wanted) :]
