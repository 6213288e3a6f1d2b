"""One subscription to the news per process, shared by all its long polls and websockets.

News comes over the channel layer. The event table is read too, every second, so that a lost message
or a dead Redis costs a moment and nothing else.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager

from channels.db import database_sync_to_async
from channels.layers import get_channel_layer
from django.db.models import Max

from provenance import news
from provenance.models import Event
from provenance.news import News

Listener = Callable[[News], None]
EVERYTHING = "*"
_TICK_SECONDS = 1
_REJOIN_SECONDS = 600
# On PostgreSQL events can commit out of order, so each stretch of ids is read for several ticks.
_REREADS = 3
_log = logging.getLogger(__name__)


class Hub:
    def __init__(self) -> None:
        self._listeners: dict[str, set[Listener]] = defaultdict(set)
        self._delivered: set[int] = set()
        self.closing = False

    @contextmanager
    def listening(self, subject: str, listener: Listener) -> Iterator[None]:
        """Calls back, on the server's loop, for each event about a subject, or about EVERYTHING."""
        self._listeners[subject].add(listener)
        try:
            yield
        finally:
            self._listeners[subject].discard(listener)
            if not self._listeners[subject]:
                del self._listeners[subject]

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self.closing = False
        news.use_loop(asyncio.get_running_loop())
        jobs = [asyncio.create_task(self._receive()), asyncio.create_task(self._tail())]
        try:
            yield
        finally:
            news.use_loop(None)
            for job in jobs:
                job.cancel()
            await asyncio.gather(*jobs, return_exceptions=True)

    @property
    def listeners(self) -> int:
        return sum(len(listeners) for listeners in list(self._listeners.values()))

    def release_waiters(self) -> None:
        """At shutdown, long polls answer at once with the state as it is."""
        self.closing = True
        for subject in list(self._listeners.keys() - {EVERYTHING}):
            self._tell(subject, {"id": 0, "kind": "closing", "subject": subject})

    def _deliver(self, item: News) -> None:
        if item["id"] not in self._delivered:
            self._delivered.add(item["id"])
            self._tell(item["subject"], item)
            self._tell(EVERYTHING, item)

    def _tell(self, subject: str, item: News) -> None:
        for listener in list(self._listeners.get(subject, ())):
            listener(item)

    async def _receive(self) -> None:
        layer = get_channel_layer()
        channel = await layer.new_channel()
        while True:
            try:
                await layer.group_add(news.GROUP, channel)
                async with asyncio.timeout(_REJOIN_SECONDS):
                    while True:
                        self._deliver(await layer.receive(channel))
            except Exception as error:
                _log.debug("Joining the news again after %s.", type(error).__name__)
                await asyncio.sleep(0 if isinstance(error, TimeoutError) else _TICK_SECONDS)

    async def _tail(self) -> None:
        cursors: list[int] = []
        while True:
            try:
                after = cursors[0] if cursors and self._listeners else None
                last, items = await _events_after(after)
            except Exception as error:
                _log.warning("The event table could not be read: %s", type(error).__name__)
                self._delivered.clear()
            else:
                for item in items:
                    self._deliver(item)
                cursors = [*cursors, last][-_REREADS:]
                self._delivered = {number for number in self._delivered if number > cursors[0]}
            await asyncio.sleep(_TICK_SECONDS)


@database_sync_to_async  # type: ignore[untyped-decorator]
def _events_after(after: int | None) -> tuple[int, list[News]]:
    if after is None:
        return Event.objects.aggregate(last=Max("id"))["last"] or 0, []
    rows = Event.objects.filter(id__gt=after).order_by("id").values_list("id", "kind", "subject")
    items = [News(id=number, kind=kind, subject=subject) for number, kind, subject in rows]
    return items[-1]["id"] if items else after, items


hub = Hub()
