"""The proxy's task in Argus, opened at the first need."""

from contextlib import suppress
from dataclasses import dataclass, field

from argus_client._api import Api, random_id
from argus_client._command.observing import observe
from argus_client._errors import ArgusError
from argus_client._json import Json


@dataclass
class ProxyTask:
    api: Api
    server_name: str
    shared_key: str | None
    known_id: str | None
    _own_key: str = field(default_factory=random_id)
    _opened: str | None = None

    async def id(self) -> str:
        if self.known_id is not None:
            return self.known_id
        if self._opened is None:
            task, _ = await self.api.open_task(key=self.shared_key or self._own_key)
            self._opened = str(task["id"])
        return self._opened

    async def observe(self, kind: str, what: str, content: Json) -> None:
        await observe(self.api, await self.id(), kind, f"mcp:{self.server_name}:{what}", content)

    async def is_restricted(self, written: Json) -> bool:
        """Whether anything that was read has limited readers. A model's words carry their whole context's label."""
        record = await self.api.record(await self.id(), "summary", written)
        return bool(record["label"]["restrictions"])

    async def leave(self) -> None:
        """Nobody could join the holds of a task that is not shared."""
        if self._opened and not self.shared_key:
            with suppress(ArgusError):
                await self.api.close_task(self._opened)
