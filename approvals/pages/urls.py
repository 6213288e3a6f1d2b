from django.urls import path
from django.views.generic import RedirectView

from approvals.pages.views import actions, amending, queue, records, tasks, votes

urlpatterns = [
    path("", RedirectView.as_view(url="/queue")),
    path("queue", queue.queue),
    path("queue/reject", queue.reject),
    path("actions/<action_id>", actions.review),
    path("actions/<action_id>/canonical", actions.canonical),
    path("actions/<action_id>/vote", votes.vote),
    path("actions/<action_id>/amend", amending.amend),
    path("endorsements/<value_id>/withdraw", votes.withdraw),
    path("tasks/<task_id>", tasks.task),
    path("records/<record_id>", records.record),
]
