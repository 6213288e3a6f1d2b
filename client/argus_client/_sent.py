"""A dispatch, and the report of its outcome."""

import logging
from dataclasses import dataclass

from argus_client._api import Api, Status
from argus_client._errors import ArgusError, Unavailable
from argus_client._json import Json, JsonObject

_log = logging.getLogger("argus_client")


@dataclass(frozen=True)
class Sent:
    """A dispatch whose digest has been checked."""

    action: JsonObject
    attempt_id: str
    amendment: str | None = None
    """What to tell the model, if a person changed the arguments."""

    @property
    def is_brokered(self) -> bool:
        """Argus has made the call itself: run nothing and report nothing."""
        return bool(self.action.get("brokered"))

    def brokered_result(self) -> JsonObject | None:
        """The record of what Argus got back. Raises if the call went wrong and left none."""
        outcome = self.action["outcome"]
        result: JsonObject | None = self.action.get("result")
        if result is None and outcome != "succeeded":
            raise ArgusError(f"Argus made this call itself. Its outcome: {outcome}.", f"outcome_{outcome}")
        return result


async def report(api: Api, sent: Sent, status: Status, content: Json = None) -> JsonObject | None:
    """The result's record. Never raises an `ArgusError`: the call has run, and its caller must get the value.

    That is safe because the result's label entered the task at dispatch.
    """
    try:
        return await _report(api, sent, status, content)
    except ArgusError as error:
        _log.warning("The outcome of action %s was not recorded (%s).", sent.action["id"], error.code)
        return None


async def _report(api: Api, sent: Sent, status: Status, content: Json) -> JsonObject | None:
    try:
        answer = await api.outcome(sent.action["id"], sent.attempt_id, status, content=content)
    except ArgusError as error:
        if content is None or isinstance(error, Unavailable):
            raise
        _log.warning("Action %s is reported without its content (%s).", sent.action["id"], error.code)
        return await _report(api, sent, status, None)
    return answer.get("result")
