from django.urls import path

from approvals.broker import pages

urlpatterns = [
    path("credentials", pages.index),
    path("credentials/<str:name>/remove", pages.remove),
]
