"""Prometheus metrics, and the request log. Both name a route by its pattern, never by its path."""

import hmac
import logging
import time
from collections.abc import Callable, Iterator

from django.conf import settings
from django.db.models import Count, Max, Min
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_safe
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from approvals.api import problems
from approvals.live.hub import hub
from approvals.models import LIVE, Action
from provenance.models import Event

View = Callable[[HttpRequest], HttpResponse]
_log = logging.getLogger(__name__)
_registry = CollectorRegistry()
_requests = Histogram("argus_request_seconds", "Time to answer.", ["route", "status"], registry=_registry)


def measure(answer: View) -> View:
    def measured(request: HttpRequest) -> HttpResponse:
        start = time.perf_counter()
        response = answer(request)
        seconds = time.perf_counter() - start
        route = request.resolver_match.route if request.resolver_match else "unknown"
        _requests.labels(route, response.status_code).observe(seconds)
        fields = {"route": route, "status": response.status_code, "ms": round(seconds * 1000, 1)}
        _log.info("request", extra={"fields": fields})
        return response

    return measured


class _Store(Collector):
    """These come from the database, so every process reports the same."""

    def collect(self) -> Iterator[Metric]:
        now, live = timezone.now(), Action.objects.filter(state__in=LIVE)
        counts = dict(live.values_list("state").annotate(Count("pk")))
        by_state = GaugeMetricFamily("argus_live_actions", "Actions that may yet dispatch.", labels=["state"])
        for state in LIVE:
            by_state.add_metric([state], counts.get(state, 0))
        yield by_state
        oldest = live.filter(state="held").aggregate(at=Min("created_at"))["at"] or now
        yield GaugeMetricFamily(
            "argus_oldest_hold_seconds", "The longest wait.", (now - oldest).total_seconds()
        )
        overdue = live.filter(expires_at__lt=now).count()
        yield GaugeMetricFamily("argus_overdue_actions", "Grows when the worker or beat is down.", overdue)
        yield CounterMetricFamily(
            "argus_events", "The last event's id.", Event.objects.aggregate(n=Max("id"))["n"] or 0
        )
        yield GaugeMetricFamily(
            "argus_listeners", "Long polls and websockets on this process.", hub.listeners
        )


_registry.register(_Store())
ProcessCollector(registry=_registry)


@require_safe
def scrape(request: HttpRequest) -> HttpResponse:
    if not settings.ARGUS_METRICS_TOKEN:
        return problems.problem(404, "not_found", "Set ARGUS_METRICS_TOKEN to turn metrics on.")
    given = request.headers.get("Authorization", "").encode(errors="replace")
    if not hmac.compare_digest(given, f"Bearer {settings.ARGUS_METRICS_TOKEN}".encode()):
        return problems.problem(401, "unauthorized", "Send ARGUS_METRICS_TOKEN as Authorization: Bearer.")
    return HttpResponse(generate_latest(_registry), content_type=CONTENT_TYPE_LATEST)
