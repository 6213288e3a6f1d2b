"""The store, the job queue and the channel layer: embedded, or on PostgreSQL and Redis."""

import os
from typing import Any

import dj_database_url

from argusweb import environment
from provenance.core.errors import ArgusError

_database, _redis = os.environ.get("DATABASE_URL"), os.environ.get("REDIS_URL")
if _redis and not _database:
    raise ArgusError("REDIS_URL needs DATABASE_URL: several processes cannot share the embedded store.")
if _database and not _database.startswith(("postgres://", "postgresql://")):
    raise ArgusError("DATABASE_URL must start with postgresql://.")

ARGUS_EMBEDDED_JOBS = not _redis
"""Without Redis, Celery's worker and beat are threads of the server."""
ARGUS_REDIS_URL = _redis
ARGUS_THREADS = int(environment.number("ARGUS_THREADS", 8))

DATABASES: dict[str, Any]
if _database:
    DATABASES = {"default": dict(dj_database_url.parse(_database, conn_health_checks=True))}
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
    DATABASES["default"]["OPTIONS"]["pool"] = {"min_size": 1, "max_size": ARGUS_THREADS + 12, "timeout": 5}
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": environment.data_dir() / environment.DATABASE_FILE,
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=FAST",
            },
        }
    }

CHANNEL_LAYERS: dict[str, Any]
if _redis:
    # The layer blocks on Redis for five seconds at a time, so the socket must wait longer than that.
    _host = {"address": _redis, "socket_timeout": 15, "socket_connect_timeout": 1}
    _layer = {"hosts": [_host], "capacity": 10_000, "expiry": 10, "group_expiry": 1800}
    CHANNEL_LAYERS = {"default": {"BACKEND": "channels_redis.core.RedisChannelLayer", "CONFIG": _layer}}
else:
    _layer = {"capacity": 10_000}
    CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer", "CONFIG": _layer}}

CELERY_BROKER_URL = _redis or "memory://localhost/"
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = (
    {"socket_timeout": 5, "socket_connect_timeout": 1, "max_retries": 0}
    if _redis
    else {"polling_interval": 0.05}
)
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_PUBLISH_RETRY = False
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
