"""The optional rate limit on each agent and each person."""

import math
import time
from functools import lru_cache
from typing import Any

from django.conf import settings
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

_REST_SECONDS = 5


class _Counts:
    """In Redis if there is one. The gate must work without it, so each process then counts by itself."""

    def __init__(self, rate: str, redis_url: str | None) -> None:
        from limits import parse

        self._rate = parse(rate)
        self._own = _limiter("memory://")
        self._shared = redis_url and _limiter(redis_url, socket_timeout=0.2, socket_connect_timeout=0.2)
        self._resting_until = 0.0

    def seconds_to_wait(self, caller: str) -> int:
        from limits.errors import StorageError

        if self._shared and time.monotonic() >= self._resting_until:
            try:
                return self._hit(self._shared, caller)
            except StorageError:
                self._resting_until = time.monotonic() + _REST_SECONDS
        return self._hit(self._own, caller)

    def _hit(self, limiter: Any, caller: str) -> int:
        if limiter.hit(self._rate, caller):
            return 0
        reset: float = limiter.get_window_stats(self._rate, caller).reset_time
        return max(1, math.ceil(reset - time.time()))


def _limiter(url: str, **options: Any) -> Any:
    from limits import storage, strategies

    counts: Any = storage.storage_from_string(url, wrap_exceptions=True, **options)
    return strategies.FixedWindowRateLimiter(counts)


_counts = lru_cache(maxsize=1)(_Counts)


class PerCaller(BaseThrottle):
    def allow_request(self, request: Request, view: Any) -> bool:
        caller: Any = request.auth
        if not settings.ARGUS_RATE_LIMIT or caller is None:
            return True
        counts = _counts(settings.ARGUS_RATE_LIMIT, settings.ARGUS_REDIS_URL)
        self._wait = counts.seconds_to_wait(f"{type(caller).__name__}:{caller.pk}")
        return not self._wait

    def wait(self) -> float:
        return self._wait
