import django.utils.timezone
from django.db import migrations, models

import provenance.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Credential",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
                ("secret", provenance.fields.SealedText()),
                (
                    "origins",
                    models.JSONField(
                        help_text="The only places to which it is sent, whatever a policy says."
                    ),
                ),
                (
                    "header",
                    models.CharField(
                        default="", help_text="Carries it bare. Empty for Authorization.", max_length=64
                    ),
                ),
                (
                    "username",
                    models.CharField(default="", help_text="Makes it a Basic password.", max_length=150),
                ),
                ("set_by", models.CharField(max_length=160)),
                ("set_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
    ]
