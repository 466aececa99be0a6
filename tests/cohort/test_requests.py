"""Requests in people's own words mean what the plain question means, or are declined."""

from contextlib import suppress
from datetime import date
from random import Random

import pytest

from clues_core.cohort.grammar.request.parts.scanning import scanned
from clues_core.cohort.grammar.request.plain.conserved import check_conserved
from clues_core.cohort.grammar.request.sequels import FollowsNothing
from clues_core.errors import Declined
from clues_core.records.definition import Has, Not, conjuncts
from tests.cohort.words import plan, tagged

ASTHMA = "How many patients have asthma?"
BOTH = "How many patients have asthma and took aspirin?"
EMAIL = """Dear Dr. Quill,

I am drafting a grant proposal for the spring. Could you let me know roughly how many
women have asthma? Please exclude anyone with a stroke. A breakdown by race would be great.

Many thanks,
A. Quill
Division of Respiratory Medicine"""


def meaning(text):
    found = plan(text)
    return found.measure, frozenset(conjuncts(found.cohort)), found.strata


@pytest.mark.parametrize(
    ("request_", "plain"),
    [
        ("How many patients have asthma? Report the count.", ASTHMA),
        ("Kindly tally whoever suffers from asthma.", ASTHMA),
        ("How many present with asthma?", ASTHMA),
        ("Do we have enough people with asthma for a pilot study?", ASTHMA),
        ("I was hoping you could dig up approximately how many folks are living with asthma, if possible", ASTHMA),
        ("# pts w/ asthma + aspirin", BOTH),
        ("asthma, on aspirin - count?", BOTH),
        ("How many patients with asthma were being managed using aspirin?", BOTH),
        ("Look at everyone with asthma. How many of them got aspirin?", BOTH),
        ("We are planning a study of asthma. How many asthma patients took aspirin?", BOTH),
        ("pts w/o asthma who got aspirin within 30d of stroke dx",
         "patients without asthma who got aspirin within 30 days of stroke diagnosis"),
        ("How many patients have asthma? Only count women. Limit it to 2015-2019.",
         "How many women had asthma from 2015 to 2019?"),
        ("How many patients have asthma? Men should be excluded.", "How many patients have asthma and are not male?"),
        ("Women. Exclude: asthma, aspirin use, age over 80", "women with no asthma and no aspirin who are not over 80"),
        ("Count women. Exclude those with asthma on aspirin.", "women who do not meet (have asthma and took aspirin)"),
        ("stroke admissions by year", "How many stroke admissions were there, by year?"),
        ("patients admitted twice in 2019 with asthma", "patients admitted with asthma twice in 2019"),
        ("stroke then aspirin within 7 days, how many pts",
         "patients with a stroke who later took aspirin within 7 days"),
        ("A sponsor has approached us about a stroke trial. How many patients have asthma?", ASTHMA),
        ("% of aspirin starters with an hba1c in days 1-30",
         "What percentage of aspirin starters had an hba1c 1 to 30 days afterwards?"),
        ("Include: hba1c 7 to 9", "How many patients have an hba1c between 7 and 9?"),
        ("patients who got aspirin and after had a stroke", "patients who got aspirin and then had a stroke"),
        ("Aspirin prescription counts by sex", "How many aspirin prescriptions were there, by sex?"),
        ("Include: asthma; prior appendectomy", "How many patients with asthma had an appendectomy?"),
        ("How many aspirin users subsequently switched to heparin?", "patients who switched from aspirin to heparin"),
        ("asthma patients, excluding men and children", "asthma patients who do not meet (are male or are children)"),
        ("patients who had asthma and were aged 18 to 64 on 2020-01-01", "patients aged 18 to 64 in 2020 with asthma"),
        ("How many asthma patients were over 50 in 2010?", "patients over 50 in 2010 with asthma"),
        (EMAIL, "How many women have asthma and no stroke, by race?"),
        ("How many patients had a stroke from 15/01/2019 to 01/03/2019?",
         "How many patients had a stroke from 2019-01-15 to 2019-03-01?"),
        ("How many patients had a stroke in Q2 2019?", "How many patients had a stroke from April 2019 to Jun 2019?"),
        ("How many patients took aspirin in 2018 and 2019?",
         "How many patients took aspirin in 2018 and took aspirin in 2019?"),
        ("How many patients have asthma, and what percentage of them took aspirin?",
         "Among patients with asthma, what percentage took aspirin?"),
        ("How many patients have any of the following:\n- asthma\n- stroke",
         "How many patients have asthma or stroke?"),
        ("How many women have none of the following:\n- asthma\n- stroke",
         "How many women have no asthma and have no stroke?"),
        ("Population: women with asthma\nOutcome: stroke\nFollow-up: 2 years\nWhat is the risk?",
         "What is the risk of stroke within 2 years among women with asthma?"),
        ("What is the risk of stroke at two years in women with asthma?",
         "What is the risk of stroke within 2 years among women with asthma?"),
        ("aspirin within 7d of stroke, % by sex",
         "What percentage of patients had aspirin within 7 days of a stroke, by sex?"),
        ("asthma pts who also have hypertension %", "Among patients with asthma, what percentage have hypertension?"),
        ("% of pts over 65 with a stroke in days 1 to 90 after starting aspirin",
         "What percentage of patients over 65 had a stroke 1 to 90 days after their first aspirin?"),
        ("Include: asthma, first diagnosed in 2019", "How many patients had a first diagnosis of asthma in 2019?"),
        ("Include: asthma recorded on at least two different dates",
         "How many patients have at least 2 diagnoses of asthma on different days?"),
        ("Include: men and women aged 18 or over with asthma", "How many patients aged 18 or over have asthma?"),
        ("Asthma study\n+ asthma\n+ aspirin\n- stroke", "How many patients have asthma and aspirin and no stroke?"),
        ("Inclusion\n1 - asthma\n2 - stroke", "How many patients have asthma and have a stroke?"),
        ("new aspirin users (no dispensing in the preceding 180 days), n",
         "How many new users of aspirin with a 180-day washout are there?"),
        ("Is asthma going up? Show me the number of people with asthma year by year.",
         "How many patients have asthma, by year?"),
        ("I'm writing about asthma. How many people have it?", ASTHMA),
        ("Our surgeons have asked how many pts have asthma.\nMuch obliged,\nSunita", ASTHMA),
        ("How many pts got a blood thinner (aspirin or heparin)?", "How many patients had aspirin or heparin?"),
        ("hba1c avg, asthma pts, 2019", "What is the mean hba1c in 2019 among patients with asthma?"),
        ("hba1c >9 in 2019 - # of results", "How many measurements of hba1c over 9 in 2019 were there?"),
        ("median time asthma -> stroke",
         "Among patients with asthma, what is the median time from their first asthma to stroke?"),
        ("which 5 medicines do asthma pts get most often", "What are the top 5 drugs among patients with asthma?"),
        ("Include: at least one of: asthma, stroke, hypertension",
         "How many patients have asthma or stroke or hypertension?"),
        ("pts w/ stroke in last 2 yrs", "How many patients had a stroke in the last 2 years?"),
        ("pts on aspirin in each of the years 2018-2020",
         "How many patients are taking aspirin from 2018 to 2020, by year?"),
        ("stroke preceded by asthma, n pts", "How many patients had a stroke after asthma?"),
        ("asthma pts, stroke-free, n", "How many patients have asthma and no stroke?"),
        ("pts w/ stroke 2015-19", "How many patients had a stroke from 2015 to 2019?"),
        ("Include: at least one of: asthma, hypertension, prior stroke",
         "How many patients have asthma or hypertension or have a history of stroke?"),
        ("How many ER visits had a diagnosis of asthma?", "How many ER visits for asthma were there?"),
        ("Needs ALL of:\n- asthma\nNeeds NONE of:\n- stroke", "How many patients have asthma and no stroke?"),
        ("stroke pts, chances of still being alive 2y later", "What is the 2-year survival of patients with stroke?"),
        ("What are the top conditions within 30 days of death?",
         "What are the top conditions within 30 days before death?"),
    ],
)  # fmt: skip
def test_a_request_means_its_plain_question(request_, plain):
    assert meaning(request_) == meaning(plain)


