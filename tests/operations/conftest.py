import os

import pytest

from tests.support import services


@pytest.fixture(scope="session")
def needs_services():
    if not services.available():
        missing = pytest.fail if os.environ.get("CI") else pytest.skip
        missing("These tests start their own PostgreSQL and Redis: `apt install postgresql redis-server`.")


@pytest.fixture(scope="module")
def own_services(needs_services):
    """A PostgreSQL and a Redis that this file's tests may stop and start."""
    with services.running() as started:
        yield started
