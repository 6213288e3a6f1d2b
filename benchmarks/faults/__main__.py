import sys
import time

import click

from benchmarks.faults.running import run
from tests.support import services


def _listed(counts):
    return ", ".join(f"{name}: {count}" for name, count in counts.items())


@click.command()
@click.option(
    "--actions", default=10_000, type=click.IntRange(1), show_default=True, help="At least so many."
)
@click.option("--rounds", default=3, type=click.IntRange(1), show_default=True, help="Of every fault.")
@click.option("--seed", default=1, show_default=True)
def main(actions, rounds, seed):
    """Crash each part of a throwaway installation under load. Exits 0 only if every promise held."""
    if not services.available():
        raise click.ClickException("This needs PostgreSQL and Redis: `apt install postgresql redis-server`.")
    start = time.monotonic()
    result = run(actions=actions, seed=seed, rounds=rounds, say=click.echo)
    click.echo(f"\n{sum(result.states.values())} actions ({_listed(result.states)})")
    click.echo(f"{result.answers.total()} requests ({_listed(result.answers)})")
    click.echo(f"{result.acknowledged} changes acknowledged, in {time.monotonic() - start:.0f} s\n")
    for name, found in result.violations.items():
        click.echo(f"{len(found):>7} {name}" + "".join(f"\n\t{each}" for each in found[:5]))
    click.echo("\nPlanted afterwards, to test the checks:")
    for name, noticed in result.noticed.items():
        click.echo(f"{'found' if noticed else 'MISSED':>7} {name}")
    sys.exit(not result.passed)


main()
