import hashlib

import pytest

from approvals.ledger import merkle

LEAVES = [bytes([number]) for number in range(34)]


def split(leaves):
    return max(2**power for power in range(8) if 2**power < len(leaves))


def mth(leaves):
    """RFC 9162, section 2.1.1, as it is written there."""
    if len(leaves) < 2:
        return hashlib.sha256(b"".join(b"\x00" + leaf for leaf in leaves)).digest()
    k = split(leaves)
    return hashlib.sha256(b"\x01" + mth(leaves[:k]) + mth(leaves[k:])).digest()


def path(m, leaves):
    """Section 2.1.3.1."""
    if len(leaves) == 1:
        return []
    k = split(leaves)
    return [*path(m, leaves[:k]), mth(leaves[k:])] if m < k else [*path(m - k, leaves[k:]), mth(leaves[:k])]


def test_the_growing_tree_has_the_roots_of_the_rfc():
    tree = merkle.Tree()
    for size, leaf in enumerate(LEAVES):
        assert tree.root == mth(LEAVES[:size])
        tree.append(merkle.leaf_hash(leaf))


@pytest.mark.parametrize("size", [1, 2, 3, 7, 8, 13, 33])
def test_a_proof_is_the_rfcs_and_holds_only_at_its_index(size):
    leaves = LEAVES[:size]
    for index, leaf in enumerate(leaves):
        proof = [mth(leaves[start:end]) for start, end in merkle.siblings(index, size)]
        assert proof == path(index, leaves)
        places = range(-1, size + 1)
        assert [
            at for at in places if merkle.is_included(merkle.leaf_hash(leaf), at, proof, size, mth(leaves))
        ] == [index]
