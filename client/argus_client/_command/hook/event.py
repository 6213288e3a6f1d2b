"""What Claude Code sends on standard input."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from argus_client._errors import ArgusError
from argus_client._json import Json, JsonObject


@dataclass(frozen=True)
class Event:
    fields: JsonObject

    @classmethod
    def parse(cls, data: bytes) -> "Event":
        try:
            fields = json.loads(data, object_pairs_hook=_without_repeats)
        except (ValueError, RecursionError) as error:
            raise _invalid(f"is not JSON ({error})") from None
        if not isinstance(fields, dict):
            raise _invalid("is not a JSON object")
        return cls(fields)

    def text(self, name: str) -> str:
        value = self.fields.get(name)
        if not isinstance(value, str) or not value:
            raise _invalid(f"has no {name}")
        return value

    @property
    def name(self) -> str:
        return self.text("hook_event_name")

    @property
    def arguments(self) -> JsonObject:
        arguments = self.fields.get("tool_input")
        if not isinstance(arguments, dict):
            raise _invalid("has no object as its tool_input")
        return arguments

    @property
    def project(self) -> str:
        """Where Claude Code was started. The event's `cwd` follows the agent's shell."""
        return os.path.normpath(os.environ.get("CLAUDE_PROJECT_DIR") or self.fields.get("cwd") or Path.cwd())

    @property
    def transcript(self) -> Path | None:
        path = self.fields.get("transcript_path")
        return Path(path).expanduser() if path else None


def _without_repeats(pairs: list[tuple[str, Json]]) -> JsonObject:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return fields


def _invalid(fault: str) -> ArgusError:
    return ArgusError(f"The hook's input {fault}.", "invalid_event")
