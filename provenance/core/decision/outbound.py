"""The part of step 1 that rests on who the requester is proven to be, and on where Argus would call."""

from collections.abc import Iterator

from provenance.core import endpoints
from provenance.core.decision.outcome import Finding, finding
from provenance.core.decision.resolution import Resolved
from provenance.core.facts import TaskFacts
from provenance.core.templates import Scope, UnresolvedSlot


def faults(task: TaskFacts, resolved: Resolved) -> Iterator[Finding]:
    if task.unproven:
        message = "The policy wants the requester proven by a token, and this task's is not."
        yield finding("outside_grant", message, binding=True)
    if broker := resolved.tool.broker:
        try:
            endpoints.fill(broker.url, Scope(resolved.arguments, task.attributes), has_body=broker.has_body)
        except UnresolvedSlot as error:
            message = f"The endpoint does not resolve from {error}."
            yield finding("unresolved_recipient", message, argument=error.argument, binding=True)
