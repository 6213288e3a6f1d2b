"""Erasing the content of one tree of tasks. Labels, edges, digests and decisions stay."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from approvals.console.models import Reveal, Triage
from approvals.gate import states
from approvals.models import LIVE, Action, Attempt, EndorsedValue, Need, Review
from provenance import events, indexes, policies
from provenance.auditors import opinions
from provenance.core.decision.limits import amount
from provenance.core.jsonio import Json, JsonObject
from provenance.fields import is_id
from provenance.models import EventKind, Mark, Proposal, Record, Task

_GONE = "Its details have been erased."
_RECORD_KEEPS = ("source", "version", "rewritten", "steered", "failed")


def erase(root: Task) -> None:
    """Call with the root locked. The tree is closed first, so that nothing is decided on what is left."""
    tasks, actions = Task.objects.filter(root=root), Action.objects.filter(root=root)
    _close(tasks, actions)
    _rewrite(tasks, "details", _task)
    records = Record.objects.filter(task__in=tasks)
    counts = {"records": records.update(content=None, reading=None), "actions": actions.count()}
    _rewrite(records, "details", _record)
    Mark.objects.filter(record__in=records).update(why="")
    opinions.erase(list(tasks.values_list("id", flat=True)))
    _erase_actions(actions)
    _erase_what_people_wrote(actions)
    events.record(EventKind.CONTENT_ERASED, root.id, events.ARGUS, **counts, **events.about_task(root))


def _close(tasks: QuerySet[Task], actions: QuerySet[Action]) -> None:
    for action in actions.filter(state__in=LIVE).select_related("proposal", "task__agent"):
        states.move(action, "expired", events.ARGUS)
    tasks.filter(closed_at=None).update(closed_at=timezone.now())
    for task_id in tasks.values_list("id", flat=True):
        indexes.forget(task_id)


def _erase_actions(actions: QuerySet[Action]) -> None:
    for action in list(actions.select_related("agent__policy")):
        _rewrite(Proposal.objects.filter(id=action.id), "body", partial(_proposal, action))
    _rewrite(actions, "decision", lambda old: old | {"reasons": _reasons(old["reasons"]), "traces": []})
    _rewrite(actions, "audit", lambda old: old and _reasons(old))
    _rewrite(Attempt.objects.filter(action__in=actions), "details", lambda old: old | {"receipt": None})
    Need.objects.filter(action__in=actions).update(covers={"sources": [], "recipients": [], "why": []})


def _erase_what_people_wrote(actions: QuerySet[Action]) -> None:
    _rewrite(actions, "note", lambda old: old | {"comment": ""})
    Review.objects.filter(action__in=actions).update(comment="", endorses=[])
    endorsed = EndorsedValue.objects.filter(need__action__in=actions)
    endorsed.update(details={"tool": "", "argument": "", "value": None}, uses_left=0)
    Triage.objects.filter(action__in=actions).update(note="")
    Reveal.objects.filter(action__in=actions).update(reason="")


def _rewrite(rows: QuerySet[Any], column: str, change: Callable[[Json], Json]) -> None:
    """One row at a time, since one can hold megabytes."""
    for pk in list(rows.values_list("pk", flat=True)):
        row = rows.model.objects.filter(pk=pk)
        row.update(**{column: change(row.values_list(column, flat=True).get())})


def _task(old: JsonObject) -> JsonObject:
    return {"requester": old["requester"], "attributes": {}, "grants": [{}], "asks": [], "proof": None}


def _record(old: JsonObject) -> JsonObject:
    return {name: old[name] for name in _RECORD_KEEPS if name in old} | {"sha256": None}


def _reasons(old: list[JsonObject]) -> list[JsonObject]:
    rules = dict.fromkeys(reason["rule"] for reason in old)
    return [{"rule": rule, "argument": None, "message": _GONE} for rule in rules]


def _proposal(action: Action, old: JsonObject) -> JsonObject:
    """A key that is not named here is emptied, so one that is added later is erased too."""
    return dict.fromkeys(old) | {
        "operation_id": "",
        "tool": action.entry,
        "arguments": _still_counted(action, old["arguments"] or {}),
        "recipients": [],
        "handles": {},
        "canonical": "",
        "context": old["context"] and [name for name in old["context"] if is_id(name)],
        "amends": old["amends"],
    }


def _still_counted(action: Action, arguments: JsonObject) -> JsonObject:
    """The amounts that a limit sums. To erase those would hand the agent its allowance back."""
    policy = policies.current(action.agent)
    if action.dispatched_at is None or action.entry not in policy.tools:
        return {}
    cases = [None, *range(len(policy.tools[action.entry].cases))]
    limits = [limit for case in cases for limit in policy.tool_at(action.entry, case).limits]
    summed = {name for limit in limits if limit.per != "task" for name in limit.sum}
    return {name: arguments[name] for name in summed if amount(arguments.get(name)) is not None}
