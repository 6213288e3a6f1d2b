import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import provenance.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("provenance", "0002_events_are_append_only"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Notice",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("subject", models.CharField(db_index=True, max_length=150)),
                (
                    "timer",
                    models.CharField(
                        choices=[("reminder", "Reminder"), ("escalation", "Escalation")],
                        default="",
                        max_length=10,
                    ),
                ),
                ("due_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                (
                    "event",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="provenance.event",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Route",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=provenance.fields.new_id,
                        editable=False,
                        max_length=32,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("group", models.CharField(default="", help_text="A group, or `requester`.", max_length=150)),
                (
                    "channel",
                    models.CharField(
                        choices=[("email", "Email"), ("chat", "Chat"), ("webhook", "Webhook")], max_length=8
                    ),
                ),
                (
                    "destination",
                    provenance.fields.SealedText(help_text="An address or a URL. Empty to mail each person."),
                ),
                (
                    "shown",
                    models.CharField(
                        help_text="The destination without any part that may be secret.", max_length=300
                    ),
                ),
                ("secret", provenance.fields.SealedText(default="", help_text="Signs a webhook.")),
                (
                    "site",
                    models.CharField(
                        help_text="Where links lead if ARGUS_PUBLIC_URL is not set.", max_length=300
                    ),
                ),
                (
                    "busy_until",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="A sender's claim, or a pause."
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "agent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="provenance.agent",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=provenance.fields.new_id,
                        editable=False,
                        max_length=32,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("kind", models.CharField(max_length=40)),
                ("data", provenance.fields.SealedJson(help_text="Ids, digests and names from the policy.")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("sent", "Sent"),
                            ("failed", "Failed"),
                            ("dropped", "Dropped"),
                        ],
                        default="waiting",
                        max_length=8,
                    ),
                ),
                ("tries", models.PositiveSmallIntegerField(default=0)),
                ("error", models.CharField(default="", help_text="Our own wording.", max_length=200)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                (
                    "person",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "route",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="notifications.route",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["state", "due_at"], name="notificatio_state_44b357_idx")],
            },
        ),
    ]
