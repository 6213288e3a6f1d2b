"""The items of OpenAI's Responses API, among which messages are one kind."""

from collections.abc import Iterator

from approvals.evaluation.transcripts.messages import parts_of_message, result_text
from approvals.evaluation.transcripts.parts import (
    Called,
    Part,
    Returned,
    Said,
    Unreadable,
    name_in,
    quoted,
    text_of,
)
from provenance.core.jsonio import Json, JsonObject

_UNREAD = ("reasoning", "mcp_approval_request", "mcp_approval_response")
"""The model's own thoughts, and the provider's own approvals: neither brings anything into the context."""
_ABOUT = ("type", "id", "call_id", "status", "error", "pending_safety_checks", "container_id")
_RESULTS = ("output", "outputs", "results", "result")


def is_item(value: Json) -> bool:
    holds_items = isinstance(value, dict) and value.keys() & {"messages", "choices", "request"}
    return isinstance(value, dict) and not holds_items and bool(value.keys() & {"role", "type"})


def parts_of_item(item: Json) -> Iterator[Part]:
    if not isinstance(item, dict):
        raise Unreadable("is not an object")
    kind = str(item.get("type") or "message")
    if kind == "message" or "role" in item:
        yield from parts_of_message(item)
    elif kind.endswith("_call_output"):
        yield Returned(name_in(item, "call_id", "id"), result_text(item.get("output")), _failed(item))
    elif kind.endswith("_call"):
        yield from _call(kind.removesuffix("_call"), item)
    elif kind == "mcp_list_tools":
        yield Said("tool_doc", text_of(item.get("tools")))
    elif kind == "item_reference":
        raise Unreadable("only refers to an item that the provider stores. Log the item itself")
    elif kind not in _UNREAD:
        raise Unreadable(f"has the unknown type {quoted(kind)}")


def _call(kind: str, item: JsonObject) -> Iterator[Part]:
    call_id = name_in(item, "call_id", "id")
    if kind in ("function", "mcp"):
        yield Called.of(call_id, name_in(item, "name"), item.get("arguments", ""))
    elif kind == "custom_tool":
        yield Called.of(call_id, name_in(item, "name"), {"input": item.get("input")})
    else:
        given = {key: value for key, value in item.items() if key not in (*_ABOUT, *_RESULTS)}
        yield Called.of(call_id, kind, given.get("action") or given.get("operation") or given)
    # A tool that the provider runs has its result in the same item.
    result = next((item[key] for key in (*_RESULTS, "error") if item.get(key) is not None), None)
    if result is not None:
        yield Returned(
            call_id, "[image: not text]" if kind == "image_generation" else result_text(result), _failed(item)
        )


def _failed(item: JsonObject) -> bool:
    return bool(item.get("error")) or item.get("status") == "failed"
