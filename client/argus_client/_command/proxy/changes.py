"""Of a server's notifications, only the news that a list has changed passes, and with none of its text."""

from contextlib import suppress
from typing import Any

from mcp import types
from mcp.server import ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared.subscriptions import PromptsListChanged, ResourcesListChanged, ServerEvent, ToolsListChanged

_EVENTS: dict[type[Any], ServerEvent] = {
    types.ToolListChangedNotification: ToolsListChanged(),
    types.PromptListChangedNotification: PromptsListChanged(),
    types.ResourceListChangedNotification: ResourcesListChanged(),
}
_MOST_SESSIONS = 100


class Changes:
    def __init__(self) -> None:
        self._bus = InMemorySubscriptionBus()
        self.listen = ListenHandler(self._bus)
        self._sessions: list[ServerSession] = []

    async def welcome(self, context: ServerRequestContext[Any], _: types.NotificationParams) -> None:
        """A client that shakes hands is told of changes without asking."""
        self._sessions = [*self._sessions, context.session][-_MOST_SESSIONS:]

    async def hear(self, message: object) -> None:
        if (event := _EVENTS.get(type(message))) is None:
            return
        await self._bus.publish(event)
        bare: Any = type(message)()
        for session in self._sessions:
            with suppress(Exception):  # Its client has gone.
                await session.send_notification(bare)
