"""Who is on a route, and the deliveries that reach them."""

from collections.abc import Iterable

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from approvals.notifications.models import Channel, Delivery, Route
from provenance.core.jsonio import JsonObject
from provenance.core.policy.tool import REQUESTER


def mails_each_person(route: Route) -> bool:
    return route.channel == Channel.EMAIL and not route.destination


def people(route: Route, data: JsonObject) -> QuerySet[User]:
    """A requester is mailed only at the address of their account, never at one that a harness gave."""
    reachable = User.objects.filter(is_active=True).exclude(email="")
    if route.group != REQUESTER:
        return reachable.filter(groups__name=route.group)
    name = data.get("requester") or ""
    if not name.isprintable():
        return reachable.none()
    return reachable.filter(Q(username__iexact=name) | Q(email__iexact=name))


def tell(routes: Iterable[Route], kind: str, data: JsonObject) -> list[Delivery]:
    """A person on several of these routes gets one mail."""
    deliveries: dict[Route | User, Delivery] = {}
    for route in routes:
        readers: Iterable[User | None] = people(route, data) if mails_each_person(route) else [None]
        for person in readers:
            deliveries[person or route] = Delivery(route=route, person=person, kind=kind, data=data)
    return Delivery.objects.bulk_create(deliveries.values())


def tell_groups(groups: Iterable[str], kind: str, data: JsonObject) -> list[Delivery]:
    return tell(Route.objects.filter(group__in=groups, agent=None), kind, data)
