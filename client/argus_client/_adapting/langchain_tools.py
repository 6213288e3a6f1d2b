"""A LangChain tool's arguments before the gate, and its one execution after it."""

import threading
from copy import deepcopy
from typing import Any

from langchain_core.tools import BaseTool, Tool
from langgraph.prebuilt.tool_node import ToolCallRequest
from pydantic import BaseModel

from argus_client._errors import ArgusError
from argus_client._json import JsonObject
from argus_client._values import invalid_arguments, plain


def validated(tool: BaseTool | None, arguments: JsonObject) -> JsonObject:
    """By the schema that the model is shown, which leaves out injected state."""
    schema = (
        None if tool is None or (isinstance(tool, Tool) and not tool.args_schema) else tool.tool_call_schema
    )
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        return dict(plain(schema.model_validate(arguments)))
    return dict(plain(arguments))


def dispatched(request: ToolCallRequest, arguments: JsonObject) -> ToolCallRequest:
    once: Any = request.tool and _Once(request.tool, arguments)
    return request.override(tool_call={**request.tool_call, "args": deepcopy(arguments)}, tool=once)


class _Once:
    """The tool as later middleware sees it: a retry gets the first result again, and a change is refused."""

    def __init__(self, tool: BaseTool, arguments: JsonObject) -> None:
        self._tool, self._arguments = tool, arguments
        self._first = threading.Lock()
        self._ended: Any = ArgusError("This call is already running.", "already_dispatched")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tool, name)

    def invoke(self, call: JsonObject, config: Any = None) -> Any:
        if self._spend(call):
            try:
                self._ended = self._tool.invoke(call, config)
            except Exception as error:
                self._ended = error
        return self._result()

    async def ainvoke(self, call: JsonObject, config: Any = None) -> Any:
        if self._spend(call):
            try:
                self._ended = await self._tool.ainvoke(call, config)
            except Exception as error:
                self._ended = error
        return self._result()

    def _spend(self, call: JsonObject) -> bool:
        visible = self._arguments.keys() | self._tool.args.keys()
        if {name: value for name, value in call["args"].items() if name in visible} != self._arguments:
            raise invalid_arguments(
                "other middleware changed them after dispatch. List ArgusMiddleware last."
            )
        return self._first.acquire(blocking=False)

    def _result(self) -> Any:
        if isinstance(self._ended, Exception):
            raise self._ended
        return self._ended
