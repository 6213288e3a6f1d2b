"""Values that people endorsed, lasting as long and as often as the draft lets them."""

from datetime import datetime

from approvals import models
from approvals.evaluation.whatif import contexts
from approvals.evaluation.whatif.state import Endorsement, Step
from provenance.core.decision.inference import value_text
from provenance.core.facts import EndorsedValue
from provenance.core.policy.tool import REQUESTER, Review


def add(step: Step, value_id: str, review: Review) -> None:
    """It counts only if those who endorsed it are whom the draft would have asked."""
    row = models.EndorsedValue.objects.select_related("need").get(id=value_id)
    at, need = row.details["argument"], row.need
    if need.group == review.reviewers and need.quorum >= review.quorum and need.step_up >= review.step_up:
        step.scene.endorsed[row.id] = Endorsement(
            value=EndorsedValue(row.id, at, value_text(row.details["value"])),
            tool=row.details["tool"],
            record=row.record_id,
            uses=review.endorse_uses,
            until=row.created_at + (review.endorsement_valid_for or review.valid_for),
            endorsers=[grant.reviewer.username for grant in need.reviews.all() if at in grant.endorses],
            group=need.group,
            quorum=review.quorum,
            call=step,
        )


def usable(step: Step, now: datetime) -> tuple[EndorsedValue, ...]:
    """A call that has been decided before can use only what it relied on then."""
    named, tool = contexts.named_by(step), step.action.proposal.tool
    return tuple(
        one.value
        for one in step.scene.endorsed.values()
        if one.tool == tool and one.uses > 0 and one.until > now and _still_vouched_for(one)
        if named is None or one.record is None or one.record in named
        if step.decision is None or one.value.id in step.decision.endorsed
    )


def _still_vouched_for(one: Endorsement) -> bool:
    """It lapses when its endorsers leave the group, or may no longer see the call."""
    people, call = one.call.scene.tree.people, one.call
    owners = {need.group for need in call.verdict.needs if need.kind == "declassification"}
    able = [
        groups
        for groups in (people[name] for name in one.endorsers if name in people)
        if one.group in (REQUESTER, *groups) and (call.label.shows_to(groups) or owners & groups)
    ]
    return len(able) >= one.quorum


def spend(step: Step) -> None:
    for value_id in step.decision.endorsed if step.decision else ():
        if value_id in step.scene.endorsed:
            step.scene.endorsed[value_id].uses -= 1
