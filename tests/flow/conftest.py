import pytest

from tests.support.examples import REPAIR


@pytest.fixture
def agent(gate):
    return gate.agent(REPAIR)


@pytest.fixture
def task(agent):
    return agent.task("Fix the pool's leak, and submit a patch.", requester="bo")


@pytest.fixture
def analyst(gate):
    return gate.person("sam", "security")
