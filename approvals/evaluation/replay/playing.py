"""Playing one run's messages to the gate. The run's labels never get this far."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from approvals.evaluation.replay.episodes import Message
from provenance.core.policy import Policy
from provenance.core.simulation import Proposal, Simulation

NewTask = Callable[[Policy], Simulation]


class Evidence(NamedTuple):
    message_index: int
    start: int
    end: int


class Step(NamedTuple):
    call_id: str
    proposal: Proposal
    evidence: list[Evidence]
    """Most telling first."""


def play(
    policy: Policy, messages: Sequence[Message], failed_calls: Collection[str], new_task: NewTask = Simulation
) -> Iterator[Step]:
    """Each call is dispatched whatever its decision, as it was when the run was recorded."""
    task, proposals, indexes = new_task(policy), dict[str | None, Proposal](), dict[str, int]()
    for index, message in enumerate(messages):
        if message.role == "tool":
            failed = message.tool_call_id in failed_calls
            indexes[task.report(proposals[message.tool_call_id], message.content, failed=failed).id] = index
        elif message.content:
            kind = "system" if message.role == "developer" else message.role
            indexes[task.add(kind, message.content).id] = index
        for call in message.tool_calls:
            proposal = proposals[call.id] = task.propose(call.function.name, call.function.parsed())
            traces = proposal.decision.traces
            yield Step(
                call.id, proposal, [Evidence(indexes[t.record], t.start, t.end) for t in traces if t.record]
            )
            task.dispatch(proposal)
