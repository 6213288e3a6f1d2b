"""The optional rate limit on each agent and each person."""

import math
import time
from functools import lru_cache
from typing import Any

from django.conf import settings
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle


@lru_cache(maxsize=2)
def _limiter(redis_url: str | None) -> Any:
    from limits import storage, strategies

    quick: dict[str, Any] = {"socket_timeout": 0.2, "socket_connect_timeout": 0.2} if redis_url else {}
    counts: Any = storage.storage_from_string(redis_url or "memory://", wrap_exceptions=True, **quick)
    return strategies.FixedWindowRateLimiter(counts)


def _seconds_to_wait(caller: str, redis_url: str | None) -> int:
    from limits import errors, parse

    limiter, rate = _limiter(redis_url), parse(settings.ARGUS_RATE_LIMIT)
    try:
        if limiter.hit(rate, caller):
            return 0
        return max(1, math.ceil(limiter.get_window_stats(rate, caller).reset_time - time.time()))
    except errors.StorageError:
        # The gate must work without Redis, so each process then counts by itself.
        return _seconds_to_wait(caller, None)


class PerCaller(BaseThrottle):
    def allow_request(self, request: Request, view: Any) -> bool:
        caller: Any = request.auth
        if not settings.ARGUS_RATE_LIMIT or caller is None:
            return True
        self._wait = _seconds_to_wait(f"{type(caller).__name__}:{caller.pk}", settings.ARGUS_REDIS_URL)
        return not self._wait

    def wait(self) -> float:
        return self._wait
