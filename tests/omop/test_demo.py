import duckdb
import pytest

from clues_core.errors import Cancelled, Refused
from clues_core.omop.demo import build, write_demo
from clues_core.omop.schema import CDM, REQUIRED

PERSONS = 8_000
RECORDS = {
    "condition_occurrence": ("condition", "condition_start_date", "condition_end_date"),
    "drug_exposure": ("drug", "drug_exposure_start_date", "drug_exposure_end_date"),
    "procedure_occurrence": ("procedure", "procedure_date", "procedure_date"),
    "measurement": ("measurement", "measurement_date", "measurement_date"),
    "observation": ("observation", "observation_date", "observation_date"),
}
DATED = RECORDS | {"visit_occurrence": ("visit", "visit_start_date", "visit_end_date")}


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "demo.duckdb"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(build, "_BATCH", 3_000)  # so that ids and links must hold across batches
        write_demo(path, PERSONS)
    with duckdb.connect(path, read_only=True) as connection:
        connection.execute("""
            CREATE TEMP MACRO under(name) AS TABLE
            SELECT descendant_concept_id FROM concept_ancestor JOIN concept ON concept_id = ancestor_concept_id
            WHERE concept_name = name;
            CREATE TEMP MACRO diagnosed(name) AS TABLE
            SELECT person_id, min(condition_start_date) AS earliest, max(condition_start_date) AS latest
            FROM condition_occurrence WHERE condition_concept_id IN (FROM under(name)) GROUP BY ALL""")
        yield connection


def one(db, sql, *parameters):
    return db.execute(sql, parameters).fetchone()[0]


def contents(path):
    with duckdb.connect(path, read_only=True) as connection:
        return {table: connection.execute(f"FROM {table}").fetchall() for table in CDM}


def test_the_seed_decides_every_row(tmp_path):
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        write_demo(tmp_path / name, 200, seed)
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != contents(tmp_path / "c")


@pytest.mark.parametrize("seed", range(3))
def test_one_person_is_enough(tmp_path, seed):
    shares = []
    write_demo(tmp_path / "new" / "demo.duckdb", 1, seed, shares.append)
    assert len(contents(tmp_path / "new" / "demo.duckdb")["person"]) == 1
    assert shares == [0, 1]
    assert [each.name for each in (tmp_path / "new").iterdir()] == ["demo.duckdb"]


@pytest.mark.parametrize("arguments", [{"persons": 0}, {"persons": 10_000_001}, {"seed": -1}])
def test_impossible_arguments_are_refused(tmp_path, arguments):
    with pytest.raises(Refused, match="not"):
        write_demo(tmp_path / "demo.duckdb", **arguments)


def test_a_file_is_neither_overwritten_nor_used_as_a_folder(tmp_path):
    taken = tmp_path / "taken"
    taken.write_text("mine")
    with pytest.raises(Refused, match="already exists"):
        write_demo(taken, 10)
    with pytest.raises(Refused, match="Cannot write"):
        write_demo(taken / "demo.duckdb", 10)
    assert taken.read_text() == "mine"


def test_a_stopped_build_leaves_nothing(tmp_path):
    def stop(share):
        if share:
            raise Cancelled

    with pytest.raises(Cancelled):
        write_demo(tmp_path / "demo.duckdb", 10, progress=stop)
    assert not list(tmp_path.iterdir())


def test_it_is_labelled_and_of_modest_size(db):
    assert one(db, "SELECT cdm_source_name FROM cdm_source") == "CLUES synthetic demo"
    assert one(db, "SELECT vocabulary_version FROM vocabulary WHERE vocabulary_id = 'None'")
    assert one(db, "SELECT count(*) FROM person") == PERSONS
    assert sum(one(db, f"SELECT count(*) FROM {table}") for table in CDM) < 62 * PERSONS


