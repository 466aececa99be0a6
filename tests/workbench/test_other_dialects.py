import duckdb
import pytest

from clues_core import Workbench
from tests.tiny import Patient, TinyDatabase

TRUNCATED = "SELECT COUNT(*) FROM @cdm.person WHERE CAST(year_of_birth / 10.0 AS INT) = 196"
FLOORED = "SELECT COUNT(*) FROM person WHERE year_of_birth BETWEEN 1960 AND 1969"


def samples(run):
    return run["interpretations"][0]["samples"]


def test_without_a_dialect_one_is_proposed_and_the_run_says_so(workbench, document):
    right = samples(workbench.assess(document([FLOORED])).to_json())[0]["rows"]
    guessed = workbench.assess(document([TRUNCATED, f"```sql\n{TRUNCATED};\n```"])).to_json()
    assert [sample["rows"] for sample in samples(guessed)] == [right, right]
    assert ["SQL Server" in w["message"] for w in guessed["warnings"] if w["code"] == "dialect-proposed"] == [True]
    named = workbench.assess(document([TRUNCATED] * 2, dialect="ohdsi")).to_json()
    assert (samples(named)[0]["rows"], named["warnings"]) == (right, [])


def test_a_wrong_dialect_is_kept_and_the_failure_names_a_better_one(workbench, document):
    run = workbench.assess(document(["SELECT TOP 1 person_id FROM person"], dialect="duckdb")).to_json()
    assert "looks like SQL Server" in samples(run)[0]["error"]


@pytest.mark.parametrize(
    ("deaths", "counted", "warned"), [(2, "*", True), (1, "*", False), (2, "DISTINCT person_id", False)]
)
def test_a_join_to_a_repeated_death_is_warned_of(tmp_path, document, deaths, counted, warned):
    path = tmp_path / "tiny.duckdb"
    TinyDatabase(path, [Patient([("stroke", "2010-01-01"), ("death", "2011-01-01")])]).warehouse.close()
    with duckdb.connect(path) as connection:
        connection.execute(f"INSERT INTO death SELECT * FROM death LIMIT {deaths - 1}")
    with Workbench(database=str(path), min_cell=0) as workbench:
        run = workbench.assess(
            document([f"SELECT COUNT({counted}) FROM condition_occurrence JOIN death USING (person_id)"])
        )
    assert any("more than once" in notice.message for notice in run.run.notices) == warned
