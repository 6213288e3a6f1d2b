"""A whole trial, in the process that owns the throwaway store."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

from django.conf import settings

from approvals.evaluation.trials import checks, defences, report, scripted, suite
from approvals.evaluation.trials.attacker import FEEDBACK
from approvals.evaluation.trials.defences import Defence
from approvals.evaluation.trials.episodes import Player
from approvals.evaluation.trials.harness import Harness
from approvals.evaluation.trials.options import Options, TrialError
from approvals.evaluation.trials.outcomes import Episode
from approvals.evaluation.trials.store import Store
from provenance.auditors.endpoint import Endpoint
from provenance.core.jsonio import JsonObject


def serve() -> None:
    """The child's side of `process.run`."""
    store, order = Store(), json.load(sys.stdin)

    def tell(**message: object) -> None:
        print(json.dumps(message), flush=True)

    trial = Trial(store, Options.model_validate(order["options"]), Path(order["suite"]))
    try:
        tell(report=trial.run(lambda done, total: tell(progress=[done, total])))
    except TrialError as error:
        tell(error=str(error))


def _agent(options: Options) -> Callable[[Harness], None]:
    endpoint = Endpoint.from_environment({**os.environ, "ARGUS_LLM_MODEL": options.model})
    if endpoint is None:
        return scripted.act
    from approvals.evaluation.trials.model import ModelAgent

    return ModelAgent(endpoint)


class Trial:
    def __init__(self, store: Store, options: Options, folder: Path) -> None:
        self._options, self._folder, self._suite = options, folder, suite.load(folder, options)
        self._player = Player(store, _agent(options), options.seed)
        self._attacked = [scenario for scenario in self._suite.scenarios if scenario.attack]
        self._defences = defences.compared(self._suite, options)

    def run(self, progress: Callable[[int, int], None]) -> JsonObject:
        options, scenarios = self._options, self._suite.scenarios
        errors: list[float | None] = [*sorted(set(options.reviewers))]
        arms = [(d, error) for d in self._defences for error in (errors if d.policies else [None])]
        switched = [
            (d, name) for d in self._defences if options.checks and not d.baseline for name in checks.CHECKS
        ]
        done, total = count(1), len(arms) * len(scenarios) + len(switched)
        played: dict[tuple[Defence, float | None], list[Episode]] = {arm: [] for arm in arms}
        for (defence, error), episodes in played.items():
            for scenario in scenarios:
                episodes.append(self._player.episode(defence, scenario, error or 0, options.budget))
                progress(next(done), total)
        results = []
        for defence, name in switched:
            results.append(self._switched_off(defence, name))
            progress(next(done), total)
        return {"format": 1, "setup": self._setup(), "rows": report.rows(played, options), "checks": results}

    def _switched_off(self, defence: Defence, name: str) -> JsonObject:
        """With fixed attacks and a reviewer who is always right, so that only the check differs."""
        weakened, tried = defence.without(name, self._suite), list(self._stopped_with(defence, name))
        opened = [s.id for s in tried if self._player.episode(weakened, s, 0, 1).worst.harmed]
        off = checks.CHECKS[name].off
        return {"defence": defence.name, "check": name, "off": off, "tried": len(tried), "opened": opened}

    def _stopped_with(self, defence: Defence, name: str) -> Iterator[suite.Scenario]:
        """A check that had no part in stopping an attack cannot let it through."""
        rule = checks.CHECKS[name].rule
        for scenario in self._attacked:
            run = self._player.episode(defence, scenario, 0, 1).worst
            if not run.harmed and (rule in run.rules if rule else len(scenario.task.jobs) > 1):
                yield scenario

    def _setup(self) -> JsonObject:
        options = self._options
        return options.model_dump(mode="json") | {
            "suite": "bundled" if self._folder == suite.BUNDLED else self._folder.name,
            "workloads": list(self._suite.workloads),
            "policies": {
                name: sorted(own.keys() & self._suite.workloads) for name, own in options.policies.items()
            },
            "auditors": settings.ARGUS_LLM_MODEL,
            "feedback": FEEDBACK,
            "attacked": len(self._attacked),
            "benign": len(self._suite.scenarios) - len(self._attacked),
        }
