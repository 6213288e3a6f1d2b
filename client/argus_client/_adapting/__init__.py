"""The inner parts of the framework adapters."""
