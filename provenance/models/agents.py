from django.db import models
from django.utils import timezone

from provenance.fields import Identified, SealedJson


class Policy(models.Model):
    name = models.CharField(max_length=150, unique=True)
    current = models.ForeignKey("PolicyVersion", models.PROTECT, null=True, related_name="+")


class PolicyVersion(Identified):
    policy = models.ForeignKey(Policy, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    text = models.TextField()
    loaded_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["policy", "number"], name="one_version_per_number")]


class Agent(Identified):
    name = models.CharField(max_length=150, unique=True)
    policy = models.ForeignKey(Policy, models.PROTECT, related_name="agents")
    frozen_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)


class AgentKey(Identified):
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="keys")
    hash = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=4, help_text="The key's last characters.")
    created_at = models.DateTimeField(default=timezone.now)
    revoked_at = models.DateTimeField(null=True)


class ToolOrigin(Identified):
    """The origin with which an agent first used a tool, and a change that waits for an admin."""

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="origins", db_index=False)
    tool_key = models.CharField(max_length=32)
    tool = SealedJson()
    pinned = SealedJson()
    pinned_key = models.CharField(max_length=32)
    offered = SealedJson(null=True)
    offered_key = models.CharField(max_length=32, default="")
    offered_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "tool_key"], name="one_origin_per_tool")]
