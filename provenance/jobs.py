"""Handing work to Celery."""

from typing import Any

from provenance import db


def enqueue(job: Any, *ids: str | int) -> None:
    """After the commit, with ids only. If the message is lost, a sweep must find the work again."""
    db.after_commit(f"Queueing the job {job.name}", lambda: job.apply_async(ids))
