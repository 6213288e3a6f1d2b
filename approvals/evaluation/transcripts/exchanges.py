"""One logged value: a list of messages, a request, a response, or a request with its response."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from approvals.evaluation.transcripts.items import is_item, parts_of_item
from approvals.evaluation.transcripts.messages import parts_of_content
from approvals.evaluation.transcripts.parts import Part, Unreadable, object_in, objects_in, text_of
from provenance.core.jsonio import Json, JsonObject

_WRAPPERS = ("request", "body", "params", "response")
_HOLDERS = ("messages", "input", "output", "choices")


@dataclass
class Exchange:
    parts: list[Part] = field(default_factory=list)
    name: str = ""
    response_id: str = ""
    follows: str = ""
    """The response that it continues, whose items it does not repeat."""
    requester: str = ""
    attributes: dict[str, str] = field(default_factory=dict)


def exchange_of(value: Json) -> Exchange:
    exchange = Exchange()
    if isinstance(value, list):
        exchange.parts += _numbered(value, "message")
    elif isinstance(value, dict):
        exchange.name = text_of(value.get("id") or value.get("custom_id") or "")
        exchange.requester, exchange.attributes = _identity(value)
        for body in _bodies(value):
            _add(exchange, body)
    if not exchange.parts:
        raise Unreadable(
            "holds no conversation: expected 'messages', 'input' or 'output', or a list of messages"
        )
    return exchange


def _identity(value: JsonObject) -> tuple[str, dict[str, str]]:
    attributes = object_in(value, "attributes") if value.get("attributes") else {}
    return text_of(value.get("requester") or ""), {text_of(k): text_of(v) for k, v in attributes.items()}


def _bodies(value: JsonObject) -> Iterator[JsonObject]:
    if value.keys() & set(_HOLDERS) or is_item(value):
        yield value
    for key in _WRAPPERS:
        if isinstance(value.get(key), dict):
            yield from _bodies(value[key])


def _add(exchange: Exchange, body: JsonObject) -> None:
    if is_item(body) and not body.keys() & set(_HOLDERS):
        exchange.parts += _numbered([body], "response")
        return
    if not exchange.parts:
        exchange.parts += parts_of_content("system", body.get("system") or body.get("instructions"))
    exchange.follows = exchange.follows or text_of(body.get("previous_response_id") or "")
    for key in ("messages", "input", "output"):
        exchange.parts += _listed(body, key)
    choices = objects_in(body, "choices")
    if len(choices) > 1:
        raise Unreadable("has several choices, and does not say which one the agent took")
    exchange.parts += _numbered([choice.get("message") for choice in choices], "choice")
    if "output" in body:
        exchange.response_id = text_of(body.get("id") or "")


def _listed(body: JsonObject, key: str) -> list[Part]:
    given = body.get(key) or []
    if isinstance(given, str) and key != "messages":
        return list(parts_of_content("user" if key == "input" else "assistant", given))
    if not isinstance(given, list):
        raise Unreadable(f"has a '{key}' that is not a list")
    return _numbered(given, "message" if key == "messages" else f"{key} item")


def _numbered(items: list[Json], word: str) -> list[Part]:
    parts: list[Part] = []
    for number, item in enumerate(items, 1):
        try:
            parts += parts_of_item(item)
        except Unreadable as error:
            raise Unreadable(f"is not readable: {word} {number} {error}") from None
    return parts
