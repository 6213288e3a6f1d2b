"""A brokered call waits on a web thread, so only half of a process's threads may make one at a time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from rest_framework.exceptions import Throttled

from approvals.outbound.http import NotSent

_BUSY = "Argus is making as many brokered calls as it may."
_free = threading.BoundedSemaphore(max(1, settings.ARGUS_THREADS // 2))


def check_room() -> None:
    """Before a dispatch commits: a refusal here spends nothing, and the same attempt can be repeated."""
    if not _free.acquire(blocking=False):
        raise Throttled(wait=1, detail=_BUSY)
    _free.release()


@contextmanager
def taken() -> Iterator[None]:
    """After the commit. Another dispatch may have taken the room since it was checked."""
    if not _free.acquire(timeout=1):
        raise NotSent(_BUSY)
    try:
        yield
    finally:
        _free.release()
