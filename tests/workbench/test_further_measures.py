"""Doses, lengths of stay and figures for each day or interval: their wordings, warnings and evidence."""

import json
import shutil
from functools import partial

import duckdb
import pytest

from clues_core.cohort import atlas
from clues_core.cohort.form import form_of
from clues_core.errors import CluesError, Declined
from clues_core.omop.atlas_sets import concept_rows
from clues_core.omop.concepts import Vocabulary
from clues_core.workbench import Workbench
from tests.cohort.cases import ADMITTED, DOSED, tablets
from tests.tiny import Patient, TinyDatabase

SAME = [
    [
        "Give the median daily dose in mg of each first prescription of metformin.",
        "What is the typical daily dose of metformin on the first prescription? Give the median in mg.",
        "Median prescribed daily dose of metformin (mg) at initiation",
        "What's the usual daily dose of metformin that people are started on?",
    ],
    [
        "Give the mean daily dose in mg of each prescription of metformin in 2022.",
        "What is the average daily dose of metformin across prescriptions started in 2022?",
        "Mean dose of metformin per day in 2022",
    ],
    [
        "Count patients who have a prescription of metformin (above 500 mg a day).",
        "how many patients on metformin with a daily dose above 0.5 g",
        "Number of people given over 500 mg/day of metformin",
    ],
    [
        "Give the annual prevalence of diagnosis of asthma counting earlier records on 1 January of each year per 100 "
        "from 2012 to 2022, by year.",
        "For each January 1st from 2012 to 2022, give the point prevalence of asthma among people under observation.",
        "Track the prevalence of asthma at the start of every year, 2012-2022",
    ],
    [
        "Give the number of emergency visits per 1,000 patients under observation in 2020, by month.",
        "Plot monthly ER visits per 1,000 observed people for 2020.",
        "How many ED visits were there per 1000 people observed in 2020, month by month?",
        "Rate of ER visits per 1,000 population by month in 2020",
    ],
    [
        "Among patients who have a diagnosis of asthma, give the number of emergency visits per 100 patients under "
        "observation on or after their first diagnosis of asthma, by year.",
        "ER visits per 100 observed people with asthma by year",
        "For patients with asthma, give the number of ER visits per 100 patients in each year",
    ],
    [
        "Count patients who have an inpatient visit lasting more than 7 days.",
        "How many patients had a hospital stay longer than a week?",
        "How many people stayed in hospital more than 7 nights?",
        "Number of patients with a length of stay over 7 days",
    ],
]
DECLINED = [
    ("How many patients had no admissions for more than 60 days?", "could not fit"),
    ("How many patients were hospitalized for more than 30 days in total?", "each stay"),
    ("Among patients admitted for heart failure, how many had metformin that lasted over 90 days?", "could not fit"),
    ("How many patients' first admission lasted more than 7 days?", "the first so long"),
    ("ER visits per 1,000 people", "needs its time"),
    ("ER visits per 1,000 admissions in 2020", "could not fit"),
    ("Female statin users per 1000 people in 2020", "could not fit"),
    ("ER visits per 1000 warfarin users by year", "when the people are to be users"),
    ("Prevalence of asthma on 29 February of each year", "Not every year"),
    ("Incidence of stroke among those aged over 65 on 1 January of each year", "takes the prevalence"),
    ("Of people observed on 1 January of each year, what percentage were prescribed a statin?", "Only a prevalence"),
    ("Prevalence of stroke among warfarin users on 1 January each year", "one diagnosis or start"),
    ("What is the mean daily dose of statins?", "several drugs"),
    ("What is the mean daily dose of levothyroxine?", "states a strength in mg"),
    ("What is the mean maximum daily dose of metformin?", "every prescription"),
    ("Mean daily dose of metformin per patient", "every prescription"),
    ("Median daily dose among metformin initiators one year after initiation", "every prescription"),
    ("What is the most common daily dose of metformin?", "not ranked"),
    ("What is the mean cumulative dose of metformin?", "no weekly or total dose"),
]
ASKED = [
    "What percentage of admissions for pneumonia lasted longer than a week?",
    "30-day readmission rate after admissions lasting at most 3 days",
    "Admissions for heart failure per 100,000 adults by year and sex, 2015-2020",
    "ER visits per 1000 patients with asthma in 2020, men versus women",
    "Diclofenac users per 1,000 observed population, each quarter from 2009 to 2019",
    "Prevalence of CKD among adults with type 2 diabetes on 31 December of each year since 2015",
    "Percentage of observed people on a statin on 1 July of each year",
    "Median starting daily dose of atorvastatin in adults, by sex",
    "Mean daily dose of metformin in men versus women",
    "What percentage of patients on atorvastatin were ever prescribed more than 80 mg a day?",
]


@pytest.fixture(scope="module")
def dispensed(demo_database, tmp_path_factory):
    path = shutil.copy(demo_database, tmp_path_factory.mktemp("dispensed"))
    with duckdb.connect(path) as db:
        db.execute("UPDATE drug_exposure SET quantity = days_supply * (1 + person_id % 2) WHERE person_id % 7 > 0")
    return path


@pytest.fixture(scope="module")
def bench(dispensed, tmp_path_factory):
    with Workbench(home=tmp_path_factory.mktemp("home"), database=dispensed, model=None, store=None) as opened:
        yield opened


