"""The keys for what Argus itself sends: brokered calls and notifications."""

from provenance.core.policy.types import Keys


class ReviewOutboundKeys(Keys):
    pass


class ToolOutboundKeys(Keys):
    pass


class PolicyOutboundKeys(Keys):
    pass
