from django.conf import settings
from django.db import models
from django.utils import timezone

from provenance.fields import Identified, SealedBytes


class PersonalToken(Identified):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="tokens")
    hash = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=4, help_text="The token's last characters.")
    created_at = models.DateTimeField(default=timezone.now)
    revoked_at = models.DateTimeField(null=True)


class SigningKey(models.Model):
    """The newest signs; all verify. The public half is derived, so it cannot be swapped without the master key."""

    seed = SealedBytes()
    created_at = models.DateTimeField(default=timezone.now)
