"""Clauses on where follow-up starts and what ends it, and sentences that declare the index."""

from datetime import date

import pytest

from clues_core.errors import Declined
from clues_core.records.definition import Period
from tests.tiny import Patient, TinyDatabase

BLEEDS = "What is the incidence of GI bleed in new users of warfarin"
COMPARED = "Compare the incidence of GI bleed in new users of warfarin versus apixaban"
SURVIVAL = "What is the 5-year survival after a colon cancer diagnosis"


def names(records):
    return [topic.name for events in records for topic in events.topics]


@pytest.mark.parametrize(
    "remark",
    [
        "? Censor at a switch to apixaban, death or loss to follow-up.",
        ", censoring when apixaban is started?",
        "? Follow them until the end of observation or apixaban initiation, whichever comes first.",
        "? Time at risk ends at death, disenrollment or the start of apixaban.",
    ],
)
def test_another_drug_ends_follow_up(read, remark):
    assert names(read(BLEEDS + remark).definition.cohort.exit.censors) == ["apixaban"]


def test_a_list_of_ends_keeps_each(read):
    ends = "? Censor at discontinuation with a 14-day grace period, a switch to apixaban, death or 31 December 2020."
    exit = read(BLEEDS + ends).definition.cohort.exit
    assert (exit.end.gap, names(exit.censors), exit.period) == (14, ["apixaban"], Period(None, date(2020, 12, 31)))


def test_each_group_is_censored_at_the_other_drug(read):
    groups = read(f"{COMPARED}. Censor at a switch or death.").definition.groups
    assert [names(group.exit.censors) for group in groups] == [["apixaban"], ["warfarin"]]


@pytest.mark.parametrize(
    ("words", "plain"),
    [
        (f"{COMPARED}, with a 365-day washout for both drugs",
         f"{COMPARED}, with a 365-day washout for warfarin or apixaban"),
        (f"{BLEEDS}? Stop the clock at the first event.", f"{BLEEDS}? Count only the first."),
        (f"{BLEEDS}? Follow them from the day after initiation for up to two years regardless of discontinuation.",
         f"{BLEEDS} in the first 730 days?"),
        (f"{BLEEDS}, with follow-up starting 31 days after the index date?",
         f"{BLEEDS}, at least 31 days after starting?"),
        ("Among lung cancer patients alive and observed 90 days after diagnosis, what is the two-year survival from "
         "that landmark?",
         "Among lung cancer patients who survived at least 90 days after diagnosis, what is the 2-year survival?"),
        ("How many patients have incident heart failure? Entry is the first diagnosis in 2010-2020.",
         "How many patients were first diagnosed with heart failure from 2010 to 2020?"),
        ("What is the 10-year risk of kidney failure, defined as ESRD or hemodialysis, after a diagnosis of CKD?",
         "What is the 10-year risk of ESRD or hemodialysis after a diagnosis of CKD?"),
        ("What is the 30-day readmission rate after a heart failure admission? Exclude those who died in hospital.",
         "What is the 30-day readmission rate after a heart failure admission, among patients discharged alive?"),
    ],
)  # fmt: skip
def test_the_words_mean_the_plain_ones(read, words, plain):
    assert read(words).definition == read(plain).definition


