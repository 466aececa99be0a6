"""Clauses that change how a whole answer is arranged, or that say what is done anyway."""

import pytest

from clues_core.errors import Declined
from clues_core.records.definition import Stratum

RATES = "Compare the incidence of MI in new users of celecoxib, naproxen and ibuprofen"


@pytest.mark.parametrize(
    ("question", "names"),
    [
        (f"{RATES}, with naproxen as the reference", ["celecoxib", "ibuprofen", "naproxen"]),
        ("Incidence of stroke in men versus women, using men as the reference", ["female", "male"]),
        ("Table 1 for a first MI, split by whether they died within 30 days",
         ["died within 30 days", "no death in that time"]),
        ("Number of patients on each of warfarin, apixaban and aspirin", ["warfarin", "apixaban", "aspirin"]),
        ("Pneumonia rates on etanercept, adalimumab and infliximab", ["etanercept", "adalimumab", "infliximab"]),
        ("Among metformin initiators, compare the 3-year risk of CKD in those with a baseline HbA1c below 7, 7 to 9, "
         "and above 9", ["below 7", "7 to 9", "above 9"]),
    ],
)  # fmt: skip
def test_the_groups(read, question, names):
    found = read(question)
    assert [group.name for group in found.definition.groups] == names
    assert read(found.text).definition == found.definition


def test_a_reference_that_is_no_group_is_declined(read):
    with pytest.raises(Declined, match="named last"):
        read(f"{RATES}, with MI as the reference")


def test_an_attained_age_is_that_of_each_year(read):
    found = read("Incidence of stroke per 1,000 person-years in patients with AF, by attained age")
    assert found.definition.strata == (Stratum("age", "yearly", 10),)


@pytest.mark.parametrize(
    ("question", "remark"),
    [
        ("What is the incidence of MI in patients with RA", "with an exact Poisson confidence interval"),
        ("Mean number of outpatient visits per patient in the year before a first MI",
         "counting those with none as zero"),
        ("What is the two-year stroke-free survival after AF", "counting either stroke or death as the event"),
        ("What was the prevalence of CKD on 31 December 2018", "excluding anyone who had died or left"),
        ("Yearly incidence of RA from 2015 to 2020", "dropping people from the denominator once diagnosed"),
    ],
)  # fmt: skip
def test_a_remark_on_what_is_done_anyway_changes_nothing(read, question, remark):
    assert read(f"{question}, {remark}?").definition == read(f"{question}?").definition


@pytest.mark.parametrize(
    "question",
    [
        "How many patients had CKD in 2018, excluding anyone who had died or left?",
        "What is the two-year risk of stroke after AF, counting either stroke or death as the event?",
        "Survival after lung cancer by sex, with a log-rank test",
    ],
)
def test_the_same_remark_elsewhere_is_declined(read, question):
    with pytest.raises(Declined):
        read(question)


def test_death_competes_with_a_readmission_anyway(read):
    question = "What is the 30-day readmission risk after a pneumonia admission"
    found = read(f"{question}, with death as a competing event?")
    assert found.definition == read(f"{question}?").definition
    assert any("Nobody is censored" in notice.message for notice in found.notices)
