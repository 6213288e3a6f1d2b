"""`argus-gate claude-hook`: one process for each of Claude Code's events."""
