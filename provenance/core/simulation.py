"""One task in memory, decided by the server's own code. Nothing is stored and no auditor runs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from provenance.core.canonical import as_text
from provenance.core.decision import Decision, decide, resolve
from provenance.core.decision.limits import usage_of
from provenance.core.facts import NO_AUDITORS, Audit, Call, Facts, TaskFacts
from provenance.core.influence import Entry, Index, Producer
from provenance.core.jsonio import Json, JsonObject, without_surrogates
from provenance.core.labels import CLEAN, Label, join
from provenance.core.policy import Policy, Tool
from provenance.core.reading import read
from provenance.core.sources import (
    MODEL_WRITTEN_KINDS,
    SOURCELESS_KINDS,
    result_label,
    source_label,
    spellings,
    under_policy,
)

_ANY_TASK = TaskFacts(agent="simulation")


@dataclass(frozen=True)
class Proposal:
    call: Call
    label: Label
    decision: Decision


class Simulation:
    """Time stands still in it, so every dispatch counts towards every limit of its tool."""

    def __init__(
        self, policy: Policy, task: TaskFacts = _ANY_TASK, stored: dict[str, Label] | None = None
    ) -> None:
        """Tasks that are given the same `stored` see what each other's writes left on a source."""
        self.policy = policy
        self.task = task
        self.stored = {} if stored is None else stored
        self.label = CLEAN
        self.records: dict[str, Entry] = {}
        self.labels: dict[str, Label] = {}
        self.index = Index()
        self._dispatched: dict[str | None, list[JsonObject]] = defaultdict(list)

    def add(
        self, kind: str, content: Json, *, source: str | None = None, derived_from: Sequence[str] = ()
    ) -> Entry:
        """A record that no call produced."""
        source = source or kind
        stored = self._stored([source])
        label = join([stored, *(self.labels[record] for record in derived_from)])
        if kind in MODEL_WRITTEN_KINDS and not derived_from:
            label |= self.label
        if kind not in SOURCELESS_KINDS:
            label |= source_label(self.policy, source)
        return self._keep(kind, source, content, label, stored, derived_from=tuple(derived_from))

    def propose(
        self,
        tool: str,
        arguments: JsonObject | None,
        context: Iterable[str] | None = None,
        audit: Audit | None = NO_AUDITORS,
    ) -> Proposal:
        """Decides a call and changes nothing. `context` names records by their ids."""
        call, only = Call(tool, arguments), None if context is None else frozenset(context)
        label = self.label if only is None else join(self.labels.get(record, CLEAN) for record in only)
        resolved = resolve(self.policy, call, self.task, {})
        limits = enumerate(resolved.tool.limits)
        facts = Facts(
            self.task,
            label,
            usage={number: usage_of(limit, self._dispatched[resolved.entry]) for number, limit in limits},
            audit=audit,
            missing_provenance=only is not None and not (only and only <= self.labels.keys()),
        )
        view = self.index.view(len(self.records), only)
        return Proposal(call, label, decide(self.policy, call, facts, view, resolved))

    def dispatch(self, proposal: Proposal) -> None:
        """Runs a call whatever its decision was, as if a person had granted every need."""
        resolved = proposal.decision.resolved
        self._dispatched[resolved.entry].append(resolved.arguments)
        for source in spellings(resolved.stores):
            self.stored[source] = self.stored.get(source, CLEAN) | proposal.label
        self.label |= self._result_label(proposal)

    def report(self, proposal: Proposal, content: Json, *, failed: bool = False) -> Entry:
        """The result of a dispatched call."""
        call, resolved = proposal.call, proposal.decision.resolved
        producer = Producer(call.tool, call.arguments or {}, proposal.decision.steered, failed)
        label, stored = self._result_label(proposal), self._stored(resolved.sources)
        tool = None if failed else resolved.tool
        return self._keep("tool_result", resolved.sources[0], content, label, stored, producer, tool)

    def run(self, tool: str, arguments: JsonObject | None, content: Json, *, failed: bool = False) -> Entry:
        """Proposes, dispatches and reports a call that is only there to set the scene."""
        proposal = self.propose(tool, arguments)
        self.dispatch(proposal)
        return self.report(proposal, content, failed=failed)

    def _stored(self, sources: Iterable[str]) -> Label:
        return join(self.stored.get(source, CLEAN) for source in spellings(sources))

    def _result_label(self, proposal: Proposal) -> Label:
        resolved = proposal.decision.resolved
        stored = self._stored(resolved.sources)
        return result_label(proposal.label, resolved.output, stored, attests=resolved.tool.attests)

    def _keep(
        self,
        kind: str,
        source: str,
        content: Json,
        label: Label,
        stored: Label,
        producer: Producer | None = None,
        tool: Tool | None = None,
        derived_from: tuple[str, ...] = (),
    ) -> Entry:
        text, position = as_text(without_surrogates(content)), len(self.records) + 1
        entry = Entry(
            id=f"r{position}",
            position=position,
            kind=kind,
            source=source,
            trusted=under_policy(self.policy, label).trusted,
            text=text,
            reading=read(text, kind=kind, output=tool.output if tool else None),
            producer=producer,
            rewritten=not stored.trusted,
            derived_from=derived_from,
        )
        self.records[entry.id], self.labels[entry.id] = entry, label
        self.label |= label
        self.index.add(entry)
        return entry
