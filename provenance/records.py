"""Admitting a record: its label, its place in the context, its edges and its event."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from django.utils import timezone

from provenance import events, labels, policies, stores, vault
from provenance.core.canonical import as_text, digest
from provenance.core.jsonio import Json, JsonObject
from provenance.core.labels import CLEAN, Label, join
from provenance.core.policy.influence import Output
from provenance.core.reading import read
from provenance.core.sources import MODEL_WRITTEN_KINDS, PEOPLE_KINDS, SOURCELESS_KINDS, source_label
from provenance.models import Edge, EventKind, Proposal, Record, RecordSource, Task

_NATURES = dict.fromkeys(PEOPLE_KINDS, "instruction") | dict.fromkeys(
    (*MODEL_WRITTEN_KINDS, "claim"), "inference"
)


@dataclass(frozen=True)
class Draft:
    """Content that has been cut and indexed. That takes time, so it happens before any lock."""

    kind: str
    text: str
    reading: bytes
    sha256: str

    @property
    def content_key(self) -> str:
        return vault.keyed("content", self.sha256)


def draft(kind: str, content: Json, output: Output | None = None) -> Draft:
    text = as_text(content)
    return Draft(
        kind, text, read(text, kind=kind, output=output).to_bytes(), digest(text).removeprefix("sha256:")
    )


@dataclass(frozen=True)
class Report:
    """What is known of a record apart from its content."""

    sources: Sequence[str] = ()
    version: str | None = None
    nature: str | None = None
    parents: Sequence[Record] = ()
    from_context: bool = False
    label: Label = CLEAN
    """Joined with the labels of its parents, of the context if it derives from that, and of earlier writes."""
    retraction_id: str | None = None
    produced_by: Proposal | None = None
    attested: bool = False
    opaque: bool = False
    details: JsonObject = field(default_factory=dict)
    key: str = ""
    body_key: str = ""


def admit_reported(task: Task, content: Draft, report: Report) -> Record:
    """For what a harness reports: the policy labels its source, and a model's words carry their context."""
    sources = report.sources or (() if content.kind in SOURCELESS_KINDS else (content.kind,))
    own = join(source_label(policies.current(task.agent), source) for source in sources)
    from_context = report.from_context or (content.kind in MODEL_WRITTEN_KINDS and not report.parents)
    changes = {"sources": sources, "label": report.label | own, "from_context": from_context}
    return admit(task, content, Report(**vars(report) | changes))


def admit(task: Task, content: Draft, report: Report) -> Record:
    """Call with the task locked. A record that is retracted on arrival is kept: the model has seen it."""
    stored = stores.left_on(report.sources)
    inherited = {parent.label_id for parent in report.parents} | (
        {task.label_id} if report.from_context else set()
    )
    label = join([report.label, stored.label, *labels.get_many(inherited).values()])
    source = ", ".join(report.sources) or content.kind
    details = {"source": source, "version": report.version, "sha256": content.sha256}
    record = Record.objects.create(
        task=task,
        position=task.root.position + 1,
        kind=content.kind,
        nature=report.nature or _NATURES.get(content.kind, "observation"),
        label_id=labels.intern(label, stored=task.label_id),
        details=details | {"rewritten": not stored.label.trusted} | report.details,
        content=content.text,
        reading=content.reading,
        length=len(content.text),
        content_key=content.content_key,
        opaque=report.opaque,
        from_context=report.from_context,
        produced_by=report.produced_by,
        attested=report.attested,
        key=report.key,
        body_key=report.body_key,
        retraction_id=stored.retraction_id or _retraction(task, content, report),
    )
    _link(record, report)
    _enter_context(task, record, label)
    events.record(
        EventKind.RECORD_ADDED,
        record.id,
        events.agent_actor(task.agent),
        kind=record.kind,
        content=record.content_key,
        sources=[stores.source_key(name) for name in report.sources],
        label=record.label_id,
        **events.about_task(task),
    )
    return record


def _retraction(task: Task, content: Draft, report: Report) -> str | None:
    inherited = [report.retraction_id, *(parent.retraction_id for parent in report.parents)]
    if report.from_context:
        inherited.append(task.retraction_id)
    return next(filter(None, inherited), None) or stores.retraction_of(
        report.sources, report.version, content.content_key
    )


def _link(record: Record, report: Report) -> None:
    version = stores.version_key(report.version)
    RecordSource.objects.bulk_create(
        RecordSource(record=record, source_key=stores.source_key(source), version_key=version)
        for source in report.sources
    )
    Edge.objects.bulk_create(Edge(record=parent, to_record=record) for parent in report.parents)


def _enter_context(task: Task, record: Record, label: Label) -> None:
    root = task.root
    root.position = record.position
    if not record.opaque:
        task.last_record = record.position
        task.label_id = labels.intern(labels.get(task.label_id) | label, stored=task.label_id)
        if record.retraction_id and task.void_from is None:
            task.retraction_id, task.void_from = record.retraction_id, record.position
        if record.kind == "user":
            root.user_spoke_at = timezone.now()
    own, shared = ["last_record", "label", "retraction", "void_from"], ["position", "user_spoke_at"]
    task.save(update_fields=own + shared if root is task else own)
    if root is not task:
        root.save(update_fields=shared)


def taint(task: Task, label: Label) -> None:
    """Joins a label into a locked task's context."""
    joined = labels.intern(labels.get(task.label_id) | label, stored=task.label_id)
    if joined != task.label_id:
        task.label_id = joined
        task.save(update_fields=["label"])
