"""Reads a whole request body on the loop, so that a slow or huge upload never holds a thread."""

import asyncio

from approvals.api import problems
from approvals.live.asgi import App, Receive, Scope, Send, replaying

_READ_SECONDS = 60


class BufferedBody:
    def __init__(self, app: App, limit: int) -> None:
        self._app = app
        self._limit = limit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not scope["query_string"].isascii():
            await refuse(send, 400, "invalid_request", "The query must be percent-encoded.")
            return
        try:
            async with asyncio.timeout(_READ_SECONDS):
                body = await self._read(receive)
        except TimeoutError:
            await refuse(send, 408, "timeout", "The body took too long to arrive.")
        except OverflowError:
            await refuse(send, 413, "too_large", "The body is larger than 8 MiB.")
        except ConnectionError:
            pass
        else:
            # WSGI reads by length, so a chunked body would otherwise look empty.
            headers = [
                pair for pair in scope["headers"] if pair[0] not in (b"content-length", b"transfer-encoding")
            ]
            headers.append((b"content-length", b"%d" % len(body)))
            await self._app({**scope, "headers": headers}, replaying(body), send)

    async def _read(self, receive: Receive) -> bytes:
        body = bytearray()
        while True:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise ConnectionError
            body += message.get("body", b"")
            if len(body) > self._limit:
                raise OverflowError
            if not message.get("more_body"):
                return bytes(body)


async def refuse(send: Send, status: int, code: str, detail: str) -> None:
    body = problems.body(status, code, detail)
    headers = [(b"content-type", problems.MEDIA_TYPE.encode()), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
