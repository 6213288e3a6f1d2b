"""How much untrusted text each agent really reads, and the exposure that follows from it."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from statistics import fmean, median_low

from django.db.models import Count, F
from django.utils import timezone

from approvals.evaluation import figures
from provenance import labels, policies, stores
from provenance.core.jsonio import JsonObject
from provenance.core.labels import join
from provenance.core.sources import under_policy
from provenance.models import Agent, Record, RecordSource, Task

DAYS = 30
MOST_TASKS = 1000


@dataclass(frozen=True)
class Volume:
    agent: str
    reads: list[int]
    """For each task, with its children: the records in its context whose own source is untrusted."""
    turns: int
    """User messages in all. A task with none has one turn."""

    def exposure(self, poisoned: float, missed: float, turns: int | None = None) -> JsonObject:
        """Task by task, since the exposure of the average task is more than the average exposure."""
        each = [figures.exposure(poisoned, count, missed) for count in self.reads]
        per_turn = sum(self.reads) / self.turns
        return {
            "agent": self.agent,
            "tasks": len(self.reads),
            "median_reads": median_low(self.reads),
            "most_reads": max(self.reads),
            "reads_per_turn": per_turn,
            "exposure": fmean(each),
            "worst_exposure": max(each),
            "exposed_tasks": sum(each),
            "exposure_by_turns": turns and figures.exposure_by_turns(poisoned, turns, per_turn, missed),
        }


def measured() -> list[Volume]:
    """Of the agents that opened a task lately. Counts survive erasure."""
    found = (_volume(agent) for agent in Agent.objects.select_related("policy").order_by("name"))
    return [volume for volume in found if volume.reads]


def _volume(agent: Agent) -> Volume:
    recent = agent.tasks.filter(created_at__gte=timezone.now() - timedelta(days=DAYS), root=F("id"))
    roots = list(recent.order_by("-created_at").values_list("id", flat=True)[:MOST_TASKS])
    label = join(
        labels.get_many(Task.objects.filter(root__in=roots).values_list("label_id", flat=True)).values()
    )
    untrusted = {stores.source_key(name) for name in under_policy(policies.current(agent), label).untrusted}
    rows = RecordSource.objects.filter(record__task__root__in=roots, record__opaque=False)
    sourced = rows.values_list("record__task__root", "record", "source_key")
    reads = Counter(
        root for root, _ in {(root, record) for root, record, key in sourced.iterator() if key in untrusted}
    )
    spoken = Record.objects.filter(task__in=roots, kind="user").values_list("task").annotate(Count("pk"))
    turns = dict(spoken)
    return Volume(agent.name, [reads[root] for root in roots], sum(turns.get(root, 1) for root in roots))
