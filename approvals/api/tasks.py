from rest_framework.request import Request
from rest_framework.response import Response

from approvals.api import answers, bodies, presenting
from approvals.api.base import ApiView
from approvals.api.openapi import documented
from approvals.broker import requesters
from approvals.broker.api import OpenTaskBody
from approvals.gate import ending
from provenance import tasks


class TasksView(ApiView):
    @documented("open_task", answers.Task, body=OpenTaskBody, statuses=(201, 200))
    def post(self, request: Request) -> Response:
        """Agents. Opens a task; 200 for a `key` that was seen before."""
        agent, body = self.agent, self.body(OpenTaskBody)
        asserted = tasks.NewTask(**body.model_dump(exclude_none=True, exclude={"requester_token"}))
        new = requesters.proven(agent, asserted, body.requester_token)
        task, records, is_new = tasks.open_task(agent=agent, new=new)
        shown = presenting.task(task) | {"records": [presenting.record(record, agent) for record in records]}
        return Response(shown, status=201 if is_new else 200)


class CloseView(ApiView):
    @documented("close_task", answers.Task)
    def post(self, request: Request, id: str) -> Response:
        """Agents. Closes a task and its children, and cancels what they have not dispatched."""
        agent, _ = self.agent, self.body(bodies.Nothing)
        return Response(presenting.task(ending.close_task(agent=agent, task_id=id)))
