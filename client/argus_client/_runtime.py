"""One body of logic for synchronous and asynchronous callers.

All logic is written as coroutines over a `Runtime`. Those of `Blocking` never suspend, so `finish`
runs them to their end with no event loop, and is also safe in a thread that has one.
"""

import asyncio
import ssl
import time
import weakref
from collections.abc import AsyncGenerator, Coroutine
from functools import cache
from inspect import isawaitable, iscoroutine
from typing import Any, Protocol, TypeVar

import httpx

T = TypeVar("T")

# Each waiting hold keeps a connection, and must not starve the other calls.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=4)


class Runtime(Protocol):
    async def send(self, request: httpx.Request) -> httpx.Response: ...

    async def sleep(self, seconds: float) -> None: ...

    async def resolve(self, returned: Any) -> Any:
        """The value of what a caller's function returned."""


def finish(work: Coroutine[Any, Any, T]) -> T:
    try:
        work.send(None)
    except StopIteration as done:
        value: T = done.value
        return value
    work.close()
    raise RuntimeError("Only work on the blocking runtime can be finished without an event loop.")


@cache
def _default_tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


class Blocking:
    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        self._http = httpx.Client(verify=tls or _default_tls(), limits=_LIMITS)
        weakref.finalize(self, self._http.close)

    async def send(self, request: httpx.Request) -> httpx.Response:
        return self._http.send(request)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def resolve(self, returned: Any) -> Any:
        if iscoroutine(returned):
            returned.close()
            raise TypeError("A synchronous call cannot await. Use `async with` and `async def`.")
        return returned


class Concurrent:
    """Connections belong to one event loop, so each loop gets its own."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        self._tls = tls or _default_tls()
        self._pools: dict[asyncio.AbstractEventLoop, tuple[httpx.AsyncClient, object]] = {}

    async def send(self, request: httpx.Request) -> httpx.Response:
        loop = asyncio.get_running_loop()
        if loop not in self._pools:
            for closed in [other for other in list(self._pools) if other.is_closed()]:
                self._pools.pop(closed, None)
            keeper = _until_shutdown(httpx.AsyncClient(verify=self._tls, limits=_LIMITS))
            self._pools[loop] = (await anext(keeper), keeper)
        return await self._pools[loop][0].send(request)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def resolve(self, returned: Any) -> Any:
        return await returned if isawaitable(returned) else returned


async def _until_shutdown(http: httpx.AsyncClient) -> AsyncGenerator[httpx.AsyncClient, None]:
    """A loop closes its suspended generators as it shuts down, and so closes these connections."""
    try:
        yield http
    finally:
        await http.aclose()
