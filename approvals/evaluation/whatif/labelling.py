"""Labels worked out afresh, by the rules that the server applies as records arrive and calls are dispatched."""

from collections.abc import Iterable
from functools import lru_cache

from approvals.evaluation.whatif.state import Read, Scene, Step
from approvals.models import Attempt
from provenance import labels
from provenance.core.decision import Resolved
from provenance.core.labels import CLEAN, Label, join
from provenance.core.policy import Policy
from provenance.core.sources import SOURCELESS_KINDS, result_label, source_label, under_policy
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
                _of_result(policy, step.label, sent, record)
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
        if step.sent is None:
            stores = Attempt.objects.get(id=attempt_id).details["stores"]
        else:
            sent, stores = step.sent, step.sent.stores
            stored = self._left_on(sent.sources)
            step.scene.label |= result_label(step.label, sent.output, stored, attests=sent.tool.attests)
        for source in stores:
            self._stored[source] = self._stored.get(source, CLEAN) | step.label

    def _left_on(self, sources: Iterable[str]) -> Label:
        return join(self._stored.get(source, CLEAN) for source in sources)


def _of_result(policy: Policy, call: Label, sent: Resolved, record: Record) -> tuple[tuple[str, ...], Label]:
    attests = sent.tool.attests and not record.details["failed"]
    return sent.sources, result_label(call, under_policy(policy, sent.output), attests=attests)


def _of_report(policy: Policy, scene: Scene, record: Record) -> tuple[tuple[str, ...], Label]:
    is_excerpt = "ranges" in record.details
    sourceless = is_excerpt or (record.kind in SOURCELESS_KINDS and record.source == record.kind)
    label = CLEAN if sourceless else source_label(policy, record.source)
    if record.from_context:
        label |= scene.label
    if record.from_context and record.kind == "agent_message":
        label |= join(other.label for other in scene.tree.scenes if other.task.descends_from(scene.task.id))
    return () if sourceless else (record.source,), label
