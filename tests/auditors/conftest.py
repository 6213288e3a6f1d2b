from collections import deque

import pytest
from celery import Task, current_app
from django.db import connection

from tests.support.model import scripted_model


@pytest.fixture
def model(settings):
    with scripted_model() as scripted:
        scripted.configure(settings)
        yield scripted


class Worker:
    """Runs the jobs that were sent, in the test's thread and only when told to."""

    def __init__(self, committed):
        self.sent, self._committed = deque(), committed

    def run(self, losing=()):
        while self._commit() or self.sent:
            name, ids = self.sent.popleft() if self.sent else ("", ())
            if name.startswith("auditors.") and name.removeprefix("auditors.") not in losing:
                current_app.tasks[name](*ids)

    def sweep(self):
        self.sent.append(("auditors.sweep", ()))
        self.run()

    def settled(self, task, action):
        self.run()
        return task.agent.look(action)

    def _commit(self):
        hooks = self._committed()
        for hook in hooks:
            hook()
        return hooks


@pytest.fixture
def worker(gate, model, monkeypatch):
    def committed():
        hooks = [hook for _, hook, _ in connection.run_on_commit]
        connection.run_on_commit.clear()
        return hooks

    made = Worker(committed)
    monkeypatch.setattr(Task, "apply_async", lambda job, ids=(), **_: made.sent.append((job.name, ids)))
    return made
