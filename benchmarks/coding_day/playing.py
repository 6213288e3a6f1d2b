"""A day played through the real hook and proxy. Each hold is approved, and its call is made again."""

import re
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.coding_day.days import GITHUB, Step, conversations
from tests.gate_command.hooks import Session
from tests.gate_command.proxies import over_stdio
from tests.support.api import Person, ok


@dataclass
class Player:
    home: Path
    environments: dict[str, dict[str, str]]
    """For `argus-gate`, by the starter policy's name."""
    reviewer: Person
    seconds: dict[str, list[float]] = field(default_factory=lambda: {"hook": [], "proxy": []})

    def play(self, day):
        """Each call, and whether it was held."""
        for steps in conversations(day, self.home):
            session = Session(self.environments["claude-code"], self.home).start()
            with ExitStack() as stack:
                tools = {
                    step.tool for step in steps if isinstance(step, Step) and step.tool.startswith(GITHUB)
                }
                github = stack.enter_context(self._github(tools)) if tools else None
                for step in steps:
                    if isinstance(step, Step):
                        yield step, self._call(session, github, step)
                    elif refusal := session.say(step):
                        raise RuntimeError(refusal)

    def _github(self, tools):
        server = [sys.executable, str(Path(__file__).with_name("github.py")), str(self.home / "answer")]
        names = {tool.removeprefix(GITHUB) for tool in tools}
        (self.home / "tools").write_text("\n".join(sorted(names)))
        return over_stdio(
            self.environments["github-mcp"], "--wait", "0", "--", *server, str(self.home / "tools")
        )

    def _call(self, session, github, step):
        def forward():
            (self.home / "answer").write_text(step.result)
            is_error, text = github.call(step.tool.removeprefix(GITHUB), **step.arguments)
            return text if is_error else None

        was_held = self._pass("hook", lambda: session.ask(step.tool, step.arguments))
        if step.tool.startswith(GITHUB):
            was_held |= self._pass("proxy", forward)
        session.tell(step.tool, step.arguments, tool_response=step.result)
        return was_held

    def _pass(self, gate, attempt):
        started = time.perf_counter()
        if (refusal := attempt()) is None:
            self.seconds[gate].append(time.perf_counter() - started)
            return False
        if not (link := re.search(r"/actions/\S+", refusal)):
            raise RuntimeError(refusal)
        held = ok(self.reviewer.get(link[0]))
        for need in held["needs"]:
            decision = "declassify" if need["kind"] == "declassification" else "approve"
            ok(self.reviewer.review(held, decision, need=need["id"]))
        if refusal := attempt():
            raise RuntimeError(refusal)
        return True
