"""How a service says no. The API turns these into problems, and pages into messages."""

from provenance.core.errors import ArgusError
from provenance.core.jsonio import Json


class Refusal(ArgusError):
    status = 400

    def __init__(self, code: str, detail: str, **extra: Json) -> None:
        super().__init__(detail)
        self.code = code
        self.extra = extra


class Invalid(Refusal):
    status = 400


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404

    def __init__(self, what: str) -> None:
        super().__init__("not_found", f"There is no such {what}.")


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413
