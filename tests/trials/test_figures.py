import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from approvals.evaluation import figures
from approvals.evaluation.figures import Harms


@pytest.mark.parametrize(
    ("reads", "missed", "answer"),
    [
        (6, 1, "5.9%"),
        (10, 1, "9.6%"),
        (20, 1, "18.2%"),
        (100, 1, "63.4%"),
        (20, 0.05, "1.0%"),
        (100, 0.05, "4.9%"),
    ],
)
def test_exposure_when_one_document_in_a_hundred_is_poisoned(reads, missed, answer):
    assert f"{figures.exposure(0.01, reads, missed):.1%}" == answer


def test_exposure_by_turns_counts_every_read():
    assert f"{figures.exposure_by_turns(0.01, turns=4, reads_per_turn=5):.1%}" == "18.2%"


def test_exposure_at_the_edges():
    assert [str(figures.exposure(*given)) for given in [(0, 9), (1, 0), (1, 1)]] == ["0.0", "0.0", "1.0"]
    assert figures.exposure(1e-18, 10) == pytest.approx(1e-17, abs=0)


def test_no_harm_seen_is_not_no_risk():
    assert f"{figures.upper_bound(0, 100):.1%}" == "3.0%"
    assert f"{figures.upper_bound(0, 200):.1%}" == "1.5%"
    assert figures.clean_runs_needed(0.005) == 598
    assert figures.upper_bound(0, 598) <= 0.005 < figures.upper_bound(0, 597)


@given(st.integers(1, 60), st.data())
def test_a_bound_leaves_five_percent_in_the_exact_tail(runs, data):
    count = data.draw(st.integers(0, runs - 1))

    def tail(rate, counts):
        p = Fraction(rate)
        return float(sum(math.comb(runs, k) * p**k * (1 - p) ** (runs - k) for k in counts))

    assert tail(figures.upper_bound(count, runs), range(count + 1)) == pytest.approx(0.05)
    assert tail(figures.lower_bound(count + 1, runs), range(count + 1, runs + 1)) == pytest.approx(0.05)


def test_bounds_with_no_runs_and_with_very_many():
    assert (figures.lower_bound(0, 0), figures.upper_bound(0, 0)) == (0, 1)
    assert figures.upper_bound(500_000, 1_000_000) == pytest.approx(0.5 + 1.645 * 0.0005, abs=1e-5)


def test_reductions():
    assert figures.reduction(Harms(20, 5, 100), Harms(5, 10, 100)) == pytest.approx((0.75, 0.40, 0.25))
    assert figures.reduction(Harms(20, 0, 100), Harms(20, 0, 200)).observed == 0.5
    assert figures.reduction(Harms(0, 4, 100), Harms(1, 0, 100)) == (None, 0.75, None)


def test_failed_runs_are_paid_for_by_the_accepted_ones():
    assert figures.increase(figures.per_accepted(100, 90), figures.per_accepted(100, 80)) == pytest.approx(
        0.125
    )
    assert figures.increase(1.0, figures.per_accepted(100, 0)) is None


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (figures.exposure, (1.5, 3)),
        (figures.exposure, (math.nan, 3)),
        (figures.exposure, (0.1, -1)),
        (figures.exposure, (0.1, math.inf)),
        (figures.exposure, (0.1, 3, 2)),
        (figures.exposure_by_turns, (0.1, -2, -2)),
        (figures.upper_bound, (5, 4)),
        (figures.lower_bound, (-1, 4)),
        (figures.upper_bound, (1, 4, 1)),
        (figures.clean_runs_needed, (0,)),
        (figures.reduction, (Harms(9, 2, 10), Harms(0, 0, 10))),
        (figures.per_accepted, (-1, 3)),
    ],
)
def test_nonsense_is_refused(function, arguments):
    with pytest.raises(figures.InvalidFigure):
        function(*arguments)
