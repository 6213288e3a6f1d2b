from django.urls import path

from approvals.api import actions, calls, records, reviews, security, tasks

urlpatterns = [
    path("tasks", tasks.TasksView.as_view()),
    path("tasks/<str:id>/records", records.TaskRecordsView.as_view()),
    path("tasks/<str:id>/actions", calls.ProposeView.as_view()),
    path("tasks/<str:id>/close", tasks.CloseView.as_view()),
    path("tasks/<str:id>/freeze", security.FreezeView.as_view()),
    path("tasks/<str:id>/release", security.ReleaseView.as_view()),
    path("records", records.RecordsView.as_view()),
    path("records/<str:id>", records.RecordView.as_view()),
    path("records/<str:id>/excerpt", records.ExcerptView.as_view()),
    path("records/<str:id>/retraction", security.RetractRecordView.as_view()),
    path("retractions", security.RetractSourceView.as_view()),
    path("actions", actions.ActionsView.as_view()),
    path("actions/<str:id>", actions.ActionView.as_view()),
    path("actions/<str:id>/dispatch", calls.DispatchView.as_view()),
    path("actions/<str:id>/outcome", calls.OutcomeView.as_view()),
    path("actions/<str:id>/cancel", actions.CancelView.as_view()),
    path("actions/<str:id>/evidence", reviews.EvidenceView.as_view()),
    path("actions/<str:id>/reviews", reviews.ReviewsView.as_view()),
    path("actions/<str:id>/repaired", security.RepairedView.as_view()),
    path("endorsements", reviews.EndorsementsView.as_view()),
    path("endorsements/<str:id>/withdraw", reviews.WithdrawView.as_view()),
]
