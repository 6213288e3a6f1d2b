"""Interned labels: stored once, and parsed once in each process."""

import threading
from collections import OrderedDict
from collections.abc import Iterable

from provenance import vault
from provenance.core.labels import Label
from provenance.models import StoredLabel

_MOST_CACHED = 2048
_cache: OrderedDict[str, Label] = OrderedDict()
_lock = threading.Lock()


def label_id(label: Label) -> str:
    return vault.keyed("label", label.hash)


def intern(label: Label, *, stored: str = "") -> str:
    """`stored` is an id known to exist. The cache cannot tell, since a transaction may roll back."""
    key = label_id(label)
    if key != stored:
        StoredLabel.objects.bulk_create([StoredLabel(id=key, body=label.json)], ignore_conflicts=True)
        _remember({key: label})
    return key


def get(key: str) -> Label:
    return get_many([key])[key]


def get_many(keys: Iterable[str]) -> dict[str, Label]:
    wanted = set(keys)
    with _lock:
        found = {key: _cache[key] for key in wanted if key in _cache}
    if missing := wanted - found.keys():
        found |= {key: Label.from_json(row.body) for key, row in StoredLabel.objects.in_bulk(missing).items()}
    _remember(found)
    return found


def _remember(labels: dict[str, Label]) -> None:
    with _lock:
        for key, label in labels.items():
            _cache.setdefault(key, label)
            _cache.move_to_end(key)
        while len(_cache) > _MOST_CACHED:
            _cache.popitem(last=False)
