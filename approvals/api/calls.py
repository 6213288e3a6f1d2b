"""A call's way through the gate: propose, dispatch, outcome."""

from rest_framework.request import Request
from rest_framework.response import Response

from approvals.api import answers, bodies, presenting
from approvals.api.base import ApiView
from approvals.api.openapi import documented
from approvals.broker.api import DispatchedAction, dispatched
from approvals.gate import dispatching, outcomes, proposing
from provenance.proposals import ExactCall, NewProposal


def _exact(body: bodies.CallBody) -> ExactCall:
    return ExactCall(body.tool, body.arguments, body.preconditions, body.origin)


class ProposeView(ApiView):
    @documented("propose", DispatchedAction, body=bodies.ProposalBody, statuses=(201, 200))
    def post(self, request: Request, id: str) -> Response:
        """Agents. Asks before a tool call. A blocked action is still 201; a repeat is 200."""
        agent, body, base_url = self.agent, self.body(bodies.ProposalBody), self.base_url
        new = NewProposal(body.operation_id, _exact(body), body.explanation, body.context)
        proposed = proposing.propose(agent=agent, task_id=id, new=new, attempt_id=body.attempt_id)
        if proposed.dispatch and body.attempt_id:
            shown = dispatched(proposed.dispatch, body.attempt_id, base_url)
        else:
            shown = presenting.action(proposed.action, agent, base_url)
        return Response(shown, status=201 if proposed.is_new else 200)


class DispatchView(ApiView):
    @documented("dispatch", DispatchedAction, body=bodies.DispatchBody)
    def post(self, request: Request, id: str) -> Response:
        """Agents. Spends the grants. Run the `arguments` in the answer, and nothing else."""
        agent, body, base_url = self.agent, self.body(bodies.DispatchBody), self.base_url
        sent = dispatching.dispatch(agent=agent, action_id=id, attempt_id=body.attempt_id, exact=_exact(body))
        return Response(dispatched(sent, body.attempt_id, base_url))


class OutcomeView(ApiView):
    @documented("report_outcome", answers.Action, body=bodies.OutcomeBody)
    def post(self, request: Request, id: str) -> Response:
        """Agents. Reports what a dispatch did. Its content becomes the record in `result`."""
        agent, body, base_url = self.agent, self.body(bodies.OutcomeBody), self.base_url
        outcome = outcomes.Outcome(**{name: value for name, value in body if value is not None})
        action, result = outcomes.report(agent=agent, action_id=id, outcome=outcome)
        shown = presenting.action(action, agent, base_url)
        return Response(shown | {"result": presenting.record(result, agent) if result else None})
