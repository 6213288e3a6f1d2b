"""The keys that step 4 reads."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from provenance.core.policy.types import Keys, Name, NameTemplate, NameTemplates, OneOrMany

Role = Literal["target", "content", "option"]
BUILT_IN_ORIGINS = ("request", "grant", "user_text", "audited", "any")


class Argument(Keys):
    role: Role = "target"
    origins: Annotated[list[Name], OneOrMany] = Field(default=["request", "grant"], alias="from")
    """Origins that ground a target."""
    known: list[str | int | float | bool] = []
    """Values or patterns that always ground it."""


class Output(Keys):
    source: NameTemplate | None = None
    """The result's source. The default is the tool's name."""
    readers: NameTemplates | None = None
    """A further restriction on the result."""
    fields: dict[Name, Annotated[list[str], OneOrMany]] = {}
    """JSONPaths to values that an outsider cannot write."""
    format: Literal["json", "yaml", "python", "lines"] = "json"


def _role_alone(value: Any) -> Any:
    return {"role": value} if isinstance(value, str) else value


class InfluenceKeys(Keys):
    arguments: dict[
        str, Annotated[Argument, BeforeValidator(_role_alone, json_schema_input_type=Role | Argument)]
    ] = {}
    """The role of each argument."""
    asked_by: Annotated[list[str], OneOrMany] | None = None
    """Words in a user's message that ask for this effect."""
    output: Output = Output()