@pytest.mark.parametrize("table", CDM)
def test_columns_keys_and_references_hold(db, table):
    assert {row[0]: row[1] for row in db.execute(f"DESCRIBE {table}").fetchall()} == CDM[table]
    if f"{table}_id" in CDM[table]:
        assert one(db, f"SELECT count(*) = count(DISTINCT {table}_id) FROM {table}")
    for column in CDM[table]:
        if column in REQUIRED[table]:
            assert one(db, f'SELECT count(*) FROM {table} WHERE "{column}" IS NULL') == 0, column
        target = "concept" if "concept_id" in column else column.removesuffix("_id")
        if target in CDM and target != column:
            orphans = f"SELECT count(*) FROM {table} t WHERE t.{column} NOT IN (SELECT {target}_id FROM {target})"
            assert one(db, f"{orphans} AND t.{column} IS NOT NULL") == 0, column


def test_concept_ids_agree_with_the_public_vocabularies(db, public_data):
    folders = [str(public_data / name / "concept.parquet") for name in ("eunomia", "synthea_1k", "phenotype_concepts")]
    same = """SELECT list(a.concept_code = b.concept_code) FROM concept a
              JOIN read_parquet(?, union_by_name = true) b USING (concept_id)"""
    matches = one(db, same, folders)
    assert len(matches) > 150
    assert all(matches)


@pytest.mark.parametrize("table", DATED)
def test_records_lie_within_enrolment(db, table):
    _, start, end = DATED[table]
    assert one(db, f"SELECT count(*) FROM {table}")
    assert not one(db, f"""
        SELECT count(*) FROM {table} r ANTI JOIN observation_period o ON o.person_id = r.person_id
        AND {start} >= observation_period_start_date
        AND coalesce({end}, {start}) BETWEEN {start} AND observation_period_end_date""")  # fmt: skip


def test_enrolment_lies_within_life_and_has_gaps(db):
    assert one(db, """
        SELECT bool_and(observation_period_start_date >= make_date(year_of_birth, month_of_birth, day_of_birth)
            AND observation_period_end_date <= coalesce(death_date, DATE '2024-12-31'))
        FROM observation_period JOIN person USING (person_id) LEFT JOIN death USING (person_id)""")  # fmt: skip
    gaps = one(db, """
        SELECT list(b.observation_period_start_date - a.observation_period_end_date)
        FROM observation_period a JOIN observation_period b
        ON a.person_id = b.person_id AND a.observation_period_id < b.observation_period_id""")  # fmt: skip
    assert len(gaps) > PERSONS / 20
    assert min(gaps) > 30


@pytest.mark.parametrize("table", RECORDS)
def test_records_match_their_visit_domain_and_source_code(db, table):
    prefix, start, _ = RECORDS[table]
    assert one(db, f"""
        SELECT bool_and(r.person_id = v.person_id AND {start} = visit_start_date)
        FROM {table} r JOIN visit_occurrence v USING (visit_occurrence_id)""")  # fmt: skip
    assert one(db, f"SELECT count(*) FROM {table}") == one(db, f"""
        SELECT count(*) FROM {table}
        JOIN concept s ON s.concept_id = {prefix}_source_concept_id AND s.concept_code = {prefix}_source_value
        JOIN concept_relationship ON concept_id_1 = s.concept_id AND relationship_id = 'Maps to'
        JOIN concept c ON c.concept_id = concept_id_2 AND c.concept_id = {prefix}_concept_id
        WHERE c.standard_concept = 'S' AND lower(c.domain_id) = '{prefix}'""")  # fmt: skip


def merged(records):
    eras = []
    for person, concept, start, end in sorted(records):
        if eras and eras[-1][:2] == [person, concept] and (start - eras[-1][3]).days <= 30:
            eras[-1][3:] = max(eras[-1][3], end), eras[-1][4] + 1
        else:
            eras.append([person, concept, start, end, 1])
    return [tuple(era) for era in eras]


