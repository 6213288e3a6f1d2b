"""The keys that auditors read."""

from typing import Literal

from provenance.core.policy.types import Count, Keys


class AuditKeys(Keys):
    audit: Literal["advisory", "required", "none"] = "advisory"
    audit_tokens: Count = 200_000
    """The most tokens that auditors and the reader may spend on a task and its children."""
