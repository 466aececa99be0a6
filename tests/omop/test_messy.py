"""Records as real sites have them. Each kind gives the right number, or a warning with a count."""

from datetime import date

import pytest

from clues_core import Workbench
from clues_core.cohort.atlas.reading import definition_in
from clues_core.errors import Declined
from clues_core.omop.profile import Profile
from clues_core.omop.quirks import find_quirks
from clues_core.omop.units import analyte_of, conversion
from clues_core.review.said_counts import masked_notices
from tests.tiny import Patient, TinyDatabase

STROKE = ("stroke", "2015-03-01")
GT, GE, LT, LE = 4172704, 4171755, 4171756, 4171754
UNITS = {"%": 8554, "mmol/mol": 9579, "mg/dL": 8840, "mmol/L": 8753, "[arb'U]": 9260, None: 0}


class Site(TinyDatabase):
    def warnings(self, question):
        return " ".join(n.message for n in self.planner.read(question).notices if not n.note)

    def quirks(self):
        return {quirk.code: dict(quirk.counts) for quirk in find_quirks(Profile(self.warehouse))}

    def workbench(self, **settings):
        self.warehouse.close()
        return Workbench(database=str(self.path), **{"min_cell": 0} | settings)


@pytest.fixture
def site(tmp_path):
    def build(patients, *statements):
        built = Site(tmp_path / "site.duckdb", patients, statements=statements)
        built.path, built.planner._vocabulary.patients._min_cell = tmp_path / "site.duckdb", 0
        return built

    return build


def concept(number, name, domain, code="", standard="'S'"):
    code = code.replace("'", "''")
    vocabulary = "ICD10CM" if standard == "NULL" else "Test"
    return (
        "INSERT INTO concept (concept_id, concept_name, domain_id, vocabulary_id, concept_code, standard_concept) "
        f"VALUES ({number}, '{name}', '{domain}', '{vocabulary}', '{code}', {standard})"
    )


def results(name, *rows):
    """A patient for each (value, unit), (value, unit, operator) or (value, unit, operator, the unit's text)."""
    statements = [
        concept(40, name, "Measurement"),
        *(concept(i, f"unit {i}", "Unit", u) for u, i in UNITS.items() if i),
    ]
    for person, row in enumerate(rows, 1):
        value, unit, operator, text = (*row, *(0, "")[len(row) - 2 :])
        statements.append(
            "INSERT INTO measurement (person_id, measurement_concept_id, measurement_date, value_as_number, "
            "unit_concept_id, operator_concept_id, unit_source_value) "
            f"VALUES ({person}, 40, '2015-01-01', {value}, {UNITS[unit]}, {operator}, '{text}')"
        )
    return [Patient()] * len(rows), *statements


def assessed(workbench, sql, dialect="duckdb", question="How many?"):
    run = workbench.assess(
        {"question": question, "dialect": dialect, "interpretations": [{"text": question, "sql": [sql]}]}
    ).run
    (sample,) = run.samples.values()
    return sample.result.rows[0][0], " ".join(n.message for n in run.notices if not n.note)


def test_periods_that_overlap_or_adjoin_are_merged(site):
    twice = (("2010-01-01", "2014-01-01"), ("2011-01-01", "2014-01-01"))
    joined = (("2010-01-01", "2011-12-31"), ("2012-01-01", "2014-01-01"))
    db = site(
        [Patient([("stroke", "2014-01-01")], observed=twice), Patient([("asthma", "2012-02-01")], observed=joined)]
    )
    assert db.rows("What is the incidence of stroke per 1,000 person-years?") == [[125, 1, 8]]
    assert db.rows("How many patients with asthma have 365 days of prior observation?") == [[1]]
    assert db.quirks()["overlapping-periods"] == db.quirks()["adjoining-periods"] == {"observation_period": 1}
    with db.workbench() as workbench:
        days = "SELECT SUM(observation_period_end_date - observation_period_start_date) FROM observation_period"
        assert "overlap or adjoin an earlier one: 2 records" in assessed(workbench, days)[1]


