"""Write transactions, and the locks that order them."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import connection, transaction

from provenance import vault

_log = logging.getLogger(__name__)
_GATE = 0x41524755
# SQLite has one writer. Queueing here is fair and quick; its own busy handler sleeps and starves.
_sqlite_writer = threading.RLock()


@contextmanager
def write(*, exclusive: bool = False) -> Iterator[None]:
    """Changes to what everyone may do (policy, groups, freezes, retractions) are `exclusive`."""
    if connection.vendor == "sqlite":
        with _sqlite_writer, transaction.atomic():
            yield
        return
    with transaction.atomic():
        _advisory_lock(_GATE, shared=not exclusive)
        yield


def after_commit(what: str, work: Callable[[], object]) -> None:
    """The change stands by then, so a failure here must not reach its caller, nor stop the work behind it."""

    def attempt() -> None:
        try:
            work()
        except Exception as error:
            _log.warning("%s failed after the commit: %s", what, type(error).__name__)

    transaction.on_commit(attempt)


def lock_name(*name: str) -> None:
    """Until the transaction ends, nobody else gets past this call with the same name."""
    if connection.vendor != "sqlite":
        _advisory_lock(int(vault.keyed("lock", *name)[:15], 16), shared=False)


def _advisory_lock(number: int, *, shared: bool) -> None:
    query = "SELECT pg_advisory_xact_lock_shared(%s)" if shared else "SELECT pg_advisory_xact_lock(%s)"
    with connection.cursor() as cursor:
        cursor.execute(query, [number])
