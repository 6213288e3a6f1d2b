"""The client's own check that what it is about to run is what was decided."""

import json

from argus_client._api import Call
from argus_client._json import Json, JsonObject, canonical, digest, handle_in, same, sha256


def is_bound(sent: JsonObject, task_id: str, operation_id: str, call: Call) -> bool:
    """Whether a dispatch answer's digest covers this call, and its arguments are this call's."""
    try:
        covered = json.loads(sent["canonical"])
        covered.pop("big_integers", None)
        ours = vars(call) | {"task": task_id, "operation_id": operation_id}
        return (
            digest(sent["canonical"]) == sent["digest"]
            and canonical(covered | ours) == sent["canonical"]
            and _fills(sent["arguments"], call.arguments, {} if sent.get("brokered") else covered["handles"])
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        return False


def _fills(given: Json, decided: Json, hashes: dict[str, str]) -> bool:
    """Equal, except that each handle has become the content whose hash the digest covers."""
    if (record := handle_in(decided)) in hashes:
        return isinstance(given, str) and sha256(given) == hashes[record]
    if isinstance(decided, dict) and isinstance(given, dict):
        return given.keys() == decided.keys() and all(
            _fills(given[key], decided[key], hashes) for key in given
        )
    if isinstance(decided, list) and isinstance(given, list):
        return all(_fills(left, right, hashes) for left, right in zip(given, decided, strict=True))
    return same(given, decided)
