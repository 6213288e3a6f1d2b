"""The connection to Argus, and opening a task on it."""

import logging
import ssl
from collections.abc import Mapping, Sequence
from typing import Any

from argus_client._api import Api
from argus_client._errors import ArgusError
from argus_client._http import Settings
from argus_client._json import JsonObject
from argus_client._models import Record
from argus_client._runtime import Blocking, Concurrent, finish
from argus_client._session import Session, active
from argus_client._tasks import AsyncTask, Task
from argus_client._values import plain

_log = logging.getLogger("argus_client")


class Argus:
    """One agent's connection, for any number of threads and event loops.

    `url` and `api_key` default to ARGUS_URL and ARGUS_API_KEY. A request may take `timeout` seconds, and one
    that fails is tried again for `retry_for` seconds.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float = Settings.timeout,
        retry_for: float = Settings.retry_for,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        settings = Settings.resolve(url, api_key, timeout=timeout, retry_for=retry_for)
        self._blocking, self._concurrent = Api(settings, Blocking(tls)), Api(settings, Concurrent(tls))

    def task(
        self,
        request: str | None = None,
        *,
        system: str | None = None,
        requester: str | None = None,
        requester_token: str | None = None,
        attributes: Mapping[str, str] | None = None,
        grant: Mapping[str, Mapping[str, Sequence[Any]]] | None = None,
        asks: Sequence[str] | None = None,
        parent: Task | AsyncTask | str | None = None,
        key: str | None = None,
        expires_in: int | None = None,
        wait: float | None = None,
    ) -> "_Opening":
        """Use in `with` or `async with`. Gated calls inside the block belong to this task.

        A task closes with its block, unless it has a `key`: then it stays open, and the same key rejoins it.
        A held call waits `wait` seconds and then raises `Held`; by default it waits for the decision.
        """
        body = {
            "request": request,
            "system": system,
            "requester": requester,
            "requester_token": requester_token,
            **plain({"attributes": attributes, "grant": grant, "asks": asks}),
            "parent": parent.id if isinstance(parent, Task | AsyncTask) else parent,
            "key": key,
            "expires_in": expires_in,
        }
        return _Opening(self._blocking, self._concurrent, body, wait)


class _Opening:
    def __init__(self, blocking: Api, concurrent: Api, body: JsonObject, wait: float | None) -> None:
        self._blocking, self._concurrent, self._body, self._wait = blocking, concurrent, body, wait

    def __enter__(self) -> Task:
        return Task(finish(self._open(self._blocking)), self._blocking)

    def __exit__(self, *_: object) -> None:
        finish(self._leave(self._blocking))

    async def __aenter__(self) -> AsyncTask:
        return AsyncTask(await self._open(self._concurrent), self._concurrent)

    async def __aexit__(self, *_: object) -> None:
        await self._leave(self._concurrent)

    async def _open(self, api: Api) -> Session:
        task, is_new = await api.open_task(**self._body)
        records = tuple(map(Record.model_validate, task["records"]))
        self._session = Session(task["id"], records, self._blocking, self._concurrent, self._wait, not is_new)
        self._token = active.set(self._session)
        return self._session

    async def _leave(self, api: Api) -> None:
        active.reset(self._token)
        if self._body["key"] is not None:
            return
        try:
            await api.close_task(self._session.id)
        except ArgusError as error:
            _log.warning("Task %s was not closed (%s).", self._session.id, error.code)
