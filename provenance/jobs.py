"""Handing work to Celery."""

import logging
from typing import Any

from django.db import transaction

_log = logging.getLogger(__name__)


def enqueue(job: Any, *ids: str | int) -> None:
    """After the commit, with ids only. If the message is lost, a sweep must find the work again."""

    def send() -> None:
        try:
            job.apply_async(ids)
        except Exception as error:
            _log.warning("The job %s was not queued: %s", job.name, type(error).__name__)

    transaction.on_commit(send)
