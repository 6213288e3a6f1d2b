from django.urls import path

from approvals.notifications import pages

urlpatterns = [
    path("notifications", pages.index),
    path("notifications/routes/<str:id>/test", pages.send_test),
    path("notifications/routes/<str:id>/remove", pages.remove),
    path("notifications/deliveries/<str:id>/retry", pages.retry),
]
