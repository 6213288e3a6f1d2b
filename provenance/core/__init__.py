"""Labels, policy, grounding and the decision. No Django and no I/O."""
