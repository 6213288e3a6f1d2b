"""A short run of `python -m benchmarks.faults`."""

import pytest

from benchmarks.faults.running import run

FAULTS = ["kill the first web process", "kill the worker", "kill Redis", "crash PostgreSQL"]


@pytest.mark.timeout(900)
def test_crashes_under_load_break_no_promise_and_the_checks_can_fail(needs_services):
    result = run(actions=200, seed=1, only=FAULTS)
    assert not any(result.violations.values()), result.violations
    assert all(result.noticed.values()), result.noticed
    assert sum(result.states.values()) >= 200
    assert result.answers["no answer"] > 0
