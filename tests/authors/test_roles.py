"""Who is counted, out of whom, and from which record, where small words decide it."""

import pytest

from clues_core.errors import Declined

# The first is not read by the strict grammar, so each question is read both ways.
FRAMES = ["{}, kindly dig it", "{}?"]


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("What percentage of adults were aged 65 or over in 2010", "Among patients who were aged 18 or older in"),
        ("What share of people with asthma were diagnosed before they turned 18", "Among patients who have a diag"),
        ("Out of everyone, what proportion have had prostate cancer", "Among all patients"),
        ("What share of patients observed in 2017 filled a script for an SSRI that year", "under observation in"),
        ("What proportion of ER visits with COPD happened in people aged 65 and up", "entries at which they were aged"),
        ("What share of dementia patients alive on 1 July 2021 were aged 85 or more", "in the calendar year 2021"),
        ("What was the mean number of ER visits in 2018 per patient with asthma", "visits in 2018 per patient"),
        ("How many patients with asthma but not COPD received albuterol", "lung disease and have a prescription"),
        ("How many people had pneumonia as of 10 January 2019", "ongoing on 2019-01-10"),
        ("How many patients had a first HbA1c of 9 or higher", "on the same day as their first"),
        ("How many patients had a GI bleed on warfarin", "during any prescription of warfarin"),
        ("What is the mean LDL on simvastatin", "during any prescription of simvastatin"),
        ("Deaths per 1,000 person-years of observation in 2019", "person-years in 2019"),
        ("How many people never smoked but still got lung cancer", "tumor of lung."),
        ("How many patients with diabetes ended up with CKD", "after their first diagnosis of diabetes"),
        ("Among patients with psoriasis, how many received secukinumab without any earlier methotrexate",
         "before their first prescription of secukinumab"),
        ("How many patients died within a year of starting hemodialysis before age 70", "if at age under 70"),
        ("What share of people who start lisinopril go on to develop CKD", "no diagnosis of chronic kidney disease"),
        ("How many new users of glipizide had 180 days of prior observation", "washout of 180 days"),
        ("What is the median time to discontinuation of metoprolol among new users", "washout of 365 days"),
        ("What is the median time from asthma to the first prednisone prescription", "if it is their first"),
        ("What is the median observation time per patient", "observed days per patient"),
        ("What share of CABG patients had an inpatient stay in the year before surgery", "1 to 365 days before"),
    ],
)  # fmt: skip
def test_both_readers_give_the_same_roles(read, frame, question, said):
    found = read(frame.format(question))
    assert said in found.text
    assert read(found.text).definition == found.definition


@pytest.mark.parametrize(
    ("words", "plain"),
    [
        ("Eligibility\n+ asthma\n+ albuterol\n- COPD\n- no stroke\nHow many?",
         "Inclusion\n- asthma\n- albuterol\n- no stroke\nExclusion\n- COPD\nHow many?"),
        ("a1c >9 not on insulin 2023 #", "How many patients had an HbA1c over 9 in 2023 and no insulin in 2023?"),
        ("How many with a history of MI have ever taken aspirin?", "How many patients had an MI and took aspirin?"),
        ("MI to PCI median days", "What is the median time from MI to PCI?"),
        ("AF on warfarin, n pts", "How many patients have AF and took warfarin?"),
        ("amox for pneumonia within 3d, what %",
         "Among patients with pneumonia, what percentage had amoxicillin within 3 days after their pneumonia?"),
        ("% w/ ED visit in 2020 of asthma pts", "What percentage of asthma patients had an ED visit in 2020?"),
        ("Counting from the third prescription of alprazolam, what is the incidence of fracture?",
         "What is the incidence of fracture among patients with at least 3 prescriptions of alprazolam?"),
        ("What was the incidence of hypothyroidism in 2015 among those with no earlier diagnosis?",
         "What was the incidence of first hypothyroidism in 2015?"),
        ("plavix median duration post PCI", "How long does the typical patient remain on clopidogrel after PCI?"),
        ("How many were admitted with asthma during 2020 and 2021 combined?",
         "How many patients were admitted with asthma from 2020 to 2021?"),
    ],
)  # fmt: skip
def test_it_means_what_the_plain_question_does(read, words, plain):
    one, other = (read(text).definition for text in (words, plain))
    assert (one.measure, one.cohort.entry) == (other.measure, other.cohort.entry)
    assert {rule.criterion for rule in one.cohort.rules} == {rule.criterion for rule in other.cohort.rules}


def test_values_on_each_of_two_drugs_are_none_from_before_them(read):
    assert "after entry" in read("mean LDL on rosuvastatin vs atorvastatin").text


def test_follow_up_can_end_with_a_window_or_a_stop_whichever_is_first(read):
    text = read("Incidence of stroke in the first year after starting warfarin, censoring when it is stopped").text
    assert "Exit: 365 days after entry" in text and "Censor: at a discontinuation of warfarin" in text


@pytest.mark.parametrize(
    ("groups", "said"),
    [
        ("ever given warfarin versus those never given it", "no prescription of warfarin.\n"),
        ("on warfarin versus those not on it", "no prescription of warfarin on or before entry"),
    ],
)
def test_the_treated_are_as_the_question_has_them(read, groups, said):
    assert said in read(f"Survival from AF diagnosis in those {groups}").text


@pytest.mark.parametrize(
    "question",
    [
        "How many BMI measurements are below 10 or above 100?",
        "Median follow-up from age 65",
        "amox rx count for pneumonia 2019",
        "After how many days, in median, the patients with depression receive the first antidepressant?",
        "Did the number of people going to the hospital for asthma change over time? Give me admissions per year.",
    ],
)
def test_an_unclear_role_is_declined(read, question):
    with pytest.raises(Declined):
        read(question)
