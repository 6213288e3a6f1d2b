import json
from functools import cached_property

from django.db import models
from django.utils import timezone

from provenance.core.jsonio import JsonObject


class EventKind(models.TextChoices):
    POLICY_LOADED = "policy.loaded"
    AGENT_ADDED = "agent.added"
    AGENT_FROZEN = "agent.frozen"
    AGENT_RELEASED = "agent.released"
    AGENT_WEBHOOK_SET = "agent.webhook_set"
    KEY_ISSUED = "key.issued"
    KEY_REVOKED = "key.revoked"
    ORIGIN_PINNED = "origin.pinned"
    ORIGIN_OFFERED = "origin.offered"
    ORIGIN_ACCEPTED = "origin.accepted"

    PERSON_ADDED = "person.added"
    PERSON_REMOVED = "person.removed"
    PERSON_SIGNED_IN = "person.signed_in"
    GROUPS_CHANGED = "person.groups_changed"
    FACTOR_CHANGED = "person.factor_changed"
    TOKEN_ISSUED = "token.issued"  # noqa: S105
    TOKEN_REVOKED = "token.revoked"  # noqa: S105

    TASK_OPENED = "task.opened"
    TASK_CLOSED = "task.closed"
    TASK_FROZEN = "task.frozen"
    TASK_RELEASED = "task.released"
    RECORD_ADDED = "record.added"
    RECORD_MARKED = "record.marked"
    EXTRACTION_ASKED = "extraction.asked"
    EXTRACTION_ENDED = "extraction.ended"

    ACTION_ALLOWED = "action.allowed"
    ACTION_AUDITING = "action.auditing"
    ACTION_HELD = "action.held"
    ACTION_BLOCKED = "action.blocked"
    ACTION_REVIEWED = "action.reviewed"
    ACTION_AUDITED = "action.audited"
    ACTION_APPROVED = "action.approved"
    ACTION_REJECTED = "action.rejected"
    ACTION_SUPERSEDED = "action.superseded"
    ACTION_EXPIRED = "action.expired"
    ACTION_CANCELLED = "action.cancelled"
    ACTION_VOIDED = "action.voided"
    ACTION_DISPATCHED = "action.dispatched"
    ACTION_MISMATCHED = "action.mismatched"
    ACTION_OUTCOME = "action.outcome"
    ACTION_ESCALATED = "action.escalated"
    ACTION_TRIAGED = "action.triaged"
    ACTION_REPAIRED = "action.repaired"
    GRANT_VOIDED = "grant.voided"
    VALUE_ENDORSED = "value.endorsed"
    VALUE_WITHDRAWN = "value.withdrawn"

    RETRACTED = "source.retracted"
    CONTENT_REVEALED = "content.revealed"
    CONTENT_ERASED = "content.erased"
    CANARY_PLANTED = "canary.planted"
    CANARY_REMOVED = "canary.removed"
    CANARY_SEEN = "canary.seen"
    CREDENTIAL_SET = "credential.set"
    CREDENTIAL_REMOVED = "credential.removed"
    ROUTE_CHANGED = "notification_route.changed"
    SIGNING_KEY_ADDED = "signing_key.added"


class Event(models.Model):
    """Append-only, by a trigger. It holds ids, digests, names from the policy and keyed hashes: no content."""

    at = models.DateTimeField(default=timezone.now)
    kind = models.CharField(max_length=40)
    subject = models.CharField(max_length=150, db_index=True, help_text="The id or name of what changed.")
    actor = models.CharField(max_length=160, help_text="agent:NAME, person:NAME, operator or argus")
    text = models.TextField(help_text="A JSON object, as text so that no database rewrites it.")

    @cached_property
    def data(self) -> JsonObject:
        data: JsonObject = json.loads(self.text)
        return data
