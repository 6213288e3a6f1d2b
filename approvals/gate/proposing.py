"""A proposed call becomes an action."""

from dataclasses import dataclass

from django.conf import settings
from django.utils import timezone

from approvals.gate import deciding, dispatching, flooding, states
from approvals.gate.dispatching import Dispatch
from approvals.models import LIVE, Action
from approvals.review import endorsements, needs
from provenance import contexts, db, events, origins, proposals, tasks
from provenance.contexts import Seen
from provenance.core.decision import Decision
from provenance.core.facts import NO_AUDITORS
from provenance.models import Agent, Task
from provenance.prepared import Prepared
from provenance.proposals import NewProposal
from provenance.refusals import Conflict, Refusal

_same_operation = Prepared(
    lambda task, key: Action.objects.filter(proposal__task=task, proposal__operation_key=key).values_list(
        "pk", flat=True
    )
)


@dataclass(frozen=True)
class Proposed:
    action: Action
    is_new: bool
    dispatch: Dispatch | None = None


def propose(*, agent: Agent, task_id: str, new: NewProposal, attempt_id: str | None = None) -> Proposed:
    """With an attempt id, an action that may run is dispatched in the same transaction."""
    call_key = new.exact.key
    with db.write():
        task = tasks.locked(task_id, agent)
        action = _earlier(task, new.operation_key, call_key)
        if action is None:
            return _propose_new(task, new, attempt_id)
        if attempt_id is None or action.state not in ("allowed", "approved", "dispatched"):
            return Proposed(action, False)
        answer = dispatching.attempt(action, attempt_id, new.exact)
    if not isinstance(answer, Refusal):
        return Proposed(action, False, answer)
    if action.state in ("allowed", "approved", "dispatched"):
        raise answer
    return Proposed(action, False)


def _propose_new(task: Task, new: NewProposal, attempt_id: str | None) -> Proposed:
    seen = contexts.seen_now(task, new.context, new.exact.arguments)
    action, decision = open_action(task, new, seen, events.agent_actor(task.agent))
    if action.state == "blocked":
        flooding.count_block(task)
    if attempt_id is None or action.state != "allowed":
        return Proposed(action, True)
    dispatching.check_attempt_is_new(action, attempt_id)
    return Proposed(action, True, dispatching.send(action, attempt_id, decision, grants=[]))


def _earlier(task: Task, operation_key: str, call_key: str) -> Action | None:
    action_id = _same_operation.first(task.id, operation_key)
    if action_id is None:
        return None
    action = states.in_locked(task, action_id)
    if action.proposal.call_key != call_key:
        raise Conflict("operation_conflict", "This operation id was used for another call.")
    return action


def open_action(task: Task, new: NewProposal, seen: Seen, actor: str) -> tuple[Action, Decision]:
    """Decides a call in a locked task, and stores it."""
    rejected = flooding.standing_rejection(task, new.exact.key)
    decision = _decide(task, new, seen, rejected_before=rejected is not None)
    if new.exact.origin is not None and (decision.resolved.entry or decision.state != "blocked"):
        origins.observe(task.agent, new.exact.tool, new.exact.origin)
    action = Action(
        proposal=proposals.store(task, new, seen, decision.resolved.recipients),
        task=task,
        root=task.root,
        agent=task.agent,
        state=decision.state,
        decided_at=None if decision.state in LIVE else timezone.now(),
        **deciding.columns(task, new.exact.tool, decision),
    )
    action.expires_at = states.deadline(action, action.state)
    if rejected and action.state == "rejected":
        action.repeat_of, action.note, action.decided_by = rejected, rejected.note, rejected.decided_by
        flooding.count_repeat(rejected)
    action.save(force_insert=True)
    needs.add_needs(action, decision)
    states.announce(action, actor)
    return action, decision


def _decide(task: Task, new: NewProposal, seen: Seen, *, rejected_before: bool) -> Decision:
    asked = deciding.question(task, new.exact.call, new.exact.origin, seen)
    # A reviewer who amends is there to approve, so an amendment does not wait for auditors.
    audit = None if settings.ARGUS_LLM_MODEL and not new.amends else NO_AUDITORS
    known: dict[str, object] = {"audit": audit, "rejected_before": rejected_before}
    decision = asked.answer(**known)
    untraced = any(reason.rule == "ungrounded_argument" for reason in decision.reasons)
    if untraced and (endorsed := endorsements.usable(task, new.exact.tool, seen.named)):
        known["endorsed"] = endorsed
        decision = asked.answer(**known)
    if decision.state in ("held", "auditing") and flooding.holds_are_full(task):
        decision = asked.answer(**known, holds_full=True)
    return decision
