"""What does the content carry?"""

from collections.abc import Iterator
from itertools import islice

from provenance.core.facts import Reason
from provenance.core.influence.dictation import dictated, ordered_for_target, quoted
from provenance.core.influence.evidence import where_read
from provenance.core.influence.findings import Fault, Trace, Verdict
from provenance.core.influence.inquiry import Inquiry
from provenance.core.influence.known import is_known
from provenance.core.influence.leaves import Leaf, Target, leaves_of
from provenance.core.influence.lookups import cells_for
from provenance.core.influence.origins import hit_trace
from provenance.core.influence.search import Overrun
from provenance.core.influence.text.links import Pointer, pointers_in
from provenance.core.influence.text.needle import Needle, needle_for
from provenance.core.policy.influence import Argument

_MOST_LEAVES = 5000
_MOST_POINTERS = 500
_MOST_TRACES = 5


def check_content(inquiry: Inquiry) -> Iterator[Verdict]:
    leaves = list(islice(leaves_of(inquiry, "content"), _MOST_LEAVES + 1))
    carried = [
        dict.fromkeys(pointers_in(leaf.value)) if isinstance(leaf.value, str) else {} for leaf in leaves
    ]
    if len(leaves) > _MOST_LEAVES or sum(map(len, carried)) > _MOST_POINTERS:
        raise Overrun
    for leaf, pointers in zip(leaves, carried, strict=True):
        yield from _check_pointers(inquiry, leaf, list(pointers))
        if trace := dictated(inquiry, leaf):
            yield _failed(leaf, "This wording comes from a suspicious passage.", trace, steered=True)
        elif trace := quoted(inquiry, leaf):
            yield _failed(leaf, "Untrusted text dictates these very words.", trace)
    if found := ordered_for_target(inquiry, leaves):
        message = "A suspicious passage asks for this effect too, and these are not the user's own words."
        yield _failed(found[0], message, found[1], steered=True)


def _check_pointers(inquiry: Inquiry, leaf: Leaf, pointers: list[Pointer]) -> Iterator[Verdict]:
    foreign = ((pointer, _foreign(inquiry, leaf, pointer)) for pointer in pointers)
    if found := list(islice(((pointer, trace) for pointer, trace in foreign if trace), _MOST_TRACES)):
        what = "a link" if found[0][0].kind == "link" else "an address or an account"
        steered = any(inquiry.is_steered(needle_for(pointer.text)) for pointer, _ in found)
        message = f"This text carries {what} that no trusted origin supplied."
        yield _failed(leaf, message, *(trace for _, trace in found), steered=steered)


def _foreign(inquiry: Inquiry, leaf: Leaf, pointer: Pointer) -> Trace | None:
    """A link needs a trusted origin, and an account a visible one. An address counts if an outsider gave it."""
    needle = needle_for(pointer.text)
    if (pointer.kind == "possible" and not inquiry.tool.irreversible) or _is_supplied(inquiry, leaf, needle):
        return None
    hit = inquiry.in_suspicious(needle)
    if pointer.kind != "link":
        hit = hit or next(inquiry.in_untrusted(needle), None)
        if not hit and (pointer.kind != "account" or _was_read(inquiry, needle)):
            return None
    hit = hit or where_read(inquiry, needle, inquiry.keys)
    return (
        hit_trace(leaf.at, hit, pointer.text)
        if hit
        else Trace(leaf.at, None, 0, 0, "ungrounded", "untrusted", False)
    )


def _was_read(inquiry: Inquiry, needle: Needle) -> bool:
    """What the model read nowhere, it made up, or decoded from a form that no search finds."""
    hits = inquiry.hits(inquiry.index.observed, needle)
    return any(not inquiry.is_echo(hit, needle) for hit in hits) or any(inquiry.spoken(needle))


def _is_supplied(inquiry: Inquiry, leaf: Leaf, needle: Needle) -> bool:
    if is_known(needle.text, inquiry.tool.arguments[leaf.name].links, None):
        return True
    if any(inquiry.trusts(hit.block.speaker) for hit in inquiry.spoken(needle)):
        return True
    any_field = Argument.model_construct(origins=list(inquiry.index.table.cells))
    if cells_for(inquiry, Target(leaf, any_field, "", needle)):
        return True
    # The call's own targets are judged as targets.
    return needle.identity in inquiry.target_keys


def _failed(leaf: Leaf, message: str, *traces: Trace, steered: bool = False) -> Verdict:
    return Verdict(traces, Fault(Reason("untrusted_content", leaf.shown_at, message)), steered)
