"""Each job is safe to lose and safe to repeat."""

from celery import shared_task

from approvals.evaluation import kinds, runs, working

PERIODIC = {"evaluations.sweep": 10.0}


@shared_task(name="evaluations.run")
def run(run_id: str) -> None:
    if claimed := runs.claim(run_id):
        working.carry_out(claimed, kinds.TASKS[claimed.kind])


@shared_task(name="evaluations.sweep")
def sweep() -> None:
    """Not on the evaluations' queue, where it would wait behind the run that it has to watch."""
    runs.sweep()
