"""The instruction files that Claude Code reads as it starts."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_NAMES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/CLAUDE.md")
_MANAGED = (Path("/etc/claude-code"), Path("/Library/Application Support/ClaudeCode"))
_IMPORT = re.compile(r"(?<!\S)@(\S+)")
_DEEPEST_IMPORT = 5


def files(project: Path) -> dict[Path, str]:
    found: dict[Path, str] = {}
    for path in _candidates(project):
        _read(path, project if path.is_relative_to(project) else path.parent, found, _DEEPEST_IMPORT)
    return found


def _candidates(project: Path) -> Iterator[Path]:
    own = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    yield from (folder / "CLAUDE.md" for folder in (*_MANAGED, own))
    yield from sorted(own.glob("rules/**/*.md"))
    for folder in (*reversed(project.parents), project):
        yield from (folder / name for name in _NAMES)
        yield from sorted(folder.glob(".claude/rules/**/*.md"))


def _read(path: Path, within: Path, found: dict[Path, str], depth: int) -> None:
    """A repository must not make the hook upload a file from elsewhere. If one is loaded, the transcript has it."""
    try:
        if path in found or not path.is_file() or not path.resolve().is_relative_to(within.resolve()):
            return
        found[path] = path.read_bytes().decode("utf-8-sig", errors="replace").strip()
    except (OSError, ValueError):
        return
    for name in _IMPORT.findall(found[path]) if depth else []:
        _read(Path(os.path.normpath(path.parent / name)), within, found, depth - 1)
