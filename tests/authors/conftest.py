import pytest

from tests.authors.planners import opened


@pytest.fixture(scope="module")
def planner(demo_database):
    return opened(demo_database)[0]


@pytest.fixture(scope="module")
def read(planner):
    return planner.read
