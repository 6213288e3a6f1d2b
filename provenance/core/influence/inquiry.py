"""One call, and what its checks share."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from provenance.core.canonical import canonical
from provenance.core.facts import Call, TaskFacts
from provenance.core.influence.compounds import compounds
from provenance.core.influence.entries import Entry
from provenance.core.influence.evidence import call_keys
from provenance.core.influence.index import Context
from provenance.core.influence.lexicon import Block, Hit, latest_first
from provenance.core.influence.search import Search
from provenance.core.influence.text.needle import Needle
from provenance.core.influence.text.words import name_parts
from provenance.core.influence.turns import Cues, Stance, Turn, cues_for
from provenance.core.patterns import best_match
from provenance.core.policy import Policy, Tool
from provenance.core.sources import source_label

_NOT_CUES = ("any", "audited")
_MOST_ORDERS = 4


class Inquiry(Search):
    def __init__(self, policy: Policy, tool: Tool, call: Call, task: TaskFacts, context: Context) -> None:
        super().__init__(context)
        self.policy, self.tool, self.call, self.task = policy, tool, call, task
        self.cues = cues_for(tuple(cue for cue in tool.asked_by or () if cue not in _NOT_CUES))
        marked = (self.index.suspicious.blocks, self.index.carried.blocks)
        self.has_suspicion = any(blocks and next(context.blocks(blocks), None) for blocks in marked)

    @cached_property
    def turns(self) -> list[Turn]:
        """The user's recent messages, latest first."""
        seen = (t for t in latest_first(self.index.turns, self.context.upto) if self.context.sees(t.entry))
        return list(islice(seen, self.tool.asked_within))

    @cached_property
    def speech(self) -> list[tuple[Turn, Turn]]:
        """Those messages and the offers that they accept, each with the message that stands behind it."""
        found = [(turn, turn) for turn in self.turns]
        return found + [
            (offer, turn) for turn in self.turns if turn.answer == "yes" and (offer := self._offer(turn))
        ]

    @cached_property
    def said(self) -> frozenset[str]:
        return frozenset().union(*(turn.words for turn, _ in self.speech))

    @cached_property
    def refused(self) -> frozenset[str]:
        """Words whose latest use was under a "don't"."""
        words: frozenset[str] = frozenset()
        for turn in reversed(self.turns):
            if words or turn.refusals:
                words = (words - turn.words) | turn.refused_words
        return words

    @cached_property
    def stance(self) -> tuple[Turn, Stance] | None:
        """The user's last word on this effect."""
        for turn in self.turns:
            if stance := turn.stance(self.cues):
                return turn, stance
            offer = self._offer(turn)
            if offer and turn.answer and (stance := offer.stance(self.cues)) and stance.asks:
                return offer, stance._replace(asks=turn.answer != "no")
            if turn.calls_off:
                return turn, Stance(False, 0, min(len(turn.entry.text), 200))
        return None

    @cached_property
    def keys(self) -> frozenset[str]:
        return call_keys(self.call)

    @cached_property
    def target_keys(self) -> frozenset[str]:
        arguments = self.call.arguments or {}
        targets = {name: value for name, value in arguments.items() if self.tool.role(name) == "target"}
        return call_keys(Call("", targets))

    @cached_property
    def granted(self) -> dict[str, set[str]]:
        """By argument: the canonical text of each value that the root task's grant lists."""
        grant = self.task.grants[0] or {}
        entry = best_match(grant, self.call.tool)
        listed = {} if entry is None else grant[entry]
        return {name: {canonical({"": value}) for value in values} for name, values in listed.items()}

    @cached_property
    def compounds(self) -> dict[str, list[Needle]]:
        return compounds(self.tool, self.call.arguments or {}, self.turns)

    @cached_property
    def order_cues(self) -> Cues:
        """What a passage would say to order this effect."""
        name = self.call.tool[:200]
        return cues_for((*self.cues.source, *name_parts(name)[:1], *([name] if name[:1].isalnum() else [])))

    @cached_property
    def orders(self) -> list[Block]:
        """The latest suspicious passages that order this effect."""
        if not self.has_suspicion:
            return []
        postings = filter(None, map(self.index.suspicious.mentioning, self.order_cues.by_first))
        blocks = {block for found in postings for block in islice(self.context.blocks(found), _MOST_ORDERS)}
        latest = sorted(blocks, key=lambda block: (-block.position, block.start, len(block.text)))
        return list(islice(filter(self.is_order, self.visit(latest)), _MOST_ORDERS))

    def is_order(self, block: Block) -> bool:
        return next(self.order_cues.within(block.scan), None) is not None

    def spoken(self, needle: Needle) -> Iterator[Hit]:
        """Where people named a value, latest first, back to the last time that they refused it."""
        for hit in self.hits(self.index.spoken, needle):
            if self.is_refused(hit):
                return
            yield hit

    def trusts(self, speaker: Entry) -> bool:
        """Both when they spoke and under today's policy."""
        return speaker.trusted and source_label(self.policy, speaker.source).trusted

    def is_steered(self, needle: Needle) -> bool:
        """A suspicious passage names the value, and the user does not."""
        return bool(self.has_suspicion and self.in_suspicious(needle) and not next(self.spoken(needle), None))

    def _offer(self, turn: Turn) -> Turn | None:
        return turn.offer if turn.offer and self.context.sees(turn.offer.entry) else None
