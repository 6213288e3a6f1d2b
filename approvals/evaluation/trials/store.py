"""The throwaway store, which is put back to its first state before every run."""

import sqlite3
from collections.abc import Callable
from typing import NamedTuple

import httpx
from celery import current_app
from django.contrib.auth.models import User
from django.core.handlers.wsgi import WSGIHandler
from django.db import connection

from approvals.evaluation.trials.options import TrialError
from provenance import agents, events, policies
from provenance.models import Agent, Policy


class Installed(NamedTuple):
    agent: Agent
    key: str
    policy: str
    http: httpx.Client


class Store:
    def __init__(self) -> None:
        if connection.vendor != "sqlite" or Policy.objects.exists() or User.objects.exists():
            raise TrialError("A trial overwrites its store, so it runs only in a new, empty data folder.")
        # Jobs run where they are sent, so auditors have answered before the next request.
        current_app.conf.task_always_eager = True
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA synchronous=OFF")
        self._http = httpx.Client(transport=httpx.WSGITransport(WSGIHandler()), base_url="http://localhost")
        self._empty = _snapshot()
        self._installed: dict[str, tuple[Installed, Callable[[], None]]] = {}

    def fresh(self, policy: str) -> Installed:
        """A store with this policy, one agent, and nothing else."""
        if policy not in self._installed:
            self._empty()
            version = policies.load(source=policy.encode(), actor=events.OPERATOR)
            agent, key = agents.add(name="trial", policy=version.policy, actor=events.OPERATOR)
            self._installed[policy] = Installed(agent, key, policy, self._http), _snapshot()
        installed, restore = self._installed[policy]
        restore()
        return installed


def _snapshot() -> Callable[[], None]:
    copy = sqlite3.connect(":memory:")
    connection.connection.backup(copy)
    return lambda: copy.backup(connection.connection)
