"""The value types that policy keys share."""

import re
from datetime import timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from provenance.core.templates import check_name

_DURATION = r"^(\d{1,6})([smhd])$"
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
_LONGEST = timedelta(days=3660)


class Keys(BaseModel):
    """A mapping in a policy file: no unknown keys and no coercion."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, use_attribute_docstrings=True)


def listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _duration(value: Any) -> timedelta:
    match = re.fullmatch(_DURATION, value) if isinstance(value, str) else None
    if not match:
        raise ValueError("a duration is a number and a unit, as in 2s, 10m, 1h or 3d")
    length = timedelta(**{_UNITS[match[2]]: int(match[1])})
    if not timedelta() < length <= _LONGEST:
        raise ValueError("a duration lies between 1s and 3660d")
    return length


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("a name cannot hold control or invisible characters")
    return text


Name = Annotated[str, Field(min_length=1, max_length=150), AfterValidator(_printable)]
NameTemplate = Annotated[str, Field(min_length=1), AfterValidator(check_name)]
OneOrMany = BeforeValidator(listed, json_schema_input_type=str | list[str])
NameTemplates = Annotated[list[NameTemplate], OneOrMany]
Duration = Annotated[
    timedelta, BeforeValidator(_duration), WithJsonSchema({"type": "string", "pattern": _DURATION})
]
Count = Annotated[int, Field(ge=1, le=10**9)]
