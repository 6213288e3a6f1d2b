"""The list that `shell()` gives a condition."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from provenance.core.shell.syntax import Step, steps
from provenance.core.shell.words import Unreadable
from provenance.core.shell.wrappers import inner_steps

_MAX_COMMANDS = 200
_MAX_WORDS = 1000
_MAX_WRAPPERS = 8
_SYSTEM_FOLDER = re.compile(r"\A(?:/usr)?/s?bin/(?=[^/]+\Z)")
# Bash evaluates what is assigned to these, as arithmetic or as a prompt.
_EVALUATED = re.compile(r"(?:S?RANDOM|SECONDS|OPTIND|HISTCMD|PS\d|PROMPT_COMMAND|ENV|BASH\w*)=")


@dataclass(frozen=True)
class Command:
    name: str
    """A program, `NAME=` for an assignment, or `>` or `<` for a redirection."""
    args: tuple[str, ...] | None
    """None when any of them is only known as the shell runs."""


def commands(text: str) -> list[Command]:
    """Never empty. Raises Unreadable rather than give a list that may lack something."""
    found, words = [], 0
    try:
        for command, size in _followed(steps(text), 0):
            found.append(command)
            words += size
            if len(found) > _MAX_COMMANDS or words > _MAX_WORDS:
                raise Unreadable("it is too long")
    except RecursionError:
        raise Unreadable("it is nested too deeply") from None
    if not found:
        raise Unreadable("it has no command")
    return found


def _followed(found: list[Step], depth: int) -> Iterator[tuple[Command, int]]:
    if found and depth > _MAX_WRAPPERS:
        raise Unreadable("it is nested too deeply")
    for step in found:
        name, fixed = _name(step), tuple(word for word in step.args if word is not None)
        yield Command(name, fixed if len(fixed) == len(step.args) else None), len(step.args)
        if step.runs:
            yield from _followed(inner_steps(name, step.args), depth + 1)


def _name(step: Step) -> str:
    if not step.name:
        raise Unreadable("a command's name is only known as it runs")
    if step.runs and re.search("[=<>]", step.name):
        raise Unreadable("a command's name poses as an assignment or a redirection")
    if _EVALUATED.fullmatch(step.name):
        raise Unreadable("it sets a variable that Bash evaluates")
    return _SYSTEM_FOLDER.sub("", step.name)
