"""Running examples through the decision."""

from collections.abc import Iterator
from dataclasses import dataclass

from provenance.core.authoring.examples import Example, Step, load_examples
from provenance.core.decision import Decision
from provenance.core.facts import Reason, TaskFacts
from provenance.core.policy import Policy
from provenance.core.simulation import Simulation


@dataclass(frozen=True)
class Check:
    """One call that had an expected decision, or that could not set the scene."""

    line: int
    test: str
    tool: str
    mismatch: str | None
    reasons: tuple[Reason, ...]


def run_examples(policy: Policy, source: bytes | str) -> list[Check]:
    """Each test is a new task on an empty store. Raises InvalidDocument."""
    examples, document = load_examples(source)
    checks = []
    for number, example in enumerate(examples.tests):
        for at, step, decision in _decisions(policy, example):
            mismatch = _mismatch(step, decision)
            if step.expect or mismatch:
                line = document.line(("tests", number, "steps", at))
                checks.append(Check(line, example.name, step.call or "", mismatch, decision.reasons))
    return checks


def _decisions(policy: Policy, example: Example) -> Iterator[tuple[int, Step, Decision]]:
    facts = TaskFacts(
        example.agent, example.requester, example.attributes, (example.grant,), tuple(example.asks)
    )
    task = Simulation(policy, facts)
    for kind, text in (("system", example.system), ("user", example.request)):
        if text:
            task.add(kind, text)
    for at, step in enumerate(example.steps):
        if step.call:
            yield at, step, _call(task, step.call, step)
        elif step.record:
            task.add(step.record, step.content, source=step.source)
        else:
            task.add("user" if step.user else "assistant", step.user or step.assistant)


def _call(task: Simulation, tool: str, step: Step) -> Decision:
    proposal = task.propose(tool, step.arguments)
    state, has_result = proposal.decision.state, "result" in step.model_fields_set
    if state == "allowed" or (has_result and state != "blocked"):
        task.dispatch(proposal)
        if has_result:
            task.report(proposal, step.result)
    return proposal.decision


def _mismatch(step: Step, decision: Decision) -> str | None:
    if step.expect is None:
        return "it is blocked, so it gives no result" if decision.state == "blocked" else None
    if decision.state != step.expect:
        return f"expected {step.expect}, got {decision.state}"
    for key, expected, found in (
        ("rules", step.rules, {reason.rule for reason in decision.reasons}),
        ("needs", step.needs, {need.group for need in decision.needs}),
    ):
        if expected is not None and set(expected) != found:
            return f"expected the {key} [{', '.join(sorted(expected))}], got [{', '.join(sorted(found))}]"
    return None
