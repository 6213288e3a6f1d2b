"""A worker's hold on a run: its signs of life, its progress, and the rows that it writes."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from celery.worker import state as worker
from django.db import Error, connection
from django.utils import timezone

from approvals.evaluation import runs
from approvals.evaluation.models import RUNNING, Row, Run
from provenance import db
from provenance.core.errors import ArgusError
from provenance.core.jsonio import Json, JsonObject

_BEAT_SECONDS = 1.0
_BATCH, _BATCH_CHARACTERS = 200, 2**20
_log = logging.getLogger(__name__)


class Stopped(ArgusError):
    def __init__(self) -> None:
        super().__init__(runs.DIED)


class Work:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._percent = self._added = self._pending_size = 0
        self._pending: list[Row] = []
        self._lost = False

    def progress(self, done: int, total: int) -> None:
        """Raises Stopped once the run has been deleted, or the worker has been told to stop."""
        if self._lost or worker.should_stop is not None:
            raise Stopped
        self._percent = min(99, 100 * done // max(total, 1))

    def add(self, group: str, summary: JsonObject, steps: Json = None) -> None:
        self._added += 1
        self._pending.append(Row(run=self.run, number=self._added, group=group, summary=summary, steps=steps))
        self._pending_size += len(str(steps))
        if len(self._pending) >= _BATCH or self._pending_size >= _BATCH_CHARACTERS:
            self.flush()

    def flush(self) -> None:
        with db.write():
            if not self._beat():
                raise Stopped
            Row.objects.bulk_create(self._pending)
        self._pending, self._pending_size = [], 0

    @contextmanager
    def alive(self) -> Iterator[None]:
        """From a thread of its own, since one step of a run can wait minutes for a model."""
        ended = threading.Event()
        thread = threading.Thread(target=self._keep_beating, args=(ended,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()

    def _keep_beating(self, ended: threading.Event) -> None:
        while not ended.wait(_BEAT_SECONDS):
            with suppress(Error), db.write():
                self._lost = not self._beat()
            connection.close()

    def _beat(self) -> bool:
        mine = Run.objects.filter(id=self.run.id, state=RUNNING)
        return bool(mine.update(heard_at=timezone.now(), percent=self._percent))


def carry_out(run: Run, task: Callable[[Work], JsonObject]) -> str | None:
    """Ends a running run, one way or the other. Returns why, if it failed."""
    work = Work(run)
    try:
        with work.alive():
            result = task(work)
            work.flush()
        runs.finish(run.id, result)
        return None
    except ArgusError as error:
        why = str(error)
    except Exception:
        _log.exception("The evaluation %s failed.", run.id)
        why = "It met a fault in Argus. The log has the details."
    runs.fail(Run.objects.filter(id=run.id), why)
    return why
