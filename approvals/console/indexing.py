"""Bringing the console's index and tallies up to the events."""

from approvals.console import facets, tallies
from approvals.ledger import following
from provenance import db

_FOLLOWER = "console"


def catch_up() -> None:
    for batch in following.batches(_FOLLOWER):
        _apply(batch)


def freshen() -> None:
    """One batch, so that a page shows what happened a moment ago without waiting for the job."""
    if (batch := following.next_batch(_FOLLOWER)).events:
        _apply(batch)


def _apply(batch: following.Batch) -> None:
    changed = facets.changed_by(batch.events)
    built, counts = facets.build(changed), tallies.count(batch.events)
    with db.write():
        if batch.claim():
            facets.store(changed, built)
            tallies.store(counts)
