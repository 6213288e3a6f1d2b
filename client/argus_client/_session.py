"""An open task as this process knows it, whichever runtime a call comes from."""

from contextvars import ContextVar
from dataclasses import dataclass, field

from argus_client._api import Api
from argus_client._errors import ArgusError
from argus_client._gate import PENDING, Passage, Proposal
from argus_client._models import Record
from argus_client._operations import Operations
from argus_client._outcomes import Sent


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
    _operations: Operations = field(default_factory=Operations)
    _knows_holds: bool = False

    async def admit(
        self,
        api: Api,
        proposal: Proposal,
        *,
        wait: float | None,
        place: object = None,
        operation_id: str | None = None,
    ) -> Sent:
        if operation_id is not None:
            return await Passage(api, self.id, operation_id, proposal, wait).admit()
        if place is not None and self.is_rejoined and not self._knows_holds:
            await self._learn_holds(api)
        with self._operations.claim(proposal, place) as (chosen, is_unused):
            return await Passage(
                api, self.id, chosen, proposal, wait, is_unused and not self.is_rejoined
            ).admit()

    async def _learn_holds(self, api: Api) -> None:
        # In the order of an action's life, so that one that moves on meanwhile is still seen.
        for state in (*reversed(PENDING), "approved"):
            actions = await api.every("actions", task=self.id, state=state)
            self._operations.learn_open([action["operation_id"] for action in actions])
        self._knows_holds = True


active: ContextVar[Session] = ContextVar("argus_task")


def current() -> Session:
    try:
        return active.get()
    except LookupError:
        raise ArgusError(
            "This call did not run: it is outside `with argus.task(...)`. A new thread needs a copy of the context.",
            "no_task",
        ) from None
