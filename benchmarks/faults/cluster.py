"""Scaled mode as plain processes on loopback, each of which can be crashed and started again."""

import signal
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import httpx

from tests.support import services
from tests.support.model import scripted_model
from tests.support.servers import Installation, eventually

START_SECONDS = 300


class Process:
    """A process of Argus, which starts and stops as the services in `tests.support.services` do."""

    def __init__(self, installed, cleanup, *arguments):
        self._installed, self._cleanup, self._arguments = installed, cleanup, arguments
        self.lives = []

    def spawn(self):
        self.lives.append(self._cleanup.enter_context(self._installed.started(*self._arguments)))

    def wait(self):
        def is_ready():
            if self.lives[-1].poll() is not None:
                raise RuntimeError(self.lives[-1].output())
            return self._is_ready()

        eventually(is_ready, START_SECONDS)

    def start(self):
        self.spawn()
        self.wait()

    def stop(self, how):
        self.lives[-1].send_signal(how)
        self.lives[-1].wait(60)


class Web(Process):
    def __init__(self, installed, cleanup):
        self.port = services.free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__(installed, cleanup, "serve", "--port", self.port)

    def _is_ready(self):
        try:
            return httpx.get(f"{self.url}/healthz", timeout=30, trust_env=False).is_success
        except httpx.TransportError:
            return False


class Background(Process):
    def __init__(self, installed, cleanup, command):
        self._alive = installed.folder / f"{command}.alive"
        super().__init__(installed, cleanup, command, "--alive-file", self._alive)

    def spawn(self):
        self._alive.unlink(missing_ok=True)
        super().spawn()

    def _is_ready(self):
        return self._alive.exists()


@dataclass
class Cluster:
    installed: Installation
    postgres: services.Postgres
    redis: services.Redis
    webs: list[Web]
    worker: Background
    beat: Background

    @property
    def processes(self):
        return [*self.webs, self.worker, self.beat]

    def start(self):
        for process in self.processes:
            process.spawn()
        for process in self.processes:
            process.wait()

    def faults(self):
        """What can be done to it: a part, and the signal that ends it."""
        return {
            "kill the first web process": (self.webs[0], signal.SIGKILL),
            "kill the second web process": (self.webs[1], signal.SIGKILL),
            "kill the worker": (self.worker, signal.SIGKILL),
            "kill beat": (self.beat, signal.SIGKILL),
            "kill Redis": (self.redis, signal.SIGKILL),
            "restart PostgreSQL": (self.postgres, signal.SIGINT),
            # No checkpoint and no flush: it starts again by crash recovery.
            "crash PostgreSQL": (self.postgres, signal.SIGQUIT),
        }


@contextmanager
def cluster():
    """Its processes are not started yet. Its auditors ask a scripted model, which approves."""
    with ExitStack() as cleanup:
        postgres, redis = cleanup.enter_context(services.running(durable=True))
        model = cleanup.enter_context(scripted_model())
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="argus-faults-"))
        environment = {"DATABASE_URL": postgres.url, "REDIS_URL": redis.url, "ARGUS_LLM_TIMEOUT": "5"}
        installed = Installation(folder, **environment, **model.environment)
        webs = [Web(installed, cleanup) for _ in range(2)]
        background = (Background(installed, cleanup, command) for command in ("worker", "beat"))
        yield Cluster(installed, postgres, redis, webs, *background)
