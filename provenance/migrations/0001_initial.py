import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import provenance.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Agent",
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
                ("name", models.CharField(max_length=150, unique=True)),
                ("frozen_at", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("kind", models.CharField(max_length=40)),
                (
                    "subject",
                    models.CharField(
                        db_index=True, help_text="The id or name of what changed.", max_length=150
                    ),
                ),
                (
                    "actor",
                    models.CharField(help_text="agent:NAME, person:NAME, operator or argus", max_length=160),
                ),
                (
                    "text",
                    models.TextField(help_text="A JSON object, as text so that no database rewrites it."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Policy",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=150, unique=True)),
            ],
        ),
        migrations.CreateModel(
            name="Proposal",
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
                ("position", models.PositiveIntegerField(help_text="The last position in its context.")),
                (
                    "narrowed",
                    models.BooleanField(help_text="Its context is the records that its edges name."),
                ),
                ("operation_key", models.CharField(max_length=32)),
                ("call_key", models.CharField(max_length=32)),
                ("tool_key", models.CharField(max_length=32)),
                ("recipient_keys", models.TextField(help_text="Keyed hashes, with a comma on each side.")),
                ("digest", models.CharField(max_length=71)),
                (
                    "body",
                    provenance.fields.SealedJson(
                        help_text="operation_id, tool, origin, arguments, unreadable, preconditions, explanation, recipients, context, handles and canonical"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Retraction",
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
                ("source_key", models.CharField(db_index=True, default="", max_length=32)),
                ("version_key", models.CharField(default="", max_length=32)),
                ("content_key", models.CharField(default="", max_length=32)),
                ("details", provenance.fields.SealedJson(help_text="source, version, record and reason")),
                ("by", models.CharField(max_length=150)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="StoredLabel",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("body", provenance.fields.SealedJson()),
            ],
        ),
        migrations.CreateModel(
            name="AgentKey",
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
                ("hint", models.CharField(help_text="The key's last characters.", max_length=4)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("revoked_at", models.DateTimeField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="keys",
                        to="provenance.agent",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="agent",
            name="policy",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="agents", to="provenance.policy"
            ),
        ),
        migrations.CreateModel(
            name="PolicyVersion",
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
                ("number", models.PositiveIntegerField()),
                ("text", models.TextField()),
                ("loaded_by", models.CharField(max_length=150)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "policy",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="versions",
                        to="provenance.policy",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="policy",
            name="current",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="provenance.policyversion",
            ),
        ),
        migrations.CreateModel(
            name="Record",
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
                    "position",
                    models.PositiveIntegerField(
                        help_text="Its place among the records of the whole tree of tasks."
                    ),
                ),
                ("kind", models.CharField(max_length=16)),
                (
                    "nature",
                    models.CharField(help_text="observation, inference or instruction", max_length=16),
                ),
                (
                    "details",
                    provenance.fields.SealedJson(
                        help_text="source, version and sha256; for some kinds also usable_by, type, ranges..."
                    ),
                ),
                ("content", provenance.fields.SealedText(help_text="Null once erased.", null=True)),
                ("reading", provenance.fields.SealedBytes(help_text="Its spans and its index.", null=True)),
                ("length", models.PositiveIntegerField()),
                ("content_key", models.CharField(db_index=True, max_length=32)),
                ("opaque", models.BooleanField(default=False)),
                (
                    "from_context",
                    models.BooleanField(default=False, help_text="It derives from all that came before it."),
                ),
                ("attested", models.BooleanField(default=False)),
                ("key", models.CharField(default="", max_length=32)),
                ("body_key", models.CharField(default="", max_length=32)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "produced_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="results",
                        to="provenance.proposal",
                    ),
                ),
                (
                    "retraction",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="records",
                        to="provenance.retraction",
                    ),
                ),
                (
                    "label",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="provenance.storedlabel",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Mark",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start", models.PositiveIntegerField()),
                ("end", models.PositiveIntegerField()),
                ("mark", models.CharField(help_text="benign or suspicious", max_length=16)),
                ("by", models.CharField(max_length=200)),
                ("why", provenance.fields.SealedText()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "record",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="marks",
                        to="provenance.record",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Edge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "to_proposal",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="edges_in",
                        to="provenance.proposal",
                    ),
                ),
                (
                    "record",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="edges_out",
                        to="provenance.record",
                    ),
                ),
                (
                    "to_record",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="edges_in",
                        to="provenance.record",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RecordSource",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source_key", models.CharField(db_index=True, max_length=32)),
                ("version_key", models.CharField(default="", max_length=32)),
                (
                    "record",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="source_rows",
                        to="provenance.record",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="proposal",
            name="label",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="provenance.storedlabel",
            ),
        ),
        migrations.CreateModel(
            name="StoredSource",
            fields=[
                ("source_key", models.CharField(max_length=32, primary_key=True, serialize=False)),
                (
                    "label",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="provenance.storedlabel",
                    ),
                ),
                (
                    "retraction",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="provenance.retraction",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StoredWrite",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "proposal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="writes",
                        to="provenance.proposal",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="writes",
                        to="provenance.storedsource",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Task",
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
                    "lineage",
                    models.JSONField(
                        default=list, help_text="[id, last position seen] of each ancestor, root first"
                    ),
                ),
                ("requester_key", models.CharField(db_index=True, max_length=32)),
                ("details", provenance.fields.SealedJson(help_text="requester, attributes, grants and asks")),
                ("key", models.CharField(default="", max_length=32)),
                ("body_key", models.CharField(default="", max_length=32)),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(null=True)),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "last_record",
                    models.PositiveIntegerField(default=0, help_text="The last position in its context."),
                ),
                (
                    "void_from",
                    models.PositiveIntegerField(
                        help_text="The first retracted position in its context.", null=True
                    ),
                ),
                ("position", models.PositiveIntegerField(default=0)),
                ("user_spoke_at", models.DateTimeField(null=True)),
                ("rejected_at", models.DateTimeField(null=True)),
                ("marks", models.PositiveIntegerField(default=0)),
                ("blocks", models.PositiveIntegerField(default=0)),
                ("frozen_at", models.DateTimeField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tasks",
                        to="provenance.agent",
                    ),
                ),
                (
                    "label",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="provenance.storedlabel",
                    ),
                ),
                (
                    "retraction",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="provenance.retraction",
                    ),
                ),
                (
                    "root",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="tree", to="provenance.task"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="record",
            name="task",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="records",
                to="provenance.task",
            ),
        ),
        migrations.AddField(
            model_name="proposal",
            name="task",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="proposals",
                to="provenance.task",
            ),
        ),
        migrations.CreateModel(
            name="ToolOrigin",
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
                ("tool", provenance.fields.SealedJson()),
                ("pinned", provenance.fields.SealedJson()),
                ("pinned_key", models.CharField(max_length=32)),
                ("offered", provenance.fields.SealedJson(null=True)),
                ("offered_key", models.CharField(default="", max_length=32)),
                ("offered_at", models.DateTimeField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="origins",
                        to="provenance.agent",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="policyversion",
            constraint=models.UniqueConstraint(fields=("policy", "number"), name="one_version_per_number"),
        ),
        migrations.AddConstraint(
            model_name="edge",
            constraint=models.CheckConstraint(
                condition=models.Q(("to_record", None), ("to_proposal", None), _connector="XOR"),
                name="an_edge_has_one_end",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(fields=["agent", "created_at"], name="provenance__agent_i_626602_idx"),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("frozen_at__isnull", False)), fields=["frozen_at"], name="frozen_tasks"
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.UniqueConstraint(
                condition=models.Q(("key", ""), _negated=True),
                fields=("agent", "key"),
                name="one_task_per_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="record",
            constraint=models.UniqueConstraint(fields=("task", "position"), name="one_record_per_position"),
        ),
        migrations.AddConstraint(
            model_name="record",
            constraint=models.UniqueConstraint(
                condition=models.Q(("key", ""), _negated=True),
                fields=("task", "key"),
                name="one_record_per_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="proposal",
            constraint=models.UniqueConstraint(
                fields=("task", "operation_key"), name="one_call_per_operation"
            ),
        ),
        migrations.AddConstraint(
            model_name="toolorigin",
            constraint=models.UniqueConstraint(fields=("agent", "tool_key"), name="one_origin_per_tool"),
        ),
    ]
