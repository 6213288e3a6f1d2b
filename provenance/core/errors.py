class ArgusError(Exception):
    """A fault that a person can act on. The message names the cause and holds no content."""
