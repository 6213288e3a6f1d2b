"""What one hook process leaves for the next. Labels and holds are in Argus, never here."""

import json
import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from argus_client._http import resolve_url
from argus_client._json import Json, sha256

_KEPT_SECONDS = 90 * 24 * 3600


def _home() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "argus-gate"


@dataclass(frozen=True)
class Notes:
    """One session's, a file each, since hooks run side by side."""

    session_id: str

    @property
    def _folder(self) -> Path:
        return _home() / sha256(f"{resolve_url(None)} {self.session_id}")[:32]

    def get(self, name: str) -> Json:
        try:
            return json.loads((self._folder / name).read_bytes())
        except FileNotFoundError:
            return None

    def put(self, name: str, value: Json) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = self._folder / f".{os.getpid()}"
        draft.write_text(json.dumps(value))
        draft.replace(self._folder / name)

    def drop(self, name: str) -> None:
        (self._folder / name).unlink(missing_ok=True)

    def under(self, prefix: str) -> dict[str, Json]:
        found = {path.name: self.get(path.name) for path in sorted(self._folder.glob(f"{prefix}.*"))}
        return {name: value for name, value in found.items() if value is not None}


def forget_old() -> None:
    for folder in _home().glob("*/"):
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(folder)
