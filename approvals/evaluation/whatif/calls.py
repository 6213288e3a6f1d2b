"""Following each call through its life, and deciding it wherever the server did."""

from collections.abc import Callable

from approvals.evaluation.whatif import contexts, endorsed
from approvals.evaluation.whatif.flooding import Pressure
from approvals.evaluation.whatif.history import STATE_CHANGES, Moment
from approvals.evaluation.whatif.judging import Judge
from approvals.evaluation.whatif.labelling import Labels
from approvals.evaluation.whatif.scope import Scope
from approvals.evaluation.whatif.state import Erased, Scene, Step
from approvals.evaluation.whatif.usage import Meter
from approvals.evaluation.whatif.verdicts import Verdict
from provenance import labels
from provenance.core.decision import resolve
from provenance.core.jsonio import JsonObject
from provenance.core.policy import Policy
from provenance.core.sources import under_policy

_VOIDED_BY_POLICY = "It no longer passes the policy."


class Calls:
    def __init__(self, scope: Scope, fresh: Labels) -> None:
        self._scope, self._labels = scope, fresh
        self._meter, self.pressure = Meter(scope.draft), Pressure()
        self._judge = Judge(scope.draft, self._meter, self.pressure)

    def change_state(self, policy: Policy, scene: Scene, moment: Moment) -> None:
        state, step = STATE_CHANGES[moment.kind], scene.tree.steps.get(moment.subject)
        if step is None:
            step = scene.tree.steps[moment.subject] = self._proposed(policy, scene, moment, state)
            _unless_erased(step, lambda: self._decide(step, moment))
            self.pressure.count_block(step, policy.flood)
        else:
            _unless_erased(step, lambda: self._decide_again(step, moment, state))
            if state == "dispatched":
                self._dispatch(policy, step, moment)
            elif state == "rejected" and step.verdict.state == "held":
                scene.tree.rejected.add(step.action.proposal.call_key)
        step.last_event = moment.number
        self.pressure.follow(step, state)

    def report(self, scene: Scene, moment: Moment) -> None:
        step = scene.tree.steps[moment.subject]
        step.attempts[moment.data["attempt"]] = moment.data["status"]
        if set(step.attempts.values()) == {"not_sent"}:
            self._meter.give_back(scene.task, self._entry(step), step.action.id)

    def _proposed(self, policy: Policy, scene: Scene, moment: Moment, state: str) -> Step:
        action, agent = moment.row, scene.task.agent
        scene.tree.erased |= not action.proposal.body["canonical"]
        readable = self._scope.may_read(agent, action.proposal.label_id)
        hidden = "erased" if scene.tree.erased else "" if readable else "restricted"
        was = Verdict.announced(state, moment.data)
        if hidden:
            label = under_policy(policy, labels.get(action.proposal.label_id))
        else:
            label = self._labels.of_call(scene, action.proposal, missing="missing_provenance" in was.rules)
        listed = self._scope.covers(agent, moment.at)
        return Step(
            action, scene, label, moment.at, hidden, listed, was, moment.data["policy"], moment.number
        )

    def _decide(self, step: Step, moment: Moment) -> None:
        if step.listed and not step.hidden:
            step.decided(self._judge.first(step, moment), afresh=True)

    def _decide_again(self, step: Step, moment: Moment, state: str) -> None:
        now = _decided_again(step, moment, state)
        if now is None:
            return
        audited = step.was.state == "auditing"
        was = now if audited else step.was | now
        if was != step.was:
            step.was, step.version = was, moment.data["policy"]
        if step.would and step.would.state not in ("blocked", "rejected") and not step.hidden:
            step.decided(self._judge.again(step, moment), afresh=audited and step.would.state == "auditing")

    def _dispatch(self, policy: Policy, step: Step, moment: Moment) -> None:
        def read_afresh() -> None:
            call, task = step.action.proposal.call, step.scene.facts(policy)
            step.sent = resolve(policy, call, task, contexts.handles_of(step))

        if not step.hidden:
            _unless_erased(step, read_afresh)
        earlier = set(step.attempts.values())
        step.attempts[moment.data["attempt"]] = "unknown"
        self._labels.dispatch(step, moment.data["attempt"])
        # A call that the draft blocks would have used nothing up.
        if step.verdict.state == "blocked":
            return
        if earlier <= {"not_sent"}:
            self._meter.count(step.scene.task, self._entry(step), step.action.id, moment.at, _amounts(step))
        if not earlier:
            endorsed.spend(step)

    def _entry(self, step: Step) -> str | None:
        return step.sent.entry if step.sent else self._scope.draft.entry_for(step.action.entry)


def _decided_again(step: Step, moment: Moment, state: str) -> Verdict | None:
    """What the server concluded, if this event comes from its deciding the call once more."""
    if state == "dispatched":
        at_once = moment.number == step.last_event + 1
        said = Verdict.announced("allowed", moment.data)
        return None if step.attempts or (at_once and said == step.was) else said
    if state == "voided":
        blocked = moment.data.get("cause") == _VOIDED_BY_POLICY
        return Verdict.announced("blocked", moment.data) if blocked else None
    if state in ("allowed", "held"):
        said = Verdict.announced(state, moment.data)
        return None if said == step.was else said
    return None


def _amounts(step: Step) -> JsonObject:
    """Of a call that the person may not read, only what the policy of the time already summed."""
    arguments = step.action.proposal.arguments or {}
    if step.hidden != "restricted":
        return arguments
    return {name: arguments.get(name) for limit in step.action.tool.limits for name in limit.sum}


def _unless_erased(step: Step, work: Callable[[], None]) -> None:
    """Retention runs beside a replay, so content can go at any moment."""
    try:
        work()
    except Erased:
        step.scene.tree.erased = True
        step.hidden, step.would, step.decision, step.sent = "erased", None, None, None
