"""What was decided of a call, or would be, in a form that can be compared and holds no content."""

from dataclasses import dataclass
from typing import NamedTuple

from provenance.core.decision import Decision
from provenance.core.jsonio import JsonObject

_STRICTNESS = ("", "allowed", "auditing", "held", "rejected", "blocked").index


class Asked(NamedTuple):
    """A need, as far as it says who is interrupted."""

    kind: str
    group: str
    quorum: int


@dataclass(frozen=True)
class Verdict:
    state: str
    observed: str = ""
    """Under `mode: observe`, the state that enforcing would give."""
    rules: frozenset[str] = frozenset()
    needs: frozenset[Asked] = frozenset()

    @classmethod
    def of(cls, decision: Decision) -> "Verdict":
        rules = frozenset(reason.rule for reason in decision.reasons)
        needs = frozenset(Asked(need.kind, need.group, need.quorum) for need in decision.needs)
        return cls(decision.state, _observed(decision.state, decision.would_be), rules, needs)

    @classmethod
    def announced(cls, state: str, event: JsonObject) -> "Verdict":
        return cls(state, _observed(state, event.get("observed")), frozenset(event["rules"]))

    def __or__(self, later: "Verdict") -> "Verdict":
        """A call is decided again at dispatch, and the stricter decision is the one that it met."""
        state = max(self.state, later.state, key=_STRICTNESS)
        observed = _observed(state, max(self.observed, later.observed, key=_STRICTNESS))
        needs = self.needs | later.needs if state == "held" else frozenset()
        return Verdict(state, observed, self.rules | later.rules, needs)

    def direction_from(self, before: "Verdict") -> str:
        """stricter, looser, or other when only the needs, the reasons or what is observed differ."""
        step = _STRICTNESS(self.state) - _STRICTNESS(before.state)
        return "stricter" if step > 0 else "looser" if step < 0 else "other"

    def __str__(self) -> str:
        return f"{self.state} (observed: {self.observed})" if self.observed else self.state

    def to_json(self) -> JsonObject:
        return {
            "state": self.state,
            "would_be": self.observed or None,
            "rules": sorted(self.rules),
            "needs": [need._asdict() for need in sorted(self.needs)],
        }


def _observed(state: str, would_be: str | None) -> str:
    return would_be if would_be and _STRICTNESS(would_be) > _STRICTNESS(state) else ""
