from approvals.models.actions import LIVE, PENDING, Action, Attempt, State
from approvals.models.keys import PersonalToken, SigningKey
from approvals.models.reviews import EndorsedValue, Need, Review

__all__ = [
    "LIVE",
    "PENDING",
    "Action",
    "Attempt",
    "EndorsedValue",
    "Need",
    "PersonalToken",
    "Review",
    "SigningKey",
    "State",
]
