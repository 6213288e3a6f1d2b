"""An open task as this process knows it, whichever runtime a call comes from."""

from contextvars import ContextVar
from dataclasses import dataclass, field

from argus_client._api import Api
from argus_client._errors import ArgusError
from argus_client._gate import Passage, Proposal
from argus_client._models import Record
from argus_client._operations import Operations, Place
from argus_client._sent import Sent


@dataclass
class Session:
    id: str
    records: tuple[Record, ...]
    blocking: Api
    concurrent: Api
    wait: float | None
    is_rejoined: bool
    reported: set[str] = field(default_factory=set)
    """Keys of the conversation's messages that Argus is known to have."""
    operations: Operations = field(default_factory=Operations)
    _is_caught_up: bool = False

    async def admit(
        self, api: Api, proposal: Proposal, *, place: Place | None = None, operation_id: str | None = None
    ) -> Sent:
        if operation_id is not None:
            return await Passage(api, self.id, operation_id, proposal, self.wait).admit()
        if place is not None:
            await self.catch_up(api)
        with self.operations.claim(proposal, place) as (chosen, is_unused):
            is_new = is_unused and not self.is_rejoined
            return await Passage(api, self.id, chosen, proposal, self.wait, is_new).admit()

    async def catch_up(self, api: Api) -> None:
        if self.is_rejoined and not self._is_caught_up:
            self.operations.learn(await api.every("actions", task=self.id))
            self._is_caught_up = True


active: ContextVar[Session] = ContextVar("argus_task")


def current() -> Session:
    try:
        return active.get()
    except LookupError:
        raise ArgusError(
            "This call did not run: it is outside `with argus.task(...)`. A new thread needs a copy of the context.",
            "no_task",
        ) from None
