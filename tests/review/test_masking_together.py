import io
import zipfile

import pytest

from clues_core import Workbench
from clues_core.records import Notice
from clues_core.review.disclosure import disclose
from clues_core.workbench.audit import verify_package
from tests.tiny import Patient, TinyDatabase

ASTHMA = ("asthma", "2010-01-01")
FROM = "FROM condition_occurrence JOIN person USING (person_id) WHERE condition_concept_id = 3"
BY_SEX = f"SELECT gender_concept_id, COUNT(*) AS n {FROM} GROUP BY 1 ORDER BY 1"


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """With asthma: 2 women and 17 men. With a stroke: 3, who all die. With hypertension: 42, of whom 40 on aspirin."""
    patients = [Patient([ASTHMA], born=1930 + n, sex=8532 if n < 2 else 8507) for n in range(19)]
    patients += [Patient([("stroke", "2010-01-01"), ("death", f"201{n}-06-01")]) for n in range(3)]
    patients += [Patient([("hypertension", "2010-01-01"), *[("aspirin", "2011-01-01")] * (n < 40)]) for n in range(42)]
    path = tmp_path_factory.mktemp("clinic") / "clinic.duckdb"
    TinyDatabase(path, patients + [Patient()] * 30).warehouse.close()
    return path


@pytest.fixture
def bench(clinic):
    with Workbench(database=clinic) as opened:
        yield opened


def test_nothing_beside_a_breakdown_gives_its_total(bench):
    review = bench.ask("How many patients have asthma, by sex?")
    assert review.answers[0].table.rows == (("female", "<5"), ("male", 17))
    evidence, reading = bench.evidence, review.run.interpretations[0]
    assert [step.persons for step in evidence.funnel(review.id, 0).steps] == [94, "masked"]
    assert evidence.impact(review.id, 0).answer == evidence.impact_of(reading).answer == "masked"
    assert evidence.concepts(evidence.as_set(reading.terms[0]), review.id)[0].patients == "masked"
    assert evidence.baseline(review.id, 0).patients == ("masked",)


def test_a_sentence_about_concepts_does_not_give_the_total(clinic):
    with Workbench(database=clinic, min_cell=0) as unmasked:
        run = unmasked.ask("How many patients have asthma, by sex?").run
    said = Notice(code="several-concepts", message="One has 19 patients, and the other 42 patients.")
    (notice,) = disclose(run.replace(notices=(said,)), 5).notices
    assert notice.message == "One has a masked number of patients, and the other 42 patients."


def test_attrition_does_not_tell_that_a_few_were_removed(bench):
    review = bench.ask("How many patients with hypertension took aspirin?")
    assert review.answers[0].table.rows == ((40,),)
    assert {step.persons for step in bench.evidence.funnel(review.id, 0).steps} == {94, "masked", 40}


@pytest.mark.parametrize("question", ["five-year survival", "median survival"])
def test_the_survival_of_three_patients_is_masked(bench, question):
    (row,) = bench.ask(f"What is the {question} after stroke?").answers[0].table.rows
    assert row[0] == "masked"
    assert set(row) <= {"masked", "<5", 0, None}


def test_readings_are_masked_together_and_their_export_still_verifies(bench, document, tmp_path):
    named = BY_SEX.replace("gender_concept_id,", "IF(gender_concept_id = 8507, 'M', 'W'),")
    review = bench.assess(document([BY_SEX, named], [f"SELECT COUNT(*) {FROM}"]))
    shown = [sample.result.rows for sample in review.run.samples.values()]
    assert shown == [((8507, "masked"), (8532, "<5")), (("M", "masked"), ("W", "<5")), ((19,),)]
    bench.approve(review.id, "1.1", "Ann", "By sex was meant")
    bench.audit.export(review.id, tmp_path / "run.zip")
    for found in (bench.audit.verify(review.id), verify_package(tmp_path / "run.zip", bench.settings)):
        assert not found.causes
        assert found.result.rows == shown[0]


