"""Rows as JSON, the same for SQLite and PostgreSQL. Sealed columns stay sealed."""

import base64
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from itertools import islice
from typing import Any

from django.core.management.color import no_style
from django.db import connection, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils.duration import duration_iso_string

from argusweb import setup

Table = type[models.Model]
Migrations = list[tuple[str, str]]


def known_migrations() -> Migrations:
    """Those that the store has had."""
    loader = setup.migrator().loader
    return sorted(loader.applied_migrations.keys() & loader.graph.nodes.keys())


def tables_at(migrations: Migrations) -> dict[str, Table]:
    """The tables as they were once these migrations had run."""
    state = MigrationExecutor(connection).loader.project_state(migrations)
    found = state.apps.get_models(include_auto_created=True)
    return {table._meta.db_table: table for table in found if table._meta.managed and not table._meta.proxy}


@contextmanager
def snapshot() -> Iterator[None]:
    """One moment of the store, without stopping its writers."""
    if connection.vendor != "sqlite":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _is_binary(field: Any) -> bool:
    return bool(field.get_internal_type() == "BinaryField")


def read_rows(table: Table) -> Iterator[dict[str, Any]]:
    fields: list[Any] = list(table._meta.local_concrete_fields)
    stored = (
        models.ExpressionWrapper(models.F(f.attname), models.BinaryField()) if _is_binary(f) else f.attname
        for f in fields
    )
    for row in table._base_manager.order_by("pk").values_list(*stored).iterator(200):
        yield {field.column: _to_json(value) for field, value in zip(fields, row, strict=True)}


def _to_json(value: Any) -> Any:
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, timedelta):
        return duration_iso_string(value)
    return value if isinstance(value, str | int | float | list | dict | None) else str(value)


def _from_json(field: Any, value: Any) -> Any:
    if value is None:
        return None
    return (
        base64.b64decode(value, validate=True)
        if _is_binary(field)
        else field.get_db_prep_save(field.to_python(value), connection)
    )


def write_rows(table: Table, rows: Iterable[dict[str, Any]]) -> None:
    fields: list[Any] = list(table._meta.local_concrete_fields)
    quoted = connection.ops.quote_name
    columns, slots = ", ".join(quoted(field.column) for field in fields), ", ".join(["%s"] * len(fields))
    insert = f"INSERT INTO {quoted(table._meta.db_table)} ({columns}) VALUES ({slots})"  # noqa: S608
    values = ([_from_json(field, row[field.column]) for field in fields] for row in rows)
    with connection.cursor() as cursor:
        while batch := list(islice(values, 200)):
            cursor.executemany(insert, batch)
        for statement in connection.ops.sequence_reset_sql(no_style(), [table]):
            cursor.execute(statement)
