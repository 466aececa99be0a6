"""The grammar alone: words in, a plan out, with no database."""

import pytest

from clues_core.cohort.grammar.unread import UnknownWords
from clues_core.errors import Declined
from clues_core.records.definition import (
    Adherent,
    Age,
    Anchor,
    AtMost,
    CountEntries,
    Events,
    Has,
    Observed,
    Range,
    Rate,
    Share,
    Topic,
    Trait,
    Window,
    all_of,
    find,
)
from tests.cohort.words import TERMS, plan, readings

STROKE, ASPIRIN, ASTHMA = (Events((TERMS[name],)) for name in ("stroke", "aspirin", "asthma"))
FIRST_STROKE = Anchor(STROKE)
ANY_STAY = Anchor(Events((Topic("visit", "inpatient"),)), "any")


@pytest.mark.parametrize(
    ("words", "window"),
    [
        ("ending 0 to 30 days after their first stroke", Window(FIRST_STROKE, Range(0, 30), record_date="end")),
        ("ending before their first stroke", Window(FIRST_STROKE, Range(None, -1), record_date="end")),
        ("0 to 30 days after the end of any inpatient visit", Window(ANY_STAY, Range(0, 30), anchor_date="end")),
        ("after the end of any inpatient visit", Window(ANY_STAY, Range(1), anchor_date="end")),
        ("on or before the end of any inpatient visit", Window(ANY_STAY, Range(None, 0), anchor_date="end")),
        ("at least 5 days after the end of any inpatient visit", Window(ANY_STAY, Range(5), anchor_date="end")),
        ("within 5 days before or after the end of any inpatient visit", Window(ANY_STAY, Range(-5, 5), None, "end")),
        ("ending on the same day as the end of any inpatient visit", Window(ANY_STAY, Range(0, 0), None, "end", "end")),
        ("from 30 days before to 10 days after their first stroke", Window(FIRST_STROKE, Range(-30, 10))),
        ("between a year before and 2 weeks before their first stroke", Window(FIRST_STROKE, Range(-365, -14))),
        ("from any time before to 5 days after their first stroke", Window(FIRST_STROKE, Range(None, 5))),
        ("from 5 days before to any time after their first stroke", Window(FIRST_STROKE, Range(-5))),
        ("ending from 2 days before to 1 day after the end of any inpatient visit",
         Window(ANY_STAY, Range(-2, 1), None, "end", "end")),
    ],
)  # fmt: skip
def test_a_window(words, window):
    found = plan(f"Count patients who have a prescription of aspirin {words}.")
    assert found.cohort == Has(Events(ASPIRIN.topics, windows=(window,)))


@pytest.mark.parametrize(
    "text",
    [
        "patients with aspirin from 10 days after to 30 days before their first stroke",
        "patients with aspirin from any time before to any time after their first stroke",
        "patients with aspirin from any time after to 5 days after their first stroke",
        "patients with aspirin ending during any inpatient visit",
        "patients with aspirin ending in 2020",
        "patients on aspirin with a stroke within 30 days after the end of treatment",
        "patients with a stroke within 30 days after the end of their aspirin therapy",
        "the incidence of stroke after the end of their first inpatient visit",
        "among patients with a stroke, the survival after the end of their first inpatient visit",
        "patients who meet 1 to 2 of (have asthma; have a stroke; are female)",
        "patients who meet at most 1 of (have asthma and have a stroke; are female)",
    ],
)
def test_what_would_be_guessed_is_declined(text):
    with pytest.raises(Declined):
        plan(text)


def test_a_risk_keeps_the_end_that_it_counts_from():
    (window,) = find(plan("the 1-year risk of stroke after the end of their first inpatient visit").measure, Window)
    assert (window.days, window.anchor_date) == (Range(0, 365), "end")


def test_at_most_so_many_criteria():
    found = plan("Count patients who meet at most 1 of (have asthma; have a stroke; are female).")
    assert found.cohort == AtMost((Has(ASTHMA), Has(STROKE), Trait("sex", "female")), 1)


