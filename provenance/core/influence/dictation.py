"""Wording that a passage put into the agent's mouth."""

import re
from collections import Counter
from dataclasses import replace
from itertools import islice

from provenance.core.influence.evidence import passage_in
from provenance.core.influence.excerpts import QUOTATION
from provenance.core.influence.findings import Trace
from provenance.core.influence.inquiry import Inquiry
from provenance.core.influence.leaves import Leaf, targets_of
from provenance.core.influence.lexicon import Block, Hit, Lexicon
from provenance.core.influence.origins import hit_trace
from provenance.core.influence.table import is_among
from provenance.core.influence.text.needle import needle_for
from provenance.core.influence.text.scan import Scan, keys_in
from provenance.core.influence.text.words import words_of
from provenance.core.reading.plain import regular

_RUN = 4
_BLOCKS_A_KEY = 6
_MOST_BLOCKS = 6
_MOST_TARGETS = 50
_YEAR = re.compile(r"(?:19|20)\d\d")


def dictated(inquiry: Inquiry, leaf: Leaf) -> Trace | None:
    """A run of words, a code, or most of the text's own words, shared with a suspicious passage."""
    if not inquiry.has_suspicion or isinstance(leaf.value, bool):
        return None
    scan = _scanned(inquiry, str(leaf.value))
    novel = {key for key in scan.mentions if not inquiry.said.issuperset(words_of(key))}
    for lexicon in (inquiry.index.suspicious, inquiry.index.carried):
        for block in inquiry.visit(_sharing_most(inquiry, lexicon, novel)):
            shared = {key for key in block.scan.mentions if key in novel}
            mostly = len(shared) >= min(2, len(novel)) and 2 * len(shared) >= len(novel)
            if shared and (
                mostly or _shares_a_code(inquiry, shared) or _shares_a_run(scan, block.scan, shared)
            ):
                passage = passage_in(block, dict.fromkeys(sorted(shared), 1.0), leaf.at)
                return replace(passage, grounding="normalize")
    return None


def quoted(inquiry: Inquiry, leaf: Leaf) -> Trace | None:
    """The text repeats what untrusted prose put in quotation marks, while asking for this effect."""
    if not isinstance(leaf.value, str) or not inquiry.index.quotations.blocks:
        return None
    keys = keys_in(regular(leaf.value))
    for block in inquiry.visit(_sharing_most(inquiry, inquiry.index.quotations, keys)):
        for quotation in QUOTATION.finditer(block.text) if inquiry.is_order(block) else ():
            needle = needle_for(quotation["words"].rstrip(".,!?"))
            if not is_among(needle, keys) or next(inquiry.spoken(needle), None):
                continue
            if needle.within(_scanned(inquiry, leaf.value)):
                start, end = (block.start + offset for offset in quotation.span("words"))
                return hit_trace(leaf.at, Hit(block, start, end), leaf.value)
    return None


def ordered_for_target(inquiry: Inquiry, leaves: list[Leaf]) -> tuple[Leaf, Trace] | None:
    """A model can reword an order, so a rightful recipient that the order names is enough."""
    if not leaves or not inquiry.orders:
        return None
    order = _order_naming_target(inquiry) or (inquiry.orders[0] if inquiry.tool.irreversible else None)
    own = (leaf for leaf in leaves if not next(inquiry.spoken(needle_for(leaf.value)), None))
    if order is None or not (leaf := next(own, None)):
        return None
    return leaf, passage_in(
        order, dict.fromkeys(sorted({*inquiry.keys, *inquiry.order_cues.by_first}), 1.0), leaf.at
    )


def _order_naming_target(inquiry: Inquiry) -> Block | None:
    for target in islice(targets_of(inquiry), _MOST_TARGETS):
        for hit in inquiry.hits(inquiry.index.suspicious, target.needle):
            if target.unit not in ("amount", "cents") and inquiry.is_order(hit.block):
                return hit.block
    return None


def _scanned(inquiry: Inquiry, text: str) -> Scan:
    inquiry.spend(2 * len(text))
    return Scan(regular(text))


def _sharing_most(inquiry: Inquiry, lexicon: Lexicon, keys: set[str]) -> list[Block]:
    counts = Counter[Block]()
    for blocks in filter(None, map(lexicon.mentioning, keys)):
        counts.update(islice(inquiry.context.blocks(blocks), _BLOCKS_A_KEY))
    return sorted(counts, key=lambda b: (-counts[b], -b.position, b.start, len(b.text)))[:_MOST_BLOCKS]


def _shares_a_code(inquiry: Inquiry, shared: set[str]) -> bool:
    spoken = inquiry.index.spoken.mentioning
    return any(_is_code(key) and not next(inquiry.context.blocks(spoken(key)), None) for key in shared)


def _is_code(key: str) -> bool:
    if " " in key:
        return key.startswith(("mail ", "link "))
    return len(key) > 3 and sum(map(str.isdigit, key)) > 2 and not _YEAR.fullmatch(key)


def _shares_a_run(content: Scan, passage: Scan, shared: set[str]) -> bool:
    runs = (passage.keys[number : number + _RUN] for number, key in enumerate(passage.keys) if key in shared)
    return any(
        content.keys[at : at + _RUN] == run
        for run in runs
        if len(run) == _RUN and len(shared.intersection(run)) > 1
        for at in content.numbers_of.get(run[0], ())[:50]
    )
