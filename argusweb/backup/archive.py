"""Reading the archive: a ZIP of manifest.json, master.key, checkpoints/* and tables/*.jsonl."""

import json
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Annotated, Any
from zipfile import BadZipFile, ZipFile

from pydantic import BaseModel, Field

from argusweb.environment import KEY_FILE
from provenance.core.errors import ArgusError

FORMAT = 1
MANIFEST = "manifest.json"
_LARGEST_FILE = 2**20
_LONGEST_ROW = 2**28
_UNREADABLE = (
    BadZipFile,
    EOFError,
    KeyError,
    OSError,
    OverflowError,
    RuntimeError,
    ValueError,
    lzma.LZMAError,
)


class Damaged(ArgusError):
    def __init__(self, part: str) -> None:
        super().__init__(f"This is not an Argus backup, or it is damaged: {part} cannot be read.")


class Newer(ArgusError):
    def __init__(self) -> None:
        super().__init__("This backup was made by a newer version of Argus. Upgrade to restore it.")


class Manifest(BaseModel):
    format: int
    key: str
    """A keyed hash, which tells whether a master key is the right one."""
    migrations: Annotated[list[tuple[str, str]], Field(min_length=1)]
    checkpoints: list[Annotated[str, Field(pattern=r"^[^/\\:\x00]{1,200}\.jwt$")]]


@contextmanager
def _reading(part: str) -> Iterator[None]:
    try:
        yield
    except (*_UNREADABLE, zlib.error):
        raise Damaged(part) from None


class Archive:
    """Needs no Django, since the key that Django's settings need may be in it."""

    def __init__(self, file: IO[bytes]) -> None:
        with _reading("its list of files"):
            self._zip = ZipFile(file)
        with _reading(MANIFEST):
            self.manifest = Manifest.model_validate_json(self._small(MANIFEST))
        if self.manifest.format > FORMAT:
            raise Newer

    def key(self) -> str | None:
        if KEY_FILE not in self._zip.namelist():
            return None
        with _reading(KEY_FILE):
            return bytes.fromhex(self._small(KEY_FILE).decode()).hex()

    def checkpoints(self) -> dict[str, bytes]:
        return {name: self._small(f"checkpoints/{name}") for name in self.manifest.checkpoints}

    def rows(self, table: str) -> Iterator[Any]:
        with _reading(name := f"tables/{table}.jsonl"), self._zip.open(name) as lines:
            while line := lines.readline(_LONGEST_ROW):
                yield json.loads(line)

    def _small(self, name: str) -> bytes:
        with _reading(name), self._zip.open(name) as file:
            data = file.read(_LARGEST_FILE + 1)
        if len(data) > _LARGEST_FILE:
            raise Damaged(name)
        return data
