"""The ledger and retention."""

import os
from pathlib import Path

from argusweb import environment
from provenance.core.errors import ArgusError

ARGUS_CHECKPOINT_DIR = Path(os.environ.get("ARGUS_CHECKPOINT_DIR") or environment.data_dir() / "checkpoints")
ARGUS_RETENTION_DAYS = environment.number("ARGUS_RETENTION_DAYS", 0)
"""With 0, content is kept for ever."""

if not 0 <= ARGUS_RETENTION_DAYS <= 36_500:
    raise ArgusError("ARGUS_RETENTION_DAYS must be from 0 (keep for ever) to 36500.")
