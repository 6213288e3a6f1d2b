from django.urls import path

from approvals.ledger import views

urlpatterns = [
    path("ledger", views.ledger),
    path("ledger/export.jsonl", views.export),
    path("ledger/checkpoint.jwt", views.checkpoint),
    path("ledger/verify", views.verify),
    path("ledger/rotate", views.rotate),
    path("ledger/actions/<id>/bundle.json", views.bundle),
]
