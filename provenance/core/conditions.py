"""CEL conditions, for `rules` and `cases`."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import cel

from provenance.core.jsonio import JsonObject, map_leaves, plain_number


@lru_cache(maxsize=4096)
def _program(expression: str) -> cel.Program:
    return cel.compile(expression)


def check_condition(expression: str) -> str:
    """Raises ValueError, worded for a policy's author."""
    try:
        _program(expression)
    except ValueError as error:
        raise ValueError(f"not valid CEL: {str(error).splitlines()[0]}") from None
    return expression


def variables(arguments: JsonObject, task: Mapping[str, str], requester: str, agent: str) -> JsonObject:
    # Calls with one digest must get one decision, so 5.0 is 5 here too.
    args = map_leaves(arguments, lambda _, value: plain_number(value))
    known: JsonObject = {"args": args, "task": dict(task), "agent": agent}
    return known | {"requester": requester} if requester else known


def evaluate(expression: str, given: dict[str, Any]) -> bool | None:
    """None when the condition fails or gives anything but a boolean."""
    try:
        result = _program(expression).execute(given)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # A panic in the CEL runtime is not an Exception.
        return None
    return result if isinstance(result, bool) else None
