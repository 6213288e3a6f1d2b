"""Sending deliveries, one sender to a route, so that a dead destination delays only its own."""

import logging
import time
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from approvals.models import Action
from approvals.notifications import audiences, channels, notices, wording
from approvals.notifications.models import Delivery, Route
from approvals.outbound.http import SendError
from provenance import db

RETRIES = tuple(timedelta(seconds=wait) for wait in (5, 30, 120, 600, 1800, 7200, 21600))
_CLAIM = timedelta(minutes=2)
_LONGEST_PAUSE = timedelta(seconds=30)
_TURN_SECONDS = 3
_KEPT = timedelta(days=30)
_log = logging.getLogger(__name__)


def _due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(state=Delivery.State.WAITING, due_at__lte=timezone.now())


def routes_with_work() -> list[str]:
    free = _due().filter(route__busy_until__lte=timezone.now())
    return list(free.values_list("route_id", flat=True).distinct())


def work_on(route_id: str) -> None:
    """A sender that dies leaves its claim to run out, and the delivery goes again under the same id."""
    route, now = Route.objects.filter(id=route_id), timezone.now()
    with db.write():
        if not route.filter(busy_until__lte=now).update(busy_until=now + _CLAIM):
            return
    pause = _take_turn(route_id)
    with db.write():
        route.filter(busy_until=now + _CLAIM).update(busy_until=timezone.now() + pause)


def _take_turn(route_id: str) -> timedelta:
    """How long the route should rest."""
    end = time.monotonic() + _TURN_SECONDS
    due = _due().filter(route_id=route_id).select_related("route", "person").order_by("due_at")
    while time.monotonic() < end and (delivery := due.first()):
        if not _is_still_true(delivery):
            _save(delivery, state=Delivery.State.DROPPED)
        elif error := _fault_in_sending(delivery):
            return _try_later(delivery, error)
        else:
            _save(delivery, state=Delivery.State.SENT, tries=delivery.tries + 1, error="")
    return timedelta()


def _is_still_true(delivery: Delivery) -> bool:
    if delivery.kind == wording.TEST:
        return True
    on_route = audiences.people(delivery.route, delivery.data)
    if delivery.person_id and not on_route.filter(pk=delivery.person_id).exists():
        return False
    if delivery.kind not in notices.ABOUT_A_HOLD:
        return True
    return notices.is_waiting(Action.objects.only("state", "expires_at").get(pk=delivery.data["action"]))


def _fault_in_sending(delivery: Delivery) -> str | None:
    try:
        channels.send(delivery)
    except SendError as error:
        _log.warning("The notification %s was not delivered: %s", delivery.id, error)
        return str(error)
    except Exception:
        _log.exception("The notification %s was not delivered.", delivery.id)
        return "Argus failed while sending it. Its log has the details."
    return None


def _try_later(delivery: Delivery, error: str) -> timedelta:
    tries = delivery.tries + 1
    if tries > len(RETRIES):
        _save(delivery, state=Delivery.State.FAILED, tries=tries, error=error)
        return _LONGEST_PAUSE
    wait = RETRIES[tries - 1]
    _save(delivery, due_at=timezone.now() + wait, tries=tries, error=error)
    return min(wait, _LONGEST_PAUSE)


def _save(delivery: Delivery, **changes: object) -> None:
    with db.write():
        Delivery.objects.filter(id=delivery.id).update(**changes)


def forget_old() -> None:
    with db.write():
        old = Delivery.objects.filter(created_at__lt=timezone.now() - _KEPT)
        old.exclude(state=Delivery.State.WAITING).delete()
