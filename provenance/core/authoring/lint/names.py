"""Comparing names before there are arguments to fill their templates."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from provenance.core.patterns import matches
from provenance.core.policy.document import Location
from provenance.core.templates import template

Warnings: TypeAlias = Iterator[tuple[Location, str]]


def as_pattern(name_template: str) -> str:
    return "*".join(template(name_template).texts)


def overlap(first: str, second: str) -> bool:
    """Whether some name fits both patterns."""
    if "*" not in first or "*" not in second:
        return matches(first, second) or matches(second, first)
    short_head, long_head = sorted((first.partition("*")[0], second.partition("*")[0]), key=len)
    short_tail, long_tail = sorted((first.rpartition("*")[2], second.rpartition("*")[2]), key=len)
    return long_head.startswith(short_head) and long_tail.endswith(short_tail)


def may_name(name_templates: Iterable[str], patterns: Iterable[str]) -> bool:
    names = [as_pattern(text) for text in name_templates]
    return any(overlap(name, pattern) for pattern in patterns for name in names)