def reading(bench, question):
    return bench.propose(question).interpretations[0]


@pytest.mark.parametrize("wordings", SAME, ids=[same[0] for same in SAME])
def test_wordings_of_one_meaning(bench, wordings):
    assert [reading(bench, question).text for question in wordings] == wordings[:1] * len(wordings)


@pytest.mark.parametrize(
    ("change", "whole"),
    [
        ("What about lisinopril?", "How many patients took over 10 mg a day of lisinopril?"),
        ("over 40 mg a day", "How many patients took over 40 mg a day of atorvastatin?"),
    ],
)
def test_a_follow_up_keeps_or_moves_a_daily_dose(bench, change, whole):
    earlier = bench.ask("How many patients took over 10 mg a day of atorvastatin?")
    assert bench.propose(change, after=earlier.id).interpretations[0].text == reading(bench, whole).text


@pytest.mark.parametrize(("question", "reason"), DECLINED)
def test_what_is_in_doubt_is_declined(bench, question, reason):
    with pytest.raises(Declined, match=reason):
        reading(bench, question)


@pytest.mark.parametrize("question", ASKED)
def test_the_words_read_back_and_the_evidence_is_complete(bench, question):
    review = bench.ask(question)
    first = review.run.interpretations[0]
    assert review.answers[0].table.rows
    assert not [notice for notice in review.run.notices if "unchecked" in notice.code]
    assert reading(bench, first.text).definition == first.definition
    assert len(bench.evidence.funnel(review.id, 0).steps) > 1
    assert bench.evidence.impact(review.id, 0)
    controls = [c for part in form_of(first.definition) for c in part.controls() if c.kind in ("flag", "choice")]
    assert {control.change(control.value) for control in controls} == {first.definition}


@pytest.mark.parametrize("what", ["asthma", "pneumonia", "statin use", "CKD among adults with type 2 diabetes"])
def test_a_day_of_each_year_is_the_prevalence_on_that_date(bench, what):
    def rows(when):
        return (
            bench.ask(f"On 1 July {when}, what is the prevalence of {what}?").run.interpretations[0].samples[0].result
        )

    series = {year: tuple(figures) for year, *figures in rows("of each year").rows}
    assert [series[year] for year in (2012, 2020)] == [rows(year).rows[0] for year in (2012, 2020)]
    assert series[2020][2] > 20


def test_records_per_people_are_masked_when_few_and_get_no_binomial_interval(bench):
    (answer, *_) = bench.ask("Amoxicillin prescriptions per 1,000 people by quarter from 2019 to 2020").answers
    few = [row for row in answer.table.rows if str(row[2]).startswith("<")]
    assert few
    assert {row[1] for row in few} == {"masked"}
    (whole, *_) = bench.ask("Amoxicillin prescriptions per 1,000 people from 2010 to 2020").answers
    assert isinstance(whole.table.rows[0][1], int)
    assert whole.intervals == (None,)


def test_overlapping_periods_do_not_repeat_a_record(tmp_path):
    twice = (("2000-01-01", "2010-12-31"), ("2010-01-01", "2020-12-31"))
    tiny = TinyDatabase(tmp_path / "tiny.duckdb", [Patient([("heparin", "2010-06-01")] * 2, observed=twice)])
    words = "Give the number of prescriptions of heparin per 1 patients under observation in 2010"
    assert tiny.rows(words) == tiny.rows(f"{words}, with observation periods as recorded") == [[2.0, 2, 1]]


def test_records_without_a_dose_are_counted_in_a_warning(tmp_path):
    many = Patient([tablets(f"2010-01-{day:02}", 0, 30) for day in range(1, 21)])
    for number, (patients, count) in enumerate([([*DOSED, many], ": 23 records"), (DOSED, ": fewer than")]):
        tiny = TinyDatabase(tmp_path / f"{number}.duckdb", patients)
        (warning,) = [n for n in tiny.planner.read("Mean daily dose of aspirin").notices if n.code == "unknown-dose"]
        assert count in warning.message
        assert not warning.note


@pytest.mark.parametrize(
    ("words", "limit"),
    [("more than 7", {"Value": 8, "Op": "gte"}), ("at most 3", {"Value": 0, "Extent": 3, "Op": "bt"})],
)
def test_atlas_gets_the_length_of_a_stay(tmp_path, words, limit):
    tiny = TinyDatabase(tmp_path / "tiny.duckdb", ADMITTED)
    definition = tiny.planner.read(f"How many patients had an admission lasting {words} days?").definition
    (binding,) = tiny.planner.bound(definition).bindings.values()
    written = json.loads(atlas.write(definition, binding, partial(concept_rows, vocabulary=Vocabulary(tiny.warehouse))))
    assert written["PrimaryCriteria"]["CriteriaList"][0]["VisitOccurrence"]["VisitLength"] == limit


def test_atlas_has_no_daily_dose(tmp_path):
    tiny = TinyDatabase(tmp_path / "tiny.duckdb", DOSED)
    definition = tiny.planner.read("How many patients took aspirin 81 mg a day?").definition
    (binding,) = tiny.planner.bound(definition).bindings.values()
    with pytest.raises(CluesError, match="a limit on the daily dose"):
        atlas.write(definition, binding, lambda ids: [])
