from typing import Any

from django.db import migrations

_SQL = {
    "sqlite": [
        f"CREATE TRIGGER events_refuse_{change.lower()} BEFORE {change} ON provenance_event "
        "BEGIN SELECT RAISE(ABORT, 'events are append-only'); END"
        for change in ("UPDATE", "DELETE")
    ],
    "postgresql": [
        "CREATE FUNCTION argus_append_only() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = 'events are append-only'; END $$",
        "CREATE TRIGGER events_refuse_change BEFORE UPDATE OR DELETE OR TRUNCATE ON provenance_event "
        "FOR EACH STATEMENT EXECUTE FUNCTION argus_append_only()",
    ],
}


def add_triggers(apps: Any, editor: Any) -> None:
    for statement in _SQL[editor.connection.vendor]:
        editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("provenance", "0001_initial")]
    operations = [migrations.RunPython(add_triggers)]
