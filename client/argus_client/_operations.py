"""Which operation id a call gets. That decides whether it joins a hold, is a repeat, or is new."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from argus_client._errors import Refused
from argus_client._gate import Proposal
from argus_client._json import sha256


def _short(*parts: object) -> str:
    return sha256(json.dumps(parts, sort_keys=True))[:24]


class Operations:
    """An id is the call's fingerprint, then its place: where in the agent's run it was made.

    A call with no place is numbered among its equals, which a restarted program does the same way.
    A call with a place takes over an equal call's open hold, since a model that tries again makes a new call.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: set[str] = set()
        self._busy: set[str] = set()
        self._ended: set[str] = set()

    def learn_open(self, operation_ids: list[str]) -> None:
        with self._lock:
            self._open |= set(operation_ids) - self._ended

    @contextmanager
    def claim(self, proposal: Proposal, place: object) -> Iterator[tuple[str, bool]]:
        """The id, and whether this object has never used it. It stays open unless its action ends."""
        with self._lock:
            chosen = self._choose(_short(proposal.tool, proposal.arguments), place)
            is_unused = not self._knows(chosen)
            self._open.discard(chosen)
            self._busy.add(chosen)
        becomes = self._open
        try:
            yield chosen, is_unused
            becomes = self._ended
        except Refused:
            becomes = self._ended
            raise
        finally:
            with self._lock:
                self._busy.discard(chosen)
                becomes.add(chosen)

    def _choose(self, fingerprint: str, place: object) -> str:
        if place is None:
            numbered = (f"{fingerprint}.{number}" for number in count())
            return next(one for one in numbered if one not in self._busy and one not in self._ended)
        own = f"{fingerprint}.{_short(place)}"
        if self._knows(own):
            return own
        return min((one for one in self._open if one.startswith(fingerprint)), default=own)

    def _knows(self, operation_id: str) -> bool:
        return any(operation_id in used for used in (self._open, self._busy, self._ended))
