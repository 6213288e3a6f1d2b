"""One run: load, faults at seeded moments, a wait for the sweeps, and the checks."""

import random
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import psycopg

from benchmarks.faults import checks, sabotage, stories
from benchmarks.faults.cluster import cluster
from benchmarks.faults.witness import PATIENCE_SECONDS, Stuck, Witness
from tests.support.cast import cast
from tests.support.servers import eventually

CLIENTS = 6
_PER_TASK = 8
_OUTAGE_SECONDS = 2


@dataclass
class Result:
    states: dict
    """How many actions ended in each state."""
    answers: Counter
    acknowledged: int
    faults: list
    """Each fault's name, and the stories that ended while its part was down."""
    violations: dict
    noticed: dict
    """For each planted fault, whether the checks found it."""

    @property
    def passed(self):
        return not any(self.violations.values()) and all(self.noticed.values())


class Load:
    """Runs until it is told to stop, so that every fault falls under load."""

    def __init__(self, ports, secrets, seed):
        self._ports, self._secrets, self._seed = ports, secrets, seed
        self.witness, self._ended, self.stopping = Witness(), deque(), False

    @property
    def done(self):
        return len(self._ended)

    def reach(self, count):
        while (before := self.done) < count:
            eventually(lambda before=before: self.done > before, 2 * PATIENCE_SECONDS)

    def client(self, number):
        chance = random.Random(f"{self._seed}/{number}")
        names = list(stories.WEIGHTS)
        while not self.stopping:
            try:
                self._task(names)
            except stories.Surprise as surprise:
                self.witness.surprises.append(str(surprise))
                self._ended.append(None)
            except Stuck as stuck:
                self.witness.unfinished.append(str(stuck))
            names = chance.choices(list(stories.WEIGHTS), list(stories.WEIGHTS.values()), k=_PER_TASK)

    def _task(self, names):
        task = stories.Stories(self._ports, self._secrets, self.witness)
        for name in names:
            getattr(task, name)()
            self._ended.append(name)


def run(*, actions, seed, rounds=1, only=None, say=lambda _: None):
    """Each fault, or each of `only`, happens once in a round."""
    with cluster() as parts:
        secrets = cast(parts.installed, agents=stories.AGENTS, people=stories.PEOPLE)
        parts.start()
        load, chance = Load([web.port for web in parts.webs], secrets, seed), random.Random(seed)
        names = list(only or parts.faults())
        plan = [name for _ in range(rounds) for name in chance.sample(names, len(names))]
        with ThreadPoolExecutor(CLIENTS) as pool:
            clients = [pool.submit(load.client, number) for number in range(CLIENTS)]
            try:
                faults = list(_disturb(parts, load, plan, actions, chance, say))
            finally:
                load.stopping = True
        for client in clients:
            client.result()
        with psycopg.connect(parts.postgres.url, autocommit=True) as store:
            return _judge(parts.installed, store, load.witness, faults)


def _disturb(parts, load, plan, actions, chance, say):
    """Without anything but PostgreSQL, the gate must go on: a part stays down until more stories have ended."""
    share = actions / len(plan)
    for number, name in enumerate(plan):
        load.reach(max(share * (number + chance.uniform(0.1, 0.6)), load.done + 2 * CLIENTS))
        part, how = parts.faults()[name]
        part.stop(how)
        before = load.done
        if part is parts.postgres:
            time.sleep(_OUTAGE_SECONDS)
        else:
            load.reach(before + max(share / 4, 3 * CLIENTS))
        meanwhile = load.done - before
        part.start()
        say(f"{before:>7} actions: {name}; {meanwhile} more while it was down")
        yield name, meanwhile
    load.reach(max(actions, load.done + 2 * CLIENTS))


def _judge(installed, store, witness, faults):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while checks.stuck(witness, store) and time.monotonic() < deadline:
        time.sleep(0.5)
    # Before the export, which would seal what the worker had not.
    violations = {name: check(witness, store) for name, check in checks.OF_THE_STORE.items()}
    export = installed.folder / "ledger.jsonl"
    installed.run("ledger", "export", export)
    violations[checks.LEDGER] = checks.ledger(witness, installed, export)
    violations["answered wrongly"] = witness.surprises + [500] * witness.tally[500]
    return Result(
        states=dict(store.execute("SELECT state, count(*) FROM approvals_action GROUP BY 1").fetchall()),
        answers=witness.tally,
        acknowledged=len(checks.acknowledged(witness)),
        faults=faults,
        violations=violations,
        noticed=sabotage.noticed(witness, store, installed, export),
    )
