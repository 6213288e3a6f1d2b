"""Connects an LLM agent's tools to an Argus gate.

@gated
def send_money(recipient: str, amount: Decimal) -> str: ...

with Argus().task("Pay my electricity bill."):
    send_money(account, amount)
"""

from argus_client._client import Argus
from argus_client._errors import AlreadyDispatched, ArgusError, Held, Refused, Unavailable
from argus_client._models import Record, Result
from argus_client._outcomes import current_dispatch
from argus_client._tasks import AsyncTask, Task
from argus_client._tools import gated

__all__ = [
    "AlreadyDispatched",
    "Argus",
    "ArgusError",
    "AsyncTask",
    "Held",
    "Record",
    "Refused",
    "Result",
    "Task",
    "Unavailable",
    "current_dispatch",
    "gated",
]
