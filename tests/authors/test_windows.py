"""The ways to bound a window, and times that are counted from a calendar day."""

import pytest

from clues_core.errors import Declined
from tests.tiny import Patient, TinyDatabase


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("What is the cumulative incidence of stroke over four years after an MI?", "at 1460 days after entry"),
        ("What is the incidence of stroke over three years after starting warfarin?", "Exit: 1095 days after entry"),
        ("How many patients had a stroke over a year after an MI?", "at least 366 days after"),
        ("What share of warfarin starters took aspirin in days -90 to -1 relative to initiation?",
         "1 to 90 days before"),
        ("What share of warfarin starters had a stroke between days -365 and -30?", "30 to 365 days before"),
        ("What share of warfarin starters took aspirin between 180 days and 1 day beforehand?", "1 to 180 days before"),
        ("What share of CABG patients had a stroke from the day of surgery through day 42?", "0 to 42 days after"),
        ("What is the incidence of stroke between days 31 and 365 after CABG?", "observed for at least 30 days"),
        ("Incidence of stroke in warfarin starters, TAR 1-180d", "Exit: 180 days after entry"),
        ("What is the rate of stroke on warfarin, capping follow-up at 180 days?", "Exit: 180 days after entry"),
        ("What is the rate of pneumonia on prednisone, counting repeat episodes?", "end of continuous prescriptions"),
        ("What is the stroke incidence in the 60 days after warfarin is discontinued?", "earliest discontinuation"),
        ("What share of warfarin starters had asthma but not COPD in the prior year?", "asthma 0 to 365 days before"),
        ("What share of warfarin starters had both asthma and aspirin in the prior year?",
         "asthma 0 to 365 days before"),
        ("What share of people starting warfarin had asthma in their history?", "asthma before their first"),
        ("Of those discharged after an MI, how many filled aspirin within seven days?", "after the end of entry"),
        ("How many warfarin starters had an HbA1c from day -180 to day 30?", "180 days before to 30 days after"),
        ("Of those observed on 1 January 2018, how many were prescribed aspirin and had a stroke within 30 days?",
         "0 to 30 days after their first"),
        ("Among patients enrolled on 1 January 2018, what share had pneumonia followed by death within 30 days?",
         "died 0 to 30 days after"),
        ("How many patients with AF were warfarin-naive at diagnosis?", "warfarin before their first"),
        ("Incidence of AF in 2019, excluding prevalent cases, with a 1-year lookback", "washout of 365 days"),
        ("Mean HbA1c in patients with diabetes by diagnosis year", "by year of their first diagnosis"),
        ("5-year cumulative incidence of stroke after AF diagnosis, censoring at death", "with death censoring"),
        ("Incidence of stroke on warfarin, following patients until the end of observation",
         "Exit: at the end of observation"),
        ("In what proportion of pneumonia admissions was aspirin given?", "in the same visit as entry"),
        ("How often is aspirin given during an ER visit?", "Entry: every emergency visit"),
        ("What percent of colonoscopies were done as an outpatient?", "Entry: every procedure"),
        ("Compare new diabetes across warfarin and aspirin starters", "person-years after entry"),
        ("Given that a patient survives the first 30 days after a stroke, what is the probability of being alive "
         "two years after the stroke?", "survival at 730 days"),
        ("Among those surviving 30 days after an MI, what is five-year survival?", "did not die 0 to 29 days"),
        ("Count patients on warfarin or aspirin, with patient counts for each.", "Group “aspirin”"),
        ("Show the first anticoagulant received (warfarin or apixaban) by patients with AF, with counts for each.",
         "each patient's earliest"),
        ("Of those enrolled on 1 January 2018, what share had asthma?", "under observation on 2018-01-01"),
        ("Table 1 for new users of warfarin: age, sex, asthma history and aspirin use in the prior year",
         "asthma before entry"),
        ("Table 1 for warfarin versus aspirin starters, with age, sex, prior stroke and standardized mean differences",
         "Covariate: a diagnosis of cerebrovascular accident"),
        ("What is the rate of prior stroke in patients with AF?", "accident before their first"),
        ("What is the rate of history of stroke in patients with AF?", "accident before their first"),
        ("Stroke cases per 100,000 people per year", "per 100,000 person-years"),
        ("Number of patients on warfarin or aspirin by sex, with counts for each drug.", "Group “aspirin”"),
        ("How many patients got prednisone at an ED visit for asthma?", "prednisone during entry"),
        ("How many patients received aspirin in the hospital for stroke?", "aspirin during entry"),
        ("What percentage of patients with AF who had a stroke were on warfarin at the time?",
         "still running at their first diagnosis of cerebrovascular"),
        ("How many patients started metformin with an HbA1c above 9?", "before entry"),
        ("How many patients were admitted with an HbA1c above 9?", "on the same day as any inpatient visit"),
        ("Median survival of patients with asthma after developing COPD", "Entry: their earliest diagnosis of chronic"),
        ("Monthly new users of apixaban among patients with AF in 2019", "by month of entry"),
        ("What percentage of patients on warfarin had at least 3 prescriptions?", "3 prescriptions of warfarin"),
        ("How many patients had diabetes but not asthma before their first MI?", "diabetes mellitus before"),
        ("Prevalence of asthma among patients on warfarin in 2020", "asthma in 2020 or earlier"),
        ("Exclude anyone with asthma, then count the remaining patients who received warfarin.",
         "no diagnosis of asthma."),
        ("How many had already tried both warfarin and aspirin by the time they first received apixaban?",
         "warfarin on or before"),
        ("Which five conditions are most often recorded during admissions where a CABG was done?", "during date A"),
        ("Warfarin drug survival at one year", "free of discontinuation of warfarin"),
        ("Among patients who survived 30 days after an MI, what is survival over the next two years?",
         "after qualifying"),
        ("Of COPD patients observed on 1 July 2018, what share were currently taking aspirin?",
         "ongoing on 2018-07-01"),
        ("What share of women observed on 1 July 2018 had a previous stroke?", "accident on 2018-07-01 or earlier"),
        ("What was the 2017 mortality of men who were observed on January 1?", "under observation on 2017-01-01"),
        ("Of those observed on 1 July 2018 who started warfarin, how many died within 30 days?", "0 to 30 days after"),
    ],
)  # fmt: skip
def test_the_reading_says(check_reading, question, said):
    check_reading(question, said)


