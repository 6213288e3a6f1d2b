from contextlib import contextmanager

from django.db import connection


@contextmanager
def dropped():
    """What someone with the database's own keys could do: switch off the append-only triggers."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            found = cursor.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
            off, on = [f"DROP TRIGGER {name}" for name, _ in found], [sql for _, sql in found]
        else:
            off, on = ["SET session_replication_role = replica"], ["RESET session_replication_role"]
        for statement in off:
            cursor.execute(statement)
        try:
            yield
        finally:
            for statement in on:
                cursor.execute(statement)
