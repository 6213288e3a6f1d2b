"""Step 3: the policy's own conditions."""

from provenance.core import conditions
from provenance.core.decision.outcome import Finding, approval, finding, need
from provenance.core.facts import TaskFacts
from provenance.core.jsonio import JsonObject
from provenance.core.policy import Tool
from provenance.core.policy.tool import REQUESTER, Review, Rule


def apply_rules(tool: Tool, arguments: JsonObject, task: TaskFacts) -> tuple[list[Finding], bool]:
    """What the rules object to, and whether an `allow` rule skips steps 4 and 5."""
    findings, allowed = [], False
    given = conditions.variables(arguments, task.attributes, task.requester, task.agent) if tool.rules else {}
    for rule in tool.rules:
        result = conditions.evaluate(rule.when, given)
        if rule.then == "allow":
            allowed = allowed or result is True
        elif result is not False:
            findings.append(_objection(rule, tool.review, failed=result is None))
    if tool.review.always:
        message = "The policy has a person review every such call."
        findings.append(finding("review_required", message, approval(tool.review), binding=True))
    return findings, allowed


def _objection(rule: Rule, review: Review, *, failed: bool) -> Finding:
    when = " ".join(rule.when.split())
    doubt = " It could not be worked out for this call, so it applies." if failed else ""
    message = (rule.reason or f"The policy {rule.then}s calls where {when}.") + doubt
    if rule.then == "block":
        return finding("policy_rule", message, binding=True)
    group = rule.reviewers or review.reviewers
    quorum = rule.quorum or (1 if group == REQUESTER else review.quorum)
    return finding(
        "policy_rule", message, need("approval", group, review, cause=when, quorum=quorum), binding=True
    )
