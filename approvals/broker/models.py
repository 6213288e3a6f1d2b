from django.db import models
from django.utils import timezone

from provenance.fields import SealedText


class Credential(models.Model):
    name = models.CharField(max_length=64, unique=True)
    secret = SealedText()
    origins = models.JSONField(help_text="The only places to which it is sent, whatever a policy says.")
    header = models.CharField(
        max_length=64, default="", help_text="Carries it bare. Empty for Authorization."
    )
    username = models.CharField(max_length=150, default="", help_text="Makes it a Basic password.")
    set_by = models.CharField(max_length=160)
    set_at = models.DateTimeField(default=timezone.now)
