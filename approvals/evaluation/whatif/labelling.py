"""Labels worked out afresh, by the rules that the server applies as records arrive and calls are dispatched."""

from collections.abc import Iterable
from functools import lru_cache

from approvals.evaluation.whatif.state import Read, Scene, Step
from approvals.models import Attempt
from provenance import labels
from provenance.core.decision import Resolved
from provenance.core.labels import CLEAN, Label, join
from provenance.core.policy import Policy
from provenance.core.sources import SOURCELESS_KINDS, result_label, source_label, spellings, under_policy
from provenance.models import Proposal, Record


class Labels:
    """All that outlives a task: each record's label, and what writes left on each source."""

    def __init__(self) -> None:
        self._records: dict[str, Label] = {}
        self._stored: dict[str, Label] = {}
        self._shared = lru_cache(maxsize=4096)(lambda label: label)

    def of(self, record_ids: Iterable[str]) -> Label:
        return join(self._records[record_id] for record_id in record_ids)

    def admit(self, policy: Policy, scene: Scene, record: Record, parents: tuple[str, ...]) -> None:
        step = scene.tree.steps[record.produced_by_id] if record.produced_by_id else None
        sent = step.sent if step else None
        if scene.tree.erased or (step and not sent):
            label = under_policy(policy, labels.get(record.label_id))
            rewritten = record.details["rewritten"]
        else:
            sources, own = (
                _of_result(policy, step, sent, record, parents)
                if step and sent
                else _of_report(policy, scene, record)
            )
            stored = self._left_on(sources)
            label, rewritten = own | stored | self.of(parents), not stored.trusted
        self._records[record.id] = label = self._shared(label)
        if not record.opaque:
            scene.label |= label
            scene.reads.append(Read(record, label, parents, rewritten, step))

    def of_call(self, scene: Scene, proposal: Proposal, *, missing: bool) -> Label:
        body = proposal.body
        if body["amends"]:
            context = scene.tree.steps[body["amends"]].label
        else:
            context = scene.label if body["context"] is None or missing else self.of(body["context"])
        return context | self.of(body["handles"])

    def dispatch(self, step: Step, attempt_id: str) -> None:
        step.scenes_before = len(step.scene.tree.scenes)
        if step.sent is None:
            stores = Attempt.objects.get(id=attempt_id).details["stores"]
        else:
            sent, stores = step.sent, step.sent.stores
            stored = self._left_on(sent.sources)
            step.scene.label |= result_label(step.label, sent.output, stored, attests=sent.tool.attests)
        for source in spellings(stores):
            self._stored[source] = self._stored.get(source, CLEAN) | step.label

    def _left_on(self, sources: Iterable[str]) -> Label:
        return join(self._stored.get(source, CLEAN) for source in spellings(sources))


def _of_result(
    policy: Policy, step: Step, sent: Resolved, record: Record, parents: tuple[str, ...]
) -> tuple[tuple[str, ...], Label]:
    attests = sent.tool.attests and not record.details["failed"]
    call = step.label | _of_children(step, parents, attests=attests)
    return sent.sources, result_label(call, under_policy(policy, sent.output), attests=attests)


def _of_children(step: Step, parents: tuple[str, ...], *, attests: bool) -> Label:
    """Of those that a call started. The server joins them when the harness names no parents of its own."""
    scene = step.scene
    started = [
        one for one in scene.tree.scenes[step.scenes_before :] if one.task.descends_from(scene.task.id)
    ]
    theirs = {read.record.id for one in started for read in one.reads if read.record.task_id == one.task.id}
    return join(one.label for one in started) if set(parents) == (set() if attests else theirs) else CLEAN


def _of_report(policy: Policy, scene: Scene, record: Record) -> tuple[tuple[str, ...], Label]:
    is_excerpt = "ranges" in record.details
    sourceless = is_excerpt or (record.kind in SOURCELESS_KINDS and record.source == record.kind)
    label = CLEAN if sourceless else source_label(policy, record.source)
    if record.from_context:
        label |= scene.label
    if record.from_context and record.kind == "agent_message":
        label |= join(
            other.label
            for other in scene.tree.scenes
            if other.task.descends_from(scene.task.id) or scene.task.descends_from(other.task.id)
        )
    return () if sourceless else (record.source,), label
