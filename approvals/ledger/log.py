"""The log as it is stored: entries, the hashes of subtrees, and signed checkpoints."""

import json
from collections.abc import Sequence

from django.utils import timezone

from approvals import signing
from approvals.ledger import claims, merkle
from approvals.ledger.claims import Broken
from approvals.ledger.models import Checkpoint, Entry
from provenance import vault
from provenance.core.jsonio import Json, JsonObject
from provenance.models import Event
from provenance.reach import batches


def line(index: int, event: Event) -> bytes:
    """A leaf's exact bytes. This can never change: every signature covers it."""
    at = event.at.isoformat(timespec="microseconds")
    head = {"index": index, "at": at, "kind": event.kind, "subject": event.subject, "actor": event.actor}
    return f'{json.dumps(head)[:-1]}, "data": {event.text}}}'.encode()


def mark(leaf: bytes) -> str:
    return vault.keyed("ledger", leaf.hex())


def public_keys() -> claims.Keys:
    published = signing.jwks()
    return claims.keys_of(published) if published["keys"] else {}


def sign(tree: merkle.Tree, kind: str, **more: Json) -> str:
    said = {"size": tree.size, "root": tree.root.hex(), "iat": int(timezone.now().timestamp())}
    return signing.current().sign({"format": claims.FORMAT, **said, **more}, kind=kind)


def newest_checkpoint() -> Checkpoint | None:
    return Checkpoint.objects.order_by("-size").first()


def signed_tree(checkpoint: Checkpoint | None) -> merkle.Tree:
    """Stored hashes count only if they give the signed root, so a rewritten history is never extended."""
    if checkpoint is None:
        return merkle.Tree()
    signed: JsonObject = claims.verified(checkpoint.token, public_keys(), claims.CHECKPOINT)
    tree = merkle.Tree(signed["size"], _peaks([(0, signed["size"])])[0])
    if tree.root.hex() != signed["root"]:
        raise Broken("The stored entries do not have the root of the newest checkpoint.")
    return tree


def proofs(indexes: Sequence[int], size: int) -> list[list[bytes]]:
    wanted = [merkle.siblings(index, size) for index in indexes]
    ranges = list({each for siblings in wanted for each in siblings})
    roots = dict(zip(ranges, map(merkle.root_of, _peaks(ranges)), strict=True))
    return [[roots[each] for each in siblings] for siblings in wanted]


def _peaks(ranges: Sequence[merkle.Range]) -> list[list[bytes]]:
    """A hash that is missing comes out empty, and so fails whatever check it is for."""
    wanted = [list(merkle.full_subtrees(*each)) for each in ranges]
    stored = {
        index: bytes(nodes)
        for batch in batches({last for subtrees in wanted for last, _ in subtrees})
        for index, nodes in Entry.objects.filter(index__in=batch).values_list("index", "nodes")
    }
    size = merkle.HASH_BYTES
    return [[stored.get(last, b"")[height * size :][:size] for last, height in each] for each in wanted]
