"""The human decisions on a held action."""
