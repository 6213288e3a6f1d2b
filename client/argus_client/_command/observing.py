"""Recording what a model reads outside a gated call."""

import json

from argus_client._api import Api
from argus_client._json import Json, sha256

# Even at six bytes a character, a piece fits in one request.
_PIECE = 2**20
_LONGEST_SOURCE = 2048


async def observe(api: Api, task_id: str, kind: str, source: str, content: Json) -> None:
    """Once for each task, however often it is read."""
    text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
    for at in range(0, len(text), _PIECE):
        piece = text[at : at + _PIECE]
        key = sha256(json.dumps([kind, source, piece]))
        await api.record(task_id, kind, piece, source=source[:_LONGEST_SOURCE], key=key)
