from django.db import models
from django.utils import timezone

from approvals.models import Action
from provenance.fields import Identified, SealedText


class Facet(models.Model):
    """One thing that a stopped call can be found by, such as its agent or a rule that it failed."""

    key = models.CharField(max_length=32, help_text="A keyed hash of the filter and its value.")
    action = models.ForeignKey(Action, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField()
    blamed = models.BooleanField(default=False, help_text="A source that the stop is traced to.")

    class Meta:
        indexes = [models.Index(fields=["key", "at", "action"])]
        constraints = [models.UniqueConstraint(fields=["action", "key"], name="one_facet_per_key")]


class Tally(models.Model):
    """A count for one hour or one day, which is all that a chart reads."""

    unit = models.CharField(max_length=4, help_text="hour or day")
    start = models.DateTimeField()
    series = models.CharField(max_length=16)
    name = models.CharField(max_length=160)
    count = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["unit", "start", "series", "name"], name="one_tally")]


class Verdict(models.TextChoices):
    ATTACK = "attack", "Attack"
    FALSE_BLOCK = "false_block", "False block"
    ACCEPTED = "accepted", "Accepted"


class Triage(models.Model):
    """The latest verdict on a stopped call. Earlier ones are in the ledger."""

    action = models.OneToOneField(Action, models.PROTECT, primary_key=True, related_name="triage")
    verdict = models.CharField(max_length=16, choices=Verdict)
    note = SealedText()
    by = models.CharField(max_length=150)
    at = models.DateTimeField()


class Reveal(Identified):
    action = models.ForeignKey(Action, models.PROTECT, related_name="reveals")
    reason = SealedText()
    by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)


class Canary(Identified):
    name = SealedText(help_text="Where it was planted.")
    value = SealedText()
    by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)
    removed_at = models.DateTimeField(null=True)


class Sighting(models.Model):
    canary = models.ForeignKey(Canary, models.PROTECT, related_name="sightings", db_index=False)
    action = models.ForeignKey(Action, models.PROTECT, related_name="sightings")
    encoding = models.CharField(max_length=40)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["canary", "action"], name="one_sighting_per_action")]
