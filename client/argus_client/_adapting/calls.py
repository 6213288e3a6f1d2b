"""One call that a framework's model made, from its conversation to its outcome."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from argus_client import _outcomes
from argus_client._adapting import conversation
from argus_client._adapting.conversation import Message
from argus_client._api import Api, Status
from argus_client._conversion import check_faithful, why_invalid
from argus_client._gate import Proposal
from argus_client._json import JsonObject, same
from argus_client._models import Result
from argus_client._operations import Place
from argus_client._session import Session
from argus_client._values import invalid_arguments


@dataclass(frozen=True)
class ModelCall:
    tool: str
    place: Place
    messages: Iterable[Message]
    arguments: Callable[[], JsonObject]
    """As the tool would get them: converted, and with defaults."""
    validate: Callable[[JsonObject], JsonObject]
    """What the framework will make of dispatched arguments."""
    execute: Callable[[JsonObject], Any]
    describe: Callable[[Any], tuple[Status, Any]]

    async def run(self, session: Session, api: Api) -> Result:
        await conversation.report(session, api, self.messages)
        session.operations.note_call(self.place.call_id)
        proposed = _checked(self.arguments)
        sent = await session.admit(api, Proposal(self.tool, proposed), place=self.place)
        return await _outcomes.run(
            api, sent, _outcomes.Runner(partial(self._prepare, proposed), self.describe)
        )

    def _prepare(self, proposed: JsonObject, dispatched: JsonObject) -> Callable[[], Any]:
        validated = _checked(partial(self.validate, dispatched))
        if dispatched.keys() - validated.keys():
            raise invalid_arguments("the tool has no such parameter.")
        check_faithful("The call", dispatched, validated, unchanged=same(dispatched, proposed))
        return partial(self.execute, dispatched)


def _checked(arguments: Callable[[], JsonObject]) -> JsonObject:
    try:
        value = arguments()
    except (ValueError, RecursionError) as error:
        raise invalid_arguments(why_invalid(error)) from None
    if not isinstance(value, dict):
        raise invalid_arguments("they are not an object.")
    return value
