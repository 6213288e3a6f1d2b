from typing import BinaryIO

import click

from argusweb.cli import authoring
from argusweb.setup import prepare


@click.group(commands=[authoring.init, authoring.check, authoring.test, authoring.schema])
def policy() -> None:
    """Draft, check, test and load policies."""


@policy.command()
@click.argument("file", type=click.File("rb"))
def load(file: BinaryIO) -> None:
    """Validate FILE and make it the current version of its policy."""
    prepare()
    from provenance import events, policies

    version = policies.load(source=file.read(), actor=events.OPERATOR)
    click.echo(f"Loaded version {version.number} of the policy {version.policy.name}.")
