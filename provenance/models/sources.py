from django.db import models
from django.utils import timezone

from provenance.fields import Identified, SealedJson


class StoredLabel(models.Model):
    """An interned label. Its id is a keyed hash of its content, so a row never changes."""

    id = models.CharField(primary_key=True, max_length=32)
    body = SealedJson()


class Retraction(Identified):
    """With a source key and neither other key, it covers every version of the source."""

    source_key = models.CharField(max_length=32, default="", db_index=True)
    version_key = models.CharField(max_length=32, default="")
    content_key = models.CharField(max_length=32, default="")
    details = SealedJson(help_text="source, version, record and reason")
    by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)


class StoredSource(models.Model):
    """What writes have left on a source, for every later read to join."""

    source_key = models.CharField(primary_key=True, max_length=32)
    label = models.ForeignKey(StoredLabel, models.PROTECT, related_name="+", db_index=False)
    retraction = models.ForeignKey(Retraction, models.PROTECT, null=True, related_name="+")


class StoredWrite(models.Model):
    source = models.ForeignKey(StoredSource, models.PROTECT, related_name="writes")
    proposal = models.ForeignKey("Proposal", models.PROTECT, related_name="writes")
    created_at = models.DateTimeField(default=timezone.now)
