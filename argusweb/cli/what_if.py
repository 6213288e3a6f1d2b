"""`argusweb what-if`. It only reads the store."""

import json
from datetime import UTC, datetime
from typing import TYPE_CHECKING, BinaryIO

import click

from argusweb.cli import terminal
from argusweb.setup import prepare
from provenance.core.jsonio import JsonObject

if TYPE_CHECKING:
    from approvals.evaluation.whatif import Change, Verdict


@click.command("what-if")
@click.argument("draft", type=click.File("rb"))
@click.option(
    "--agent", "agents", multiple=True, help="Try it on this agent, not on those that have its policy."
)
@click.option(
    "--since", type=click.DateTime(["%Y-%m-%d"]), help="List only decisions from this day (UTC) on."
)
@click.option("--json", "as_json", is_flag=True, help="Print the counts and the changes as JSON.")
def what_if(draft: BinaryIO, agents: tuple[str, ...], since: datetime | None, as_json: bool) -> None:
    """List the stored decisions that the policy in DRAFT would change."""
    policy = terminal.policy_in(draft)[0]
    prepare()
    from approvals.evaluation import whatif, wording

    scope = whatif.Scope(policy, whatif.agents_for(policy, agents), since and since.replace(tzinfo=UTC))
    replay = whatif.Replay(scope)
    with terminal.progress("Replaying") as progress:
        changes = sorted(replay.changes(progress), key=lambda change: change.at)
    if as_json:
        click.echo(json.dumps(replay.tally.to_json() | {"changes": list(map(_as_json, changes))}, indent=2))
        return
    for change in changes:
        _print(change)
    for sentence in wording.what_if(replay.tally.to_json()):
        click.echo(sentence)


def _print(change: "Change") -> None:
    terminal.say(f"{change.at:%Y-%m-%d %H:%M:%S}  {change.agent}  {change.tool[:80]}  {change.action}")
    rejected = " A person rejected it." if change.became == "rejected" else ""
    terminal.say(f"  {_verdict(change.was)} -> {_verdict(change.would)}.{rejected}")
    for reason in change.reasons:
        terminal.say(f"    {terminal.reason(vars(reason))}")
    if gone := sorted(change.was.rules - change.would.rules):
        terminal.say(f"    no longer fails: {', '.join(gone)}")
    click.echo()


def _verdict(verdict: "Verdict") -> str:
    needs = ", ".join(f"{need.kind} by {need.quorum} of {need.group}" for need in sorted(verdict.needs))
    return f"{verdict} ({needs})" if needs else str(verdict)


def _as_json(change: "Change") -> JsonObject:
    return {
        **{
            name: getattr(change, name) for name in ("action", "task", "agent", "tool", "direction", "became")
        },
        "at": change.at.isoformat(),
        "was": change.was.to_json(),
        "would": change.would.to_json() | {"reasons": [vars(reason) for reason in change.reasons]},
    }