@pytest.mark.parametrize("end", [None, "2099-12-31"])
def test_an_open_period_ends_with_the_data(site, end):
    patients = [
        Patient([("stroke", "2014-01-01")], observed=(("2010-01-01", end),)),
        Patient(observed=(("2008-01-01", "2012-01-01"), ("2007-01-01", "2001-01-01"))),
        Patient(observed=(("2010-01-01", end),)),
    ]
    db, question = site(patients), "What is the incidence of stroke per 1,000 person-years?"
    assert db.rows(question)[0][1:] == [1, 12]
    assert "in the future: 2 records. They end with the data, on 2014-01-01" in db.warnings(question)
    assert "end before they start: 1 record" in db.warnings(question)


@pytest.mark.parametrize(
    "end, said", [("2015-01-01", "end before they start"), (None, "no end date"), ("9999-12-31", "placeholder")]
)
def test_a_stay_without_a_sound_end_has_no_length(site, end, said):
    stays = [("2015-01-01", "2015-01-05"), ("2015-01-01", "2015-01-07"), ("2015-02-01", end)]
    db, question = (
        site([Patient([("inpatient visit", *stay)]) for stay in stays]),
        "What is the average length of stay?",
    )
    assert db.rows(question) == [[5, 2]]
    assert said in db.warnings(question) and "1 record" in db.warnings(question)
    assert not db.warnings("How many patients were hospitalised?")
    assert db.quirks().keys() & {"ends-before-start", "no-end"}


def test_a_supply_includes_its_first_day(site):
    db = site([Patient([("heparin", "2015-01-01")])], "UPDATE drug_exposure SET days_supply = 30")
    assert db.rows("How many patients took heparin for at least 30 days?") == [[1]]
    assert db.rows("How many patients took heparin for at least 31 days?") == [[0]]
    assert not db.warnings("How many patients took heparin for at least 31 days?")


def test_a_person_or_a_death_counts_once(site):
    patients = [Patient([STROKE, ("death", "2015-03-10"), ("death", "2016-01-01")]), Patient([STROKE])]
    db = site(patients, "INSERT INTO person SELECT * FROM person")
    assert db.rows("How many patients had a stroke?") == [[2]]
    assert db.rows("How many patients are there by sex?") == [["female", 2]]
    assert db.rows("How many diagnoses of stroke are there?") == [[2]]
    assert not db.warnings("How many patients had a stroke?")
    assert db.rows("How many patients died in 2016?") == [[0]]
    assert "For 1 patient they differ in the date" in db.warnings("How many patients died in 2016?")
    assert (db.quirks()["repeated-persons"], db.quirks()["repeated-deaths"]) == ({"person": 2}, {"death": 1})
    with db.workbench() as workbench:
        joined = "SELECT COUNT(*) FROM condition_occurrence c JOIN death d ON d.person_id = c.person_id"
        assert "more than once" in assessed(workbench, joined)[1]
        review = workbench.ask("How many patients over 18 had a stroke?")
        assert review.answers[0].table.rows == ((2,),)


def test_rows_of_one_person_that_disagree_are_a_warning(site):
    db = site([Patient([STROKE])], "INSERT INTO person SELECT * REPLACE (8507 AS gender_concept_id) FROM person")
    assert sum(row[1] for row in db.rows("How many patients are there by sex?")) == 1
    assert "For 1 patient they differ" in db.warnings("How many patients are there by sex?")


@pytest.mark.parametrize("source", ["concept_id = 500", "value = 'J45.9'"])
def test_records_that_repeat_are_a_warning_only_where_they_are_counted(site, source):
    coded = Patient([("asthma", "2016-01-01"), ("childhood asthma", "2016-01-01")])
    db = site(
        [coded, Patient([STROKE, STROKE])],
        concept(500, "A code", "Condition", "J45.9", "NULL"),
        f"UPDATE condition_occurrence SET condition_source_{source} WHERE person_id = 1",
    )
    for name, said in (("asthma", "source code"), ("stroke", "more than once")):
        question = f"How many patients have at least 2 diagnoses of {name}"
        assert said in db.warnings(question) and "1 record too many" in db.warnings(question)
        assert db.rows(f"{question} on different days") == [[0]]
        assert not db.warnings(f"{question} on different days") + db.warnings(f"How many patients have {name}?")
    if source.startswith("concept"):
        assert "different days" in db.warnings("How many patients have at least 2 diagnoses of ICD-10 code J45.9?")
    assert db.quirks()["split-codes"] == db.quirks()["copies"] == {"condition_occurrence": 1}


