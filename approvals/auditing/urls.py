from django.urls import path

from approvals.auditing import api

urlpatterns = [
    path("api/v1/tasks/<str:id>/extractions", api.TaskExtractionsView.as_view()),
    path("api/v1/extractions/<str:id>", api.ExtractionView.as_view()),
]
