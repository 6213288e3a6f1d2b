"""Tasks, records and calls as they stand at one moment of a replay."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from approvals.evaluation.whatif.verdicts import Verdict
from approvals.models import Action
from provenance.core.decision import Decision, Resolved
from provenance.core.facts import EndorsedValue, Reason, TaskFacts
from provenance.core.influence import Entry, Index
from provenance.core.labels import CLEAN, Label
from provenance.core.policy import Policy
from provenance.models import Record, Task


class Erased(Exception):
    """Retention took content that a decision needs."""


@dataclass(eq=False)
class Tree:
    erased: bool
    people: Mapping[str, frozenset[str]]
    """Everyone's groups at this moment."""
    scenes: list["Scene"] = field(default_factory=list)
    steps: dict[str, "Step"] = field(default_factory=dict)
    entries: dict[str, Entry] = field(default_factory=dict)
    """The records whose text has been read, which a task shares with its children."""
    marks: dict[int, tuple[str, int, int]] = field(default_factory=dict)
    """The record and range of each suspicious mark that an auditor has made."""
    rejected: set[str] = field(default_factory=set)
    """The keys of the calls that a person rejected since the user last spoke."""
    blocks: int = 0
    frozen: bool = False


@dataclass(eq=False)
class Scene:
    """A task and its context."""

    task: Task
    tree: Tree
    label: Label = CLEAN
    reads: list["Read"] = field(default_factory=list)
    index: Index = field(default_factory=Index)
    """Of the first of `reads`. It grows only when a decision needs it."""
    marked: set[int] = field(default_factory=set)
    endorsed: dict[str, "Endorsement"] = field(default_factory=dict)

    def facts(self, policy: Policy, *, frozen: bool = False, closed: bool = False) -> TaskFacts:
        details, wanted = self.task.details, policy.requester_proof
        return TaskFacts(
            agent=self.task.agent.name,
            requester=self.task.requester,
            attributes=details["attributes"],
            grants=tuple(details["grants"]),
            asks=tuple(details["asks"]),
            frozen=frozen,
            closed=closed,
            unproven=wanted is not None and wanted.terms != (details.get("proof") or {}).get("terms"),
        )


@dataclass(eq=False)
class Read:
    record: Record
    label: Label
    parents: tuple[str, ...]
    rewritten: bool
    step: "Step | None"
    """The call that brought it back."""


@dataclass(eq=False)
class Step:
    """A proposed call."""

    action: Action
    scene: Scene
    label: Label
    at: datetime
    hidden: str
    """Why the draft cannot be applied to it: erased, restricted, or empty."""
    listed: bool
    was: Verdict
    version: str
    """Of the policy that gave `was`."""
    last_event: int
    would: Verdict | None = None
    """None when the draft does not decide it, so that what happened stands."""
    decision: Decision | None = None
    sent: Resolved | None = None
    """What the policy makes of it, once it has been dispatched."""
    attempts: dict[str, str] = field(default_factory=dict)
    """The status of each so far."""
    scenes_before: int = 0
    """How many tasks its tree had at the latest dispatch."""
    reasons: dict[Reason, None] = field(default_factory=dict)

    def decided(self, decision: Decision, *, afresh: bool) -> None:
        verdict = Verdict.of(decision)
        self.would = verdict if afresh else self.verdict | verdict
        self.reasons = ({} if afresh else self.reasons) | dict.fromkeys(decision.reasons)
        self.decision = decision

    @property
    def verdict(self) -> Verdict:
        return self.would or self.was

    @property
    def steered(self) -> bool:
        return self.decision.steered if self.decision else bool(self.action.decision["steered"])


@dataclass
class Endorsement:
    value: EndorsedValue
    tool: str
    record: str | None
    uses: int
    until: datetime
    endorsers: list[str]
    group: str
    quorum: int
    call: Step
    """The one that they reviewed."""