def test_a_retired_concept_is_named(site):
    db = site(
        [Patient([STROKE])] * 3,
        concept(501, "Apoplexy", "Condition", "1", "NULL"),
        "CREATE TABLE concept_relationship AS SELECT 501 AS concept_id_1, 1 AS concept_id_2, 'Maps to' relationship_id",
        "UPDATE condition_occurrence SET condition_concept_id = 501 WHERE person_id > 1",
    )
    assert "retired" in db.warnings("How many patients had a stroke?")
    assert db.quirks()["non-standard"] == {"condition_occurrence": 2}


def test_a_result_with_an_operator_counts_where_it_surely_meets_the_limit(site):
    db = site(*results("clearance", (60, None, GT), (75, None), (60, None, LT), (60, None, GE), (90, None, LE)))
    for limit, count, undecided in [
        ("above 60", 2, 2),
        ("of at least 60", 3, 1),
        ("below 60", 1, 1),
        ("above 90", 0, 2),
        ("between 50 and 100", 1, 4),
    ]:
        question = f"How many patients have a clearance {limit}?"
        assert db.rows(question) == [[count]]
        assert f"either side of the limit: {undecided} record" in db.warnings(question)
    assert "4 records" in db.warnings("What is the mean clearance?")
    assert db.quirks()["operators"] == {"measurement": 4}


def test_a_value_that_is_not_a_number_passes_no_limit(site):
    db = site(*results("clearance", (50, "%"), (70, "%"), ("'NaN'", "%"), ("'inf'", "%")))
    assert db.rows("How many patients have a clearance above 60?") == [[1]]
    assert db.rows("What is the mean clearance?") == [[60, 2]]
    assert db.quirks()["non-finite"] == {"measurement": 2}
    with db.workbench() as workbench:
        above = "SELECT COUNT(*) FROM measurement WHERE measurement_concept_id = 40 AND value_as_number > 60"
        assert "may pass any lower limit: 2 records" in assessed(workbench, above)[1]


def test_values_that_are_stored_as_text_are_declined(site):
    db = site(*results("clearance", (50, "%")), "ALTER TABLE measurement ALTER value_as_number TYPE VARCHAR")
    with pytest.raises(Declined, match="no numeric value_as_number"):
        db.rows("What is the mean clearance?")


def test_a_record_from_before_birth_is_reported_where_it_is_read(site):
    db = site([Patient([("stroke", "1900-01-01")]), Patient([STROKE, ("asthma", "2015-01-01")])])
    assert "the age at them is negative: 1 record" in db.warnings("What is the mean age at first diagnosis of stroke?")
    assert "negative" not in db.warnings("What is the mean age at first diagnosis of asthma?")


def test_a_period_from_before_birth_is_reported(site):
    starts = ("1900-01-01", "1959-06-01", "2000-01-01")
    db = site([Patient([STROKE], born=1960, observed=((start, "2020-01-01"),)) for start in starts])
    assert "before the patient was born: 1 record" in db.warnings("What is the incidence of stroke?")
    assert db.quirks()["early-periods"] == {"observation_period": 1}


