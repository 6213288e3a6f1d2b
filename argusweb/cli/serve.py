import os
from contextlib import suppress

import click

from argusweb.celery import QUEUES, app
from argusweb.setup import prepare
from provenance.core.errors import ArgusError

PORT = click.IntRange(0, 65535)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, type=PORT, show_default=True)
def serve(host: str, port: int) -> None:
    """Serve the API and the pages."""
    _allow_host(host)
    prepare()
    from django.conf import settings

    from approvals.signin.links import first_admin_path
    from argusweb.server import running

    listener = running.listen(host, port)
    url = running.local_url(listener)
    lines = [f"Argus is serving on {url}, with its data in {settings.ARGUS_DATA_DIR}."]
    if path := first_admin_path():
        lines.append(
            f"Create the first admin with this one-time link: {settings.ARGUS_PUBLIC_URL or url}{path}"
        )
    with suppress(KeyboardInterrupt):
        running.Server(lambda: click.echo("\n".join(lines))).run([listener])


def _allow_host(host: str) -> None:
    """Listening on every address with no name given means that any name may reach it."""
    named = os.environ.get("ARGUS_ALLOWED_HOSTS", "")
    if host not in ("0.0.0.0", "::"):  # noqa: S104
        os.environ["ARGUS_ALLOWED_HOSTS"] = f"{named} {f'[{host}]' if ':' in host else host}"
    elif not named and not os.environ.get("ARGUS_PUBLIC_URL"):
        os.environ["ARGUS_ALLOWED_HOSTS"] = "*"


def _prepare_scaled() -> None:
    if not os.environ.get("REDIS_URL"):
        raise ArgusError("This needs DATABASE_URL and REDIS_URL. Without them, `serve` runs the jobs itself.")
    prepare()


@click.command()
@click.option("--queue", "queues", multiple=True, type=click.Choice(list(QUEUES)), help="Default: all.")
def worker(queues: tuple[str, ...]) -> None:
    """Run background jobs, in scaled mode."""
    _prepare_scaled()
    from argusweb.server import jobs

    app.Worker(**jobs.worker_options(queues), quiet=True, redirect_stdouts=False).start()


@click.command()
def beat() -> None:
    """Schedule background jobs, in scaled mode."""
    _prepare_scaled()
    from argusweb.server import jobs

    with suppress(KeyboardInterrupt):
        jobs.scheduler().start()
