"""Getting a process ready to use the store."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.conf import settings
from django.core.management import call_command
from django.db import Error, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from provenance.core.errors import ArgusError

_MIGRATION_LOCK = 0x4152474D


def load_django() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "argusweb.settings")
    django.setup()
    import argusweb.celery  # noqa: F401


def prepare() -> None:
    """Creates or upgrades the store. Safe beside a running server, and beside another start."""
    load_django()
    from approvals import signing
    from approvals.people.accounts import ensure_built_in_groups

    try:
        with _alone():
            _migrate()
            ensure_built_in_groups()
            signing.current()
    except Error as error:
        raise ArgusError(f"The store cannot be opened: {error}") from None


def _migrate() -> None:
    executor = MigrationExecutor(connection)
    known = executor.loader.graph.nodes
    if any(
        name not in known and name[0] in executor.loader.migrated_apps
        for name in executor.loader.applied_migrations
    ):
        raise ArgusError("This store was written by a newer version of Argus. Upgrade to open it.")
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


@contextmanager
def _alone() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with FileLock(settings.ARGUS_DATA_DIR / "setup.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_MIGRATION_LOCK])
