"""What the broker adds to the API's bodies and answers."""

from typing import Annotated

from pydantic import Field

from approvals.api import answers, bodies, presenting
from approvals.broker import calling
from approvals.gate.dispatching import Dispatch
from provenance.core.jsonio import JsonObject


class OpenTaskBody(bodies.TaskBody):
    requester_token: Annotated[str, Field(min_length=1, max_length=16_384), bodies.Exact] | None = None
    """An OIDC token that proves the requester, under a policy with `requester_proof`."""


class DispatchedAction(answers.Action):
    """When `brokered`, Argus has made the call: run nothing, and read `outcome` and `result`."""

    brokered: bool = False


def dispatched(sent: Dispatch, attempt_id: str, base_url: str) -> JsonObject:
    """Makes the call first if it is brokered. Its answer has no receipt, and no content of a handle."""
    if not sent.attempt.details.get("brokered"):
        return presenting.dispatch(sent, base_url)
    action, result = calling.complete(sent, attempt_id)
    return presenting.action(action, action.agent, base_url) | {
        "brokered": True,
        "replayed": sent.replayed,
        "result": result and presenting.record(result, action.agent, with_content=True),
    }