def test_drug_eras_are_the_merged_exposures_of_each_ingredient(db):
    records = db.execute("""
        SELECT person_id, concept_id, drug_exposure_start_date, drug_exposure_end_date FROM drug_exposure
        JOIN concept_ancestor ON descendant_concept_id = drug_concept_id
        JOIN concept ON concept_id = ancestor_concept_id AND concept_class_id = 'Ingredient'""").fetchall()
    assert sorted(row[1:6] for row in db.execute("FROM drug_era").fetchall()) == merged(records)


def test_condition_eras_are_the_merged_records_except_for_recent_migraine(db):
    records = db.execute("""
        SELECT person_id, condition_concept_id, condition_start_date, coalesce(condition_end_date, condition_start_date)
        FROM condition_occurrence
        WHERE NOT (condition_concept_id IN (FROM under('Migraine'))
            AND year(condition_start_date) >= 2020)""").fetchall()
    assert sorted(row[1:] for row in db.execute("FROM condition_era").fetchall()) == merged(records)
    by_era = (
        "SELECT count(DISTINCT person_id) FROM condition_era WHERE condition_concept_id IN (FROM under('Migraine'))"
    )
    assert one(db, by_era) < 0.92 * one(db, "SELECT count(*) FROM diagnosed('Migraine')")


@pytest.mark.parametrize("name", ["Atopic dermatitis", "Acute bronchitis", "Asthma"])
def test_rival_readings_of_over_18_differ(db, name):
    adults = "SELECT count(*) FROM diagnosed(?) JOIN person USING (person_id) WHERE {} - year_of_birth > 18"
    at_first, at_any, at_end = (one(db, adults.format(year), name) for year in ("year(earliest)", "year(latest)", 2024))
    assert at_any > 1.1 * at_first
    assert at_end > 1.1 * at_any


@pytest.mark.parametrize("code", ["N18.6", "N17.9", "H35.81", "Z95.1", "E11.9", "I10", "K92.2", "584.9", "586"])
def test_diagnosis_codes_are_in_use(db, code):
    assert one(db, "SELECT count(*) FROM condition_occurrence WHERE condition_source_value = ?", code)


def test_onset_depends_on_age_and_sex(db):
    age = "SELECT median(year(earliest) - year_of_birth) FROM diagnosed(?) JOIN person USING (person_id)"
    assert one(db, age, "Asthma") < 25 < 55 < one(db, age, "Ischemic stroke")
    women = "SELECT avg((gender_source_value = 'F')::INT) FROM diagnosed(?) JOIN person USING (person_id)"
    assert one(db, women, "Endometriosis") == 1
    assert one(db, women, "Malignant tumor of prostate") == 0


def test_diseases_go_together_and_some_kill(db):
    share = "SELECT avg((person_id IN (SELECT person_id FROM {}))::INT) FROM {}"
    kidney, diabetes = "diagnosed('Chronic kidney disease')", "diagnosed('Type 2 diabetes mellitus')"
    assert one(db, share.format(kidney, diabetes)) > 2 * one(db, share.format(kidney, "person"))
    assert one(db, share.format("death", "diagnosed('Malignant tumor of pancreas')")) > 0.6
    assert one(db, share.format("death", "person")) < 0.2


def test_treatment_mostly_follows_diagnosis_but_heparin_can_precede_it(db):
    before = """SELECT avg((drug_exposure_start_date < earliest)::INT)
                FROM diagnosed(?) JOIN drug_exposure USING (person_id) WHERE drug_concept_id IN (FROM under(?))"""
    assert one(db, before, "Type 2 diabetes mellitus", "metformin") < 0.1
    assert one(db, before, "Chronic kidney disease", "heparin") > 0.1


def test_lab_values_follow_the_disease(db):
    median = """SELECT median(value_as_number) FROM measurement
                LEFT JOIN diagnosed('Diabetes mellitus') USING (person_id)
                WHERE measurement_source_value = '4548-4' AND coalesce(measurement_date >= earliest, false) = ?"""
    assert one(db, median, False) < 6 < 7 < one(db, median, True)
