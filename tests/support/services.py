"""Throwaway PostgreSQL and Redis on loopback. `python -m tests.support.services COMMAND...` runs a command on them."""

import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import redis

from tests.support.servers import eventually

_AS_POSTGRES = {"user": "postgres"} if hasattr(os, "geteuid") and os.geteuid() == 0 else {}
_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def free_port():
    """Below the range that outgoing connections draw from, so that it is still free after a restart."""
    while True:
        port = random.SystemRandom().randrange(20_000, 32_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def _postgres_program(name):
    installed = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return str(installed[-1]) if installed else shutil.which(name)


def available():
    return bool(_postgres_program("initdb") and shutil.which("redis-server"))


class _Service:
    process = None

    def start(self):
        self.process = self._spawn()
        eventually(self._answers, 60)

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        self.process.wait(60)


class Postgres(_Service):
    def __init__(self, folder, *, durable):
        self._folder, self._durable, self._port = folder, durable, free_port()
        self.url = f"postgresql://argus@127.0.0.1:{self._port}/postgres"
        if _AS_POSTGRES:
            shutil.chown(folder, "postgres")
        command = [_postgres_program("initdb"), "-D", folder, "-U", "argus", "-A", "trust", "-EUTF8", "-N"]
        subprocess.run(command, check=True, cwd=folder, **_QUIET, **_AS_POSTGRES)

    def new_database(self):
        """The URL of an empty database."""
        name = f"argus_{uuid.uuid4().hex}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url.removesuffix("postgres") + name

    def _spawn(self):
        options = ["-h", "127.0.0.1", "-p", str(self._port), "-k", "", "-N", "300"]
        options += [] if self._durable else ["-F"]
        command = [_postgres_program("postgres"), "-D", self._folder, *options]
        return subprocess.Popen(command, cwd=self._folder, **_QUIET, **_AS_POSTGRES)

    def _answers(self):
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True


class Redis(_Service):
    def __init__(self):
        self._port = free_port()
        self.url = f"redis://127.0.0.1:{self._port}/0"

    def _spawn(self):
        return subprocess.Popen(
            ["redis-server", "--bind", "127.0.0.1", "--port", str(self._port), "--save", ""], **_QUIET
        )

    def _answers(self):
        try:
            with redis.Redis.from_url(self.url) as client:
                return client.ping()
        except redis.RedisError:
            return False


@contextmanager
def running(*, durable=False):
    with tempfile.TemporaryDirectory(prefix="argus-postgres-") as folder:
        services = Postgres(folder, durable=durable), Redis()
        try:
            for service in services:
                service.start()
            yield services
        finally:
            for service in services:
                if service.process:
                    service.stop()


if __name__ == "__main__":
    with running() as (postgres, cache):
        status = subprocess.call(
            sys.argv[1:], env=os.environ | {"DATABASE_URL": postgres.url, "REDIS_URL": cache.url}
        )
    sys.exit(status)
