"""Work that stopped under the release goes on where it was, and asks again only where the prompt has changed."""

import shutil

import pytest

from clues_core import Settings
from clues_core.jobs import keys
from clues_core.records import DataVersion
from tests.release import stopped, work

KEPT = work.kept("stopped")
# The replies of unfinished runs that the release saved, to prompts that lacked the rules of study design.
AGAIN = {"a batch, while writing": ["sql", "sql"], "a batch, while interpreting": ["interpret"]}


@pytest.fixture
def home(tmp_path, kept_database):
    shutil.copy(kept_database, tmp_path / work.DATABASE)
    return tmp_path


@pytest.mark.parametrize("name", stopped.CASES)
def test_it_resumes_when_it_is_given_again(home, name):
    stopped.restore(home, KEPT[name]["store"])
    then = KEPT[name]["resumed"]
    assert stopped.resumed(home, name) == then | {"asked": sorted(then["asked"] + AGAIN.get(name, []))}


@pytest.mark.sweep(4)
@pytest.mark.parametrize("name", stopped.CASES)
def test_work_that_stops_today_resumes_as_cheaply(home, name):
    stopped.stop(home, name)
    assert stopped.resumed(home, name) | {"id": ""} == KEPT[name]["resumed"] | {"id": ""}


def test_another_file_shares_the_runs_of_a_kept_batch(home):
    stopped.restore(home, KEPT["a batch, while writing"]["store"])
    with stopped.opened(home) as (workbench, endpoint, _):
        (run,) = workbench.runs()
        batch = workbench.batches.run(workbench.batches.read(run.question.encode()), label="a")
    assert ([item.run_id for item in batch.runs], endpoint.requests) == ([run.id], [])


def test_a_new_field_changes_no_key_until_it_is_set():
    class LaterSettings(Settings):
        later: int = 0

    class LaterData(DataVersion):
        later: int = 0

    key = keys.evaluation(b"rows", None, None, DataVersion(name="Ours"), [Settings()])
    assert keys.evaluation(b"rows", None, None, LaterData(name="Ours"), [LaterSettings()]) == key
    assert not set(keys.evaluation(b"rows", None, None, LaterData(name="Ours"), [LaterSettings(later=1)])) & set(key)
