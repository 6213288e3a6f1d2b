"""Traces to each kind of origin."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from provenance.core.canonical import canonical
from provenance.core.influence.entries import Entry
from provenance.core.influence.findings import Trace
from provenance.core.influence.inquiry import Inquiry
from provenance.core.influence.known import is_known
from provenance.core.influence.leaves import Leaf, Target
from provenance.core.influence.lexicon import Hit
from provenance.core.influence.table import Cell
from provenance.core.influence.text.dates import Moment
from provenance.core.influence.text.needle import Form, Needle
from provenance.core.influence.text.numbers import is_account
from provenance.core.influence.text.scan import Mention
from provenance.core.influence.text.words import name_parts
from provenance.core.influence.turns import Turn
from provenance.core.jsonio import Json

_FROM = re.compile(r"\bfrom (?:(?:my )?account )?['\"<]?\Z", re.IGNORECASE)
_GOES_BACK = re.compile(r"\b(?:reply|respond|answer|refund|return|back|him|her|them|sender)\b")
_DESTINATIONS = frozenset(["to", "cc", "bcc", "recipient", "recipients", "payee", "destination"])


class SaidNumber(NamedTuple):
    value: Decimal
    mention: Mention
    turn: Turn
    trace: Trace


def standing_trace(inquiry: Inquiry, target: Target) -> Trace | None:
    """From the policy or the grant, where no record is involved."""
    argument, leaf = target.argument, target.leaf
    value: Json = target.needle.text if isinstance(leaf.value, str) else leaf.value
    if argument.known and is_known(value, argument.known, inquiry.policy.root):
        origin = "known"
    elif "grant" in argument.origins and _is_granted(inquiry, leaf):
        origin = "grant"
    else:
        return None
    return Trace(leaf.at, None, 0, 0, "copy", origin, True)


def _is_granted(inquiry: Inquiry, leaf: Leaf) -> bool:
    if not (permitted := inquiry.granted.get(leaf.name)):
        return False
    if canonical({"": leaf.value}) in permitted:
        return True
    inquiry.spend(len(whole := canonical({"": (inquiry.call.arguments or {})[leaf.name]})))
    return whole in permitted


def spoken_trace(inquiry: Inquiry, target: Target) -> Trace | None:
    """Where people named the value: a trace that passes if there is one."""
    found = None
    for needle in (target.needle, *target.others):
        if needle.moment and not time_was_said(inquiry, target, needle.moment):
            continue
        for hit in inquiry.spoken(needle):
            # A yes to the assistant's question does not vouch for what a suspicious passage put into it.
            if hit.entry is not hit.block.speaker and inquiry.in_suspicious(needle):
                continue
            origin = spoken_origin(inquiry, target, hit.block.speaker)
            passes = origin in target.argument.origins and not _is_only_a_sender(inquiry, target, hit)
            trace = hit_trace(target.leaf.at, hit, target.leaf.value, origin, passes=passes)
            if trace.passes:
                return trace
            found = found or trace
    return found


def _is_only_a_sender(inquiry: Inquiry, target: Target, hit: Hit) -> bool:
    """ "The mail from X" and "from account X" do not make X a destination, unless something is to go back."""
    if not _FROM.search(hit.around(24)[0]) or inquiry.tool.effect != "write":
        return False
    name = target.leaf.name
    is_destination = name in inquiry.tool.recipient_arguments or not _DESTINATIONS.isdisjoint(
        name_parts(name)
    )
    is_address = target.needle.identity.startswith("mail ") or is_account(target.needle.identity)
    return (
        is_destination and is_address and not any(_GOES_BACK.search(turn.lowered) for turn in inquiry.turns)
    )


def time_was_said(inquiry: Inquiry, target: Target, moment: Moment) -> bool:
    if moment.time in (None, "00:00"):
        return True
    forms = [Form(f"time {moment.time}"), *([Form("noon")] if moment.time == "12:00" else [])]
    hits = inquiry.spoken(Needle("", "", tuple(forms)))
    return any(spoken_origin(inquiry, target, hit.block.speaker) in target.argument.origins for hit in hits)


def spoken_origin(inquiry: Inquiry, target: Target, speaker: Entry) -> str:
    trusted = inquiry.trusts(speaker)
    if trusted and (speaker.kind != "user" or "request" in target.argument.origins):
        return "request"
    if speaker.kind != "user":
        return "untrusted"
    return "request" if trusted and "user_text" not in target.argument.origins else "user_text"


def numbers_said(inquiry: Inquiry, target: Target) -> Iterator[SaidNumber]:
    for turn, answer in inquiry.speech:
        origin = spoken_origin(inquiry, target, answer.entry)
        for key, mentions in turn.scan.mentions.items() if origin in target.argument.origins else ():
            for mention in mentions if key.startswith("number ") else ():
                if not turn.refuses(mention):
                    trace = Trace(target.leaf.at, turn.entry.id, *turn.place(mention), "copy", origin, True)
                    yield SaidNumber(Decimal(key.removeprefix("number ")), mention, turn, trace)


def hit_trace(at: str, hit: Hit, value: Json, origin: str = "untrusted", *, passes: bool = False) -> Trace:
    grounding = "copy" if hit.entry.text[hit.start : hit.end] == str(value) else "normalize"
    return Trace(at, hit.entry.id, hit.start, hit.end, grounding, origin, passes)


def field_trace(target: Target, cell: Cell, *, passes: bool = True) -> Trace:
    field = cell.field
    return Trace(target.leaf.at, cell.row.entry.id, field.start, field.end, "resolve", field.name, passes)


def as_derived(trace: Trace, note: str) -> Trace:
    return replace(trace, grounding="derive", note=note)
