"""A reviewer changes the arguments. That is a new action, checked from the start."""

from approvals.gate import proposing, states
from approvals.models import Action
from approvals.people.viewer import Viewer
from approvals.review import needs, voting
from approvals.review.voting import Vote
from provenance import contexts, db
from provenance.core.jsonio import JsonObject
from provenance.proposals import ExactCall, NewProposal
from provenance.refusals import Forbidden, Invalid


def amend(*, viewer: Viewer, action_id: str, cast: Vote, arguments: JsonObject) -> Action:
    """Returns the superseded action. Its replacement has this reviewer's approval and no other grant."""
    if cast.endorse:
        raise Invalid("invalid_request", "endorse goes with the decision approve.")
    with db.write():
        viewer, action = voting.open_for_review(viewer, action_id, cast)
        _check_authority(viewer, action)
        new = _amended(action, arguments)
        voting.write_review(viewer, action, cast)
        states.move(action, "superseded", viewer.actor, comment=cast.comment)
        seen = contexts.seen_by(action.task, action.proposal, arguments)
        replacement, _ = proposing.open_action(action.task, new, seen, viewer.actor)
        states.update(action, replaced_by=replacement)
        if replacement.state == "held":
            _approve(viewer, replacement, cast.comment)
        return action


def _check_authority(viewer: Viewer, action: Action) -> None:
    approvals = [need for need in needs.active(action) if need.kind == "approval"]
    bars = {need: needs.bar(viewer, need, action) for need in approvals}
    grantable = [need for need in approvals if bars[need] is None]
    if not grantable:
        raise Forbidden("forbidden", next(iter(bars.values()), None) or "Only an approver may amend a call.")
    if all(need.step_up for need in grantable) and not viewer.fresh_factor:
        raise Forbidden("step_up_required", "This takes a fresh second factor, in the browser.")


def _amended(action: Action, arguments: JsonObject) -> NewProposal:
    body = action.proposal.body
    exact = ExactCall(body["tool"], arguments, body["preconditions"], body["origin"])
    if exact.key == action.proposal.call_key:
        raise Invalid("invalid_request", "The amended arguments are the same. Approve the call instead.")
    return NewProposal(body["operation_id"], exact, body["explanation"], body["context"], amends=action.id)


def _approve(viewer: Viewer, action: Action, comment: str) -> None:
    for need in needs.active(action):
        stepped_up = viewer.fresh_factor or not need.step_up
        if need.kind == "approval" and stepped_up and needs.bar(viewer, need, action) is None:
            voting.grant(viewer, action, need, Vote("approve", action.proposal.digest, comment=comment))
    voting.settle(viewer, action, comment)
