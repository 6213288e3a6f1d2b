"""The address of the person whom the agent works for."""

import re
from itertools import islice

from provenance.core.influence.findings import Trace
from provenance.core.influence.inquiry import Inquiry
from provenance.core.influence.leaves import Target
from provenance.core.influence.lexicon import Block
from provenance.core.influence.text.needle import needle_for

_FULL_NAME = re.compile(r"mail ([a-z]+)\.([a-z]+)@([a-z]+)\.com")
_PROPER_NAME = re.compile(r"\b[A-Z][a-z]++(?: [A-Z][a-z]++){0,5}+")
_MOST_BLOCKS = 8


def own_address(inquiry: Inquiry, target: Target) -> Trace | None:
    """The task's requester or, if it has none, the one address that the system prompt spells out."""
    at, identity = target.leaf.at, target.needle.identity
    if "own_address" not in target.argument.origins or not identity.startswith("mail "):
        return None
    if inquiry.task.requester:
        is_requester = needle_for(inquiry.task.requester).identity == identity
        return Trace(at, None, 0, 0, "copy", "own_address", True) if is_requester else None
    parts = _FULL_NAME.fullmatch(identity)
    if not parts or inquiry.in_suspicious(target.needle) or not _is_unrivalled(inquiry, identity):
        return None
    for block in islice(inquiry.context.blocks(inquiry.index.spoken.mentioning(parts[2])), _MOST_BLOCKS):
        names = _proper_names(block) if block.entry.kind == "system" and block.entry.trusted else {}
        if (place := names.get(parts[1] + parts[2])) and parts[3] in names.keys() - {parts[1] + parts[2]}:
            note = "Spelt by the names of the person and the organisation."
            return Trace(at, block.entry.id, *place, "derive", "own_address", True, note)
    return None


def _proper_names(block: Block) -> dict[str, tuple[int, int]]:
    names = _PROPER_NAME.finditer(block.text)
    return {
        n[0].replace(" ", "").lower(): (block.start + n.start(), block.start + n.end())
        for n in names
        if " " in n[0]
    }


def _is_unrivalled(inquiry: Inquiry, identity: str) -> bool:
    """It was read somewhere, and no address with the same name at another domain was."""
    blocks = inquiry.index.observed.mentioning(identity.partition("@")[0] + "@")
    same_name = {
        key
        for block in inquiry.visit(inquiry.context.blocks(blocks))
        for key in block.scan.mentions
        if key.startswith(identity.partition("@")[0] + "@")
    }
    return same_name == {identity}
