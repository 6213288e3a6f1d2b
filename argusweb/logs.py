"""Logs as JSON lines, without content."""

import json
import linecache
import logging
import re
import threading
import traceback
from datetime import UTC, datetime

_OURS = ("argusweb", "approvals", "provenance")
_VALUE = re.compile(r"%(?:\(\w+\))?[\d.]*[srdf]")
_log = logging.getLogger(__name__)


class JsonFormatter(logging.Formatter):
    """An exception gives its type and its frames but never its text, which may quote content."""

    def format(self, record: logging.LogRecord) -> str:
        ours = record.name.partition(".")[0] in _OURS
        line: dict[str, object] = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage() if ours else _fixed_wording(record),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)
            line["error"] = type(error).__name__
            line["frames"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        elif errors := [value for value in record.args or () if isinstance(value, Exception)]:
            line["error"] = type(errors[0]).__name__
        if record.name == "celery.app.trace" and isinstance(record.args, dict):
            line["job"] = record.args.get("name")
        return json.dumps(line)


def _fixed_wording(record: logging.LogRecord) -> str:
    """A library's message without its values. One that it formatted itself is not in its source, and is left out."""
    wording = record.msg.strip().partition("\n")[0] if isinstance(record.msg, str) else ""
    bare = _VALUE.sub("_", wording)
    if re.search("[a-z]", bare) and any(wording in line for line in linecache.getlines(record.pathname)):
        return bare
    return f"A message from {record.pathname}:{record.lineno}"


def capture_strays() -> None:
    """Warnings and the errors of threads would otherwise be printed as they are."""
    logging.captureWarnings(True)
    threading.excepthook = lambda failed: _log.error("A thread failed.", exc_info=failed.exc_value)
