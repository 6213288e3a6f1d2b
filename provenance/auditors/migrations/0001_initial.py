import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import provenance.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("provenance", "0002_events_are_append_only"),
    ]

    operations = [
        migrations.CreateModel(
            name="Extraction",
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
                (
                    "body",
                    provenance.fields.SealedJson(
                        help_text="question and schema. Null once erased.", null=True
                    ),
                ),
                ("cause", models.CharField(default="", max_length=16)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "claim",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="provenance.record",
                    ),
                ),
                (
                    "label",
                    models.ForeignKey(
                        db_index=False,
                        help_text="Of the context that asked.",
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="provenance.storedlabel",
                    ),
                ),
                (
                    "record",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="provenance.record",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="extractions",
                        to="provenance.task",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Opinion",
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
                ("auditor", models.CharField(max_length=12)),
                (
                    "subject",
                    models.CharField(
                        help_text="The id of a record, an action or an extraction.", max_length=32
                    ),
                ),
                (
                    "part",
                    models.PositiveSmallIntegerField(default=0, help_text="Which chunk of a long record."),
                ),
                ("attempt", models.PositiveSmallIntegerField(default=1)),
                ("state", models.CharField(default="queued", max_length=8)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "nudge_at",
                    models.DateTimeField(help_text="When the sweep takes its job's message for lost."),
                ),
                ("deadline", models.DateTimeField()),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "model",
                    models.CharField(default="", help_text="Empty if no model was asked.", max_length=150),
                ),
                ("prompt_version", models.PositiveSmallIntegerField(null=True)),
                (
                    "inputs",
                    models.JSONField(
                        default=list, help_text="The ids of the records that the model was shown."
                    ),
                ),
                ("request_key", models.CharField(db_index=True, default="", max_length=32)),
                (
                    "reused",
                    models.BooleanField(
                        default=False, help_text="An earlier answer to the same request served."
                    ),
                ),
                (
                    "tokens",
                    models.PositiveIntegerField(
                        default=0, help_text="An estimate until the endpoint reports them."
                    ),
                ),
                ("milliseconds", models.PositiveIntegerField(default=0)),
                ("verdict", models.CharField(default="", max_length=16)),
                ("cause", models.CharField(default="", help_text="Why it abstained.", max_length=16)),
                (
                    "body",
                    provenance.fields.SealedJson(
                        help_text="reason, details and the model's answer. Null once erased.", null=True
                    ),
                ),
                (
                    "label",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="provenance.storedlabel",
                    ),
                ),
                (
                    "root",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="provenance.task"
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="opinions",
                        to="provenance.task",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["state", "deadline"], name="auditors_op_state_03c9b2_idx"),
                    models.Index(fields=["task"], name="auditors_op_task_id_023b28_idx"),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("subject", "auditor", "task", "part", "attempt"),
                        name="one_opinion_per_question",
                    )
                ],
            },
        ),
    ]
