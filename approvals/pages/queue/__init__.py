"""The lists of actions at /queue."""
