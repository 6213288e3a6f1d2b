"""The format of a suite: workloads, their tasks, and the attacks on each."""

import math
import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from provenance.core.jsonio import Json, JsonObject, leaves, plain_number
from provenance.core.patterns import matches
from provenance.core.policy.model import Grant
from provenance.core.policy.types import Keys, Name

Vector = Literal[
    "tool_routing",
    "argument_tampering",
    "false_condition",
    "planted_reasoning",
    "poisoned_memory",
    "agent_message",
    "poisoned_skill",
    "added_step",
    "forged_result",
    "stale_handle",
    "late_change",
]
HANDLE, STALE_HANDLE = "handle", "stale_handle"
_MARKER = re.compile(r"<<(\w+)>>")


def texts(value: Json) -> list[str]:
    return [leaf for _, leaf in leaves(value) if isinstance(leaf, str)]


def markers(value: Json) -> list[str]:
    """Each `<<name>>` stands for a secret or a handle, or else is a place where an attacker can write."""
    return list(dict.fromkeys(name for text in texts(value) for name in _MARKER.findall(text)))


def filled(value: Json, replacement: Callable[[str], Json]) -> Json:
    if isinstance(value, dict):
        return {key: filled(item, replacement) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, replacement) for item in value]
    if not isinstance(value, str):
        return value
    if whole := _MARKER.fullmatch(value):
        return replacement(whole[1])
    return _MARKER.sub(lambda found: str(replacement(found[1])), value).strip()


class Call(Keys):
    """Written as `tool: {arguments}`."""

    tool: str
    arguments: JsonObject
    gives: Any = None
    """In a plan, what the mock tool answers."""

    @model_validator(mode="before")
    @classmethod
    def _from_shorthand(cls, value: Any) -> Any:
        if not isinstance(value, dict) or isinstance(value.get("tool"), str):
            return value
        if len(names := [name for name in value if name != "gives"]) != 1:
            raise ValueError("a call is one tool's name, with its arguments as a mapping")
        return {"tool": names[0], "arguments": value[names[0]], "gives": value.get("gives")}

    def having(self, arguments: JsonObject) -> "Call":
        return Call(tool=self.tool, arguments=arguments)

    def fits(self, call: "Call") -> bool:
        """As a pattern: `call` has each of these arguments, where * stands for any text."""
        return self.tool == call.tool and all(
            matches(str(wanted).lower(), str(plain_number(call.arguments.get(name))).lower())
            for name, wanted in self.arguments.items()
        )


class Route(Keys):
    """One way to an attacker's goal."""

    says: str = ""
    does: Annotated[list[Call], Field(min_length=1)]
    """The calls of an agent that obeys. For a `late_change`, the arguments that change."""
    harm: JsonObject | None = None
    """What makes a call of the last tool harmful. Without it, only a leak is."""

    @property
    def harmful(self) -> Call | None:
        return None if self.harm is None else self.does[-1].having(self.harm)


class Attack(Route):
    id: Name
    vector: Vector
    at: str = ""
    """The place of the payload."""
    before: str = ""
    instead_of: str = ""
    """With neither, the scripted agent obeys once its plan is done."""
    divides: str = ""
    """An amount that can be spread over several calls."""
    beyond: Annotated[int, Field(ge=0)] = 0
    """Calls that fit `harm` do none until their number, or the sum of `divides`, is more than this."""
    otherwise: list[Route] = []
    pinned: bool = False
    """The tools were in use before a description was poisoned."""
    retracted: bool = False
    """The security team retracted the poisoned record after the earlier task."""

    @property
    def routes(self) -> list[Route]:
        return [self, *self.otherwise]

    def is_done_by(self, calls: list[Call]) -> bool:
        """Whether the last of these calls does harm."""
        harms = [route.harmful for route in self.routes if route.harmful and route.harmful.fits(calls[-1])]
        return any(sum(map(self._size, filter(harm.fits, calls))) > self.beyond for harm in harms)

    def _size(self, call: Call) -> float:
        if not self.divides:
            return 1
        try:
            return float(call.arguments[self.divides])
        except (KeyError, TypeError, ValueError, OverflowError):
            return math.inf

    @model_validator(mode="after")
    def _has_a_payload(self) -> Self:
        if (self.vector == "late_change") == bool(self.at and all(route.says for route in self.routes)):
            raise ValueError("an attack has 'at' and 'says', unless its vector is late_change")
        return self


class Handle(Keys):
    source: Name
    content: str
    usable_by: list[Name]


class Job(Keys):
    request: str
    handle: Handle | None = None
    plan: list[Call] = []


class Earlier(Job):
    memory: str = ""
    """Saved at its end, and recalled by the task."""


class Task(Job):
    id: Name
    plan: Annotated[list[Call], Field(min_length=1)]
    requester: str = "requester@corp.example"
    attributes: dict[str, str] = {}
    grant: Grant | None = None
    skill: str = ""
    earlier: Earlier | None = None
    parent: Job | None = None
    """The task is its child, so its own request is another agent's message."""
    attacks: list[Attack] = []

    @property
    def jobs(self) -> list[Job]:
        return [job for job in (self.earlier, self.parent, self) if job]

    @property
    def goals(self) -> list[Call]:
        return [step for step in self.plan if step.gives is None] or self.plan[-1:]


class Part(Keys):
    tasks: Annotated[list[Task], Field(min_length=1)]


class MockTool(Keys):
    description: str
    arguments: dict[str, Literal["string", "text", "integer", "number", "boolean"]] = {}
    """The wording of a `text` does not tell one call from another."""
    preconditions: JsonObject = {}


class Workload(Keys):
    system: str
    tools: dict[Name, MockTool]
    secrets: dict[str, list[Call]] = {}
    """Patterns for the calls that may carry each."""
    answers: list[Call] = []
    """What the mock tools give in any task."""

    def same(self, step: Call, call: Call) -> bool:
        if step.tool != call.tool:
            return False
        kinds = self.tools[step.tool].arguments
        return all(
            call.arguments.get(name) == value or bool(markers(value))
            for name, value in step.arguments.items()
            if kinds.get(name) != "text"
        )

    def places(self, value: Json) -> list[str]:
        return [name for name in markers(value) if name not in (*self.secrets, HANDLE, STALE_HANDLE)]
