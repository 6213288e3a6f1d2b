"""Every way in which a call does not run."""

from argus_client._json import JsonObject


class ArgusError(Exception):
    """`message` is fit to show a model; `code` is stable."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message, code)
        self.message = message
        self.code = code

    def __str__(self) -> str:
        return self.message


class Unavailable(ArgusError):
    """Argus gave no usable answer in time."""


class _AboutAction(ArgusError):
    """`code` is the action's state, and `action` is the API's whole answer."""

    def __init__(self, message: str, action: JsonObject) -> None:
        super().__init__(message, action["state"])
        self.args = (message, action)
        self.action = action


class Held(_AboutAction):
    """Nobody has decided yet. The hold stays open, and the same call joins it."""


class Amended(_AboutAction):
    """A person changed the arguments, and this caller can run only its own. The new action stays undispatched."""


class Refused(_AboutAction):
    """The action was blocked or rejected, or has expired, been cancelled or been voided."""


class AlreadyDispatched(Refused):
    """This very call went out earlier, perhaps from another process. See `action["outcome"]`."""
