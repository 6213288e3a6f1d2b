import pytest
from django.db import connection

from tests.signin.helpers import PASSWORD


@pytest.fixture
def ana(gate):
    return gate.person("ana", "reviewers", email="ana@corp.example", password=PASSWORD)


@pytest.fixture(autouse=True)
def _keep_the_connection(monkeypatch):
    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)
