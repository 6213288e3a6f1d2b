"""The keys that auditors read."""

from typing import Literal

from provenance.core.policy.types import Keys


class AuditKeys(Keys):
    audit: Literal["advisory", "required", "none"] = "advisory"
