"""Makes a gated call, and tells the terminal what happens to it."""

import secrets
import threading
from collections.abc import Callable
from typing import Any

import click
from argus_client import Held, Record, Refused, Task

_COLOURS = {"done": "green", "waiting": "yellow", "note": "cyan"}


class Narrator:
    def __init__(self, name: str) -> None:
        self._name = name
        self.paused = threading.Event()
        """Set once the story waits for a person, or ends."""

    def say(self, state: str, text: str) -> None:
        click.echo(f"{self._name:>10}  {click.style(f'{state:<9}', fg=_COLOURS.get(state, 'red'))} {text}")

    def call(
        self,
        task: Task,
        what: str,
        tool: Callable[..., Any],
        arguments: dict[str, Any],
        *,
        ask: str = "",
        **about: Any,
    ) -> Record | None:
        """The result's record, or None if the call did not run."""
        operation_id = secrets.token_hex(8)
        waited = False
        while True:
            try:
                result = task.call(tool, arguments, operation_id=operation_id, **about)
            except Held as held:
                if not waited:
                    self.say("waiting", f"{what}: {held.action['review_url']}")
                    if ask:
                        self.say("note", ask)
                    self.paused.set()
                waited = True
            except Refused as refused:
                rules = ", ".join(dict.fromkeys(reason["rule"] for reason in refused.action["reasons"]))
                self.say(refused.code, f"{what}. Carrying on without it." if waited else f"{what} ({rules})")
                return None
            else:
                self.say("done", f"{what}, once, with your decision. Carrying on." if waited else what)
                return result.record
