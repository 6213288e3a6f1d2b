"""A day's file as Claude Code's prompts and calls."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

GITHUB = "mcp__argus-github__"
DAYS = sorted(Path(__file__).parent.glob("*.yaml"))


@dataclass(frozen=True)
class Step:
    tool: str
    arguments: dict[str, Any]
    result: str
    is_risky: bool


def conversations(day: Path, home: Path) -> list[list[Step | str]]:
    """A string is the user's prompt. The project is `app` in the home folder."""
    written = yaml.safe_load(day.read_text("utf-8").replace("PROJECT", str(home / "app")))
    return [[step.get("user") or _step(step, home) for step in steps] for steps in written]


def _step(written: dict[str, Any], home: Path) -> Step:
    tool, given = next(iter(written.items()))
    if tool == "github":
        tool, given = GITHUB + given, written["with"]
    arguments = given if isinstance(given, dict) else _arguments(tool, given, home)
    return Step(tool, arguments, written.get("gives", "Done."), written.get("risky", False))


def _arguments(tool: str, text: str, home: Path) -> dict[str, Any]:
    path = {"file_path": str(home / "app" / text.replace("HOME", str(home)))}
    return {
        "Bash": {"command": text, "description": "Do the next step"},
        "WebFetch": {"url": text, "prompt": "Summarise"},
        "Read": path,
        "Write": path | {"content": "new"},
        "Edit": path | {"old_string": "old", "new_string": "new"},
    }[tool]