@pytest.mark.sweep(3)
@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        (f"SELECT COUNT(*), COUNT_IF(year_of_birth < 1932), COUNT_IF(year_of_birth BETWEEN 1932 AND 1937), "
         f"COUNT_IF(year_of_birth > 1937), MAX(year_of_birth) {FROM}", [(19, "<5", "masked", 11, 1948)]),
        ("SELECT COUNT_IF(year_of_birth = 1960), COUNT_IF(gender_concept_id = 8532) FROM person", [(75, 77)]),
        (f"SELECT n, SUM(n) OVER (ORDER BY n DESC) FROM ({BY_SEX}) ORDER BY 2", [("masked", "masked"), ("<5", 19)]),
        (f"SELECT SUM(n) OVER (ORDER BY n DESC) AS r FROM ({BY_SEX}) ORDER BY r", [("masked",), (19,)]),
        (f"SELECT string_agg(gender_concept_id || ': ' || n, ', ') FROM ({BY_SEX})", [("masked",)]),
        (f"SELECT RANK() OVER (ORDER BY n DESC) AS r FROM ({BY_SEX}) ORDER BY r", [(1,), (2,)]),
        ("SELECT MEDIAN(n), MAX(n) FROM (SELECT COUNT(*) AS n FROM drug_exposure GROUP BY person_id)", [(1, 1)]),
        ("SELECT COUNT(*), COUNT(DISTINCT domain_id) FROM concept WHERE domain_id = 'Drug'", [(3, 1)]),
        ("SELECT COUNT(DISTINCT gender_concept_id) FROM person", [(2,)]),
        ("SELECT DISTINCT year_of_birth FROM person WHERE year_of_birth > 1947 ORDER BY 1", [("masked",), (1960,)]),
        ("WITH ids(id) AS (VALUES (3)) SELECT id, COUNT(*) FROM ids JOIN condition_occurrence ON id = "
         "condition_concept_id GROUP BY id", [(3, 19)]),
        ("SELECT AVG(year_of_birth) FROM person, range(30) WHERE person_id < 2", [("masked",)]),
    ],
)  # fmt: skip
def test_a_cell_is_judged_by_where_it_comes_from(bench, document, sql, rows):
    assert list(bench.assess(document([sql])).sample("1.1").result.rows) == rows


def test_a_count_that_only_several_subtotals_give_together_is_protected(tmp_path, document):
    # Each row and column has two masked cells or more, but the 3 is the only link between two blocks of them.
    grid = [(1, 2, 3, 40), (2, 3, 50, 61), (72, 85, 2, 4), (97, 113, 3, 2)]
    cells = [(a, b) for a, row in enumerate(grid) for b, n in enumerate(row) for _ in range(n)]
    TinyDatabase(tmp_path / "grid.duckdb", [Patient(sex=a, race=b) for a, b in cells]).warehouse.close()
    sql = "SELECT gender_concept_id a, race_concept_id b, COUNT(*) FROM person GROUP BY CUBE (a, b)"
    with Workbench(database=tmp_path / "grid.duckdb") as bench:
        rows = bench.assess(document([sql])).sample("1.1").result.rows
    shown = {(a, b): n for a, b, n in rows}
    needed = [(0, None), (1, None), (None, 0), (None, 1), (0, 3), (1, 2), (1, 3), (2, 0), (2, 1), (3, 0), (3, 1)]
    assert [shown[cell] for cell in needed].count("masked") == 1


def test_what_cannot_be_followed_is_withheld_with_the_reason(bench, document):
    review = bench.assess(
        document(["SELECT * FROM (SELECT gender_concept_id g FROM person) PIVOT (COUNT(*) FOR g IN (8507))"])
    )
    assert review.sample("1.1").result.rows == (("masked",),)
    (reason,) = review.to_json()["interpretations"][0]["samples"][0]["masked_because"]
    assert "could not be followed" in reason
    assert reason in zipfile.ZipFile(io.BytesIO(bench.audit.package(review.id))).read("report.html").decode()


def test_the_counts_behind_a_cell_do_not_leave_the_workbench(bench, document):
    review = bench.assess(document([f"SELECT AVG(year_of_birth) {FROM} GROUP BY gender_concept_id"]))
    assert review.sample("1.1").result.provenance.behind == ()


def test_a_setting_shows_patients_own_values_but_no_small_count(clinic, document):
    sql = f"SELECT year_of_birth, COUNT(*) {FROM} GROUP BY 1 ORDER BY 1 LIMIT 1"
    with Workbench(database=clinic, patient_rows=True) as allowed:
        assert allowed.assess(document([sql])).sample("1.1").result.rows == ((1930, "<5"),)
