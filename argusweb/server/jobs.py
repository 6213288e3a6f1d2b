"""Celery's worker and beat: threads of the server when embedded, or processes of their own."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from celery import beat, signals
from celery.concurrency.base import apply_target
from celery.concurrency.thread import ApplyResult, TaskPool  # type: ignore[attr-defined]
from celery.worker import state

from argusweb.celery import QUEUES, app, schedule

_STOP_TRIES = 100


@signals.setup_logging.connect
def _keep_our_logging(**_: Any) -> None:
    """With a receiver here, Celery leaves the JSON handlers alone."""


class LanePool(TaskPool):
    """A thread pool with separate threads for each queue."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._lanes = {queue: ThreadPoolExecutor(size, f"jobs-{queue}") for queue, size in QUEUES.items()}

    def on_apply(  # type: ignore[override]
        self,
        target: Any,
        args: Any,
        kwargs: Any = None,
        callback: Any = None,
        accept_callback: Any = None,
        **_: Any,
    ) -> Any:
        lane = self._lanes[args[2]["delivery_info"]["routing_key"]]
        return ApplyResult(lane.submit(apply_target, target, args, kwargs, callback, accept_callback))

    def on_stop(self) -> None:
        for lane in self._lanes.values():
            lane.shutdown(cancel_futures=True)
        super().on_stop()


def worker_options(queues: Sequence[str] = ()) -> dict[str, Any]:
    # No limit on prefetching: a full lane would use it up and starve the others.
    shape = {
        "pool_cls": LanePool,
        "concurrency": 1,
        "prefetch_multiplier": 0,
        "queues": list(queues or QUEUES),
    }
    return shape | {f"without_{chatter}": True for chatter in ("heartbeat", "mingle", "gossip")}


def scheduler() -> Any:
    app.conf.beat_schedule = schedule()
    return beat.Service(app, max_interval=0.2, scheduler_cls=beat.Scheduler)  # type: ignore[arg-type]


@contextmanager
def embedded() -> Iterator[None]:
    """Jobs still queued at the end are lost. The sweeps find their work again in the database."""
    state.should_stop = None
    clock = scheduler()
    working = _thread("worker", app.WorkController(**worker_options()).start)
    ticking = _thread("beat", clock.start)
    try:
        yield
    finally:
        clock.stop()
        state.should_stop = 0  # type: ignore[assignment]
        for _ in range(_STOP_TRIES):
            if working.is_alive():
                # The worker looks at that flag between messages, so give it one.
                app.send_task("celery.accumulate")
                working.join(0.05)
        ticking.join(1)


def _thread(name: str, target: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=target, name=name, daemon=True)
    thread.start()
    return thread
