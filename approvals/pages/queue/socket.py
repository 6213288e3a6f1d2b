"""Sends an open queue the rows that change."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from channels.db import database_sync_to_async
from django.http import QueryDict
from django.template.loader import render_to_string

from approvals.models import LIVE
from approvals.pages.queue import rows
from approvals.pages.queue.selection import Selection, counts
from approvals.pages.sockets import PageSocket
from provenance.fields import is_id
from provenance.news import News

_ENDINGS = ("approved", "rejected", "superseded", "expired", "cancelled", "voided")
_ABOUT_HOLDS = {"grant.voided", *(f"action.{what}" for what in ("held", "auditing", "reviewed", *_ENDINGS))}
_MOST_ROWS = 500
_MOST_FOLLOWED = 10_000


class QueueSocket(PageSocket):
    def prepare(self) -> None:
        self._selection = Selection.parse(QueryDict(self.scope["query_string"]))
        self._arrivals = _ABOUT_HOLDS | self._selection.view.arrivals
        self._selection.actions(self.viewer)
        self._shown: set[str] = set()
        self._stale: set[str] = set()
        self._counts: dict[str, int] = {}

    def note(self, news: News) -> bool:
        if news["kind"] == "policy.loaded":
            self._stale |= self._shown
        elif news["kind"] in self._arrivals or news["subject"] in self._shown:
            self._stale.add(news["subject"])
        else:
            return False
        return True

    def told(self, said: Any) -> None:
        """On connecting, the page lists its rows, any of which may have changed meanwhile."""
        listed = said[:_MOST_ROWS] if isinstance(said, list) else []
        self._follow(one for one in listed if isinstance(one, str) and is_id(one))
        self._stale |= self._shown

    async def message(self) -> str:
        stale, self._stale = self._stale, set()
        text, changed = await database_sync_to_async(self._render)(stale, frozenset(self._shown))
        self._shown -= {row.call.action.id for row in changed if row.call.action.state not in LIVE}
        self._follow(row.call.action.id for row in changed if row.call.action.state in LIVE)
        return str(text)

    def _follow(self, ids: Iterable[str]) -> None:
        self._shown.update(islice(ids, _MOST_FOLLOWED - len(self._shown)))

    def _render(self, stale: set[str], shown: frozenset[str]) -> tuple[str, list[rows.Row]]:
        viewer, selection = self.viewer, self._selection
        if not self._counts or len(stale) > 2 * _MOST_ROWS:
            stale = (stale & shown) | set(rows.first_ids(viewer, selection))
        changed = rows.changed(viewer, selection, stale, shown)
        before, self._counts = self._counts, counts(viewer)
        if not changed and before == self._counts:
            return "", []
        context = {"rows": changed, "counts": self._counts, "selection": selection}
        return render_to_string("pages/queue/news.html", context), changed
