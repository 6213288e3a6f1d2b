"""The commands that a Bash command line would run. Nothing here runs one."""

from provenance.core.shell.commands import Command, commands
from provenance.core.shell.words import Unreadable

__all__ = ["Command", "Unreadable", "commands"]
