"""Deciding one stored call under the draft, on the facts as they stood."""

from dataclasses import dataclass, replace

from django.conf import settings

from approvals.evaluation.whatif import contexts, endorsed
from approvals.evaluation.whatif.flooding import Pressure
from approvals.evaluation.whatif.history import Moment
from approvals.evaluation.whatif.state import Step
from approvals.evaluation.whatif.usage import Meter
from approvals.models import PENDING
from provenance import policies
from provenance.core.decision import Decision, Resolved, decide, resolve
from provenance.core.facts import NO_AUDITORS, Audit, Facts, Reason
from provenance.core.policy import Policy


@dataclass(frozen=True)
class Judge:
    draft: Policy
    meter: Meter
    pressure: Pressure

    def first(self, step: Step, moment: Moment) -> Decision:
        facts, resolved = self._facts(step, moment, frozen=self.pressure.is_frozen(step.scene))
        rejected = step.action.proposal.call_key in step.scene.tree.rejected
        facts = replace(facts, rejected_before=rejected, audit=_audit_at_first(step))
        decision = self._decide(step, facts, resolved)
        if decision.state in PENDING and self.pressure.holds_are_full(step, self.draft.flood, moment.at):
            return self._decide(step, replace(facts, holds_full=True), resolved)
        return decision

    def again(self, step: Step, moment: Moment) -> Decision:
        facts, resolved = self._facts(step, moment, frozen=False)
        return self._decide(step, replace(facts, audit=_audit_later(step, moment)), resolved)

    def _decide(self, step: Step, facts: Facts, resolved: Resolved) -> Decision:
        return decide(self.draft, step.action.proposal.call, facts, contexts.view_of(step), resolved)

    def _facts(self, step: Step, moment: Moment, *, frozen: bool) -> tuple[Facts, Resolved]:
        """What no policy has a say in is taken from the rules that failed at the time."""
        failed, handles = moment.data["rules"], contexts.handles_of(step)
        closed = "task_closed" in failed or self._has_expired(step, moment)
        task = step.scene.facts(self.draft, frozen=frozen, closed=closed)
        resolved = resolve(self.draft, step.action.proposal.call, task, handles)
        facts = Facts(
            task=task,
            label=step.label,
            handles=handles,
            usage=self.meter.usage(step.scene.task, resolved.entry, resolved.tool, moment.at),
            endorsed=endorsed.usable(step, moment.at),
            origin_changed="origin_changed" in failed,
            missing_provenance="missing_provenance" in failed,
            retracted="retracted_source" in failed,
        )
        return facts, resolved

    def _has_expired(self, step: Step, moment: Moment) -> bool:
        life = self.draft.task_expires
        if life is None or life == policies.parsed(moment.data["policy"]).task_expires:
            return False
        return step.scene.tree.scenes[0].task.created_at + life <= moment.at


def _audit_at_first(step: Step) -> Audit | None:
    """No auditor is asked. Where the draft would ask one that was not asked then, the call stays `auditing`."""
    if "auditing" in (step.was.state, step.was.observed):
        return None
    had_none = "auditor_abstained" in step.was.rules or step.action.proposal.body["amends"]
    return NO_AUDITORS if had_none or not settings.ARGUS_LLM_MODEL else None


def _audit_later(step: Step, moment: Moment) -> Audit | None:
    if step.action.audit is not None:
        return Audit(tuple(Reason(**fault) for fault in step.action.audit))
    return None if "auditing" in (step.verdict.state, moment.data.get("observed")) else NO_AUDITORS
