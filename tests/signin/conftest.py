import pytest

from tests.signin.helpers import PASSWORD


@pytest.fixture
def ana(gate):
    return gate.person("ana", "reviewers", email="ana@corp.example", password=PASSWORD)
