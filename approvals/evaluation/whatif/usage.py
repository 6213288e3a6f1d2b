"""What dispatches have used of the draft's limits, kept as running totals."""

from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal

from provenance.core.decision.limits import amount
from provenance.core.facts import Usage
from provenance.core.jsonio import JsonObject
from provenance.core.policy import Policy, Tool
from provenance.core.policy.tool import Limit
from provenance.models import Task

_Key = tuple[str, timedelta | None, tuple[str, ...], object]


@dataclass
class _Total:
    window: timedelta | None
    order: deque[tuple[datetime, str]] = field(default_factory=deque)
    counted: dict[str, tuple[datetime, Mapping[str, Decimal]]] = field(default_factory=dict)
    sums: defaultdict[str, Decimal] = field(default_factory=lambda: defaultdict(Decimal))

    def add(self, call: str, at: datetime, amounts: Mapping[str, Decimal]) -> None:
        self.order.append((at, call))
        self.counted[call] = at, amounts
        for name, value in amounts.items():
            self.sums[name] += value

    def remove(self, call: str) -> None:
        if call in self.counted:
            for name, value in self.counted.pop(call)[1].items():
                self.sums[name] -= value

    def at(self, now: datetime) -> Usage:
        while self.window and self.order and self.order[0][0] <= now - self.window:
            sent, call = self.order.popleft()
            # One that was given back and sent again counts from the later time.
            if call in self.counted and self.counted[call][0] == sent:
                self.remove(call)
        return Usage(len(self.counted), dict(self.sums))


class Meter:
    def __init__(self, draft: Policy) -> None:
        self._draft = draft
        self._totals: dict[_Key, _Total] = {}

    def usage(self, task: Task, entry: str | None, tool: Tool, now: datetime) -> dict[int, Usage]:
        totals = (self._total(task, entry or "", limit) for limit in tool.limits)
        return {number: total.at(now) for number, total in enumerate(totals)}

    def count(self, task: Task, entry: str | None, call: str, at: datetime, arguments: JsonObject) -> None:
        for total, limit in self._all(task, entry).items():
            amounts = {name: amount(arguments.get(name)) or Decimal() for name in limit.sum}
            self._totals[total].add(call, at, amounts)

    def give_back(self, task: Task, entry: str | None, call: str) -> None:
        for total in self._all(task, entry):
            self._totals[total].remove(call)

    def _all(self, task: Task, entry: str | None) -> dict[_Key, Limit]:
        """A dispatch counts towards the limits of every case of its tool."""
        if entry is None or (tool := self._draft.tools.get(entry)) is None:
            return {}
        limits = [limit for variant in (tool, *tool.variants) for limit in variant.limits]
        for limit in limits:
            self._total(task, entry, limit)
        return {_key(task, entry, limit): limit for limit in limits}

    def _total(self, task: Task, entry: str, limit: Limit) -> _Total:
        key = _key(task, entry, limit)
        return self._totals.get(key) or self._totals.setdefault(key, _Total(limit.window))


def _key(task: Task, entry: str, limit: Limit) -> _Key:
    scopes = {
        "task": task.root_id,
        "agent": task.agent_id,
        "requester": (task.agent.policy_id, task.requester_key),
    }
    return entry, limit.window, tuple(limit.sum), scopes[limit.per]
