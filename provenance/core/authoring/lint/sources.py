"""Warnings on sources and their readers."""

from collections.abc import Iterator

from provenance.core.authoring.lint.names import Warnings, as_pattern, may_name
from provenance.core.labels import Restriction
from provenance.core.patterns import matches
from provenance.core.policy import Policy, Tool
from provenance.core.policy.document import Location
from provenance.core.policy.loading import tool_variants
from provenance.core.policy.model import Source
from provenance.core.policy.tool import REQUESTER
from provenance.core.sources import PEOPLE_KINDS, output_label, source_label
from provenance.core.spelling import suggestion

_BUILT_IN_RECIPIENTS = ("auditor", "outside")


def source_warnings(policy: Policy) -> Warnings:
    for name, source in policy.sources.items():
        for message in _trust(policy, name, source):
            yield ("sources", name), message
        yield from _unknown_readers(policy, ("sources", name, "readers"), source.readers)
    yield from _unknown_readers(policy, ("default_readers",), policy.default_readers)
    for at, restriction in _restrictions(policy):
        yield from _blind_reviewers(policy, at, restriction)


def _trust(policy: Policy, name: str, source: Source) -> Iterator[str]:
    if name in PEOPLE_KINDS and "trusted" not in source.model_fields_set:
        yield f"listing '{name}' makes it untrusted; write 'trusted: true', or 'trusted: false' if so meant"
    if source.trusted and not name.strip("*"):
        yield "every source is trusted, so no call is checked for what influenced it"
    if source.trusted and name not in PEOPLE_KINDS:
        for wider, other in policy.sources.items():
            if not other.trusted and matches(wider, name):
                yield f"it stays untrusted, because '{wider}' matches too and is not trusted"
    if source.release_by and "*" not in name and not source_label(policy, name).restrictions:
        yield "'release_by' does nothing while anyone may read this source; list its 'readers'"


def _unknown_readers(policy: Policy, at: Location, readers: list[str] | None) -> Warnings:
    recipients = {text for _, tool in tool_variants(policy) for text in tool.recipient}
    known = {*recipients, *policy.recipients, *_BUILT_IN_RECIPIENTS}
    for number, reader in enumerate(readers or ()):
        if ":" not in reader and reader not in known and not may_name(recipients, [reader]):
            hint = suggestion(reader, known) or f"; people are written 'group:{reader}'"
            yield (*at, number), f"no tool has the recipient '{reader}'{hint}"


def _restrictions(policy: Policy) -> Iterator[tuple[Location, Restriction]]:
    places: dict[str, Location] = {"": ("default_readers",)}
    places |= {name: ("sources", name) for name in policy.sources}
    for name, at in places.items():
        yield from ((at, restriction) for restriction in source_label(policy, name).restrictions)
    for at, tool in tool_variants(policy):
        if tool.output.readers is not None:
            source = as_pattern(tool.output.source or str(at[1]))
            label = output_label(policy, [source], [as_pattern(text) for text in tool.output.readers])
            for restriction in label.restrictions - source_label(policy, source).restrictions:
                yield (*at, "output", "readers"), restriction


def _blind_reviewers(policy: Policy, at: Location, restriction: Restriction) -> Warnings:
    blind: dict[str, str] = {}
    for (_, name, *_), tool in tool_variants(policy):
        if restriction.release_by or all(may_name([text], restriction.readers) for text in _certain(tool)):
            for group in _deciders(tool):
                if not restriction.shows_to(frozenset([group])):
                    blind.setdefault(group, str(name))
    for group, name in blind.items():
        cause = f"once this is read, the group '{group}' cannot see a held call of '{name}'"
        yield at, f"{cause} and can only reject it; add 'group:{group}' to the readers"


def _certain(tool: Tool) -> list[str]:
    """The recipients of every call. One template among several may give none."""
    return tool.recipient if len(tool.recipient) == 1 else [t for t in tool.recipient if "{" not in t]


def _deciders(tool: Tool) -> set[str]:
    groups = {rule.reviewers or tool.review.reviewers for rule in tool.rules if rule.then == "hold"}
    names = (*tool.arguments, *tool.recipient_arguments)
    checked = tool.effect == "write" or tool.asked_by or any(tool.role(name) == "target" for name in names)
    if checked or tool.cases or tool.review.always or any(limit.then == "hold" for limit in tool.limits):
        groups.add(tool.review.reviewers)
    return (groups | ({tool.endorse_by} if tool.endorse_by else set())) - {REQUESTER}