def test_units_are_converted_or_left_out(site):
    rows = [
        (180, "mg/dL"),
        (90, "mg/dL"),
        (100, "mg/dL"),
        (7, "mmol/L"),
        (9, None, 0, "mmol/l"),
        (99, "[arb'U]"),
        (99, None),
    ]
    db = site(*results("Glucose", *rows))
    question = "How many patients have glucose above 7 mmol/L?"
    assert db.rows(question) == db.rows("How many patients have glucose above 127 mg/dL?") == [[2]]
    assert db.rows("How many patients have glucose of at least 7 mmol/L?") == [[3]]
    assert db.rows("What is the mean glucose?") == [[pytest.approx((370 + 16 * 18.016) / 5), 5]]
    for said in ("from mg/dL: 3 records", "no factor is known for [arb'U]: 1 record", "no unit is recorded: 1 record"):
        assert said in db.warnings(question)
    assert "names no unit" in db.warnings("How many patients have glucose above 7?")
    with pytest.raises(Declined, match="no factor"):
        db.rows("How many patients have glucose above 7 kg?")
    assert db.quirks()["mixed-units"] == {"measurement": 2}
    with db.workbench() as workbench:
        above = "SELECT COUNT(*) FROM measurement WHERE measurement_concept_id = 40 AND value_as_number > 7"
        assert "as they stand" in assessed(workbench, above)[1]
        assert "as they stand" not in assessed(workbench, f"{above} AND unit_concept_id = 8753")[1]


def test_an_atlas_cohort_is_warned_of_and_not_converted(site):
    db = site(*results("Glucose", (90, "mg/dL"), (100, "mg/dL"), (5, "mmol/L"), (7, "mmol/L", GT)))
    glucose = {"CONCEPT_ID": 40, "CONCEPT_NAME": "Glucose", "DOMAIN_ID": "Measurement"}
    entry = {"Measurement": {"CodesetId": 0, "ValueAsNumber": {"Value": 7, "Op": "gt"}}}
    cohort = {
        "ConceptSets": [{"id": 0, "name": "glucose", "expression": {"items": [{"concept": glucose}]}}],
        "PrimaryCriteria": {"CriteriaList": [entry], "ObservationWindow": {"PriorDays": 0, "PostDays": 0}},
    }
    reading = db.planner.given(definition_in(cohort))
    assert db.warehouse.run(db.planner.write(reading, 1)[0].sql).rows[0][0] == 2
    assert {"units", "operators"} <= {notice.code for notice in reading.notices if not notice.note}


def test_a_clean_database_raises_none(site):
    stays = [("inpatient visit", "2015-01-01", "2015-01-05"), STROKE, ("stroke", "2016-01-01")]
    db = site([Patient(stays), Patient([*stays, ("death", "2020-12-31")])])
    for question in ("What is the average length of stay?", "How many adults had at least 2 strokes and died?"):
        assert not [notice for notice in db.planner.read(question).notices if notice.code != "no-hierarchy"]
    assert db.quirks().keys() == {"empty-tables", "no-eras", "unknown-concepts"}


def test_a_conversion_alone_is_no_warning(site):
    db = site(*results("Glycated hemoglobin", (9, "%"), (6, "%"), (42, "mmol/mol"), (75, "mmol/mol")))
    with db.workbench() as workbench:
        run = workbench.ask("How many patients have a glycated hemoglobin above 8%?").run
    assert run.samples["1.1"].result.rows == ((2,),)
    assert [(n.note, n.message[-30:]) for n in run.notices if n.code == "units"] == [
        (True, "rted from mmol/mol: 2 records.")
    ]
    assert not run.flaws


@pytest.mark.parametrize(
    "test, value, source, target, expected",
    [
        ("Creatinine [Mass/volume] in Serum or Plasma", 1, "mg/dL", "µmol/L", 88.4),
        ("Cholesterol in LDL [Mass/volume] in Serum", 1, "mmol/L", "mg/dl", 38.67),
        ("Hemoglobin A1c/Hemoglobin.total in Blood", 6.5, "%", "mmol/mol", 47.5),
        ("Hemoglobin [Mass/volume] in Blood", 120, "g/L", "g/dL", 12),
        ("Potassium [Moles/volume] in Blood", 4, "meq/L", "mmol/L", 4),
        ("Platelets", 150, "10*3/uL", "10*9/L", 150),
        ("Body weight", 100, "[lb_av]", "kg", 45.36),
        ("Body temperature", 98.6, "[degF]", "Cel", 37),
        ("Systolic blood pressure", 120, "mm[Hg]", "mmhg", 120),
        ("Body mass index", 30, "kg/m2", "kgm^2", 30),
        ("Creatinine kinase", 1, "mg/dL", "umol/L", None),
        ("Albumin/Creatinine [Mass Ratio] in Urine", 1, "mg/dL", "mmol/L", None),
        ("Oxygen saturation", 1, "%", "mmol/mol", None),
    ],
)
def test_known_factors(test, value, source, target, expected):
    way = conversion(source, target, analyte_of(test))
    assert (way and way.of(value)) == (expected and pytest.approx(expected, rel=1e-3))


