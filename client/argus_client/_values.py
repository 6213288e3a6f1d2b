"""Python values as JSON: exact for arguments, best effort for results."""

import json
import math
from typing import Any

from pydantic import Secret, SecretBytes, SecretStr, TypeAdapter
from pydantic_core import to_jsonable_python

from argus_client._errors import ArgusError
from argus_client._json import Json, nodes

ANY: TypeAdapter[Any] = TypeAdapter(Any)


def invalid_arguments(why: object) -> ArgusError:
    return ArgusError(
        f"This call did not run, because its arguments are not valid: {why}", "invalid_arguments"
    )


def check_showable(value: Any) -> None:
    """Refuses what JSON would quietly turn into something else."""
    for node in nodes(value):
        if isinstance(node, float) and not math.isfinite(node):
            raise invalid_arguments("a number is not finite.")
        if isinstance(node, Secret | SecretStr | SecretBytes):
            raise invalid_arguments("a secret cannot be reviewed. Pass a handle, or `ignore` the parameter.")


def plain(value: Any) -> Json:
    """Dates, decimals, models and the like, in their JSON spelling."""
    try:
        check_showable(ANY.dump_python(value))
        return ANY.dump_python(value, mode="json", by_alias=True, round_trip=True)
    except (ValueError, RecursionError) as error:
        raise invalid_arguments(error) from None


def as_content(value: Any) -> Json:
    """As much as can be said of any value; None if nothing."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, str):
        return value
    try:
        # Serialising an iterator would use it up before its caller gets it.
        if any(hasattr(node, "__next__") for node in nodes(value)):
            return None
        content = to_jsonable_python(value, fallback=str, bytes_mode="base64")
        return json.loads(json.dumps(content), parse_constant=str)
    except Exception:  # A result's own `__str__` or serialiser can raise anything.
        return None


def as_text(value: Any) -> str:
    content = as_content(value)
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
