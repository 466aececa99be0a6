import os

import pytest

from clues_core import Workbench
from clues_core.errors import QueryRejected
from clues_core.warehouse.failures import query_failure
from clues_core.warehouse.limits import Room

WIDE = "SELECT string_agg(lpad('', 1000, 'é'), '') FROM person"
SORTED = "SELECT a.person_id, lpad(b.person_id::TEXT, 200, 'x') t FROM person a, person b, person c ORDER BY 2, 1"


def test_a_large_result_fails_its_sample_until_the_limit_is_raised(workbench, document):
    workbench.configure(max_result_mb=5)
    sample = workbench.assess(document([WIDE])).sample("1.1")
    assert sample.result is None
    assert "size limit of 5 MB" in sample.failure.message
    workbench.configure(max_result_mb=7)
    assert workbench.assess(document([WIDE])).sample("1.1").failure is None


def test_a_query_stops_at_the_memory_limit_and_spills_only_at_home(workbench, document, tmp_path, monkeypatch):
    (working := tmp_path / "working").mkdir()
    monkeypatch.chdir(working)
    with Workbench(memory_mb=100) as small:
        review = small.assess(document([SORTED, "SELECT COUNT(*) FROM person"]))
        assert list((small.settings.home / "spill").iterdir())
    assert "memory limit of 100 MB" in review.sample("1.1").failure.message
    assert review.sample("1.2").result.rows == ((3000,),)
    assert not list(working.iterdir())
    assert not list((small.settings.home / "spill").iterdir())


def test_what_a_killed_process_spilt_is_removed(tmp_path):
    (folder := tmp_path / "instance").mkdir()
    for name in ("old", "in use"):
        (folder / name).touch()
    os.utime(folder / "old", (0, 0))
    Room(spill=tmp_path).claim()
    assert [path.name for path in folder.iterdir()] == ["in use"]


@pytest.mark.parametrize(
    ("driver", "arguments", "sqlstate", "about_text"),
    [
        ("psycopg.errors", ["Spalte »x« existiert nicht"], "42703", True),
        ("psycopg.errors", ['column "Smith" is no integer'], "22P02", False),
        ("snowflake.connector", ["invalid identifier"], "42000", True),
        ("pyodbc", ["42S22", "Invalid column name"], None, True),
        ("pyodbc", ["22018", "Conversion failed for 'Smith'"], None, False),
        ("databricks.sql", ["[UNRESOLVED_COLUMN] No such column. SQLSTATE: 42703; line 1"], None, True),
        ("databricks.sql", ["[CAST_INVALID_INPUT] 'Smith' is malformed. SQLSTATE: 22018"], None, False),
        ("other", ["Binder Error: Smith"], None, False),
    ],
)
def test_an_error_is_judged_by_its_code(driver, arguments, sqlstate, about_text):
    error = type("Error", (Exception,), {"__module__": driver, "sqlstate": sqlstate})(*arguments)
    assert isinstance(query_failure(error, "said"), QueryRejected) == about_text
