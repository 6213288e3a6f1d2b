"""Queries that are compiled once. On the path of every tool call, building a query costs more than running it."""

import copy
import inspect
from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from typing import Any, Generic, TypeVar

from django.db import connections
from django.db.models import Expression, Field, QuerySet

Row = TypeVar("Row")


class _Slot(Expression):
    def __init__(self, number: int) -> None:
        super().__init__(output_field=Field())
        self.number = number

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


class Prepared(Generic[Row]):
    """Wraps a function that returns a queryset. It runs once, on placeholders, so it may only compare
    columns with its parameters: it cannot branch on them, or read the clock. Results are never kept."""

    def __init__(self, build: Callable[..., QuerySet[Any, Row]]) -> None:
        self._build = build

    @cached_property
    def _compiled(self) -> tuple[QuerySet[Any, Row], Any, str, Any]:
        rows = self._build(*map(_Slot, range(len(inspect.signature(self._build).parameters))))
        compiler = rows.query.get_compiler(rows.db)
        return rows, compiler, *compiler.as_sql()

    def __call__(self, *values: str | int | datetime) -> list[Row]:
        template, compiled, sql, parameters = self._compiled
        rows, compiler = template.all(), copy.copy(compiled)
        compiler.connection = connections[rows.db]
        adapt = compiler.connection.ops.adapt_datetimefield_value
        given = [adapt(value) if isinstance(value, datetime) else value for value in values]
        filled = [given[each.number] if isinstance(each, _Slot) else each for each in parameters]
        compiler.as_sql = lambda: (sql, filled)
        vars(rows.query)["get_compiler"] = lambda *_, **__: compiler
        return list(rows)

    def first(self, *values: str | int | datetime) -> Row | None:
        return next(iter(self(*values)), None)
