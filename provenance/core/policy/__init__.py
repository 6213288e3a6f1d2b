"""The policy file."""

from provenance.core.policy.document import InvalidDocument
from provenance.core.policy.loading import load_policy
from provenance.core.policy.model import Grant, Policy
from provenance.core.policy.tool import Tool

__all__ = ["Grant", "InvalidDocument", "Policy", "Tool", "load_policy"]
