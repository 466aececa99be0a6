import duckdb
import pytest

from clues_core.errors import Refused
from clues_core.omop import demo
from clues_core.omop.demo import build, write_demo
from clues_core.omop.schema import CDM
from clues_core.workbench import Workbench
from clues_core.workbench.sources import Source


def test_version_1_is_the_frozen_copy(tmp_path, public_data):
    write_demo(tmp_path / "one.duckdb", version=1)
    with duckdb.connect(tmp_path / "one.duckdb") as db:
        for table in CDM:
            frozen = f"FROM '{public_data / 'demo_v1' / table}.parquet'"
            for a, b in [(frozen, f"FROM {table}"), (f"FROM {table}", frozen)]:
                assert not db.execute(f"{a} EXCEPT ALL {b} LIMIT 1").fetchall(), table


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    folder = tmp_path_factory.mktemp("versions")
    with duckdb.connect() as db, pytest.MonkeyPatch.context() as patch:
        patch.setattr(build, "_BATCH", 2_000)
        for version in (1, 2):
            write_demo(folder / f"v{version}.duckdb", 4_000, version=version)
            db.execute(f"ATTACH '{folder}/v{version}.duckdb' (READ_ONLY)")
        db.execute("USE v2")
        yield lambda sql: db.execute(sql).fetchall()


def test_version_2_only_adds_and_moves_no_first_record(both):
    for table in set(CDM) - {"cdm_source", "vocabulary", "condition_era", "drug_era"}:
        assert not both(f"FROM v1.{table} EXCEPT ALL FROM v2.{table}"), table
    for kind in ("condition", "drug"):
        first = f"SELECT person_id, {kind}_concept_id, min({kind}_era_start_date) FROM {{}}.{kind}_era GROUP BY ALL"
        assert sorted(both(first.format("v1"))) == sorted(both(first.format("v2")))


def test_heart_failure_has_admissions_and_readmissions_that_overlap_nothing(both):
    ((stays, back, overlapping),) = both("""
        SELECT count(*),
            avg((EXISTS (FROM visit_occurrence w WHERE w.person_id = v.person_id AND w.visit_concept_id = 9201
                AND w.visit_start_date - v.visit_end_date BETWEEN 1 AND 30))::INT),
            sum((EXISTS (FROM visit_occurrence w WHERE w.person_id = v.person_id
                AND w.visit_occurrence_id <> v.visit_occurrence_id
                AND w.visit_start_date <= v.visit_end_date AND w.visit_end_date >= v.visit_start_date))::INT)
        FROM visit_occurrence v JOIN condition_occurrence USING (visit_occurrence_id)
        WHERE visit_occurrence_id > 1e9 AND visit_concept_id = 9201 AND condition_concept_id IN (316139, 319835)""")
    assert stays > 100
    assert 0.1 < back < 0.3
    assert overlapping == 0


def test_brands_strengths_smoking_and_units(both):
    assert both("""
        SELECT d.concept_name FROM concept b JOIN concept_relationship ON concept_id_1 = b.concept_id
        JOIN concept d ON d.concept_id = concept_id_2
        WHERE b.concept_name = 'Lipitor' AND relationship_id = 'Brand name of' ORDER BY 1""") == [
        ("atorvastatin",), ("atorvastatin 40 MG Oral Tablet [Lipitor]",),
    ]  # fmt: skip
    assert both("""
        SELECT DISTINCT amount_value FROM drug_exposure JOIN drug_strength USING (drug_concept_id)
        WHERE ingredient_concept_id = 1545958 ORDER BY 1""") == [(20,), (40,), (80,)]
    assert both("SELECT count(DISTINCT observation_concept_id) FROM observation") == [(3,)]
    glucose = "SELECT unit_concept_id, median(value_as_number) FROM measurement WHERE measurement_concept_id = 3004501"
    medians = dict(both(f"{glucose} GROUP BY 1"))
    assert medians[8840] / medians[8753] == pytest.approx(18, rel=0.2)


def test_an_unknown_version_is_refused(tmp_path):
    with pytest.raises(Refused, match="versions 1 to 2"):
        write_demo(tmp_path / "demo.duckdb", 10, version=3)


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setattr(demo, "write_demo", lambda path, version: write_demo(path, 400, version=version))


@pytest.mark.parametrize("lost", [False, True])
def test_a_user_of_version_1_stays_on_it_can_move_and_still_verifies(small, tmp_path, lost):
    def lose():
        if lost:
            (tmp_path / "home" / "demo-v1.duckdb").unlink()

    with Workbench(demo=1) as bench:
        run = bench.ask("How many hospitalizations were there?")
        bench.approve(run.id, "1.1", "Reviewer")
    lose()
    with Workbench() as bench:
        assert bench.data().fingerprint == run.run.data.fingerprint
        bench.sources.test(Source(demo=2))
    with Workbench() as bench:
        assert bench.data().vocabulary == "CLUES demo v1"
        bench.sources.connect(Source(demo=2))
    lose()
    with Workbench() as bench:
        assert not bench.audit.verify(run.id).changed
        assert bench.review(run.id).status == "approved"
        assert bench.data().vocabulary == "CLUES demo v2"
        assert bench.ask(run.run.question).sample("1.1").result != run.sample("1.1").result


def test_a_new_user_gets_version_2(small):
    with Workbench() as bench:
        assert bench.data().vocabulary == "CLUES demo v2"


def test_smoking_status_can_be_asked_for(workbench):
    def count(question):
        return workbench.ask(question).sample("1.1").result.rows[0][0]

    assert 0 < count("How many smokers have COPD?") == count("How many patients with COPD are smokers?")
