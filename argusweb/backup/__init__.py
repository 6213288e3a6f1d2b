"""Backups: one archive that restores into either kind of store, under this or any later version."""
