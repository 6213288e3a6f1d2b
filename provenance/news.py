"""Tells web processes that an event was committed. News may be lost: the database is the truth."""

import asyncio
import logging
from typing import TypedDict

from asgiref.sync import async_to_sync
from channels.layers import InMemoryChannelLayer, get_channel_layer

from provenance.models import Event

GROUP = "news"
_SEND_SECONDS = 1
_log = logging.getLogger(__name__)
_loop: asyncio.AbstractEventLoop | None = None


class News(TypedDict):
    id: int
    kind: str
    subject: str


def item(event: Event) -> News:
    return {"id": event.id, "kind": event.kind, "subject": event.subject}


def use_loop(loop: asyncio.AbstractEventLoop | None) -> None:
    """The in-memory layer wakes nobody from another thread, so a server sends from its own loop."""
    global _loop
    _loop = loop


def publish(news: News) -> None:
    if _loop is not None:
        asyncio.run_coroutine_threadsafe(_send(news), _loop)
    elif not isinstance(get_channel_layer(), InMemoryChannelLayer):
        async_to_sync(_send)(news)


async def _send(news: News) -> None:
    try:
        async with asyncio.timeout(_SEND_SECONDS):
            await get_channel_layer().group_send(GROUP, {"type": "news", **news})
    except Exception as error:
        _log.debug("News was not sent: %s", type(error).__name__)
