import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("provenance", "0002_events_are_append_only"),
    ]

    operations = [
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                ("size", models.BigIntegerField(primary_key=True, serialize=False)),
                ("token", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Cursor",
            fields=[
                ("name", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("last", models.BigIntegerField(default=0)),
                (
                    "gaps",
                    models.JSONField(
                        default=list, help_text="[first, last, when noticed] of ids that may yet commit"
                    ),
                ),
                ("turn", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("index", models.BigIntegerField(primary_key=True, serialize=False)),
                (
                    "nodes",
                    models.BinaryField(
                        help_text="The hash of each full subtree that ends here, the leaf first."
                    ),
                ),
                (
                    "mark",
                    models.CharField(
                        help_text="A keyed hash of the leaf, to name an edited entry.", max_length=32
                    ),
                ),
                (
                    "event",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="entry",
                        to="provenance.event",
                    ),
                ),
            ],
        ),
    ]
