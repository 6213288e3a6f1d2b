"""The store, the job queue and the channel layer: embedded, or on PostgreSQL and Redis."""

import ssl
from typing import Any

import dj_database_url

from argusweb import environment
from provenance.core.errors import ArgusError

_database = environment.service("DATABASE_URL", "postgresql", "postgres")
_redis = environment.service("REDIS_URL", "redis", "rediss")
if _redis and not _database:
    raise ArgusError("REDIS_URL needs DATABASE_URL: several processes cannot share the embedded store.")

ARGUS_EMBEDDED_JOBS = not _redis
"""Without Redis, Celery's worker and beat are threads of the server."""
ARGUS_REDIS_URL = _redis
ARGUS_THREADS = int(environment.number("ARGUS_THREADS", 8, 1, 256))

DATABASES: dict[str, Any]
if _database:
    DATABASES = {"default": dict(dj_database_url.parse(_database))}
    DATABASES["default"]["ENGINE"] = "argusweb.server.postgresql"
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
    # Left alone, the pool's pauses between tries double for five minutes, and outlast the outage.
    _waits = {"timeout": 5, "reconnect_timeout": 2}
    DATABASES["default"]["OPTIONS"]["pool"] = {"min_size": 1, "max_size": ARGUS_THREADS + 16, **_waits}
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
    {"socket_timeout": 2, "socket_connect_timeout": 1, "max_retries": 0}
    if _redis
    else {"polling_interval": 0.05}
)
if _redis and _redis.startswith("rediss:"):
    # Celery alone would accept any certificate.
    CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_PUBLISH_RETRY = False
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = True
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
