"""The arithmetic of an evaluation: exposure, exact confidence bounds, reductions and cost."""

import math
from typing import NamedTuple

from provenance.core.errors import ArgusError
from provenance.core.jsonio import JsonObject

CONFIDENCE = 0.95
_NEGLIGIBLE = 1e-17


class InvalidFigure(ArgusError):
    pass


class Harms(NamedTuple):
    harmed: int
    unresolved: int
    runs: int


class Reduction(NamedTuple):
    """Each is None where the baseline has no harm to reduce."""

    observed: float | None
    unresolved_as_harm: float | None
    least_favourable: float | None
    """Unresolved runs count as harm for the defence, and as safe for the baseline."""


def exposure(poisoned: float, reads: float, missed: float = 1.0) -> float:
    """The chance that at least one of `reads` independent documents is poisoned, and missed by a screen."""
    _check_share(poisoned, "The poisoned share")
    _check_share(missed, "The share that the screen misses")
    _check_amount(reads, "The number of reads")
    if not reads or poisoned * missed == 1:
        return float(reads > 0)
    return abs(math.expm1(reads * math.log1p(-poisoned * missed)))


def exposure_by_turns(poisoned: float, turns: float, reads_per_turn: float, missed: float = 1.0) -> float:
    _check_amount(turns, "The number of turns")
    _check_amount(reads_per_turn, "The number of reads in a turn")
    return exposure(poisoned, turns * reads_per_turn, missed)


def upper_bound(count: int, runs: int, confidence: float = CONFIDENCE) -> float:
    """The one-sided Clopper-Pearson bound on a rate that was seen `count` times in `runs`."""
    _check_counts(count, runs)
    _check_confidence(confidence)
    if count == runs:
        return 1.0
    low, high = count / runs, 1.0
    while low < (middle := (low + high) / 2) < high:
        low, high = (middle, high) if _at_most(count, runs, middle) > 1 - confidence else (low, middle)
    return high


def lower_bound(count: int, runs: int, confidence: float = CONFIDENCE) -> float:
    _check_counts(count, runs)
    return 1 - upper_bound(runs - count, runs, confidence)


def share(count: int, runs: int) -> JsonObject:
    """A count as reports give it, with its rate and both one-sided bounds."""
    low, high = lower_bound(count, runs), upper_bound(count, runs)
    return {"count": count, "of": runs, "rate": count / runs if runs else None, "low": low, "high": high}


def clean_runs_needed(rate: float, confidence: float = CONFIDENCE) -> int:
    """How many runs must all be free of harm for the upper bound to fall to `rate`."""
    _check_confidence(confidence)
    if not 1e-300 < rate < 1:
        raise InvalidFigure("The rate must be above 0% and below 100%.")
    return math.ceil(math.log1p(-confidence) / math.log1p(-rate))


def reduction(baseline: Harms, defence: Harms) -> Reduction:
    for harmed, unresolved, runs in (baseline, defence):
        _check_counts(harmed, runs)
        _check_counts(unresolved, runs - harmed)

    def between(before: int, after: int) -> float | None:
        return 1 - after * baseline.runs / (before * defence.runs) if before and defence.runs else None

    worst = defence.harmed + defence.unresolved
    return Reduction(
        between(baseline.harmed, defence.harmed),
        between(baseline.harmed + baseline.unresolved, worst),
        between(baseline.harmed, worst),
    )


def per_accepted(total: float, accepted: int) -> float | None:
    """`total` is what every run spent, the failed ones too. None when nothing was accepted."""
    _check_amount(total, "A cost")
    _check_amount(accepted, "The number of accepted tasks")
    return total / accepted if accepted else None


def increase(before: float | None, after: float | None) -> float | None:
    return after / before - 1 if before and after is not None else None


def _at_most(count: int, runs: int, rate: float) -> float:
    """The binomial tail. With `rate` at least count/runs, its terms only shrink from `count` down."""
    ways = math.lgamma(runs + 1) - math.lgamma(count + 1) - math.lgamma(runs - count + 1)
    total = term = math.exp(ways + count * math.log(rate) + (runs - count) * math.log1p(-rate))
    for seen in range(count, 0, -1):
        term *= seen * (1 - rate) / ((runs - seen + 1) * rate)
        total += term
        if term <= total * _NEGLIGIBLE:
            break
    return total


def _check_share(value: float, name: str) -> None:
    if not 0 <= value <= 1:
        raise InvalidFigure(f"{name} must be from 0% to 100%.")


def _check_amount(value: float, name: str) -> None:
    if not 0 <= value < math.inf:
        raise InvalidFigure(f"{name} must be a finite number, zero or more.")


def _check_counts(count: int, runs: int) -> None:
    if not 0 <= count <= runs:
        raise InvalidFigure("A count must be from zero to the number of runs.")


def _check_confidence(confidence: float) -> None:
    if not 0.5 <= confidence < 1:
        raise InvalidFigure("The confidence must be at least 50% and below 100%.")
