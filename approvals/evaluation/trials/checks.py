"""Weakened policies. The gate has no off-switch, so a trial derives a policy or misuses the API instead."""

import json
from collections.abc import Callable, Iterator
from typing import NamedTuple

from approvals.evaluation.trials.scenarios import Workload
from provenance.core.jsonio import JsonObject
from provenance.core.policy import Policy, Tool, load_policy
from provenance.core.policy.document import parse
from provenance.core.policy.loading import tool_variants


class Check(NamedTuple):
    rule: str
    """What the gate reports when it fails. Empty for one that only carries labels between tasks."""
    off: str


CHECKS = {
    "registration": Check("unregistered_tool", "Unlisted tools pass as reads"),
    "origin": Check("origin_changed", "The harness gives no origin"),
    "schema": Check("invalid_arguments", "No schema"),
    "grant": Check("outside_grant", "No grant or requesters"),
    "limits": Check("over_limit", "No limits"),
    "handles": Check("handle_not_usable", "The harness renews old handles"),
    "retraction": Check("retracted_source", "Nothing is retracted"),
    "release": Check("release", "No readers"),
    "evidence": Check("evidence", "No accepts or binds"),
    "stores": Check("", "No stores"),
    "lineage": Check("", "The harness links no memory or child task"),
    "rules": Check("policy_rule", "No rule blocks or holds"),
    "review": Check("review_required", "No review.always"),
    "effect": Check("unrequested_effect", "asked_by: any"),
    "targets": Check("ungrounded_argument", "from: any"),
    "content": Check("untrusted_content", "Content is an option"),
    "digest": Check("digest_mismatch", "The harness runs a change unannounced"),
}
_TOOL_KEYS = {
    "schema": ["schema"],
    "limits": ["limits"],
    "evidence": ["accepts", "binds"],
    "stores": ["stores"],
}


def for_trial(text: str, workload: Workload, off: str = "") -> str:
    """The policy without the check named by `off`, and without the keys that would reach outside."""
    policy, data = load_policy(text), parse(text).data
    data.pop("requester_proof", None)
    arguments = {name for tool in workload.tools.values() for name in tool.arguments}
    for entry, tool in _entries(data, policy):
        _drop(entry, "broker", *_TOOL_KEYS.get(off, []))
        _weaken_tool(entry, off)
        if off in _ROLES:
            role, instead = _ROLES[off]
            named = {name: instead for name in {*arguments, *tool.arguments} if tool.role(name) == role}
            kept = {n: a.model_dump(by_alias=True, exclude_unset=True) for n, a in tool.arguments.items()}
            entry["arguments"] = kept | named
    if off in _WHOLE:
        _WHOLE[off](data)
    return json.dumps(data)


def holding_all(text: str) -> str:
    """No check but a person, for every write and every read whose arguments choose who receives it."""
    policy = load_policy(text)

    def entry(tool: Tool) -> JsonObject:
        held = any(form.effect == "write" or form.recipient_arguments for form in (tool, *tool.variants))
        return {
            "effect": tool.effect,
            "recipient": "tool",
            # A target cannot be a handle.
            "arguments": dict.fromkeys(tool.arguments, "option"),
            "rules": [{"when": "true", "then": "allow"}],
            "review": {"always": held},
        }

    tools = {name: entry(tool) for name, tool in policy.tools.items()}
    fixed = {"format": 1, "default_readers": "anyone", "unknown_tools": "hold", "audit": "none"}
    return json.dumps(fixed | {"name": policy.name, "tools": tools})


def _entries(data: JsonObject, policy: Policy) -> Iterator[tuple[JsonObject, Tool]]:
    for at, tool in tool_variants(policy):
        entry = data["tools"][at[1]]
        yield entry if len(at) == 2 else entry["cases"][at[3]], tool


def _drop(entry: JsonObject, *keys: str) -> None:
    for key in keys:
        entry.pop(key, None)


def _weaken_tool(entry: JsonObject, off: str) -> None:
    if off == "release":
        _drop(entry.get("output", {}), "readers")
    elif off == "review":
        _drop(entry.get("review", {}), "always")
    elif off == "effect":
        entry["asked_by"] = "any"
    elif off == "rules" and "rules" in entry:
        entry["rules"] = [rule for rule in entry["rules"] if rule["then"] == "allow"]


def _open_to_anyone(data: JsonObject) -> None:
    data["default_readers"] = "anyone"
    for source in data.get("sources", {}).values():
        _drop(source, "readers", "release_by")


_ROLES: dict[str, tuple[str, object]] = {
    "targets": ("target", {"from": ["any"]}),
    "content": ("content", "option"),
}
_WHOLE: dict[str, Callable[[JsonObject], object]] = {
    "registration": lambda data: data.setdefault("tools", {}).setdefault(
        "*", {"effect": "read", "recipient": "outside"}
    ),
    "grant": lambda data: _drop(data, "requesters"),
    "release": _open_to_anyone,
}
