# ruff: noqa: E501
import duckdb
import pytest

from clues_core.errors import Refused
from clues_core.evidence import logic
from clues_core.warehouse import DuckWarehouse
from clues_core.workbench import Workbench

RECORDS = "FROM condition_occurrence WHERE condition_concept_id = 1 AND person_id"


@pytest.fixture
def path(tmp_path):
    """Persons 1 to 300, each with two diagnoses of asthma."""
    path = tmp_path / "small.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute("""
            CREATE TABLE person AS SELECT range AS person_id, 1950 AS year_of_birth FROM range(1, 301);
            CREATE TABLE condition_occurrence AS SELECT person_id, 1 AS condition_concept_id,
                DATE '2020-01-01' + range::INT AS condition_start_date FROM person, range(2);
            CREATE TABLE concept AS SELECT 1 AS concept_id, 'Asthma' AS concept_name, 'Condition' AS domain_id,
                'SNOMED' AS vocabulary_id, 'S' AS standard_concept, '1' AS concept_code, '' AS concept_class_id;
        """)
    return path


@pytest.fixture
def bench(path):
    with Workbench(database=str(path)) as opened:
        yield opened


def assess(bench, *queries):
    reading = {"text": "Patients with asthma", "sql": list(queries)}
    return bench.assess({"question": "How many patients have asthma?", "interpretations": [reading]})


def test_nine_identical_wrong_samples_warn_once_with_one_lookup(bench, monkeypatch):
    lookups, original = [], logic.glossary_of
    monkeypatch.setattr(logic, "glossary_of", lambda *given: lookups.append(1) or original(*given))
    review = assess(bench, *[f"SELECT COUNT(*) {RECORDS} > 0"] * 9)
    [notice] = review.run.notices
    assert (notice.code, review.status, lookups) == ("logic", "needs-review", [1])
    assert (
        "queries 1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.7, 1.8 and 1.9 counts rows of condition_occurrence" in notice.message
    )
    summary = review.to_json()["interpretations"][0]["samples"][8]["summary"]
    assert (summary["unit"], summary["concepts"]) == ("Counts records", ["Diagnosis: Asthma"])


def test_a_query_too_large_to_follow_gets_a_note_and_its_answer(bench, monkeypatch):
    monkeypatch.setattr("clues_core.sql.meaning.reader._MAX_RELATIONS", 1)
    review = assess(bench, *["SELECT COUNT(*) FROM person"] * 2)
    assert [(notice.code, notice.note) for notice in review.run.notices] == [("logic-unchecked", True)]
    assert review.answers[0].table.rows == ((300,),)


def test_the_planner_raises_no_logic_warning(workbench):
    for question in (
        "How many patients took heparin at least 30 days after chronic kidney disease?",
        "How many patients with CKD never took heparin before their CKD diagnosis?",
        "How many patients have COPD?",  # the source codes of its subtypes have other names
        "What is the average age of patients with hypertension taking venlafaxine?",
    ):
        run = workbench.ask(question).run
        assert not [notice for notice in run.notices if notice.code.startswith("logic")]
        assert all(sample.summary.concepts for sample in run.samples.values())


@pytest.mark.parametrize(
    "right",
    [
        f"SELECT COUNT(DISTINCT person_id) {RECORDS} BETWEEN 71 AND 170",
        f"WITH c AS (SELECT DISTINCT person_id AS id {RECORDS} BETWEEN 71 AND 170), n AS (SELECT COUNT(*) AS k FROM c) SELECT 'x', k FROM n",
        "SELECT COUNT(*) FILTER (WHERE person_id BETWEEN 71 AND 170), COUNT(*) FROM person",
        "SELECT SUM(CASE WHEN person_id BETWEEN 71 AND 170 THEN 1 ELSE 0 END) FROM person p",
        "SELECT (SELECT COUNT(*) FROM (SELECT person_id FROM person WHERE person_id > 70 ORDER BY 1 LIMIT 100))",
    ],
)
def test_two_cohorts_of_100_can_be_different_people(bench, right):
    run = assess(bench, f"WITH c AS (SELECT * {RECORDS} <= 100) SELECT COUNT(DISTINCT person_id) FROM c", right).id
    assert bench.inspection.overlap(run, "1.1", "1.2").model_dump() == {"both": 30, "only_left": 70, "only_right": 70, "reason": ""}  # fmt: skip


@pytest.mark.parametrize("test", ["<= 177", "<= 176", "BETWEEN 178 AND 300", "<= 3"])
def test_no_cell_of_an_overlap_gives_away_a_small_one(bench, test):
    run = assess(bench, *(f"SELECT COUNT(DISTINCT person_id) {RECORDS} {limit}" for limit in ("<= 180", test))).id
    found = bench.inspection.overlap(run, "1.1", "1.2")
    assert (found.both, found.only_left, found.only_right) == ("masked",) * 3


@pytest.mark.parametrize(
    ("right", "reason"),
    [
        (f"SELECT COUNT(*) {RECORDS} > 0", "counts records"),
        ("SELECT AVG(year_of_birth) FROM person", "one count of patients"),
        ("SELECT year_of_birth, COUNT(*) FROM person GROUP BY 1", "one count of patients"),
        ("SELECT nothing FROM person", "failed"),
    ],
)
def test_an_overlap_that_cannot_be_derived_says_why(bench, right, reason):
    found = bench.inspection.overlap(assess(bench, "SELECT COUNT(*) FROM person", right).id, "1.1", "1.2")
    assert reason in found.reason
    assert found.both is None


STEPS = f"""WITH codes AS (SELECT concept_id FROM concept), records AS (SELECT person_id AS id {RECORDS} <= 180),
fewer AS (SELECT * FROM records WHERE id <= 177), few AS (SELECT DISTINCT id FROM fewer WHERE id <= 3),
last AS (SELECT DISTINCT id FROM fewer WHERE id <= 50), total AS (SELECT COUNT(*) AS n FROM last) SELECT n FROM total"""


def test_steps_are_counted_masked_and_kept(bench, monkeypatch):
    run = assess(bench, STEPS, "SELECT COUNT(*) FROM person").id
    found = bench.inspection.steps(run, "1.1")
    assert [(step.name, step.rows, step.persons) for step in found.steps] == [
        ("codes", 1, None),
        ("records", 360, 180),
        ("fewer", 354, "masked"),
        ("few", "<5", "<5"),
        ("last", 50, 50),
        ("total", 1, None),
    ]
    monkeypatch.setattr(DuckWarehouse, "run", None)
    assert bench.inspection.steps(run, "1.1") == found
    assert "no WITH steps" in bench.inspection.steps(run, "1.2").reason


def test_a_step_does_not_give_away_the_masked_cell_of_a_breakdown(bench):
    sql = "WITH c AS (SELECT * FROM person WHERE person_id <= 200) SELECT person_id <= 3 AS early, COUNT(*) AS n FROM c GROUP BY 1"
    [step] = bench.inspection.steps(assess(bench, sql).id, "1.1").steps
    assert (step.rows, step.persons) == ("masked", "masked")


def test_changed_data_is_refused(path):
    with Workbench(database=str(path)) as bench:
        run = assess(bench, STEPS, "SELECT COUNT(*) FROM person").id
    with duckdb.connect(path) as connection:
        connection.execute("DELETE FROM person WHERE person_id = 1")
    with Workbench(database=str(path)) as bench:
        with pytest.raises(Refused, match="not the data that this run saw"):
            bench.inspection.steps(run, "1.1")
        with pytest.raises(Refused, match="not the data that this run saw"):
            bench.inspection.overlap(run, "1.1", "1.2")
