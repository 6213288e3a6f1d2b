import os
import zlib
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import click

from argusweb import environment
from argusweb.setup import load_django, prepare
from provenance.core.errors import ArgusError


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--without-key", is_flag=True, help="Leave out the master key, which you then keep elsewhere.")
def backup(file: Path, without_key: bool) -> None:
    """Write the store, its checkpoints and its key to FILE. Safe beside a running server."""
    prepare()
    from argusweb.backup import archive

    try:
        archive.write(file, with_key=not without_key)
    except OSError as error:
        raise ArgusError(f"{file} cannot be written: {error.strerror}.") from None
    warning = "" if without_key else " It holds the master key, so guard it like the data itself."
    click.echo(f"Wrote {file}.{warning}")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Restore FILE into a new data folder, or into the empty database at DATABASE_URL."""
    with _opened(file) as opened:
        _adopt_key(opened)
        load_django()
        from argusweb.backup import archive

        archive.restore(opened)
    prepare()
    click.echo(f"Restored {file}.")


def _opened(file: Path) -> ZipFile:
    try:
        opened = ZipFile(file)
        if "manifest.json" in opened.namelist() and opened.testzip() is None:
            return opened
    except (BadZipFile, OSError, EOFError, zlib.error):
        pass
    raise ArgusError(f"{file} is not an Argus backup, or is damaged.")


def _adopt_key(opened: ZipFile) -> None:
    path = environment.data_dir() / environment.KEY_FILE
    if os.environ.get("ARGUS_MASTER_KEY") or os.environ.get("ARGUS_MASTER_KEY_FILE") or path.exists():
        return
    if environment.KEY_FILE not in opened.namelist():
        raise ArgusError(
            "This backup has no key in it. Set ARGUS_MASTER_KEY to the key that it was made with."
        )
    path.touch(mode=0o600)
    path.write_bytes(opened.read(environment.KEY_FILE))
