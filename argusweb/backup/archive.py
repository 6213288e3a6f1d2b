"""The archive: a ZIP of manifest.json, master.key, checkpoints/* and tables/*.jsonl."""

import json
import os
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from argusweb.backup import tables
from argusweb.environment import KEY_FILE
from provenance import vault
from provenance.core.errors import ArgusError

FORMAT = 1


def _key_check() -> str:
    return vault.keyed("backup")


def write(path: Path, *, with_key: bool) -> None:
    """Appears whole or not at all."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                _fill(archive, with_key=with_key)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _fill(archive: ZipFile, *, with_key: bool) -> None:
    if with_key:
        archive.writestr(KEY_FILE, settings.ARGUS_MASTER_KEY.hex() + "\n")
    # Before the snapshot, so that no checkpoint is ahead of the rows.
    for checkpoint in sorted(Path(settings.ARGUS_CHECKPOINT_DIR).glob("[!.]*")):
        archive.write(checkpoint, f"checkpoints/{checkpoint.name}")
    migrations = tables.applied_migrations()
    archive.writestr(
        "manifest.json", json.dumps({"format": FORMAT, "key": _key_check(), "migrations": migrations})
    )
    with tables.snapshot():
        for name, table in tables.tables_at(migrations).items():
            with archive.open(f"tables/{name}.jsonl", "w", force_zip64=True) as lines:
                for row in tables.read_rows(table):
                    lines.write(json.dumps(row).encode() + b"\n")


def restore(archive: ZipFile) -> None:
    """Builds the tables as the backup's version had them. The next start upgrades them."""
    manifest = json.loads(archive.read("manifest.json"))
    migrations = [(app, name) for app, name in manifest["migrations"]]
    executor = MigrationExecutor(connection)
    if manifest["format"] > FORMAT or not set(migrations) <= executor.loader.graph.nodes.keys():
        raise ArgusError("This backup was made by a newer version of Argus. Upgrade to restore it.")
    if manifest["key"] != _key_check():
        raise ArgusError("This backup was made with another master key than the one that is set up here.")
    _check_empty(migrations)
    latest = dict(migrations)
    executor.migrate(list(latest.items()))
    with transaction.atomic():
        for name, table in tables.tables_at(migrations).items():
            with archive.open(f"tables/{name}.jsonl") as lines:
                tables.write_rows(table, map(json.loads, lines))
        _restore_checkpoints(archive)


def _check_empty(migrations: tables.Migrations) -> None:
    applied = tables.applied_migrations()
    has_rows = bool(applied) and any(
        table._base_manager.exists() for table in tables.tables_at(applied).values()
    )
    if has_rows or not set(applied) <= set(migrations):
        raise ArgusError("This store is already in use. Restore into a new data folder or an empty database.")


def _restore_checkpoints(archive: ZipFile) -> None:
    folder = Path(settings.ARGUS_CHECKPOINT_DIR)
    folder.mkdir(parents=True, exist_ok=True)
    for name in archive.namelist():
        if name.startswith("checkpoints/") and not (target := folder / Path(name).name).exists():
            target.write_bytes(archive.read(name))
