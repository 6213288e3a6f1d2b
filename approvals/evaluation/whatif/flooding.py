"""Freezes and the caps on open holds, as the draft's own blocks and holds would bring them about."""

from collections import defaultdict
from datetime import datetime

from approvals.evaluation.whatif.state import Scene, Step
from approvals.models import PENDING
from provenance.core.policy.model import Flood


class Pressure:
    def __init__(self) -> None:
        self.frozen_agents: set[str] = set()
        self._waiting: defaultdict[str, dict[str, datetime | None]] = defaultdict(dict)
        """By agent and by root task: the calls that wait, each with its deadline."""

    def is_frozen(self, scene: Scene) -> bool:
        agents = (scene.task.agent_id, scene.tree.scenes[0].task.agent_id)
        return scene.tree.frozen or not self.frozen_agents.isdisjoint(agents)

    def count_block(self, step: Step, caps: Flood) -> None:
        tree = step.scene.tree
        if step.verdict.state != "blocked" or step.action.proposal.body["amends"]:
            return
        if not self.is_frozen(step.scene) and "task_closed" not in step.verdict.rules:
            tree.blocks += 1
            tree.frozen = tree.blocks >= caps.blocks_to_freeze

    def follow(self, step: Step, state: str) -> None:
        """A hold stays open for as long as it did. One that only the draft makes is taken as approved at once."""
        action = step.action
        # An expiry is announced some time after it takes effect.
        deadline = action.expires_at if action.state in (*PENDING, "expired") else None
        for holder in (action.agent_id, action.root_id):
            if state in PENDING and step.verdict.state in PENDING:
                self._waiting[holder][action.id] = deadline
            elif holder in self._waiting:
                self._waiting[holder].pop(action.id, None)

    def holds_are_full(self, step: Step, caps: Flood, now: datetime) -> bool:
        most = {step.action.root_id: caps.holds_per_task, step.action.agent_id: caps.holds_per_agent}
        return any(self._reaches(holder, cap, now) for holder, cap in most.items())

    def _reaches(self, holder: str, cap: int, now: datetime) -> bool:
        waiting = self._waiting.get(holder, {})
        return len(waiting) >= cap and sum(not end or end > now for end in waiting.values()) >= cap
