"""LangChain and LangGraph: `create_agent(..., middleware=[ArgusMiddleware()])`."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any, NoReturn

from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage, convert_to_messages
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command, interrupt

from argus_client._adapting.calls import ModelCall
from argus_client._adapting.conversation import Message, from_user
from argus_client._adapting.langchain_tools import dispatched, validated
from argus_client._api import Api, Status
from argus_client._errors import ArgusError, Held
from argus_client._json import JsonObject
from argus_client._operations import Place
from argus_client._runtime import finish
from argus_client._session import Session, current

__all__ = ["ArgusMiddleware"]

_Reply = ToolMessage | Command[Any]


class ArgusMiddleware(AgentMiddleware[Any, Any]):
    """Gates every tool call. A hold that outlasts the task's `wait` interrupts the graph."""

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Reply]
    ) -> _Reply:
        session = current()
        return finish(_gate(session, session.blocking, request, handler))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Reply]]
    ) -> _Reply:
        session = current()
        return await _gate(session, session.concurrent, request, handler)


async def _gate(session: Session, api: Api, request: ToolCallRequest, handler: Callable[..., Any]) -> _Reply:
    history, validate = _history(request.state), partial(validated, request.tool)
    call = ModelCall(
        tool=request.tool_call["name"],
        place=_place(request, history),
        messages=_messages(history),
        arguments=partial(validate, request.tool_call["args"]),
        validate=validate,
        execute=lambda arguments: handler(dispatched(request, arguments)),
        describe=_describe,
    )
    try:
        result = await call.run(session, api)
    except Held as held:
        _interrupt(held.action)
    except ArgusError as error:
        return _reply(request, error.message, failed=True)
    reply: _Reply = result.value
    if not isinstance(reply, ToolMessage | Command | list):
        reply = _reply(request, reply or "", failed=result.outcome != "succeeded")
    if result.amendment:
        _tell(reply, request, result.amendment)
    return reply


def _interrupt(action: JsonObject) -> NoReturn:
    """`interrupt` returns once for each earlier resume. Their values decide nothing: only Argus does."""
    shown = {name: action[name] for name in ("id", "tool", "review_url", "expires_at")}
    while True:
        interrupt({"argus": shown})


def _reply(request: ToolCallRequest, text: str, *, failed: bool) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(
        text, name=call["name"], tool_call_id=call["id"], status="error" if failed else "success"
    )


def _tool_messages(reply: Any) -> list[ToolMessage]:
    if isinstance(reply, Command):
        return _tool_messages(
            reply.update.get("messages") if isinstance(reply.update, dict) else reply.update
        )
    if isinstance(reply, list):
        return [message for item in reply for message in _tool_messages(item)]
    return [reply] if isinstance(reply, ToolMessage) else []


def _describe(reply: Any) -> tuple[Status, Any]:
    messages = _tool_messages(reply)
    if not messages:
        return "succeeded", reply
    return "failed" if messages[-1].status == "error" else "succeeded", messages[-1].content


def _tell(reply: _Reply, request: ToolCallRequest, amendment: str) -> None:
    for message in _tool_messages(reply):
        if message.tool_call_id == request.tool_call["id"]:
            said = message.content
            block: Any = {"type": "text", "text": amendment}
            message.content = f"{amendment}\n\n{said}" if isinstance(said, str) else [block, *said]


def _history(state: Any) -> list[BaseMessage]:
    if isinstance(state, list):
        return convert_to_messages(state)
    return convert_to_messages(
        state.get("messages", []) if isinstance(state, dict) else getattr(state, "messages", [])
    )


def _place(request: ToolCallRequest, history: list[BaseMessage]) -> Place:
    """The model's message keeps its id in a checkpoint, so every resume or replay names the same action."""
    asking = next((message for message in reversed(history) if isinstance(message, AIMessage)), None)
    step = request.runtime.config.get("configurable", {}).get("checkpoint_ns", "")
    return Place((asking and asking.id) or step, request.tool_call["id"] or "")


def _messages(history: list[BaseMessage]) -> Iterator[Message]:
    for message in history:
        if isinstance(message, HumanMessage):
            yield from _from_human(message)
        elif isinstance(message, ToolMessage):
            yield Message("result", message.content, message.tool_call_id)
        elif isinstance(message, AIMessage):
            yield Message("model")
            blocks = message.content_blocks
            yield from (
                Message("hosted_tool", block) for block in blocks if block["type"] == "server_tool_result"
            )


def _from_human(message: HumanMessage) -> Iterator[Message]:
    """LangChain also gives this role to its summaries and, with a name, to other agents' answers."""
    if message.additional_kwargs.get("lc_source") == "summarization":
        yield Message("summary", message.content)
    elif message.name or "lc_source" in message.additional_kwargs:
        yield Message("agent_message", message.content)
    else:
        yield from from_user(message.content)
