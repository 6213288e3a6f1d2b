from django.conf import settings
from django.db import models

from provenance.fields import SealedJson


class Link(models.Model):
    """A one-time link. It is deleted when it is used."""

    hash = models.CharField(primary_key=True, max_length=64)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        null=True,
        related_name="links",
        help_text="Whom it signs in. With nobody, it creates the first admin.",
    )
    expires_at = models.DateTimeField()


class CacheEntry(models.Model):
    key = models.CharField(primary_key=True, max_length=32)
    value = SealedJson()
    expires_at = models.FloatField(db_index=True, help_text="Seconds since 1970.")
