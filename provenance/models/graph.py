from django.db import models
from django.utils import timezone

from provenance.core.facts import Call
from provenance.core.jsonio import JsonObject
from provenance.fields import Identified, SealedBytes, SealedJson, SealedText
from provenance.models.sources import Retraction, StoredLabel
from provenance.models.tasks import Task


class Proposal(Identified):
    """One proposed call. It never changes; what becomes of it is its action."""

    task = models.ForeignKey(Task, models.PROTECT, related_name="proposals", db_index=False)
    position = models.PositiveIntegerField(help_text="The last position in its context.")
    narrowed = models.BooleanField(help_text="Its context is the records that its edges name.")
    label = models.ForeignKey(StoredLabel, models.PROTECT, related_name="+", db_index=False)
    operation_key = models.CharField(max_length=32)
    call_key = models.CharField(max_length=32)
    tool_key = models.CharField(max_length=32)
    recipient_keys = models.TextField(help_text="Keyed hashes, with a comma on each side.")
    digest = models.CharField(max_length=71)
    body = SealedJson(
        help_text="operation_id, tool, origin, arguments, unreadable, preconditions, explanation, recipients, "
        "context, handles and canonical"
    )
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["task", "operation_key"], name="one_call_per_operation")
        ]

    @property
    def tool(self) -> str:
        return str(self.body["tool"])

    @property
    def arguments(self) -> JsonObject | None:
        arguments: JsonObject | None = self.body["arguments"]
        return arguments

    @property
    def call(self) -> Call:
        return Call(self.tool, self.arguments)


class Record(Identified):
    """Something that the model could read. Only its retraction is ever set later."""

    task = models.ForeignKey(Task, models.PROTECT, related_name="records", db_index=False)
    position = models.PositiveIntegerField(
        help_text="Its place among the records of the whole tree of tasks."
    )
    kind = models.CharField(max_length=16)
    nature = models.CharField(max_length=16, help_text="observation, inference or instruction")
    label = models.ForeignKey(StoredLabel, models.PROTECT, related_name="+", db_index=False)
    details = SealedJson(
        help_text="source, version and sha256; for some kinds also usable_by, type, ranges..."
    )
    content = SealedText(null=True, help_text="Null once erased.")
    reading = SealedBytes(null=True, help_text="Its spans and its index.")
    length = models.PositiveIntegerField()
    content_key = models.CharField(max_length=32, db_index=True)
    opaque = models.BooleanField(default=False)
    from_context = models.BooleanField(default=False, help_text="It derives from all that came before it.")
    produced_by = models.ForeignKey(Proposal, models.PROTECT, null=True, related_name="results")
    attested = models.BooleanField(default=False)
    key = models.CharField(max_length=32, default="")
    body_key = models.CharField(max_length=32, default="")
    retraction = models.ForeignKey(Retraction, models.PROTECT, null=True, related_name="records")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["task", "position"], name="one_record_per_position"),
            models.UniqueConstraint(
                fields=["task", "key"], condition=~models.Q(key=""), name="one_record_per_key"
            ),
        ]

    @property
    def source(self) -> str:
        return str(self.details["source"])


class RecordSource(models.Model):
    """Finds records by source. A result that a call drew from several sources has a row for each."""

    record = models.ForeignKey(Record, models.PROTECT, related_name="source_rows")
    source_key = models.CharField(max_length=32, db_index=True)
    version_key = models.CharField(max_length=32, default="")


class Edge(models.Model):
    """A declared edge: a record went into another record, or was named by a proposal."""

    record = models.ForeignKey(Record, models.PROTECT, related_name="edges_out")
    to_record = models.ForeignKey(Record, models.PROTECT, null=True, related_name="edges_in")
    to_proposal = models.ForeignKey(Proposal, models.PROTECT, null=True, related_name="edges_in")

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(to_record=None) ^ models.Q(to_proposal=None), name="an_edge_has_one_end"
            )
        ]


class Mark(models.Model):
    """An auditor's opinion of a range, beside the spans that the built-in rules cut on arrival."""

    record = models.ForeignKey(Record, models.PROTECT, related_name="marks")
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    mark = models.CharField(max_length=16, help_text="benign or suspicious")
    by = models.CharField(max_length=200)
    why = SealedText()
    created_at = models.DateTimeField(default=timezone.now)
