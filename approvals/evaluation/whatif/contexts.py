"""What a call's model could see, read again as the draft reads it."""

from itertools import islice

from approvals.evaluation.whatif.state import Erased, Read, Scene, Step
from provenance.core.facts import Handle
from provenance.core.influence import Context, Entry, Producer
from provenance.core.reading import Reading, read
from provenance.models import Record

_BATCH = 100


def named_by(step: Step) -> frozenset[str] | None:
    context = step.action.proposal.body["context"]
    return None if context is None else frozenset(context)


def view_of(step: Step) -> Context:
    _catch_up(step.scene)
    return step.scene.index.view(step.action.proposal.position, named_by(step))


def handles_of(step: Step) -> dict[str, Handle]:
    names = step.action.proposal.body["handles"]
    records = Record.objects.defer("reading").in_bulk(list(names)).values()
    if any(record.content is None for record in records):
        raise Erased
    return {
        r.id: Handle(tuple(r.details["usable_by"]), r.details["type"], r.details["sha256"], r.content)
        for r in records
    }


def _catch_up(scene: Scene) -> None:
    new, entries = iter(scene.reads[len(scene.index.entries) :]), scene.tree.entries
    while batch := list(islice(new, _BATCH)):
        _load([one for one in batch if one.record.id not in entries], entries)
        for one in batch:
            scene.index.add(entries[one.record.id])
    for mark, (record, start, end) in scene.tree.marks.items():
        if mark not in scene.marked and record in scene.index.entries:
            scene.index.mark(record, start, end)
            scene.marked.add(mark)


def _load(reads: list[Read], entries: dict[str, Entry]) -> None:
    rows = Record.objects.filter(id__in=[one.record.id for one in reads])
    stored = {row[0]: row[1:] for row in rows.values_list("id", "content", "reading")}
    for one in reads:
        text, reading = stored[one.record.id]
        if text is None or reading is None:
            raise Erased
        entries[one.record.id] = _entry(one, text, reading)


def _entry(one: Read, text: str, stored_reading: bytes) -> Entry:
    record, step = one.record, one.step
    producer, source, reading = None, record.source, None
    if step is not None:
        proposal, failed = step.action.proposal, record.details["failed"]
        producer = Producer(proposal.tool, proposal.arguments or {}, step.steered, failed)
        if step.sent is not None:
            source = ", ".join(step.sent.sources)
            reading = read(text, kind=record.kind, output=None if failed else step.sent.tool.output)
    return Entry(
        id=record.id,
        position=record.position,
        kind=record.kind,
        source=source,
        trusted=one.label.trusted,
        text=text,
        reading=reading or Reading.from_bytes(stored_reading),
        producer=producer,
        rewritten=one.rewritten,
        derived_from=one.parents,
    )
