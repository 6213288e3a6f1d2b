"""The Merkle tree of RFC 9162, section 2.1, built one leaf at a time."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce

HASH_BYTES = 32
Range = tuple[int, int]
"""Leaves from the first, up to but not including the second."""


def leaf_hash(data: bytes) -> bytes:
    return hashlib.sha256(b"\x00" + data).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return hashlib.sha256(b"\x01" + left + right).digest()


def root_of(peaks: Sequence[bytes]) -> bytes:
    """From the hashes of a tree's full subtrees, the largest first."""
    if not peaks:
        return hashlib.sha256().digest()
    return reduce(lambda right, left: node_hash(left, right), reversed(peaks))


@dataclass
class Tree:
    """Only its full subtrees' hashes: at most one for each bit of its size."""

    size: int = 0
    peaks: list[bytes] = field(default_factory=list)

    @property
    def root(self) -> bytes:
        return root_of(self.peaks)

    def append(self, leaf: bytes) -> list[bytes]:
        """The hashes of the full subtrees that this leaf completes, by height."""
        completed = [leaf]
        while self.size >> (len(completed) - 1) & 1:
            completed.append(node_hash(self.peaks.pop(), completed[-1]))
        self.peaks.append(completed[-1])
        self.size += 1
        return completed


def full_subtrees(start: int, end: int) -> Iterator[tuple[int, int]]:
    """The last leaf and the height of each full subtree of a range, the largest first."""
    while start < end:
        height = (end - start).bit_length() - 1
        start += 1 << height
        yield start - 1, height


def siblings(index: int, size: int) -> list[Range]:
    """The ranges whose roots make up a leaf's inclusion proof, the nearest first."""
    start, end, found = 0, size, []
    while end - start > 1:
        middle = start + (1 << ((end - start - 1).bit_length() - 1))
        found.append((middle, end) if index < middle else (start, middle))
        start, end = (start, middle) if index < middle else (middle, end)
    return found[::-1]


def is_included(leaf: bytes, index: int, proof: Sequence[bytes], size: int, root: bytes) -> bool:
    ranges = siblings(index, size)
    if not 0 <= index < size or len(proof) != len(ranges):
        return False
    for (start, _), sibling in zip(ranges, proof, strict=True):
        leaf = node_hash(leaf, sibling) if index < start else node_hash(sibling, leaf)
    return leaf == root
