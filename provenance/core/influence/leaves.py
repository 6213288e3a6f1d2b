"""The values in a call that must be traced."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from provenance.core import addresses
from provenance.core.influence.inquiry import Inquiry
from provenance.core.influence.text.links import pointers_in
from provenance.core.influence.text.needle import Needle, needle_for, unit_of
from provenance.core.influence.text.places import parse_emails
from provenance.core.influence.text.words import name_parts
from provenance.core.jsonio import Json, is_empty, pointer
from provenance.core.policy.influence import Argument

_DEFAULT = Argument()
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z_-]{0,39}\d?")
_SCHEMA_WORDS = """
account address amount body channel city code content count country currency data date description email end
event file first id ids item items key kind label last level line message mode name number order path
permission phone postal price product quantity qty recipient role sku start state status street subject text
time title to type unit url user value zip
"""
_STRUCTURAL = frozenset(_SCHEMA_WORDS.split())


class Leaf(NamedTuple):
    name: str
    """The argument that it lies in."""
    at: str
    shown_at: str
    """As much of `at` as holds nothing that the model made up."""
    slot: tuple[str, str]
    """The object that holds it, and its key there. The items of a list share a slot."""
    value: Json
    is_key: bool = False


class Target(NamedTuple):
    leaf: Leaf
    argument: Argument
    unit: str
    needle: Needle
    others: tuple[Needle, ...] = ()
    """Further ways to write it, such as a path from the root."""


def leaves_of(inquiry: Inquiry, role: str) -> Iterator[Leaf]:
    for name, value in (inquiry.call.arguments or {}).items():
        if inquiry.tool.role(name) == role:
            at = pointer(name)
            yield from _walk(inquiry, Leaf(name, at, at, ("", name), value))


def targets_of(inquiry: Inquiry) -> Iterator[Target]:
    """One for each leaf, or for each address in it."""
    for leaf in leaves_of(inquiry, "target"):
        argument = inquiry.tool.arguments.get(leaf.name, _DEFAULT)
        unit, value = argument.unit or unit_of(leaf.slot[1]), leaf.value
        emails = parse_emails(value) if isinstance(value, str) and "@" in value else []
        if emails and any(pointer.kind in ("link", "account") for pointer in pointers_in(value)):
            # A display name goes unchecked, so one that could send its reader somewhere counts as the value.
            emails = []
        for part in emails or [value]:
            others = (*_as_path(part, inquiry.policy.root), *inquiry.compounds.get(leaf.at, ()))
            yield Target(leaf, argument, unit, needle_for(part, unit), others)


def _walk(inquiry: Inquiry, leaf: Leaf) -> Iterator[Leaf]:
    value, whole = leaf.value, leaf.at == leaf.shown_at
    if isinstance(value, list):
        for number, item in enumerate(value):
            at = f"{leaf.at}/{number}"
            yield from _walk(
                inquiry, leaf._replace(at=at, shown_at=at if whole else leaf.shown_at, value=item)
            )
    elif isinstance(value, dict):
        for key, item in value.items() if value.keys() != {"$handle"} else ():
            at, is_data = leaf.at + pointer(key), _is_data(inquiry, key)
            shown_at = at if whole and not is_data else leaf.shown_at
            if is_data:
                yield Leaf(leaf.name, at, shown_at, (leaf.at, ""), key, is_key=True)
            yield from _walk(inquiry, Leaf(leaf.name, at, shown_at, (leaf.at, key), item))
    elif not is_empty(value):
        yield leaf


def _is_data(inquiry: Inquiry, key: str) -> bool:
    """A key such as `type` is structure. One such as an address, or that an outsider named, is a value."""
    if not _IDENTIFIER.fullmatch(key):
        return bool(key)
    if _STRUCTURAL.issuperset(name_parts(key)) or _declares(inquiry.tool.json_schema, key):
        return False
    hits = inquiry.in_untrusted(needle_for(key))
    return any(not hit.around(2)[1].lstrip("\"'").startswith(":") for hit in hits)


def _declares(schema: Json, key: str) -> bool:
    if isinstance(schema, dict):
        properties = schema.get("properties")
        return (isinstance(properties, dict) and key in properties) or _declares(list(schema.values()), key)
    return isinstance(schema, list) and any(_declares(part, key) for part in schema)


def _as_path(value: Json, root: str | None) -> tuple[Needle, ...]:
    if not isinstance(value, str) or "/" not in value or "://" in value:
        return ()
    try:
        path = addresses.path(value, root)
    except addresses.Unresolved:
        return ()
    spellings = [path, f"./{path}", *([f"{root.rstrip('/')}/{path}"] if root else [])]
    return tuple(needle_for(spelling) for spelling in spellings if spelling != value)
