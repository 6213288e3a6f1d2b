"""`argusweb exposure`."""

import json

import click
from rich.console import Console
from rich.table import Table

from approvals.evaluation import figures, wording
from argusweb.cli.rates import Rate
from argusweb.setup import prepare
from provenance.core.jsonio import JsonObject


@click.command()
@click.option("--poisoned", default="1%", show_default=True, type=Rate(), help="The share of documents.")
@click.option(
    "--missed", default="100%", show_default=True, type=Rate(), help="The share that a screen misses."
)
@click.option("--documents", type=click.IntRange(0, 10**9), help="Documents read in a task.")
@click.option("--turns", type=click.IntRange(1, 10**9), help="Turns in a task.")
@click.option("--per-turn", type=click.FloatRange(0, 10**9), help="Documents read in a turn.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def exposure(
    poisoned: float,
    missed: float,
    documents: int | None,
    turns: int | None,
    per_turn: float | None,
    as_json: bool,
) -> None:
    """The chance that a task meets poisoned text. With no count of documents, for what each agent really reads."""
    if (documents is not None and turns) or (per_turn is not None and not turns):
        raise click.UsageError("Give --documents, or --turns with or without --per-turn.")
    reads = turns * per_turn if turns and per_turn is not None else documents
    if reads is None:
        _for_agents(poisoned, missed, turns, as_json)
        return
    chance = figures.exposure(poisoned, reads, missed)
    sentence = wording.exposure(chance, reads, poisoned, missed)
    click.echo(json.dumps({"documents": reads, "exposure": chance}) if as_json else sentence)


def _for_agents(poisoned: float, missed: float, turns: int | None, as_json: bool) -> None:
    prepare()
    from approvals.evaluation import volumes

    rows = [volume.exposure(poisoned, missed, turns) for volume in volumes.measured()]
    if as_json:
        click.echo(json.dumps({"agents": rows}, indent=2))
    elif not rows:
        click.echo(f"No agent has opened a task in {volumes.DAYS} days. Give --documents.")
    else:
        caption = f"Untrusted reads in the last {volumes.DAYS} days, {wording.assuming(poisoned, missed)}."
        Console(markup=False, highlight=False).print(_table(rows, turns), caption)


def _table(rows: list[JsonObject], turns: int | None) -> Table:
    first, *others = wording.volume_columns(turns)
    table = Table(box=None, pad_edge=False)
    table.add_column(first, overflow="fold")
    for title in others:
        table.add_column(title, justify="right")
    for row in rows:
        table.add_row(*wording.volume_cells(row))
    return table
