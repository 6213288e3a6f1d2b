"""A file's conversations. A log with a line for each model request tells one conversation many times over."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from approvals.evaluation.transcripts.documents import Document, InvalidTranscripts, documents
from approvals.evaluation.transcripts.exchanges import Exchange, exchange_of
from approvals.evaluation.transcripts.items import is_item, parts_of_item
from approvals.evaluation.transcripts.parts import Called, Part, Returned, Said, Unreadable, quoted
from provenance.core.jsonio import Json

_MOST_PROBLEMS = 1000
_MOST_COPIED = 32 * 2**20


@dataclass(eq=False)
class Conversation:
    name: str
    place: str
    """Where it starts in its file."""
    requester: str = ""
    attributes: dict[str, str] = field(default_factory=dict)
    parts: list[Part] = field(default_factory=list)
    continued: int = 0
    """How many later entries of the file carried it on."""
    _calls: set[str] = field(default_factory=set)

    def extend(self, parts: Iterable[Part]) -> None:
        for part in parts:
            if isinstance(part, Returned) and part.id not in self._calls:
                raise Unreadable(f"has a result for the call {quoted(part.id)}, which nothing earlier made")
            if isinstance(part, Called):
                self._calls.add(part.id)
            self.parts.append(part)


def read_conversations(data: bytes) -> list[Conversation]:
    """Raises InvalidTranscripts, which names the broken lines. Nothing is read unless all of it is."""
    shelf, problems = _Shelf(), []
    for place, entry in _entries(documents(data)):
        try:
            if entry.problem:
                raise Unreadable(f"is not JSON. {entry.problem.rstrip('.')}")
            shelf.add(place, entry.value)
        except Unreadable as error:
            problems.append(f"{place.capitalize()} {error}.")
        if len(problems) >= _MOST_PROBLEMS:
            break
    if problems or not shelf.conversations:
        raise InvalidTranscripts.listing(problems or ["The file holds no conversation."])
    return shelf.conversations


def _entries(found: Iterable[Document]) -> Iterator[tuple[str, Document]]:
    for document in found:
        place, value = f"line {document.line}" if document.line else "the file", document.value
        if isinstance(value, list) and value and not is_item(value[0]):
            within = f" of {place}" if document.line else ""
            yield from ((f"entry {n}{within}", Document(None, one)) for n, one in enumerate(value, 1))
        else:
            yield place, document


class _Shelf:
    def __init__(self) -> None:
        self.conversations: list[Conversation] = []
        self._loose: Conversation | None = None
        self._by_content: dict[bytes, list[Conversation]] = {}
        self._by_response: dict[str, tuple[Conversation, int]] = {}
        self._copied = 0

    def add(self, place: str, value: Json) -> None:
        if is_item(value):
            self._loose = self._loose or self._open(place, Exchange())
            self._loose.extend(parts_of_item(value))
            return
        self._loose, exchange = None, exchange_of(value)
        conversation = (
            self._after_response(place, exchange) if exchange.follows else self._retold(place, exchange)
        )
        self._by_response[exchange.response_id] = conversation, len(conversation.parts)

    def _open(self, place: str, exchange: Exchange) -> Conversation:
        name = exchange.name or f"Conversation {len(self.conversations) + 1}"
        self.conversations.append(Conversation(name, place, exchange.requester, exchange.attributes))
        return self.conversations[-1]

    def _after_response(self, place: str, exchange: Exchange) -> Conversation:
        if exchange.follows not in self._by_response:
            raise Unreadable(
                f"continues the response {quoted(exchange.follows)}, which is not earlier in the file"
            )
        conversation, length = self._by_response[exchange.follows]
        if length == len(conversation.parts):
            conversation.continued += 1
        else:
            earlier, conversation = conversation, self._open(place, exchange)
            conversation.requester, conversation.attributes = earlier.requester, earlier.attributes
            conversation.extend(self._copy(earlier.parts[:length]))
        repeated = [part for part in exchange.parts[:1] if _is_system(part) and part in conversation.parts]
        conversation.extend(exchange.parts[len(repeated) :])
        return conversation

    def _copy(self, parts: list[Part]) -> list[Part]:
        """Each branch repeats all that came before it, so a small file could stand for a vast one."""
        self._copied += sum(len(repr(part)) for part in parts) if self._copied <= _MOST_COPIED else 0
        if self._copied > _MOST_COPIED:
            raise Unreadable("is one branch too many: the branches repeat more than 32 MiB. Split the file")
        return parts

    def _retold(self, place: str, exchange: Exchange) -> Conversation:
        """An entry that starts with the whole of an earlier one, and goes on, is the same conversation."""
        *starts, whole = _hashes(exchange)
        if conversation := self._take_longest(starts):
            conversation.continued += 1
        else:
            conversation = self._open(place, exchange)
        conversation.extend(exchange.parts[len(conversation.parts) :])
        self._by_content.setdefault(whole, []).append(conversation)
        return conversation

    def _take_longest(self, starts: list[bytes]) -> Conversation | None:
        for length, start in reversed(list(enumerate(starts, 1))):
            while waiting := self._by_content.get(start):
                # One that a later response has carried on since is no longer this start.
                if len((conversation := waiting.pop()).parts) == length:
                    return conversation
        return None


def _is_system(part: Part) -> bool:
    return isinstance(part, Said) and part.kind == "system"


def _hashes(exchange: Exchange) -> Iterator[bytes]:
    """Of each start of it, from the shortest to the whole."""
    running = hashlib.sha256(ascii((exchange.requester, exchange.attributes)).encode())
    for part in exchange.parts:
        running.update(ascii(part).encode())
        yield running.digest()
