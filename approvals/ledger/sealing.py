"""Giving committed events their places in the log. Writers never wait for this."""

from django.db import IntegrityError

from approvals.ledger import claims, following, log, merkle, outside
from approvals.ledger.claims import Broken
from approvals.ledger.models import Checkpoint, Entry
from provenance import db
from provenance.models import Event


def seal() -> None:
    """Seals all that had committed when it was called. Any number of sealers may run."""
    while (batch := following.next_batch("ledger")).events:
        with db.write():
            claimed = batch.claim()
            if claimed:
                _append(batch.events)
        if claimed and not batch.is_full:
            break
    if (checkpoint := log.newest_checkpoint()) and checkpoint.size > outside.newest()["size"]:
        log.signed_tree(checkpoint)
        outside.keep(checkpoint)


def trusted_tree() -> merkle.Tree:
    """The log's head, unless the database has gone back behind a checkpoint that was kept outside it."""
    kept = outside.newest()
    tree = log.signed_tree(log.newest_checkpoint())
    if kept["size"] > tree.size or (kept["size"] == tree.size > 0 and kept["root"] != tree.root.hex()):
        raise Broken(
            f"A checkpoint outside the database covers {kept['size']} entries that it no longer has."
        )
    return tree


def _append(events: list[Event]) -> None:
    tree, entries = trusted_tree(), []
    for event in events:
        index = tree.size
        nodes = tree.append(merkle.leaf_hash(log.line(index, event)))
        entries.append(Entry(index=index, event=event, nodes=b"".join(nodes), mark=log.mark(nodes[0])))
    try:
        Entry.objects.bulk_create(entries)
        Checkpoint.objects.create(size=tree.size, token=log.sign(tree, claims.CHECKPOINT))
    except IntegrityError:
        raise Broken("The store has entries that its newest checkpoint does not cover.") from None
