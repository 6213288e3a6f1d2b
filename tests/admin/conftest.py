import pytest

from tests.signin.helpers import PASSWORD, confirmed


@pytest.fixture
def root(gate):
    return gate.person("root", "admins", password=PASSWORD)


@pytest.fixture
def admin(root):
    """Root's browser, just after they typed their password again."""
    return confirmed("root")
