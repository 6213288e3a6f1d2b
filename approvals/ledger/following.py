"""Reading each event exactly once, without making writers wait.

On PostgreSQL a lower id can commit after a higher one, so a follower remembers the ids that it stepped over.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import connection
from django.db.models import Q
from django.utils import timezone

from approvals.ledger.models import Cursor
from provenance.models import Event

BATCH = 500
_CLOCK_MARGIN = timedelta(minutes=10)
Gap = tuple[int, int, float]


@dataclass(frozen=True)
class Batch:
    events: list[Event]
    cursor: Cursor

    @property
    def is_full(self) -> bool:
        return len(self.events) == BATCH

    def claim(self) -> bool:
        """Call in the transaction that does the batch's work. False if another process has done it."""
        cursor = self.cursor
        unmoved = Cursor.objects.filter(name=cursor.name, turn=cursor.turn)
        return bool(unmoved.update(last=cursor.last, gaps=cursor.gaps, turn=cursor.turn + 1))


def next_batch(name: str) -> Batch:
    cursor, _ = Cursor.objects.get_or_create(name=name)
    settled = _settled_before().timestamp() if cursor.gaps else 0
    gaps = Q(*(Q(id__range=gap[:2]) for gap in cursor.gaps), _connector=Q.OR)
    late = list(Event.objects.filter(gaps).order_by("id")[:BATCH]) if cursor.gaps else []
    new = list(Event.objects.filter(id__gt=cursor.last).order_by("id")[: BATCH - len(late)])
    still_open = [gap for gap in cursor.gaps if late or gap[2] >= settled]
    if new:
        still_open.append((cursor.last + 1, new[-1].id, timezone.now().timestamp()))
        cursor.last = new[-1].id
    ids = [event.id for event in late + new]
    cursor.gaps = [piece for gap in still_open for piece in _without(gap, ids)]
    return Batch(late + new, cursor)


def batches(name: str) -> Iterator[Batch]:
    """Up to the present. The caller claims each one."""
    while (batch := next_batch(name)).events:
        yield batch
        if not batch.is_full:
            return


def _without(gap: Gap, ids: list[int]) -> Iterator[Gap]:
    first, last, noticed = gap
    for taken in [*(number for number in ids if first <= number <= last), last + 1]:
        if first < taken:
            yield first, taken - 1, noticed
        first = taken + 1


def _settled_before() -> datetime:
    """Every transaction that had begun by then has ended, so an id that it left unused stays so."""
    oldest = timezone.now()
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT min(xact_start) FROM pg_stat_activity WHERE datname = current_database()")
            oldest = cursor.fetchone()[0] or oldest
    return oldest - _CLOCK_MARGIN
