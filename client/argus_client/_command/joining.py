"""Calls from a model that cannot wait for long, and tries again instead."""

import json

from argus_client._api import Api, random_id
from argus_client._errors import ArgusError, Held
from argus_client._json import Json, sha256

# In the order that an action passes through them, so that it cannot slip between two queries.
_UNDISPATCHED = ("auditing", "held", "allowed", "approved")


async def operation_for(api: Api, task_id: str, tool: str, *identity: Json) -> tuple[str, bool]:
    """The id of an equal call that is still undispatched, or else a new one; and whether it is new.

    Argus is asked, so the answer holds across processes. An amendment keeps its operation's id, and is found too.
    """
    fingerprint = sha256(json.dumps([tool, *identity], sort_keys=True))[:24]
    for state in _UNDISPATCHED:
        for action in reversed(await api.every("actions", task=task_id, tool=tool, state=state)):
            if action["operation_id"].startswith(f"{fingerprint}."):
                return action["operation_id"], False
    return f"{fingerprint}.{random_id()}", True


def explained(error: ArgusError) -> str:
    """What the model is told about a call that did not run."""
    if not isinstance(error, Held):
        return error.message
    rules = " ".join(dict.fromkeys(f"[{one['rule']}] {one['message']}" for one in error.action["reasons"]))
    parts = [
        "This call is held and has not run.",
        rules,
        f"Tell the user that it is waiting for a review at {error.action['review_url']} .",
        "It runs only if you make the same call again, with exactly the same arguments, once it is approved.",
    ]
    return " ".join(filter(None, parts))