def test_observed_on_one_day():
    assert plan("Count patients who were observed on the day of their first stroke.").cohort == Observed(FIRST_STROKE)


def test_patients_and_their_entries():
    found = plan("Among patients who have asthma, count patients and their entries, by sex.")
    assert (found.measure, found.cohort, found.strata[0].by) == (CountEntries(), Has(ASTHMA), "sex")


@pytest.mark.parametrize(
    "text",
    [
        "patients who have a record of {}",
        "patients who have at least 2 records of {} in 2020",
        "patients who have no diagnosis of {}",
        "patients who took {} before their first stroke",
        "patients who underwent {}",
        "patients who have a record of (the cohort {} or the condition asthma)",
        "patients who have a prescription of aspirin 0 to 30 days after {}",
        "patients who have a prescription of aspirin after the end of {}",
        "patients who have a prescription of aspirin during {}",
        "patients who have a prescription of aspirin still running at their first {}",
        "patients who were aged 18 or older at {}",
        "patients who were observed for at least 365 days before {}",
        "count patients, by year of {}",
        "the incidence of {} after their first stroke",
        "the survival after {}",
        "the median time in days from {} to the next stroke",
    ],
)
def test_a_cohort_stands_where_a_record_can(text):
    topics = find(plan(text.format("trial"), descendants="no"), Topic)
    assert {topic for topic in topics if topic.domain == "cohort"} == {TERMS["trial"]}


@pytest.mark.parametrize(
    ("text", "unknown"),
    [("How many patients have wanderlust?", True), ("How many patients have?", False), ("Why wanderlust?", False)],
)
def test_unknown_words_have_a_refusal_of_their_own(text, unknown):
    with pytest.raises(Declined) as refusal:
        readings(text)
    assert isinstance(refusal.value, UnknownWords) == unknown


def test_the_word_patient_does_not_settle_the_kind_of_rate():
    found = readings("Rate of stroke in the population")
    assert [type(one.measure) for one in found.values()] == [Share, Rate]
    assert readings("Rate of stroke in the patient population") == found


def test_person_years_settle_the_kind_of_rate():
    found = readings("Rate of stroke among women in 2020 per 100 person-years")
    assert found == {None: plan("Incidence of stroke among women in 2020 per 100 person-years")}


def test_an_age_does_not_take_the_time_of_a_condition():
    by_then = Has(Events(ASTHMA.topics, windows=(Window(FIRST_STROKE, Range(None, 0)),)))
    question = "How many {} had asthma at the time of their stroke?"
    assert plan(question.format("women")).cohort == all_of(Trait("sex", "female"), by_then)
    assert plan(question.format("adults")).cohort == all_of(by_then, Age((Range(18),), FIRST_STROKE))


def test_an_age_that_is_measured_takes_the_time():
    found = plan("Mean age of patients with asthma at the time of their stroke")
    assert (found.measure.at, any(find(found, Window))) == (FIRST_STROKE, False)


def test_whose_reaches_only_its_own_clause():
    found = plan("How many patients whose stroke was in 2010 with an hba1c test were over 65?")
    assert [age.ranges for age in find(found, Age)] == [(Range(66),)]


def test_a_prescription_elsewhere_does_not_settle_what_a_duration_is_of():
    assert ("duration", "duration") in readings("Mean duration of heparin in patients with a prescription of aspirin")
    assert plan("Mean duration of heparin prescriptions").measure.quantity == "duration"


def test_adherence_is_to_the_drug_named_before():
    found = plan("How many patients on aspirin are adherent and had a stroke?")
    assert [adherent.events for adherent in find(found, Adherent)] == [ASPIRIN]


@pytest.mark.parametrize(
    "text",
    [
        "How many patients on aspirin are adherent or not adherent to heparin?",
        "How many patients on aspirin are adherent in the first year on heparin?",
        "How many patients had an hba1c in 2020 over 9?",
        "How did patients die?",
        "Please, how did patients die?",
        "Compare the prevalence of asthma.",
    ],
)
def test_what_an_earlier_word_leaves_unclear_is_declined(text):
    with pytest.raises(Declined):
        plan(text)