@pytest.mark.parametrize(
    ("question", "said"),
    [
        (f"{COMPARED}, excluding those with both drugs on the index date", "of apixaban on the same day"),
        ("Median survival of patients with lung cancer, followed until 2020", "Censor: on 2020-12-31"),
        ("Risk of an admission for pneumonia within a year of a dementia diagnosis, with death as a competing risk",
         "Aalen-Johansen risk of inpatient visit carrying any diagnosis of pneumonia at 365 days"),
        (f"{COMPARED} who never used the other drug", "no prescription of apixaban before entry"),
        ("What is the 30-day mortality after a pneumonia admission? Use the first admission per person between 2010 "
         "and 2023.", "Entry: their earliest inpatient visit from 2010 to 2023 carrying any diagnosis of pneumonia"),
        ("What percentage of hip fracture patients had alendronate in the year before their fracture? Do not count "
         "prescriptions on the day of the fracture.", "1 to 365 days before"),
        ("Among people observed on 1 January 2018 with COPD before that date, what was mortality per 1,000 "
         "person-years through 2020?", "from 2018 to 2020"),
        ("Among patients observed for 90 days after their first MI, what is the 2-year risk of heart failure? Start "
         "follow-up at that landmark.", "no diagnosis of heart failure from any time before to 90 days after"),
        ("How many were aged 65 or over at their first hip fracture hospitalization? Require 12 months of observation "
         "before admission.", "Entry: their earliest inpatient visit carrying"),
    ],
)  # fmt: skip
def test_the_reading_says(read, question, said):
    assert said in read(question).text


def test_a_last_day_is_read_back_from_its_description(read):
    found = read(f"{SURVIVAL}? Close follow-up on 31 December 2022.")
    assert "Censor: on 2022-12-31" in found.text
    assert read(found.text).definition == found.definition
    with pytest.raises(Declined, match="2022-02-30 is not a date"):
        read(found.text.replace("12-31", "02-30"))


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        (f"{BLEEDS}, censoring at a switch?", "Name the drug"),
        (f"{BLEEDS}, censoring at warfarin?", "the very record"),
        (f"{BLEEDS}, including recurrences? Follow them until the outcome.", "no repeat episodes"),
        (f"{BLEEDS} on treatment? Ignore treatment changes.", "Keep one of the two"),
        ("Incidence of stroke in new users of statins, censoring at atorvastatin", "the very record"),
        ("Incidence of stroke in patients with AF. Index is the first stroke.", "another record than the index"),
        ("1-year risk of stroke in AF. Follow-up starts 30 days after diagnosis.", "where the length of follow-up"),
        (f"{SURVIVAL} from that landmark?", "when the landmark is"),
        (f"{SURVIVAL}? Follow them until diagnosis.", "Name the diagnosis"),
        ("How many patients have asthma? Censor at the end of 2020.", "need an outcome and a horizon"),
        ("What is the yearly incidence of type 2 diabetes among adults with no diabetes?", "could have the outcome"),
    ],
)
def test_a_clause_that_cannot_hold_is_declined(read, question, reason):
    with pytest.raises(Declined, match=reason):
        read(question)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    asthma = ("asthma", "2010-01-01")
    patients = [
        Patient([asthma, ("stroke", "2010-03-01")]),
        Patient([asthma, ("heparin", "2010-02-01", "2010-02-02"), ("stroke", "2010-06-01")]),
        Patient([asthma, ("stroke", "2010-09-01")]),
        Patient([asthma]),
        Patient([("asthma", "2012-01-01"), ("stroke", "2012-02-01")]),
    ]
    return TinyDatabase(tmp_path_factory.mktemp("ends") / "tiny.duckdb", patients)


@pytest.mark.parametrize(
    ("remark", "figures"),
    [
        ("Censor at heparin or on 1 July 2010.", (1, 59 + 31 + 181 + 181)),
        ("Censor at the end of 2010.", (3, 59 + 151 + 243 + 365)),  # as "in 2010", to the end of its last day
    ],
)
def test_person_time_stops_there(tiny, remark, figures):
    assert tuple(tiny.rows(f"Incidence of stroke per person-day after an asthma diagnosis. {remark}")[0][1:]) == figures


def test_a_risk_leaves_out_what_comes_after_the_last_day(tiny):
    asked = "What is the 180-day risk of stroke after an asthma diagnosis? Censor at heparin or on 1 July 2010."
    ((percent, _, _, events, _, patients),) = tiny.rows(asked)
    assert (round(percent, 1), events, patients) == (33.3, 1, 4)
