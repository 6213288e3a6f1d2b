"""Tells an open review page to read itself again. The message holds nothing but the action's id."""

from approvals.gate import states
from approvals.models import Action
from approvals.pages import records
from approvals.pages.sockets import PageSocket
from approvals.people import visibility
from provenance.news import News

_RARE = ("policy.loaded", "source.retracted", "content.erased", "value.withdrawn")


class ReviewSocket(PageSocket):
    def prepare(self) -> None:
        action_id = self.scope["url_route"]["kwargs"]["action_id"]
        action: Action = states.find(visibility.actions_for(self.viewer), action_id)
        read = records.context_of(action.proposal).values_list("id", flat=True)
        self._id = action.id
        self._subjects = {action.id, action.task_id, action.root_id, action.agent_id, *read}

    def note(self, news: News) -> bool:
        return news["subject"] in self._subjects or news["kind"] in _RARE

    async def message(self) -> str:
        return self._id
