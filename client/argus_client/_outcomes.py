"""Running a dispatched call, and reporting what it did."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import httpx

from argus_client._api import Api, Status
from argus_client._errors import ArgusError
from argus_client._json import JsonObject
from argus_client._models import Dispatch, Record, Result
from argus_client._sent import Sent, report
from argus_client._values import as_content

_running: ContextVar[Dispatch] = ContextVar("argus_dispatch")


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
    record = await report(api, sent, status, as_content(content))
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
    result = sent.brokered_result()
    record = Record.model_validate(result) if result else None
    return Result(record.content if record else None, sent.action["outcome"], record, sent.amendment)
