"""`?wait=S`: asks the ordinary view, and asks again whenever there is news of its subject.

So a waiter holds no thread and no connection, and its key is checked again each time.
"""

import asyncio
import re
from contextlib import suppress
from urllib.parse import parse_qs

from approvals.api.base import PENDING_HEADER
from approvals.live.asgi import App, Message, Receive, Scope, Send, replaying
from approvals.live.hub import hub
from provenance.fields import ID_PATTERN

MAX_WAIT_SECONDS = 60
_WAITABLE = re.compile(rf"/api/v1/\w+/({ID_PATTERN})")
_PENDING = PENDING_HEADER.lower().encode()


class LongPoll:
    def __init__(self, app: App) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = _WAITABLE.fullmatch(scope["path"]) if scope["method"] == "GET" else None
        seconds = _seconds(scope) if route else 0
        if route is None or not seconds:
            await self._app(scope, receive, send)
            return
        woken = asyncio.Event()
        gone = asyncio.create_task(_disconnect(receive))
        gone.add_done_callback(lambda _: woken.set())
        try:
            with hub.listening(route[1], lambda _: woken.set()):
                answer = await self._wait(scope, seconds, woken, gone)
        finally:
            gone.cancel()
        for message in answer:
            await send(message)

    async def _wait(
        self, scope: Scope, seconds: float, woken: asyncio.Event, gone: asyncio.Task[None]
    ) -> list[Message]:
        loop = asyncio.get_running_loop()
        deadline = loop.time() + seconds
        while not gone.done():
            woken.clear()
            answer = await self._ask(scope)
            if _PENDING not in dict(answer[0]["headers"]) or loop.time() >= deadline or hub.closing:
                return answer
            with suppress(TimeoutError):
                async with asyncio.timeout_at(deadline):
                    await woken.wait()
            if hub.closing:
                return answer
        return []

    async def _ask(self, scope: Scope) -> list[Message]:
        answer: list[Message] = []

        async def keep(message: Message) -> None:
            answer.append(message)

        await self._app(scope, replaying(b""), keep)
        return answer


def _seconds(scope: Scope) -> float:
    """Zero for anything odd: the view then says what is wrong with it."""
    try:
        seconds = float(parse_qs(scope["query_string"].decode("latin-1"))["wait"][0])
    except (KeyError, ValueError):
        return 0
    return min(seconds, MAX_WAIT_SECONDS) if seconds > 0 else 0


async def _disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
