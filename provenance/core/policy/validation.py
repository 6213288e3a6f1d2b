"""Validating a document against a model, with errors that give the line and a suggestion."""

from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from provenance.core.policy.document import Document, InvalidDocument, Problem
from provenance.core.spelling import suggestion

__all__ = ["suggestion", "validate"]

Model = TypeVar("Model", bound=BaseModel)
_EXPECTED = {
    "bool_type": "write true or false",
    "dict_type": "expected a mapping",
    "model_type": "expected a mapping",
    "list_type": "expected a list",
    "int_type": "expected a whole number",
    "string_type": "expected text (quote it if it looks like something else)",
    "number_type": "expected a number",
    "scalar_type": "expected a single value of another type",
}
_BRANCHES = ("str", "int", "float", "bool")
"""Pydantic reports each branch of a union apart, with the branch's name as a last step."""


def validate(model: type[Model], document: Document) -> Model:
    try:
        return model.model_validate(document.data)
    except ValidationError as error:
        raise InvalidDocument(*(_problem(model, document, details) for details in error.errors())) from None


def _problem(model: type[BaseModel], document: Document, error: ErrorDetails) -> Problem:
    location, kind = error["loc"], error["type"]
    if kind == "extra_forbidden":
        keys = _keys_at(model, location[:-1])
        hint = suggestion(str(location[-1]), keys) or f"; the keys here are {', '.join(sorted(keys))}"
        return document.problem(location, f"unknown key{hint}")
    if kind == "missing":
        return document.problem(location[:-1], f"the key '{location[-1]}' is required")
    if location and location[-1] in _BRANCHES and location not in document.lines:
        location, kind = location[:-1], "number_type" if isinstance(error["input"], str) else "scalar_type"
    message = _EXPECTED.get(kind) or error["msg"].removeprefix("Value error, ").replace(
        "Input should", "should"
    )
    if kind != "value_error" and isinstance(error["input"], str | int | float | None):
        message += f", not {'nothing' if error['input'] is None else repr(error['input'])}"
    return document.problem(location, message)


def _keys_at(model: type[BaseModel], location: tuple[str | int, ...]) -> list[str]:
    """Follows a location through the models. Steps into a list or a free mapping name no field."""
    skip = 0
    for step in location:
        fields = {field.alias or name: field for name, field in model.model_fields.items()}
        if skip or step not in fields:
            skip = max(0, skip - 1)
            continue
        model, skip = _inner_model(fields[str(step)].annotation) or (model, 0)
    return [field.alias or name for name, field in model.model_fields.items()]


def _inner_model(annotation: Any) -> tuple[type[BaseModel], int] | None:
    """The model inside a type, and how many containers lie around it."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation, 0
    container = getattr(annotation, "__origin__", None) in (list, dict)
    for found in filter(None, map(_inner_model, get_args(annotation))):
        return found[0], found[1] + container
    return None
