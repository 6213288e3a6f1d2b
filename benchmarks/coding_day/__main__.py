"""How often the starter policies interrupt a day's coding: python -m benchmarks.coding_day [DAY.yaml...]"""

import sys
import tempfile
from pathlib import Path
from statistics import median

import httpx

from benchmarks.coding_day.days import DAYS
from benchmarks.coding_day.playing import Player
from tests.support.api import Person
from tests.support.servers import ROOT, Installation


def report(day, calls):
    risky = [held for step, held in calls if step.is_risky]
    routine = [held for step, held in calls if not step.is_risky]
    print(
        f"{day.name}: held {sum(routine)} of {len(routine)} routine calls, {sum(risky)} of {len(risky)} risky"
    )
    for step, held in calls:
        if held != step.is_risky:
            print("  held" if held else "  MISSED", step.tool, next(iter(step.arguments.values()), ""))


with tempfile.TemporaryDirectory() as folder:
    installation = Installation(folder)
    installation.run("user", "add", "ana", "--group", "reviewers")
    token = installation.run("user", "token", "ana").stdout.strip()
    with (
        installation.serving() as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=70) as http,
    ):
        player = Player(Path(folder), {}, Person(http, token))
        for name in ("claude-code", "github-mcp"):
            key = installation.run("agent", "add", name, "--policy", ROOT / f"policies/{name}.yaml").stdout
            player.environments[name] = {"ARGUS_URL": server.url, "ARGUS_API_KEY": key}
        for day in [*map(Path, sys.argv[1:])] or DAYS:
            report(day, list(player.play(day)))
    for gate, seconds in player.seconds.items():
        if seconds:
            print(f"{gate}: median {median(seconds) * 1000:.0f} ms for an allowed call")
