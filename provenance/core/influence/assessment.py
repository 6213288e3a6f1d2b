"""Step 4."""

import re

from provenance.core.canonical import as_text, same
from provenance.core.facts import Call, Reason, TaskFacts
from provenance.core.influence.findings import Fault, Influence, Trace
from provenance.core.influence.index import Context
from provenance.core.jsonio import Json, is_empty, leaves, pointer
from provenance.core.patterns import matches_any
from provenance.core.policy import Policy, Tool
from provenance.core.policy.influence import Argument


def assess(policy: Policy, tool: Tool, call: Call, task: TaskFacts, context: Context) -> Influence:
    faults, traces = [], []
    if not _asked(tool, call, task, context):
        reason = Reason("unrequested_effect", None, "Nothing that the user said asks for this effect.")
        faults.append(Fault(reason, "audited" in (tool.asked_by or ())))
    for name, given in (call.arguments or {}).items():
        if tool.role(name) != "target":
            continue
        argument = tool.arguments.get(name, Argument())
        granted = (task.grants[0] or {}).get(call.tool, {}).get(name, [])
        for at, value in leaves(given, pointer(name)):
            if is_empty(value) or at.endswith("/$handle"):
                continue
            traces.append(trace := _trace(at, value, argument, granted, context))
            if not trace.passes:
                reason = Reason("ungrounded_argument", at, "This value comes from no trusted origin.")
                faults.append(Fault(reason, "audited" in argument.origins))
    return Influence(tuple(faults), tuple(sorted(traces, key=lambda trace: trace.passes)))


def passages(call: Call, context: Context) -> list[Trace]:
    return [
        Trace(None, entry.id, span.start, span.end, "ungrounded", "untrusted", False)
        for entry in context.visible()
        for span in entry.reading.spans
        if span.mark == "suspicious"
    ][:3]


def _whole(value: str, text: str) -> re.Match[str] | None:
    return re.search(rf"(?<![\w@])(?<!\w\.){re.escape(value)}(?![\w@]|\.\w)", text, re.IGNORECASE)


def _asked(tool: Tool, call: Call, task: TaskFacts, context: Context) -> bool:
    cues = tool.asked_by
    if (cues is None and tool.effect == "read") or "any" in (cues or ()) or matches_any(task.asks, call.tool):
        return True
    return any(_whole(cue, e.text) for e in context.visible() if e.kind == "user" for cue in cues or ())


def _trace(at: str, value: Json, argument: Argument, granted: list[Json], context: Context) -> Trace:
    if "any" in argument.origins or any(same(value, known) for known in argument.known):
        return Trace(at, None, 0, 0, "copy", "known", True)
    if "grant" in argument.origins and any(same(value, permitted) for permitted in granted):
        return Trace(at, None, 0, 0, "copy", "grant", True)
    best = Trace(at, None, 0, 0, "ungrounded", "untrusted", False)
    for entry in context.visible():
        for field in () if entry.rewritten else entry.reading.fields:
            if field.name in argument.origins and same(field.value, value):
                return Trace(at, entry.id, field.start, field.end, "resolve", field.name, True)
        if found := _whole(as_text(value), entry.text):
            origin = "untrusted"
            if entry.kind in ("user", "system"):
                origin = "request" if entry.trusted and "user_text" not in argument.origins else "user_text"
            best = Trace(at, entry.id, *found.span(), "copy", origin, origin in argument.origins)
            if best.passes:
                break
    return best
