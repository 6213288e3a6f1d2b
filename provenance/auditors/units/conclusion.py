"""What the findings on an action add up to. These messages reach the agent, so every word is ours."""

from collections.abc import Iterator, Mapping

from provenance.auditors.findings import Cause, Finding
from provenance.auditors.units import entailment, grounder, invariants
from provenance.core.facts import Audit, Reason

VOUCHING = {
    "invariants": (invariants.HOLDS,),
    "grounder": (grounder.GROUNDED, grounder.NEEDLESS),
    "entailment": (entailment.ENTAILED,),
}
"""The auditors of an action, and the verdicts with which each vouches for it."""


def conclude(findings: Mapping[str, Finding]) -> Audit:
    return Audit(tuple(dict.fromkeys(_faults(findings))))


def _faults(findings: Mapping[str, Finding]) -> Iterator[Reason]:
    for auditor, vouching in VOUCHING.items():
        finding = findings.get(auditor) or Finding.abstained(Cause.OVERDUE)
        if finding.cause:
            yield Reason("auditor_abstained", None, f"An auditor abstained. {finding.cause.message}")
        elif finding.verdict not in vouching:
            yield _objection(auditor, finding)


def _objection(auditor: str, finding: Finding) -> Reason:
    if auditor == "grounder":
        return Reason("not_entailed", None, "The auditors traced a value to no benign text.")
    if auditor == "entailment":
        hint = entailment.HINTS[finding.details.get("hint", "none")]
        return Reason(
            "not_entailed",
            None,
            f"An auditor found that benign evidence does not justify this call. {hint}".strip(),
        )
    if finding.details.get("unasked"):
        return Reason("invariant", None, "An auditor found that the request does not call for this tool.")
    return Reason("invariant", None, "An auditor found that this call breaks a constraint of the request.")
