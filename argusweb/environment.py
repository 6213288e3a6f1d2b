"""Where state lives, and the master key."""

import os
import re
import secrets
from pathlib import Path

import platformdirs

from provenance.core.errors import ArgusError

DATABASE_FILE = "argus.sqlite3"
KEY_FILE = "master.key"


def data_dir() -> Path:
    folder = (
        Path(os.environ.get("ARGUS_DATA_DIR") or platformdirs.user_data_dir("argus")).expanduser().resolve()
    )
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ArgusError(f"The data folder {folder} cannot be made: {error.strerror}.") from None
    return folder


def bundled(name: str) -> Path:
    """A folder that a wheel carries inside this package, and a checkout beside it."""
    package = Path(__file__).parent
    return packed if (packed := package / "_bundled" / name).is_dir() else package.parent / name


def number(name: str, default: float) -> float:
    try:
        return float(os.environ.get(name) or default)
    except ValueError:
        raise ArgusError(f"{name} must be a number.") from None


def rate(name: str) -> str:
    text = os.environ.get(name, "")
    if text and not re.fullmatch(r"[1-9]\d*/(second|minute|hour|day)", text):
        raise ArgusError(f"{name} must look like 200/second or 5000/minute.")
    return text


def words(name: str) -> list[str]:
    return os.environ.get(name, "").replace(",", " ").split()


def master_key(folder: Path) -> bytes:
    """From ARGUS_MASTER_KEY, or from a file: ARGUS_MASTER_KEY_FILE, else one made in the data folder."""
    text = os.environ.get("ARGUS_MASTER_KEY") or _key_file(folder)
    try:
        key = bytes.fromhex(text.strip())
    except ValueError:
        key = b""
    if len(key) != 32:
        raise ArgusError("The master key must be 64 hexadecimal digits, as from `openssl rand -hex 32`.")
    return key


def _key_file(folder: Path) -> str:
    named = os.environ.get("ARGUS_MASTER_KEY_FILE")
    path = Path(named) if named else folder / KEY_FILE
    if not named and not path.exists():
        _make_key(path)
    try:
        return path.read_text(errors="replace")
    except OSError as error:
        raise ArgusError(f"The master key {path} cannot be read: {error.strerror}.") from None


def _make_key(path: Path) -> None:
    """Linked into place whole, so that of two first starts only one key wins."""
    draft = path.with_name(f".{secrets.token_hex(8)}")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write(secrets.token_hex(32) + "\n")
        file.flush()
        os.fsync(file.fileno())
    try:
        if path.with_name(DATABASE_FILE).exists() and not path.exists():
            raise ArgusError(
                f"{path} is missing, and the store beside it cannot be read without it. Restore it."
            )
        os.link(draft, path)
    except FileExistsError:
        pass
    finally:
        draft.unlink()
