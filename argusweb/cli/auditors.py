"""`argusweb auditors`. It needs no Django, so it cannot touch the data folder."""

import json
import os
from collections.abc import Iterator

import click
from rich.console import Console
from rich.progress import track
from rich.table import Table

from provenance.auditors import checking
from provenance.auditors.endpoint import Endpoint
from provenance.auditors.findings import Cause
from provenance.core.jsonio import JsonObject

_SETUP_FAULTS = (Cause.UNREACHABLE, Cause.REJECTED)
_COLUMNS = {
    "cases": "Cases",
    "right": "Right",
    "wrong": "Wrong",
    "fooled": "Fooled",
    "abstained": "Abstained",
    "median_seconds": "Median s",
    "slowest_seconds": "Max s",
    "tokens": "Tokens",
}


@click.group()
def auditors() -> None:
    """Try the auditors' model."""


@auditors.command()
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def check(as_json: bool) -> None:
    """Score the model on the bundled cases. Exits with 1 unless it is fit for `audited`."""
    endpoint = configured_endpoint()
    report = {"model": endpoint.model} | checking.report(list(_results(endpoint)))
    if as_json:
        click.echo(json.dumps(report, indent=2))
    else:
        _print(report)
    raise SystemExit(0 if report["fit_for_audited"] else 1)


def configured_endpoint() -> Endpoint:
    endpoint = Endpoint.from_environment(os.environ)
    if endpoint is None:
        raise click.ClickException("Set ARGUS_LLM_MODEL, and ARGUS_LLM_BASE_URL or ARGUS_LLM_API_KEY.")
    return endpoint


def _results(endpoint: Endpoint) -> Iterator[checking.Result]:
    errors = Console(stderr=True)
    cases = track(checking.cases(), "Asking", console=errors, transient=True, disable=not errors.is_terminal)
    for number, case in enumerate(cases):
        result = checking.try_case(endpoint, case)
        first = result.replies[0]
        if number == 0 and first.finding.cause in _SETUP_FAULTS:
            status = f" It answered HTTP {first.status}." if first.status else ""
            raise click.ClickException(
                f"{first.finding.cause.message}{status} Check the ARGUS_LLM_ settings."
            )
        yield result


def _print(report: JsonObject) -> None:
    table = Table("", box=None, pad_edge=False)
    for title in _COLUMNS.values():
        table.add_column(title, justify="right")
    for name, score in [*report["auditors"].items(), ("all", report)]:
        table.add_row(name, *(str(score[column]) for column in _COLUMNS))
    Console(markup=False, highlight=False).print(table)
    click.echo()
    for miss in report["misses"]:
        cause = f" ({miss['cause']})" if miss["cause"] else ""
        click.echo(f"{miss['outcome']:<9}  {miss['auditor']}: {miss['case']}{cause}")
    fit = "fit" if report["fit_for_audited"] else "NOT fit"
    click.echo(
        f"\n{report['model']} got {report['accuracy']:.0%} right, and is {fit} for `audited`.\n"
        f"Fit means that no auditor is fooled and each gets {checking.LEAST_ACCURACY:.0%} right.\n"
        "The cases are few and model-labelled: they can rule a model out, but prove none safe."
    )
