import pytest

from tests.authors.planners import opened


@pytest.fixture(scope="module")
def planner(demo_database):
    return opened(demo_database)[0]


@pytest.fixture(scope="module")
def read(planner):
    return planner.read


@pytest.fixture(scope="module")
def check_reading(read):
    """The first reading says this, and its words read back as itself."""

    def check(question, said):
        found = read(question)
        assert said in found.text
        assert read(found.text).definition == found.definition

    return check
