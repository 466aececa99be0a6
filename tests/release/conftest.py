import pytest

from clues_core import Workbench
from tests.release import work


@pytest.fixture(scope="session")
def kept_database(tmp_path_factory):
    return work.unpack_database(tmp_path_factory.mktemp("release"))


@pytest.fixture
def release():
    return work.KEPT


@pytest.fixture
def workbench(private_environment, monkeypatch, tmp_path, kept_database, release):
    """On the release's store and data. A page or a command in the same test sees the same two."""
    home = work.unpack_home(tmp_path / "home", kept_database, release)
    monkeypatch.setenv("CLUES_DATABASE", str(home / work.DATABASE))
    with Workbench(min_cell=0) as opened:
        yield opened
