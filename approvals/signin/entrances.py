"""The pages that a one-time link opens. Fetching one changes nothing."""

from collections.abc import Callable
from functools import wraps

from allauth.account.internal.flows.login import record_authentication
from allauth.account.utils import perform_login
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from approvals.signin import links
from approvals.signin.forms import FirstAdminForm
from provenance.refusals import Conflict, Invalid

Entrance = Callable[[HttpRequest, str], HttpResponse]


def _entrance(view: Entrance) -> Entrance:
    @wraps(view)
    def opened(request: HttpRequest, secret: str) -> HttpResponse:
        try:
            return view(request, secret)
        except links.DeadLink as refusal:
            if request.user.is_authenticated:
                return redirect("/queue")
            return render(request, "signin/dead_link.html", {"refusal": refusal}, status=refusal.status)

    return never_cache(opened)


@_entrance
def link(request: HttpRequest, secret: str) -> HttpResponse:
    if request.method == "POST":
        return _enter(request, links.spend(secret))
    return render(request, "signin/link.html", {"holder": links.holder(secret)})


@_entrance
def first_admin(request: HttpRequest, secret: str) -> HttpResponse:
    links.check_first_admin(secret)
    form = FirstAdminForm(request.POST or None)
    if form.is_valid():
        try:
            return _enter(request, links.add_first_admin(secret, **form.cleaned_data), "/agents")
        except (Invalid, Conflict) as refusal:
            form.add_error(None, str(refusal))
    return render(request, "signin/first_admin.html", {"form": form})


def _enter(request: HttpRequest, user: User, destination: str = "/queue") -> HttpResponse:
    record_authentication(request, user, "link")
    response: HttpResponse = perform_login(request, user, redirect_url=destination)
    return response
