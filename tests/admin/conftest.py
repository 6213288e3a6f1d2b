import pytest
from django.db import connection

from tests.signin.helpers import PASSWORD, confirmed


@pytest.fixture
def root(gate):
    return gate.person("root", "admins", password=PASSWORD)


@pytest.fixture
def admin(root):
    """Root's browser, just after they typed their password again."""
    return confirmed("root")


@pytest.fixture(autouse=True)
def _keep_the_connection(monkeypatch):
    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)