@pytest.mark.parametrize(
    "text",
    [
        "Inclusion:\n- Age 18 or older\n- Started aspirin\nExclusion:\n- Prior stroke",
        "**Inclusion criteria**\r\n1. Age 18 or older\r\n2. Started aspirin\r\n\r\n**Exclusions**\r\n1. Prior stroke",
        "I1. Age 18 or older\nI2. Started aspirin\nE1. Prior stroke",
        "Inclusion criteria (all required):\n1 Age 18 or older\n2 Started aspirin\nExclusion (any):\n3 Prior stroke",
        "Include: Age 18 or older; Started aspirin. Exclude: Prior stroke. How many would be eligible?",
        "Hi all,\nINCLUSION\nAge 18 or older\nStarted aspirin\nEXCLUSION\nPrior stroke\nThanks!",
    ],
)
def test_a_list_of_criteria(text):
    assert meaning(text) == meaning("How many adults started aspirin and had no prior stroke?")
    assert [name for name, _ in plan(text).lines] == ["Age 18 or older", "Started aspirin", "Excluded: Prior stroke"]


@pytest.mark.parametrize(
    "text",
    [
        "How many patients with asthma need aspirin?",
        "How many patients have asthma and need help?",
        "How many patients have asthma? Only count veterans.",
        "For veterans, how many have asthma?",
        "How many patients with asthma are in a clinical trial?",
        "How many patients were screened for hypertension?",
        "How many patients died of a stroke?",
        "How many patients have asthma? Use the first.",
        "How many patients have asthma? Our study needs them uncontrolled.",
        "I want to know among smokers how many patients have asthma.",
        "How many patients have asthma? What about stroke?",
        "Inclusion:\n- asthma\n- stroke\nAny one of these is enough.",
        "Inclusion:\n- asthma\nNice to have:\n- aspirin",
        "We are planning a study of women with a stroke. How many patients have asthma?",
        "We are planning a study of veterans. How many have asthma?",
        "What percentage of patients have asthma, no stroke, aspirin or men?",
        "How many patients had a stroke on 01/02/2019?",
        "How many patients began aspirin over the course of two years?",
        "Inclusion:\n- asthma\nExclusion:\n- no stroke",
        "Inclusion:\n- asthma\nExclusion:\n- unable to consent",
        "I need the adjusted prevalence of asthma.",
        "pts with 2 asthma dx 30 to 365 days apart",
        "Do men or women stay in hospital longer for asthma?",
        "pts w/ asthma, prevalence of stroke and mean age",
        "asthma stroke pts, n",
        "Inclusion:\n- asthma\nWe would rather not see:\n- stroke",
        "Include: (asthma and aspirin) or (stroke and heparin)",
        "Inclusion:\n- asthma\n- or stroke",
        "Include: asthma / age 18-40 / aspirin",
        "asthma pts eligible for aspirin, n",
        "pts on aspirin until their stroke",
        "avg # ED visits before vs after dx in asthma",
        "mean hba1c, first reading after starting aspirin",
    ],
)
def test_words_that_could_change_who_is_counted_are_never_passed_over(text):
    with pytest.raises(Declined):
        plan(text)


