import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import provenance.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("provenance", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="SigningKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seed", provenance.fields.SealedBytes()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Action",
            fields=[
                (
                    "proposal",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="action",
                        serialize=False,
                        to="provenance.proposal",
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("auditing", "Auditing"),
                            ("held", "Held"),
                            ("allowed", "Allowed"),
                            ("approved", "Approved"),
                            ("dispatched", "Dispatched"),
                            ("blocked", "Blocked"),
                            ("rejected", "Rejected"),
                            ("superseded", "Superseded"),
                            ("expired", "Expired"),
                            ("cancelled", "Cancelled"),
                            ("voided", "Voided"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "would_be",
                    models.CharField(default="", help_text="Set under `mode: observe`.", max_length=12),
                ),
                (
                    "entry",
                    models.CharField(
                        default="", help_text="The policy's name for the tool, if it has one.", max_length=150
                    ),
                ),
                ("rules", models.TextField(help_text="The rules that failed, with a comma on each side.")),
                (
                    "decision",
                    provenance.fields.SealedJson(
                        help_text="reasons, traces, steered, endorsed, case, and what events may say of it"
                    ),
                ),
                (
                    "audit",
                    provenance.fields.SealedJson(
                        help_text="The auditors' faults, once they have concluded.", null=True
                    ),
                ),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(null=True)),
                (
                    "decided_at",
                    models.DateTimeField(help_text="When it last stopped waiting, or ended.", null=True),
                ),
                ("decided_by", models.CharField(default="", max_length=160)),
                (
                    "note",
                    provenance.fields.SealedJson(
                        default=dict, help_text="cause: why it is in this state; comment: a reviewer's words"
                    ),
                ),
                ("repeats", models.PositiveIntegerField(default=0)),
                (
                    "dispatched_at",
                    models.DateTimeField(
                        help_text="Of the first attempt that may have been sent.", null=True
                    ),
                ),
                ("outcome", models.CharField(default="", max_length=12)),
                ("repaired_at", models.DateTimeField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="actions",
                        to="provenance.agent",
                    ),
                ),
                (
                    "checked_under",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="provenance.policyversion",
                    ),
                ),
                (
                    "policy_version",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="provenance.policyversion",
                    ),
                ),
                (
                    "repeat_of",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="approvals.action",
                    ),
                ),
                (
                    "replaced_by",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="replaces",
                        to="approvals.action",
                    ),
                ),
                (
                    "retraction",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="actions",
                        to="provenance.retraction",
                    ),
                ),
                (
                    "root",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="provenance.task",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="actions",
                        to="provenance.task",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Attempt",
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
                    "key",
                    models.CharField(
                        help_text="Of the agent and its attempt id.", max_length=32, unique=True
                    ),
                ),
                (
                    "details",
                    provenance.fields.SealedJson(help_text="receipt, and how to read and label the result"),
                ),
                (
                    "status",
                    models.CharField(
                        default="", help_text="Empty until an outcome is reported.", max_length=12
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "action",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="attempts",
                        to="approvals.action",
                    ),
                ),
                (
                    "result",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="provenance.record",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Need",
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
                    "kind",
                    models.CharField(help_text="approval, endorsement or declassification", max_length=20),
                ),
                ("key", models.CharField(max_length=32)),
                ("group", models.CharField(help_text="A group, or `requester`.", max_length=150)),
                ("quorum", models.PositiveIntegerField()),
                ("valid_for", models.DurationField()),
                ("separate_requester", models.BooleanField()),
                ("step_up", models.BooleanField()),
                (
                    "covers",
                    provenance.fields.SealedJson(help_text="sources, recipients, and the reasons behind it"),
                ),
                ("number", models.PositiveSmallIntegerField()),
                (
                    "active",
                    models.BooleanField(default=True, help_text="False once a later decision dropped it."),
                ),
                (
                    "action",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="needs",
                        to="approvals.action",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="EndorsedValue",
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
                ("tool_key", models.CharField(max_length=32)),
                ("details", provenance.fields.SealedJson(help_text="tool, argument and value")),
                ("uses_left", models.PositiveIntegerField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField()),
                ("withdrawn_at", models.DateTimeField(null=True)),
                (
                    "record",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="provenance.record",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="endorsed_values",
                        to="provenance.task",
                    ),
                ),
                (
                    "need",
                    models.ForeignKey(
                        help_text="The approval that it came with.",
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="approvals.need",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="PersonalToken",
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
                ("hash", models.CharField(max_length=64, unique=True)),
                ("hint", models.CharField(help_text="The token's last characters.", max_length=4)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("revoked_at", models.DateTimeField(null=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Review",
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
                ("decision", models.CharField(max_length=12)),
                ("digest", models.CharField(max_length=71)),
                ("comment", provenance.fields.SealedText(default="")),
                (
                    "endorses",
                    provenance.fields.SealedJson(
                        default=list, help_text="Pointers to the values endorsed beside an approval."
                    ),
                ),
                ("stepped_up", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(null=True)),
                ("spent_at", models.DateTimeField(null=True)),
                ("voided_at", models.DateTimeField(null=True)),
                (
                    "action",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="reviews",
                        to="approvals.action",
                    ),
                ),
                (
                    "need",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="reviews",
                        to="approvals.need",
                    ),
                ),
                (
                    "reviewer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="reviews",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["state", "created_at"], name="approvals_a_state_f8d2f7_idx"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["agent", "created_at"], name="approvals_a_agent_i_a7e708_idx"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["task", "created_at"], name="approvals_a_task_id_d00446_idx"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["root", "state"], name="approvals_a_root_id_7b3eba_idx"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["would_be", "created_at"], name="approvals_a_would_b_afb18c_idx"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["entry", "dispatched_at"], name="approvals_a_entry_2d7da7_idx"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(
                condition=models.Q(
                    ("would_be", ""),
                    models.Q(("rules", ""), _negated=True),
                    models.Q(("state", "blocked"), _negated=True),
                ),
                fields=["would_be", "decided_at"],
                name="holds_by_decision_time",
            ),
        ),
        migrations.AddConstraint(
            model_name="need",
            constraint=models.UniqueConstraint(fields=("action", "key"), name="one_need_per_key"),
        ),
        migrations.AddIndex(
            model_name="review",
            index=models.Index(fields=["need"], name="approvals_r_need_id_ac1866_idx"),
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.UniqueConstraint(
                condition=models.Q(("voided_at", None)),
                fields=("need", "reviewer"),
                name="one_grant_per_person",
            ),
        ),
    ]
