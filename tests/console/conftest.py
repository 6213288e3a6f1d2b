import pytest

from tests.console.support import signed_in
from tests.support.examples import OFFICE, REPAIR


@pytest.fixture
def sam(gate):
    """An analyst who is a reader of nothing restricted."""
    return signed_in(gate.person("sam", "security"))


@pytest.fixture
def mia(gate):
    """An analyst who may read the fixtures."""
    return signed_in(gate.person("mia", "security", "maintainers"))


@pytest.fixture
def clerk(gate):
    return gate.agent(OFFICE, "clerk")


@pytest.fixture
def coder(gate):
    return gate.agent(REPAIR, "coder")
