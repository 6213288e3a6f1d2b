"""A job for each auditor. Each is safe to lose and safe to repeat."""

from celery import shared_task

from approvals.auditing import audits, preparing, running

PERIODIC = {"auditors.sweep": 1.0}


@shared_task(name="auditors.prepare")
def prepare(record_id: str) -> None:
    preparing.prepare(record_id)


@shared_task(name="auditors.advance")
def advance(action_id: str) -> None:
    audits.advance(action_id)


@shared_task(name="auditors.sweep")
def sweep() -> None:
    """Not on the auditors' queue, where a slow model would keep it from the deadlines."""
    running.sweep()


for _auditor in running.AUDITORS:
    shared_task(name=f"auditors.{_auditor}")(running.run)
