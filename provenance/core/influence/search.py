"""Searching a view, within a bound on the work for one call."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from provenance.core.influence.index import Context
from provenance.core.influence.lexicon import Block, Hit, Lexicon, count_upto
from provenance.core.influence.table import is_among
from provenance.core.influence.text.needle import Needle
from provenance.core.influence.text.tokens import is_word
from provenance.core.influence.turns import is_within

_MOST_CHARACTERS = 500_000
_COST_OF_A_VISIT = 25


class Overrun(Exception):
    """The call takes too much work to trace, so it is held."""


class Search:
    def __init__(self, context: Context) -> None:
        self.context, self.index = context, context.index
        self._left = _MOST_CHARACTERS
        self._visited: set[Block] = set()

    def spend(self, characters: int) -> None:
        self._left -= characters
        if self._left < 0:
            raise Overrun

    def visit(self, blocks: Iterable[Block]) -> Iterator[Block]:
        # Charged whether or not the block's scan is cached, so that one view always gives one answer.
        for block in blocks:
            self.spend(_COST_OF_A_VISIT + (0 if block in self._visited else len(block.text)))
            self._visited.add(block)
            yield block

    def hits(self, lexicon: Lexicon, needle: Needle, most_blocks: int | None = None) -> Iterator[Hit]:
        """Whole mentions of a value, latest first for each of its forms."""
        for candidates in self._candidates(lexicon, needle) if lexicon.blocks else ():
            for block in self.visit(islice(self.context.blocks(candidates), most_blocks)):
                for mention in reversed(needle.within(block.scan)):
                    yield Hit(block, block.start + mention.start, block.start + mention.end)

    def is_refused(self, hit: Hit) -> bool:
        return is_within(self.index.refusals.get(hit.entry.id, []), hit.start)

    def is_echo(self, hit: Hit, needle: Needle) -> bool:
        return is_among(needle, self.index.echoes.get(hit.entry.id, set()))

    def in_suspicious(self, needle: Needle) -> Hit | None:
        """In a suspicious span, or else in what one had the agent bring back."""
        hits = chain(self.hits(self.index.suspicious, needle), self.hits(self.index.carried, needle))
        return next(hits, None)

    def in_untrusted(self, needle: Needle) -> Iterator[Hit]:
        """Mentions in text that an outsider could have written."""
        hits = self.hits(self.index.observed, needle)
        return (hit for hit in hits if not hit.entry.trusted and not self.is_echo(hit, needle))

    def _candidates(self, lexicon: Lexicon, needle: Needle) -> Iterator[Sequence[Block]]:
        for form in needle.forms:
            yield lexicon.mentioning(form.key)
        if needle.phrase:
            postings = [lexicon.mentioning(key) for key in needle.phrase if is_word(key)]
            yield min(postings, key=lambda blocks: count_upto(blocks, self.context.upto))
