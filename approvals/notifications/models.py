from django.conf import settings
from django.db import models
from django.utils import timezone

from provenance.fields import Identified, SealedJson, SealedText
from provenance.models import Agent, Event


class Channel(models.TextChoices):
    EMAIL = "email"
    CHAT = "chat"
    WEBHOOK = "webhook"


class Route(Identified):
    """One way to reach a group, requesters, or an agent."""

    group = models.CharField(max_length=150, default="", help_text="A group, or `requester`.")
    agent = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="+")
    channel = models.CharField(max_length=8, choices=Channel)
    destination = SealedText(help_text="An address or a URL. Empty to mail each person.")
    shown = models.CharField(max_length=300, help_text="The destination without any part that may be secret.")
    secret = SealedText(default="", help_text="Signs a webhook.")
    site = models.CharField(max_length=300, help_text="Where links lead if ARGUS_PUBLIC_URL is not set.")
    busy_until = models.DateTimeField(default=timezone.now, help_text="A sender's claim, or a pause.")
    created_at = models.DateTimeField(default=timezone.now)


class Notice(models.Model):
    """The outbox: an event that has yet to be turned into deliveries, or a hold's timer."""

    class Timer(models.TextChoices):
        REMINDER = "reminder"
        ESCALATION = "escalation"

    event = models.ForeignKey(Event, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False)
    subject = models.CharField(max_length=150, db_index=True)
    timer = models.CharField(max_length=10, choices=Timer, default="")
    due_at = models.DateTimeField(default=timezone.now, db_index=True)


class Delivery(Identified):
    """One message on one route. Its id is the `webhook-id` of every try."""

    class State(models.TextChoices):
        WAITING = "waiting"
        SENT = "sent"
        FAILED = "failed"
        DROPPED = "dropped"

    route = models.ForeignKey(Route, models.CASCADE, related_name="deliveries")
    person = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    kind = models.CharField(max_length=40)
    data = SealedJson(help_text="Ids, digests and names from the policy.")
    state = models.CharField(max_length=8, choices=State, default=State.WAITING)
    tries = models.PositiveSmallIntegerField(default=0)
    error = models.CharField(max_length=200, default="", help_text="Our own wording.")
    due_at = models.DateTimeField(default=timezone.now)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        indexes = [models.Index(fields=["state", "due_at"])]
