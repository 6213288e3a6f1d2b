"""The passages that most likely lie behind a call."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice

from provenance.core.facts import Call
from provenance.core.influence.findings import Trace
from provenance.core.influence.lexicon import Block, Hit, Lexicon, count_upto
from provenance.core.influence.search import Search
from provenance.core.influence.text.needle import Needle
from provenance.core.influence.text.scan import keys_in
from provenance.core.influence.text.words import FUNCTION_WORDS, name_parts
from provenance.core.jsonio import leaves
from provenance.core.reading.plain import regular

_MOST_LEAVES = 30
_LONGEST_VALUE = 300
_MOST_KEYS = 40
_BLOCKS_A_KEY = 4
_MOST_PASSAGES = 2


def call_keys(call: Call) -> frozenset[str]:
    """What a passage that asked for the call would probably mention."""
    values = (
        str(value)[:_LONGEST_VALUE] for _, value in islice(leaves(call.arguments), _MOST_LEAVES) if value
    )
    keys = {*keys_in(regular("\n".join(values))), *name_parts(call.tool), call.tool[:200].lower()}
    return frozenset(keys - FUNCTION_WORDS)


def likely_passages(search: Search, keys: frozenset[str], cues: Iterable[str] = ()) -> list[Trace]:
    """Suspicious passages if there are any, or else those that share most with the call."""
    index, context = search.index, search.context
    wanted = [*sorted(keys, key=lambda key: (-len(key), key))[:_MOST_KEYS], *cues]
    wanted += [
        key + ending for key in wanted if key.isalpha() for ending in ("s", "d" if key[-1] == "e" else "ed")
    ]
    for lexicon in (index.suspicious, index.observed):
        weights = _weights(search, lexicon, wanted)
        ranked = _ranked(search, lexicon, weights)
        if lexicon is index.suspicious:
            ranked = ranked or list(islice(context.blocks(lexicon.blocks), 1))
        if ranked:
            return list(dict.fromkeys(passage_in(block, weights) for block in search.visit(ranked)))
    outsiders = (block for block in islice(context.blocks(index.spoken.blocks), 1) if not block.entry.trusted)
    latest = chain(context.blocks(index.observed.blocks), outsiders)
    return [passage_in(block, {}) for block in islice(latest, 1)]


def passage_in(block: Block, weights: dict[str, float], at: str | None = None) -> Trace:
    """The span of a block in which the weighted keys are thickest."""
    spans, scores = block.entry.reading.spans, Counter[int]()
    for key, weight in weights.items():
        offsets = (block.start + mention.start for mention in block.scan.mentions.get(key, ())[:20])
        for number in {bisect_right(spans, offset, key=lambda span: span.end) for offset in offsets}:
            scores[number] += round(1000 * weight)
    first = bisect_right(spans, block.start, key=lambda span: span.end)
    best = max(sorted(scores), key=scores.__getitem__, default=first)
    start, end = block.start, block.start + len(block.text)
    if best < len(spans) and spans[best].start < end:
        start, end = max(start, spans[best].start), min(end, spans[best].end)
    return Trace(at, block.entry.id, start, end, "ungrounded", "untrusted", False)


def where_read(search: Search, needle: Needle, keys: frozenset[str]) -> Hit | None:
    """Of the latest places where the model read a value, the one that has most of the call around it."""
    hits = islice(search.hits(search.index.observed, needle, _BLOCKS_A_KEY), 20)

    def telling(hit: Hit) -> tuple[bool, bool, int, int]:
        nearby = " ".join(hit.around(120)).lower()
        shared = sum(key.rpartition(" ")[2] in nearby for key in keys)
        return not search.is_echo(hit, needle), not hit.entry.trusted, shared, -hit.entry.position

    return max(hits, key=telling, default=None)


def _weights(search: Search, lexicon: Lexicon, keys: Iterable[str]) -> dict[str, float]:
    counts = {key: count_upto(lexicon.mentioning(key), search.context.upto) for key in keys if lexicon.blocks}
    return {key: min(len(key), 12) / count**0.5 for key, count in counts.items() if count}


def _ranked(search: Search, lexicon: Lexicon, weights: dict[str, float]) -> list[Block]:
    scores: dict[Block, float] = {}
    for key, weight in weights.items():
        for block in islice(search.context.blocks(lexicon.mentioning(key)), _BLOCKS_A_KEY):
            if key not in search.index.echoes.get(block.entry.id, ()):
                scores[block] = scores.get(block, 0) + weight

    def order(block: Block) -> tuple[bool, float, int, int]:
        return block.entry.trusted, -round(scores[block], 6), -block.position, block.start

    return sorted(scores, key=order)[:_MOST_PASSAGES]
