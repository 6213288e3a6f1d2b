"""Running a dispatched call, and reporting what it did."""

import logging
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import httpx

from argus_client._api import Api, Status
from argus_client._errors import ArgusError, Unavailable
from argus_client._json import Json, JsonObject
from argus_client._models import Dispatch, Record, Result
from argus_client._values import as_content

_log = logging.getLogger("argus_client")
_running: ContextVar[Dispatch] = ContextVar("argus_dispatch")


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


def _succeeded(value: Any) -> tuple[Status, Any]:
    return "succeeded", value


@dataclass(frozen=True)
class Runner:
    prepare: Callable[[JsonObject], Callable[[], Any]]
    """Turns the dispatched arguments into the work. If it raises, nothing was sent."""
    describe: Callable[[Any], tuple[Status, Any]] = _succeeded
    """The status and content that a returned value stands for."""


def current_dispatch() -> Dispatch:
    """Inside a gated tool: its receipt, and the exact call that the receipt is for."""
    try:
        return _running.get()
    except LookupError:
        raise ArgusError("No gated tool is running here.", "no_dispatch") from None


def is_inside_tool() -> bool:
    return _running.get(None) is not None


async def run(api: Api, sent: Sent, runner: Runner) -> Result:
    if sent.is_brokered:
        return _brokered(sent)
    try:
        work = runner.prepare(sent.action["arguments"])
    except Exception:
        await report(api, sent, "not_sent")
        raise
    value = await _attempt(api, sent, work)
    status, content = runner.describe(value)
    record = await report(api, sent, status, content)
    return Result(value, status, Record.model_validate(record) if record else None, sent.amendment)


async def _attempt(api: Api, sent: Sent, work: Callable[[], Any]) -> Any:
    token = _running.set(Dispatch.model_validate(sent.action))
    try:
        return await api.runtime.resolve(work())
    except Exception as error:
        # An interrupt or a cancellation is not caught: an unreported dispatch is already `unknown`.
        timed_out = isinstance(error, TimeoutError | httpx.TimeoutException)
        await report(api, sent, "unknown" if timed_out else "failed", f"{type(error).__name__}: {error}")
        raise
    finally:
        _running.reset(token)


def _brokered(sent: Sent) -> Result:
    outcome, result = sent.action["outcome"], sent.action.get("result")
    if result is None and outcome != "succeeded":
        raise ArgusError(f"Argus made this call itself. Its outcome: {outcome}.", f"outcome_{outcome}")
    record = Record.model_validate(result) if result else None
    return Result(record.content if record else None, outcome, record, sent.amendment)


async def report(api: Api, sent: Sent, status: Status, value: Any = None) -> JsonObject | None:
    """The result's record. Never raises an `ArgusError`: the call has run, and its caller must get the value.

    That is safe because the result's label entered the task at dispatch.
    """
    try:
        return await _report(api, sent, status, as_content(value))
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
