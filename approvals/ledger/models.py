from django.db import models
from django.utils import timezone

from provenance.models import Event


class Cursor(models.Model):
    """How far one follower has read the events."""

    name = models.CharField(primary_key=True, max_length=32)
    last = models.BigIntegerField(default=0)
    gaps = models.JSONField(default=list, help_text="[first, last, when noticed] of ids that may yet commit")
    turn = models.BigIntegerField(default=0)


class Entry(models.Model):
    """An event's place in the Merkle log."""

    index = models.BigIntegerField(primary_key=True)
    event = models.OneToOneField(Event, models.DO_NOTHING, db_constraint=False, related_name="entry")
    nodes = models.BinaryField(help_text="The hash of each full subtree that ends here, the leaf first.")
    mark = models.CharField(max_length=32, help_text="A keyed hash of the leaf, to name an edited entry.")


class Checkpoint(models.Model):
    size = models.BigIntegerField(primary_key=True)
    token = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
