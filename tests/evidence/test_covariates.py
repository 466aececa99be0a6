"""The rows of Table 1 that a question names."""

import pytest

from clues_core.cohort.form.controls import Offer
from clues_core.cohort.form.whole import filled, form_of
from clues_core.evidence.baseline import baseline
from clues_core.evidence.tables import Tables
from clues_core.records import Definition
from clues_core.records.comparisons import Baseline, Characteristic
from clues_core.review.disclosure import masked_table
from clues_core.review.group_tables import baseline_rows
from tests.tiny import Patient, TinyDatabase

START = ("heparin", "2010-01-01")
STAY = "inpatient visit"


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    tested = [("hba1c", "2009-03-01", 12), ("hba1c", "2009-12-01", 6), ("hba1c", "2010-01-02", 20)]
    patients = [
        *[Patient([START, ("stroke", "2005-01-01"), *tested, (STAY, "2009-05-01"), (STAY, "2009-06-01")])] * 6,
        *[Patient([START, ("stroke", "2009-06-01"), ("hba1c", "2010-01-01", 8), (STAY, "2010-01-01")])] * 6,
        *[Patient([START, ("stroke", "2010-01-01"), ("hba1c", "2008-01-01", 15)])] * 8,
    ]
    database = TinyDatabase(tmp_path_factory.mktemp("covariates") / "clinic.duckdb", patients)
    yield database
    database.warehouse.close()


def table(clinic, listed, min_cell=5):
    tables = Tables(clinic.planner, clinic.warehouse, lambda found: masked_table(found, min_cell))
    return baseline(tables, clinic.planner.read(f"Table 1 for new users of heparin: age, {listed}").definition)


@pytest.mark.parametrize(
    ("listed", "values"),
    [
        ("stroke", [12]),
        ("stroke in the prior year", [6]),
        ("last HbA1c", [20, 10.2]),
        ("last HbA1c in the prior year", [12, 7]),
        ("number of admissions", [6, 0.6]),
    ],
)
def test_each_is_taken_before_entry(clinic, listed, values):
    assert [row.values[0] for row in table(clinic, listed).rows if row.section == "Covariates"] == values


def test_records_of_the_day_of_entry_are_named_where_they_matter(clinic):
    said = [remark for remark in table(clinic, "stroke and asthma").remarks if "day of entry" in remark]
    assert said == ["Many first have “stroke” on the day of entry, which its row leaves out."]


def test_a_mean_does_not_give_away_a_masked_count(clinic):
    rows = [row for row in table(clinic, "number of admissions", min_cell=7).rows if row.section == "Covariates"]
    assert [(row.values, row.details) for row in rows] == [(("<7",), (None,)), (("masked",), (None,))]


def test_an_empty_table_gives_a_remark_and_no_zero(clinic):
    found = table(clinic, "appendectomy and stroke")
    assert [row.values for row in found.rows if row.section == "Covariates"] == [(12,)]
    assert any("no row for “appendectomy”" in remark for remark in found.remarks)


def test_they_are_stored_and_can_be_removed_in_the_form(clinic):
    definition = clinic.planner.read("Table 1 for new users of heparin: age, stroke").definition
    assert Definition.model_validate_json(definition.model_dump_json()) == definition
    (part,) = (part for part in form_of(definition) if part.key == "covariates")
    assert "covariates" not in filled(definition, next(part.controls()).key, None).model_dump_json()


def test_an_edited_concept_set_takes_the_place_of_a_covariates_own(clinic):
    first = clinic.planner.read("Table 1 for new users of heparin: age, asthma")
    (stroke,) = clinic.planner.read("How many patients have stroke?").definition.concept_sets
    edited = clinic.planner.reread(first, [stroke.replace(name="asthma")]).definition
    assert edited.covariates[0].concept_sets[0].items == stroke.items


@pytest.mark.parametrize(
    ("option", "listed"), [("ever", "stroke"), ("year", "stroke in the prior year"), ("ever", "HbA1c")]
)
def test_the_form_adds_the_row_that_the_words_would(clinic, option, listed):
    wanted = clinic.planner.read(f"Table 1 for new users of heparin: age, {listed}").definition
    (row,) = wanted.covariates
    offer = Offer("", "", row.events.topics[0], row.concept_sets[0])
    assert filled(wanted.replace(covariates=()), "covariates-add", (option, offer)) == wanted


def test_their_terms_follow_those_of_the_answer(clinic):
    found = clinic.planner.read("Table 1 for new users of heparin: age, asthma, heparin and appendectomy")
    assert [(term.text, term.concept_ids) for term in found.terms] == [("heparin", (11,)), ("asthma", (3, 4))]


def test_a_percentage_is_rounded_once():
    row = Characteristic(section="", label="Female", values=(6,), details=(8.45,), counted=True)
    assert baseline_rows(Baseline(groups=("All",), patients=(71,), rows=(row,)))[-1] == ("Female", "6 (8.5%)")
