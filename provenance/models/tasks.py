from django.db import models
from django.utils import timezone

from provenance.fields import Identified, SealedJson
from provenance.models.agents import Agent
from provenance.models.sources import Retraction, StoredLabel


class Task(Identified):
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="tasks", db_index=False)
    root = models.ForeignKey("self", models.PROTECT, related_name="tree")
    lineage = models.JSONField(
        default=list, help_text="[id, last position seen] of each ancestor, root first"
    )
    requester_key = models.CharField(max_length=32, db_index=True)
    details = SealedJson(help_text="requester, attributes, grants and asks")
    key = models.CharField(max_length=32, default="")
    body_key = models.CharField(max_length=32, default="")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    expires_at = models.DateTimeField(null=True)
    closed_at = models.DateTimeField(null=True)

    label = models.ForeignKey(StoredLabel, models.PROTECT, related_name="+", db_index=False)
    last_record = models.PositiveIntegerField(default=0, help_text="The last position in its context.")
    retraction = models.ForeignKey(Retraction, models.PROTECT, null=True, related_name="+", db_index=False)
    void_from = models.PositiveIntegerField(
        null=True, help_text="The first retracted position in its context."
    )

    # These count on the root, for the whole tree.
    position = models.PositiveIntegerField(default=0)
    user_spoke_at = models.DateTimeField(null=True)
    rejected_at = models.DateTimeField(null=True)
    marks = models.PositiveIntegerField(default=0)
    blocks = models.PositiveIntegerField(default=0)
    frozen_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["agent", "created_at"]),
            models.Index(
                fields=["frozen_at"], condition=models.Q(frozen_at__isnull=False), name="frozen_tasks"
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "key"], condition=~models.Q(key=""), name="one_task_per_key"
            )
        ]

    @property
    def requester(self) -> str:
        return str(self.details["requester"])

    @property
    def parent_id(self) -> str | None:
        return self.lineage[-1][0] if self.lineage else None

    @property
    def is_closed(self) -> bool:
        return self.closed_at is not None or (
            self.expires_at is not None and self.expires_at <= timezone.now()
        )

    @property
    def is_frozen(self) -> bool:
        return any(holder.frozen_at for holder in (self.root, self.agent, self.root.agent))

    def descends_from(self, task_id: str) -> bool:
        return any(ancestor == task_id for ancestor, _ in self.lineage)
