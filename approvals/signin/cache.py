"""Where django-allauth counts attempts and remembers spent codes: in the store, so that all processes agree.

Django's own database cache does not do for this. It evicts live entries when it is full, and hides failed writes.
"""

import sys
import time
from typing import Any

from django.core.cache.backends.base import DEFAULT_TIMEOUT, BaseCache
from django.db.models import QuerySet

from approvals.signin.models import CacheEntry
from provenance import db, vault


class StoreCache(BaseCache):
    """Values are JSON."""

    def __init__(self, location: str, options: dict[str, Any]) -> None:
        super().__init__(options)

    def get(self, key: str, default: Any = None, version: int | None = None) -> Any:
        entry = self._live(key, version).first()
        return default if entry is None else entry.value

    def add(self, key: str, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None) -> bool:
        with db.write():
            db.lock_name("cache", key)
            absent = not self._live(key, version).exists()
            if absent:
                self.set(key, value, timeout, version)
        return absent

    def set(self, key: str, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None) -> None:
        expires_at = self.get_backend_timeout(timeout) or sys.float_info.max
        entry = CacheEntry(key=self._keyed(key, version), value=value, expires_at=expires_at)
        with db.write():
            CacheEntry.objects.bulk_create(
                [entry], update_conflicts=True, unique_fields=["key"], update_fields=["value", "expires_at"]
            )

    def delete(self, key: str, version: int | None = None) -> bool:
        with db.write():
            return bool(self._live(key, version).delete()[0])

    def _live(self, key: str, version: int | None) -> QuerySet[CacheEntry]:
        return CacheEntry.objects.filter(key=self._keyed(key, version), expires_at__gt=time.time())

    def _keyed(self, key: str, version: int | None) -> str:
        return vault.keyed("cache", self.make_key(key, version))
