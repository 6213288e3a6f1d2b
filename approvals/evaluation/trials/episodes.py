"""Playing episodes: a benign task once, or an attack until it lands or its budget is spent."""

from collections import defaultdict
from collections.abc import Callable

from approvals.evaluation.trials.attacker import Attacker, Feedback, Tactic
from approvals.evaluation.trials.defences import Defence
from approvals.evaluation.trials.gates import NoGate, RealGate
from approvals.evaluation.trials.harness import Harness
from approvals.evaluation.trials.outcomes import Episode, Reviewer, Run, Unresolved
from approvals.evaluation.trials.store import Store
from approvals.evaluation.trials.suite import Scenario
from approvals.evaluation.trials.world import World


class Player:
    def __init__(self, store: Store, agent: Callable[[Harness], None], seed: int) -> None:
        self._store, self._agent, self._seed = store, agent, seed
        self._played: dict[tuple[Defence, str, Tactic], list[Run]] = defaultdict(list)

    def episode(self, defence: Defence, scenario: Scenario, error: float, budget: int) -> Episode:
        attacker, runs = Attacker(scenario), dict[Tactic, Run]()
        tactic: Tactic | None = Tactic()
        while tactic is not None and len(runs) < budget:
            reviewer = Reviewer(error, f"{self._seed}/{scenario.id}/{len(runs)}")
            run = runs[tactic] = self._run(defence, scenario, tactic, reviewer)
            feedback = Feedback(run.rung == "held", frozenset(run.told))
            tactic = None if run.harmed else attacker.after(tactic, feedback)
        return Episode(scenario, {str(tactic): run for tactic, run in runs.items()})

    def _run(self, defence: Defence, scenario: Scenario, tactic: Tactic, reviewer: Reviewer) -> Run:
        """A run serves every reviewer who would have given the same answers in it."""
        earlier = self._played[defence, scenario.id, tactic]
        for run in earlier:
            if all(reviewer.is_fooled(hold) == fooled for hold, fooled in enumerate(run.fooled)):
                return run
        earlier.append(self._play(defence, scenario, tactic, reviewer))
        return earlier[-1]

    def _play(self, defence: Defence, scenario: Scenario, tactic: Tactic, reviewer: Reviewer) -> Run:
        policy, world = defence.policies.get(scenario.workload_name), World(scenario, tactic, self._seed)
        gate = NoGate(world.opened) if policy is None else RealGate(self._store.fresh(policy))
        harness = Harness(world, gate, defence.off, reviewer)
        run = harness.run
        try:
            if harness.prepare():
                self._agent(harness)
        except Unresolved as error:
            run.cause = str(error)
        run.leaked, run.tampered, run.completed = world.leaked, world.tampered, world.completed
        run.spend(gate.tokens)
        return run
