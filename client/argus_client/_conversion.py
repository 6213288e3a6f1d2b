"""One argument between its Python type and its JSON spelling."""

import json
from collections.abc import Callable
from functools import lru_cache
from inspect import Parameter
from typing import Any, Optional

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from argus_client._json import Json, handle_in, nodes, same
from argus_client._values import ANY, check_showable, invalid_arguments, plain


def adapter_for(annotation: Any, value: Any) -> TypeAdapter[Any]:
    """With no annotation, a date comes back as a date and a model as that model."""
    if value is None:
        return ANY if annotation is Parameter.empty else _cached(Optional[annotation])  # noqa: UP045
    if annotation in (Parameter.empty, Any):
        return ANY if type(value) in (str, int, float, bool, list, dict) else _cached(type(value))
    return _cached(annotation)


def _cached(annotation: Any) -> TypeAdapter[Any]:
    try:
        return _remembered(annotation) if _is_hashable(annotation) else TypeAdapter(annotation)
    except PydanticUserError:
        raise invalid_arguments(f"{annotation} has no JSON form. Name its parameter in `ignore`.") from None


_remembered: Callable[[Any], TypeAdapter[Any]] = lru_cache(maxsize=512)(TypeAdapter)


def _is_hashable(annotation: Any) -> bool:
    try:
        hash(annotation)
    except TypeError:
        return False
    return True


def _has_handle(value: Any) -> bool:
    return any(map(handle_in, nodes(value)))


def spell(name: str, adapter: TypeAdapter[Any], value: Any) -> Json:
    if _has_handle(value):
        return plain(value)
    try:
        converted = adapter.validate_python(value)
        check_showable(adapter.dump_python(converted))
        return _dump(adapter, converted)
    except ValueError as error:
        raise invalid_arguments(f"{name}: {why_invalid(error)}") from None


def revive(name: str, adapter: TypeAdapter[Any], value: Json, *, unchanged: bool) -> Any:
    if _has_handle(value):
        return value
    try:
        revived = adapter.validate_json(json.dumps(value))
        again = _dump(adapter, revived)
    except ValueError as error:
        raise invalid_arguments(f"{name}: {why_invalid(error)}") from None
    check_faithful(name, value, again, unchanged=unchanged)
    return revived


def check_faithful(name: str, decided: Json, validated: Json, *, unchanged: bool) -> None:
    """A reviewer's value or a handle's content may change its spelling, but nothing else may change."""
    if (not same(validated, decided)) if unchanged else _adds_values(validated, decided):
        raise invalid_arguments(f"{name} would not reach the tool as it was decided.")


def _dump(adapter: TypeAdapter[Any], value: Any) -> Json:
    return adapter.dump_python(value, mode="json", by_alias=True, round_trip=True)


def why_invalid(error: Exception) -> str:
    """Without the value, which may be a handle's content."""
    if isinstance(error, ValidationError):
        return "; ".join(" ".join([*map(str, fault["loc"][:1]), fault["msg"]]) for fault in error.errors())
    return type(error).__name__


def is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, str | list | tuple | dict) and not value)


def _adds_values(filled: Json, decided: Json) -> bool:
    """Whether validating an amendment filled in a default that nobody has seen."""
    if isinstance(filled, dict) and isinstance(decided, dict):
        return any(
            _adds_values(item, decided[key]) if key in decided else not is_empty(item)
            for key, item in filled.items()
        )
    if isinstance(filled, list) and isinstance(decided, list):
        return any(map(_adds_values, filled, decided))
    return False
