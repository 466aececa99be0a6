"""Wordings of study questions whose meaning depends on the data or its vocabulary."""

import pytest

from clues_core.errors import Declined
from tests.authors.test_planner import opened


@pytest.fixture(scope="module")
def read(demo_database):
    return opened(demo_database)[0].read


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("Median age at first psoriasis among people with no earlier methotrexate", "methotrexate before their first"),
        ("Of patients with dementia diagnosed before 2018 who were under observation on 1 January 2018, what "
         "percentage died that year?", "died in 2018"),
        ("What percentage of children observed in 2022 had asthma in that year?", "in the calendar year 2022"),
        ("Mean age at initiation in new users of sitagliptin, requiring 12 months of prior observation free of any "
         "insulin", "0 to 365 days before"),
        ("How many patients started a TNF inhibitor after 180 days without any biologic?", "1 to 180 days before"),
        ("What is in-hospital mortality for pneumonia admissions among patients aged 80 and older?",
         "every inpatient visit at age 80 or older"),
        ("Counting repeat episodes if they are at least 30 days apart, what was the rate of acute bronchitis per "
         "1,000 person-years?", "clean window of 29 days"),
        ("What proportion of inpatient stays for stroke ended in death in hospital?", "Entry: every inpatient visit"),
        ("Mortality in 2019 in patients with and without COPD", "who died in 2019."),
        ("How common was psoriasis among people under observation on 31 December 2020?", "in 2020 or earlier"),
        ("What is the first drug after a new diagnosis of asthma?", "list the top 10"),
        ("Risk of pneumonia within 30 days of CABG in smokers, ex-smokers and never smokers", "Group “ex smokers”"),
    ],
)  # fmt: skip
def test_the_reading_says(read, question, said):
    assert said in read(question).text


@pytest.mark.parametrize(
    ("words", "plain"),
    [
        ("any prescription of aspirin with a start date in 2022", "a prescription of aspirin in 2022"),
        ("no history of myocardial infarction or CABG", "no myocardial infarction or CABG before the index date"),
        ("no prior stroke or warfarin use", "no stroke or warfarin before the index date"),
        ("a subsequent stroke or CABG", "a stroke or CABG after the index date"),
    ],
)
def test_the_words_mean_the_plain_ones(read, words, plain):
    one, other = (read(f"How many new users of apixaban had {said}?") for said in (words, plain))
    assert one.definition == other.definition


def test_only_groups_are_standardised(read):
    found = read("Age- and sex-standardised prevalence of asthma in patients with and without obesity")
    assert found.definition == read("Prevalence of asthma in patients with and without obesity").definition
    assert any("own figures are crude" in notice.message for notice in found.notices)
    with pytest.raises(Declined, match="only where groups are compared"):
        read("What is the age- and sex-standardised prevalence of asthma?")


@pytest.mark.parametrize(
    "question",
    [
        "Among adults prescribed rosuvastatin in 2022, what share were new users with no statin in the prior year?",
        "Estimate survival at one and three years after a first lung cancer diagnosis.",
    ],
)
def test_what_would_be_half_answered_is_declined(read, question):
    with pytest.raises(Declined, match="could not fit"):
        read(question)
