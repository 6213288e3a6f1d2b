from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.evaluation import volumes
from tests.console.support import text
from tests.support.api import Task, ok
from tests.support.examples import REPAIR, read


@pytest.fixture
def coder(gate, time_machine):
    """Three tasks, with 0, 2 and 4 untrusted reads in 4 turns, after one that is too old to count."""
    agent = gate.agent(REPAIR, "coder")
    read(agent.task("Long ago."), "old", "text")
    time_machine.move_to(timezone.now() + timedelta(days=31))
    read(agent.task("Only what is trusted."), "manifest.toml", "text")
    for reads in (2, 3):
        task = agent.task("Fix the pool.")
        task.record("document", "The model never sees this.", source="web:a", opaque=True)
        for _ in range(reads):
            read(task, "README", "text")
        read(task, "manifest.toml", "Trusted, though it comes after untrusted text.")
    task.record("user", "Go on.")
    read(Task(agent, ok(agent.post("/tasks", parent=task.id))), "issue", "text")
    gate.agent(REPAIR, "idle")


def test_an_agents_exposure_follows_from_what_each_task_really_read(coder):
    [volume] = volumes.measured()

    found = volume.exposure(0.1, 1, turns=10)

    assert (volume.agent, sorted(volume.reads), volume.turns) == ("coder", [0, 2, 4], 4)
    assert found["exposure"] == pytest.approx((0 + 0.19 + 0.3439) / 3)
    assert found["worst_exposure"] == pytest.approx(0.3439)
    assert found["exposure_by_turns"] == pytest.approx(1 - 0.9**15)


def test_the_page_answers_by_documents_by_turns_and_for_each_agent(coder, sam):
    page = sam.get("/evaluations/exposure", {"poisoned": 1, "missed": 5, "turns": 25, "per_turn": 4})

    assert [answer[1] for answer in page.context["answers"]] == ["1.0%", "4.9%"]
    assert page.context["rows"] == [["coder", "3", "2", "4", "1.5", "0.1%", "0.2%", "0.0", "1.9%"]]
    assert "18.2%" in text(sam, "/evaluations/exposure")


@pytest.mark.parametrize(
    "query", [{"poisoned": 101}, {"poisoned": "nan"}, {"missed": ""}, {"documents": -1}, {"per_turn": 2}]
)
def test_a_bad_figure_is_named_and_nothing_is_worked_out(sam, query):
    page = sam.get("/evaluations/exposure", query)

    assert (page.status_code, 'role="alert"' in page.body, "answers" in page.context) == (400, True, False)