def test_each_stretch_is_an_interpretation(planner):
    found = planner.interpret("Give the incidence of stroke in days 1-30, 31-180 and 181-365 after CABG", 3)
    assert [one.definition.cohort.exit.end.days for one in found] == [30, 180, 365]


def test_a_cumulative_incidence_without_a_time_gets_three_and_says_so(planner):
    found = planner.interpret("Plot the cumulative incidence of stroke after an MI, with death competing", 3)
    assert [one.definition.measure.days for one in found] == [365, 1095, 1825]
    assert any("names no time" in notice.message for notice in found[0].notices)


def test_a_mid_year_population_is_given_as_person_years_and_says_so(read):
    found = read("What was mortality per 1,000 in 2019, using the mid-year population as the denominator?")
    assert found.definition == read("What was the mortality per 1,000 person-years in 2019?").definition
    assert any("mid-year" in notice.message for notice in found.notices)


@pytest.mark.parametrize(
    "question",
    [
        "Period prevalence of COPD from 2015 to 2019 with a 1-year lookback",
        "Lifetime cumulative incidence of dementia after stroke with death as a competing risk",
        "Baseline characteristics of COPD patients by sex and smoking status",
        "Compare age, sex and stroke between warfarin and aspirin users",
        "How many patients had an HbA1c test, under 65 vs over 65?",
        "Mean number of ER visits per patient, without zeros",
        "How many patients had their second MI in 2020?",
        "What percentage of adults aged 50-75 in 2020 had a colonoscopy in the past 10 years?",
        "Using a 1 year landmark after MI, what is the 1-year mortality?",
        "Our study period runs from 2015 to 2020. How many patients born before 1960 had a stroke?",
        "The study horizon is 5 years. What is the risk of stroke in patients diagnosed with AF in 2015?",
        "As a first-line therapy, how many patients with diabetes started metformin?",
        "Question on pregnancy: how many women take warfarin?",
        "How many patients filled at least two prescriptions for each of warfarin and aspirin?",
        "What percentage of smokers are still smoking 1 year after an MI?",
        "Prevalence of diabetes in 2019, excluding those who died",
        "Our study concerns pediatric asthma severity. How many patients with asthma had more than 3 ER visits?",
    ],
)
def test_a_near_miss_of_a_known_form_is_declined(read, question):
    with pytest.raises(Declined):
        read(question)


def test_an_outcome_that_may_hold_a_negation_is_declined(read):
    with pytest.raises(Declined, match="part of the outcome"):
        read("What is the risk of dying without ever starting dialysis within three years of a CKD diagnosis?")


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    ill = ("kidney disease", "2005-01-01")
    patients = [
        Patient([ill, ("hba1c", "2015-03-01", 7), ("death", "2016-06-01")], observed=(("2000-01-01", "2016-06-01"),)),
        Patient([ill, ("hba1c", "2004-06-01", 7), ("asthma", "2008-01-01")]),
        Patient([ill, ("asthma", "2014-01-01"), ("appendectomy", "2010-01-01"), ("appendectomy", "2010-06-01")]),
        Patient([ill, ("death", "2005-06-01")], observed=(("2000-01-01", "2005-06-01"),)),
        Patient([("appendectomy", "2010-01-01"), ("inpatient visit", "2009-12-31", "2010-01-03")]),
    ]
    database = TinyDatabase(tmp_path_factory.mktemp("windows") / "clinic.duckdb", patients)
    yield database
    database.warehouse.close()


@pytest.mark.parametrize(
    ("question", "part", "whole"),
    [
        ("Of kidney disease patients observed on 1 January 2016, what share died within the next two years?", 1, 3),
        ("Of kidney disease patients observed on 1 January 2016, what share had an HbA1c in the previous year?", 1, 3),
        ("What was the prevalence of asthma on 1 January 2016, using a five-year lookback?", 1, 4),
        ("What percentage of appendectomies were performed during an inpatient stay?", 1, 3),
    ],
)
def test_the_share(clinic, question, part, whole):
    assert clinic.rows(question)[0][1:] == [part, whole]


def test_the_first_is_not_its_own_repeat(clinic):
    (row,) = clinic.rows("What is the two-year cumulative incidence of repeat appendectomy after a first appendectomy?")
    assert row[0] == pytest.approx(50)
