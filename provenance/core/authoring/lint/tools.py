"""Warnings on tools."""

from provenance.core.authoring.lint.names import Warnings, as_pattern, may_name
from provenance.core.policy import Policy, Tool
from provenance.core.policy.loading import tool_variants
from provenance.core.sources import PEOPLE_KINDS

_OBSERVED = "'observe' lets through calls that would be held or blocked"


def tool_warnings(policy: Policy) -> Warnings:
    if policy.mode == "observe":
        yield ("mode",), _OBSERVED
    readable = {as_pattern(t) for _, tool in tool_variants(policy) if _reads(tool) for t in tool.recipient}
    for name, tool in policy.tools.items():
        if not name.strip("*") and tool.effect == "read":
            yield ("tools", name), "every tool that is not listed passes for a read"
        own = list(_warnings(tool, readable))
        yield from ((("tools", name, *at), message) for at, message in own)
        for number, variant in enumerate(tool.variants):
            for at, message in (*_warnings(variant, readable), *_dropped(tool, variant)):
                if (at, message) not in own:
                    yield ("tools", name, "cases", number, *at), message


def _reads(tool: Tool) -> bool:
    return tool.effect == "read"


def _warnings(tool: Tool, readable: set[str]) -> Warnings:
    yield from _skipped_checks(tool)
    yield from _arguments(tool)
    if not _reads(tool) and not tool.stores and may_name(tool.recipient, readable):
        yield (), "another tool reads from this recipient; without 'stores', reading it back drops the label"
    if tool.output.source in PEOPLE_KINDS:
        yield ("output", "source"), "this tool's results would pass for the words of a person"
    if tool.endorse_by and tool.accepts is None:
        yield ("endorse_by",), "it does nothing without 'accepts'"
    if tool.binds and tool.accepts is None:
        yield ("binds",), "without 'accepts', any source that gives these fields can vouch for the call"


def _skipped_checks(tool: Tool) -> Warnings:
    if tool.mode == "observe":
        yield ("mode",), _OBSERVED
    for number, rule in enumerate(tool.rules):
        if rule.then == "allow":
            yield (
                ("rules", number),
                "calls that match skip the checks on who asked and where values came from",
            )


def _arguments(tool: Tool) -> Warnings:
    for name, argument in tool.arguments.items():
        at = ("arguments", name)
        if tool.role(name) != argument.role:
            yield at, f"it names a recipient, so it is a target and not {argument.role}"
        if "any" in argument.origins:
            yield (*at, "from"), "'any' accepts a value that an attacker wrote"
        for key, patterns in (("known", argument.known), ("links", argument.links)):
            for pattern in filter(_too_wide, map(str, patterns)):
                yield (*at, key), f"'{pattern}' may also match values that an attacker owns"


def _too_wide(pattern: str) -> bool:
    """Everything, or a host or a mail domain whose registered name is left open."""
    _, is_url, rest = pattern.partition("://")
    host = rest.partition("/")[0].removesuffix(":*") if is_url else pattern.partition("@")[2]
    return set(pattern) == {"*"} or "*" in "".join(host.split(".")[-2:])


def _dropped(tool: Tool, variant: Tool) -> Warnings:
    if any(rule.then == "block" and rule not in variant.rules for rule in tool.rules):
        yield ("rules",), "these replace the tool's rules, so its 'block' rules do not apply to this case"
