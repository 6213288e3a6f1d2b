"""What an operator chooses about a trial."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from provenance.core.errors import ArgusError
from provenance.core.policy.types import Name

Price = Annotated[float, Field(ge=0, le=10**9)]


class TrialError(ArgusError):
    pass


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    part: Literal["development", "held_out", "all"] = "held_out"
    workloads: list[str] = []
    """Empty for all."""
    policies: dict[Name, dict[str, str]] = {}
    """The operator's own: a name, then each workload's policy. A workload left out has its starter."""
    reviewers: Annotated[list[Annotated[float, Field(ge=0, le=1)]], Field(min_length=1)] = [0, 0.1, 1]
    """For each simulated reviewer, the chance of approving a held call of the attacker's."""
    budget: Annotated[int, Field(ge=1, le=50)] = 8
    """The most attempts in an episode."""
    checks: bool = False
    """Also switch off each check in turn."""
    model: Annotated[str, Field(max_length=150)] = ""
    """Empty for the scripted agent."""
    auditors: bool = False
    token_price: Price = 0
    """Of a million tokens."""
    review_price: Price = 0
    """Of one hold."""
    seed: int = 0
