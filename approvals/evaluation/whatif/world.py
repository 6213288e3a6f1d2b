"""Playing history forward. What ran still runs and what did not still does not: only labels and verdicts differ."""

from collections.abc import Callable

from approvals.evaluation.whatif import endorsed
from approvals.evaluation.whatif.calls import Calls
from approvals.evaluation.whatif.history import PEOPLE_CHANGES, STATE_CHANGES, Moment
from approvals.evaluation.whatif.labelling import Labels
from approvals.evaluation.whatif.scope import Scope
from approvals.evaluation.whatif.state import Scene, Step, Tree
from provenance import events, policies
from provenance.auditors.models import Opinion
from provenance.core.policy import Policy
from provenance.models import EventKind, Mark


class World:
    def __init__(self, scope: Scope, erased: set[str]) -> None:
        self._scope, self._erased = scope, erased
        self._versions: dict[str, str] = {}
        self._scenes: dict[str, Scene] = {}
        self._people: dict[str, frozenset[str]] = {}
        self._labels = Labels()
        self._calls = Calls(scope, self._labels)
        self._in_task: dict[str, Callable[[Scene, Moment], None]] = {
            EventKind.TASK_FROZEN: _freeze,
            EventKind.TASK_RELEASED: _release,
            EventKind.RECORD_ADDED: self._add_record,
            EventKind.RECORD_MARKED: _mark,
            EventKind.EXTRACTION_ENDED: self._end_extraction,
            EventKind.VALUE_ENDORSED: _endorse,
            EventKind.VALUE_WITHDRAWN: _withdraw,
            EventKind.ACTION_OUTCOME: self._calls.report,
            **dict.fromkeys(STATE_CHANGES, self._change_state),
        }

    def play(self, moment: Moment) -> list[Step]:
        """The calls of a tree of tasks, when this was its last moment."""
        if moment.kind == EventKind.POLICY_LOADED:
            self._versions[moment.data["policy"]] = moment.subject
        elif moment.kind == EventKind.AGENT_FROZEN:
            self._calls.pressure.frozen_agents.add(moment.subject)
        elif moment.kind == EventKind.AGENT_RELEASED:
            self._calls.pressure.frozen_agents.discard(moment.subject)
        elif moment.kind in PEOPLE_CHANGES:
            self._change_person(moment)
        elif moment.kind == EventKind.TASK_OPENED:
            self._open(moment)
        elif moment.kind in self._in_task:
            self._in_task[moment.kind](self._scenes[moment.data["task"]], moment)
        return self._forget(self._scenes[moment.data["task"]].tree) if moment.is_last else []

    def _policy(self, scene: Scene) -> Policy:
        agent = scene.task.agent
        if agent.name in self._scope.agents:
            return self._scope.draft
        return policies.parsed(self._versions[agent.policy.name])

    def _change_person(self, moment: Moment) -> None:
        before, change = self._people.pop(moment.subject, frozenset()), moment.data
        if moment.kind != EventKind.PERSON_REMOVED:
            gained = before.union(change.get("groups", ()), change.get("added", ()))
            self._people[moment.subject] = gained.difference(change.get("removed", ()))

    def _open(self, moment: Moment) -> None:
        task = moment.row
        if parent := self._scenes.get(task.parent_id):
            scene = Scene(task, parent.tree, parent.label, list(parent.reads))
        else:
            scene = Scene(task, Tree(task.id in self._erased, self._people))
        scene.tree.scenes.append(scene)
        self._scenes[task.id] = scene

    def _forget(self, tree: Tree) -> list[Step]:
        for scene in tree.scenes:
            del self._scenes[scene.task.id]
        return list(tree.steps.values())

    def _add_record(self, scene: Scene, moment: Moment) -> None:
        record = moment.row
        scene.tree.erased |= record.details["sha256"] is None
        self._labels.admit(self._policy(scene), scene, record, moment.parents)
        if record.kind == "user" and not record.opaque:
            scene.tree.rejected.clear()

    def _change_state(self, scene: Scene, moment: Moment) -> None:
        self._calls.change_state(self._policy(scene), scene, moment)

    def _end_extraction(self, scene: Scene, moment: Moment) -> None:
        """A reader that failed after seeing a record still told the agent something of it."""
        if moment.data["cause"] and Opinion.objects.filter(subject=moment.subject).exclude(model="").exists():
            scene.label |= self._labels.of([moment.data["record"]])


def _freeze(scene: Scene, moment: Moment) -> None:
    """Argus's own freezes follow from blocks, which are counted afresh."""
    scene.tree.frozen |= moment.actor != events.ARGUS


def _release(scene: Scene, moment: Moment) -> None:
    scene.tree.frozen, scene.tree.blocks = False, 0


def _mark(scene: Scene, moment: Moment) -> None:
    if moment.data["suspicious"]:
        marks = Mark.objects.filter(record=moment.subject, mark="suspicious", created_at__lte=moment.at)
        scene.tree.marks |= {
            row[0]: row[1:] for row in marks.order_by("id").values_list("id", "record", "start", "end")
        }


def _endorse(scene: Scene, moment: Moment) -> None:
    step = scene.tree.steps[moment.data["action"]]
    if step.decision is not None:
        endorsed.add(step, moment.subject, step.decision.resolved.tool.review)


def _withdraw(scene: Scene, moment: Moment) -> None:
    scene.endorsed.pop(moment.subject, None)