def test_dates_that_are_shifted_into_the_future(site):
    patients = [
        Patient([("stroke", "2181-01-01")], born=2120, observed=(("2180-01-01", "2185-01-01"),)),
        Patient([("stroke", "2205-06-01")], born=2195, observed=(("2205-01-01", "2206-01-01"),)),
    ]
    db = site(patients)
    assert Profile(db.warehouse).last_date == date(2206, 1, 1)
    assert db.rows("How many patients had a stroke?") == [[2]]
    assert db.rows("How many patients were over 18 at their first stroke?") == [[1]]
    assert not db.warnings("How many patients were over 18 at their first stroke?")
    for question in ("How many patients had a stroke in 2205?", "How many patients had a stroke in the last 2 years?"):
        assert db.rows(question) == [[1]]
        assert "2 records start after today" in db.warnings(question)
    assert db.quirks().keys() & {"shifted-dates", "future-dates", "birth-years", "open-periods"} == {"shifted-dates"}
    with db.workbench() as workbench:
        earlier = "SELECT COUNT(*) FROM condition_occurrence WHERE condition_start_date < DATE '2200-01-01'"
        assert "depends on the calendar" in assessed(workbench, earlier)[1]


def test_counts_are_masked(site):
    patients = [Patient([("kidney disease", "2015-01-01", "2014-01-01"), STROKE])] * 3
    patients += [Patient([("kidney disease", "2015-01-01", "2016-01-01"), STROKE]), Patient([STROKE])] * 6
    with site(patients).workbench(min_cell=5) as workbench:
        run = workbench.ask("How many patients had a stroke during kidney disease?").run
    (own,) = [notice for notice in run.notices if notice.code == "reversed-ends"]
    assert "fewer than 5 records" in own.message and not own.note
    (raised,) = masked_notices((own.replace(message="Left out: 7 records."),), 10, lambda _: False)
    assert raised.message == "Left out: fewer than 10 records."


def test_sql_from_elsewhere_keeps_its_meaning_on_messy_records(site):
    patients = [
        Patient([("stroke", "2015-01-05")], born=1998),
        Patient([("stroke", "2015-10-01")], born=1998),
        Patient([STROKE]),
    ]
    count = "SELECT COUNT(DISTINCT c.person_id) AS patients FROM"
    cases = {
        f"{count} @cdm.condition_occurrence c WHERE condition_start_date >= CAST('20150201' AS DATE)": 2,
        f"{count} @cdm_database_schema.condition_occurrence c JOIN @cdm_database_schema.concept n ON n.concept_id = "
        "condition_concept_id WHERE n.concept_id IN (SELECT concept_id FROM @vocabulary_database_schema.concept)": 3,
        f"SELECT person_id INTO #found FROM @cdm.condition_occurrence; {count} #found c; DROP TABLE #found;": 3,
        f"{count} @cdm.condition_occurrence c JOIN @cdm.person p ON p.person_id = c.person_id "
        "WHERE CAST(DATEDIFF(day, birth_datetime, condition_start_date) / 365.25 AS INT) >= 18": 1,
    }
    with site(patients, "UPDATE person SET birth_datetime = make_date(year_of_birth, 1, 1)").workbench() as workbench:
        assert {sql: assessed(workbench, sql, "tsql")[0] for sql in cases} == cases