def test_an_exclusion_requires_nothing():
    found = plan("Inclusion:\n- asthma\nExclusion:\n- latest hba1c above 9")
    assert [type(item) for item in conjuncts(found.cohort)] == [Has, Not]


@pytest.mark.parametrize("lost", ["stroke", "2019-01-01 to 2019-12-31", "30", "not"])
def test_a_plain_question_that_lost_a_part_is_declined(lost):
    plain = "have asthma from 2019-01-01 to 2019-12-31 and not have stroke within 30 days afterwards"
    parts = scanned(tagged("asthma in 2019, no stroke within 30 days"), date(2020, 12, 31))
    check_conserved(parts, [tagged(plain)], set(), lacking=False)
    with pytest.raises(Declined, match="could not fit"):
        check_conserved(parts, [tagged(plain.replace(lost, ""))], set(), lacking=False)


@pytest.mark.parametrize(
    "text",
    ["And in men?", "only women", "What about asthma?", "How many of these patients had a stroke?",
     "Of those, how many died?", "What percentage of them took aspirin?", "same for 2015 to 2019"],
)  # fmt: skip
def test_a_follow_up_needs_something_to_follow(text):
    with pytest.raises(FollowsNothing):
        plan(text)


def test_any_row_of_words_is_read_or_declined():
    words = """( ) , ; ? vs or and no not only first last new prior then mean median top % n by sex
        age year asthma stroke aspirin hba1c appendectomy admitted died readmitted alive started stopped switched users
        within 30d before after during since in 2019 over 65 >9 2+ times apart washout gap risk incidence survival LOS
        time from to until dx rx pts women children excluding compare per patient at index observation of with who"""
    rng, pool, read = Random(3), words.split(), 0
    for _ in range(500):
        with suppress(Declined):
            read += bool(plan(" ".join(rng.choices(pool, k=rng.randint(2, 7)))))
    assert read > 3
