"""Only the parts of django-allauth that Argus uses: no sign-up, no change of email, no reset by mail."""

from allauth.account import views as account
from django.urls import path

from approvals.signin import entrances

urlpatterns = [
    path("accounts/login/", account.login, name="account_login"),
    path("accounts/logout/", account.logout, name="account_logout"),
    path("accounts/link/<slug:secret>", entrances.link),
    path("accounts/first/<slug:secret>", entrances.first_admin),
]
