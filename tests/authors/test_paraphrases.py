"""Another order of words means the same. Each case stands for one way in which a part can go to the wrong place."""

import pytest

from clues_core.errors import Declined
from tests.authors.test_planner import opened


@pytest.fixture(scope="module")
def read(demo_database):
    return opened(demo_database)[0].read


@pytest.mark.parametrize(
    ("words", "plain"),
    [
        # Out of whom.
        ("Women make up what share of those with asthma?",
         "What percentage of patients with asthma are female?"),
        ("Albuterol was given to which percent of the patients with COPD?",
         "What percentage of patients with COPD took albuterol?"),
        ("I need the male share of our COPD patients", "What percentage of patients with COPD are male?"),
        ("What share of patients with asthma took albuterol, excluding those with COPD?",
         "Among patients with asthma but not COPD, what percentage took albuterol?"),
        ("A percentage, please. Population: adults with asthma. Drug: albuterol.",
         "What percentage of adults with asthma took albuterol?"),
        ("Looking only at people who got an LDL test in 2019, what percentage had a result above 160 that year?",
         "Among patients with an LDL in 2019, what percentage had an LDL above 160 in 2019?"),
        ("avg albuterol scripts per user in 2019",
         "Among patients with albuterol in 2019, what is the mean number of albuterol prescriptions in 2019?"),
        ("How many were hospitalized with pneumonia in 2019, excluding those ever diagnosed with COPD?",
         "How many patients were hospitalized with pneumonia in 2019 and never had COPD?"),
        ("Mean number of admissions per patient in the year after a first stroke",
         "Among patients with a stroke, mean number of admissions per patient in the year after a first stroke"),
        # Where an exclusion ends.
        ("How many have COPD, excluding asthma, in women", "How many women have COPD but not asthma?"),
        ("How many have COPD, excluding those with asthma, women only", "How many women have COPD but not asthma?"),
        ("How many have COPD, excluding asthma and restricting to women?", "How many women have COPD but not asthma?"),
        ("How many have COPD, excluding asthma and including only women?", "How many women have COPD but not asthma?"),
        ("How many took warfarin, excluding cancer patients and requiring AF?",
         "How many took warfarin and never had cancer and had AF?"),
        # What a time limit is of.
        ("Number of people with AF and apixaban started between 2018 and 2020",
         "How many patients with AF started apixaban from 2018 to 2020?"),
        ("How many were taking aspirin on the first of July 2019?", "How many were taking aspirin on 2019-07-01?"),
        ("In 2019, how many people with asthma never got their LDL checked?",
         "How many patients with asthma had no LDL in 2019?"),
        ("How many people with asthma went through 2019 without an LDL test?",
         "How many patients with asthma had no LDL in 2019?"),
        ("LDL was not measured in 2019 for how many patients with asthma?",
         "How many patients with asthma had no LDL in 2019?"),
        ("In 2019 the LDL was above 160 in how many patients with asthma?",
         "How many patients with asthma had an LDL above 160 in 2019?"),
        ("pts on warfarin w/o aspirin 2019", "How many patients took warfarin in 2019 and took no aspirin in 2019?"),
        ("How many had aspirin within a week after a 2019 ER visit?",
         "How many patients had aspirin within 7 days after an ER visit made in 2019?"),
        ("Mean of the LDL results from 2019 for women", "What is the mean LDL in 2019 among women?"),
        ("How many colonoscopies were performed in patients aged 50 to 75 at the procedure?",
         "How many colonoscopies were performed at age 50 to 75?"),
        ("How many died within 30 days of a first stroke that they had before turning 70?",
         "How many patients had a first stroke before age 70 and died within 30 days after their first stroke?"),
        # One record, named twice.
        ("How many had an inpatient diagnosis or two outpatient diagnoses of asthma?",
         "How many had an inpatient diagnosis of asthma or two outpatient diagnoses of asthma?"),
        ("Of those with a closed fracture of hip, what share died within a year after the first fracture?",
         "What share of those with a hip fracture died within a year after their first hip fracture?"),
        ("How many had a hospital stay in which both pneumonia and dialysis were recorded?",
         "How many patients had a hospital stay carrying any pneumonia carrying any dialysis?"),
        # Lists and states.
        ("Inclusion\n- asthma\n- exacerbation in 2019", "Inclusion\n- asthma\n- exacerbation of asthma in 2019"),
        ("Count please: (1) asthma; (2) took albuterol; (3) no COPD.",
         "Inclusion\n- asthma\n- took albuterol\n- no COPD"),
        ("How many adults have asthma, excluding:\n- COPD\n- heart failure?",
         "Inclusion\n- adults\n- asthma\nExclusion\n- COPD\n- heart failure"),
        ("How many patients were exposed to warfarin on 1 July 2019?",
         "How many patients were taking warfarin on 2019-07-01?"),
        ("Between the patients with asthma, how many took albuterol and never fluticasone?",
         "How many patients with asthma took albuterol but not fluticasone?"),
        ("How many with dementia have since died?", "How many patients with dementia later died?"),
        ("How many used at least two different drugs among warfarin, aspirin and clopidogrel?",
         "How many patients took at least 2 of warfarin, aspirin and clopidogrel?"),
    ],
)  # fmt: skip
def test_it_means_what_the_plain_question_does(read, words, plain):
    one, other = (read(text).definition for text in (words, plain))
    assert (one.measure, one.cohort.entry) == (other.measure, other.cohort.entry)
    assert {rule.criterion for rule in one.cohort.rules} == {rule.criterion for rule in other.cohort.rules}


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("How many people died within a month of influenza?", "after any diagnosis of influenza"),
        ("What percentage died within a month of influenza?", "after their first diagnosis of influenza"),
        ("How many develop CKD within 3 years of their first ibuprofen?", "a first diagnosis of chronic kidney"),
        ("Compare GI bleeding in warfarin vs apixaban users", "give the percentage who"),
        ("New users of simvastatin, with a two-year washout for any statin", "statins” 1 to 730 days before entry"),
        ("Of those who took both warfarin and aspirin, how many began with aspirin?", "before their first prescrip"),
        ("Of those who took statins, what share began with simvastatin?", "on the same day as their first"),
        ("Of those with an LDL over 190, what share got a statin within 60 days after the first such LDL?",
         "above 190."),
        ("Incidence of first hospitalization with heart failure", "give the incidence of"),
        ("For each year, what share of patients took aspirin?", "annual prevalence of"),
        ("Survival, please. Population: lung cancer. Horizon: two years.", "survival at 730 days"),
        ("How many started metformin, later started glipizide, and later still started insulin?", "after date A"),
        ("Median survival in months after a diagnosis of lung cancer", "after entry, in months"),
        ("How many years of records does the average patient have?", "mean observation time per patient, in years"),
        ("Total person-years of follow-up after a COPD diagnosis", "give the summed observation time after"),
        ("How many have cancer, including lung cancer?", "malignant neoplastic disease or"),
        ("How many started warfarin? Exclude prior stroke and require a year of prior observation.", "were observed"),
        ("What was mortality per 1,000 people observed in 2019?", "who died in 2019"),
        ("How many people with COPD were in the database on 30 June 2020?", "disease on 2020-06-30 or earlier"),
        ("Of those with a full year of follow-up after PCI, what share had an MI in that year?", "at least 365 days"),
        ("Amoxicillin prescribing rate per 1,000 person-years", "event rate of"),
        ("How many LDL tests per patient-year are done in type 2 diabetes?", "event rate of"),
        ("Total length of stay for pneumonia admissions", "summed duration of each inpatient visit"),
    ],
)  # fmt: skip
def test_the_words_say_it_and_read_back(read, question, said):
    found = read(question)
    assert said.lower().replace("”", "") in found.text.lower().replace("”", "")
    assert read(found.text).definition == found.definition


@pytest.mark.parametrize(
    "question",
    [
        "What share get a GI bleed with naproxen, and what share with ibuprofen?",
        "Some women have osteoporosis but never took alendronate. What percent are they of women with osteoporosis?",
        "Taking each inpatient stay with COPD as the unit, what share were followed by a readmission within 30 days?",
        "Going by each patient's last eGFR on record, how many are under 30?",
        "How many people got metformin when their eGFR had been under 30 in the previous 90 days?",
        "Total follow-up in person-years for patients observed between 2010 and 2020",
        "What is the mean LDL, in months?",
        "What share of patients with AF died before their first stroke?",
        "How has warfarin's share of new anticoagulant starts changed year by year?",
        "Show the mean latest LDL for asthma and COPD.",
        "Stroke-free survival after PCI",
        "Compare the prevalence of anxiety in patients with asthma, patients with COPD and those with neither.",
        "How many have COPD, excluding those with cancer and requiring hemodialysis?",
        "How many have COPD, excluding those with cancer but including those with asthma?",
        "How many have COPD, excluding asthma, with at least one year of observation",
        "How many have asthma, including children?",
        "How many have asthma, children included?",
        "Please include children. How many have asthma?",
        "How many have asthma? Include patients who died.",
        "How many have asthma? Also include those with COPD.",
    ],
)
def test_what_could_be_two_things_is_declined(read, question):
    with pytest.raises(Declined):
        read(question)


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("How many patients with AF have not yet been prescribed warfarin?", "no prescription of warfarin."),
        ("Population: adults\nExposure: apixaban\nWhat is the incidence of stroke?", "diagnosis of cerebrovascular"),
        ("Annual number of ER visits starting in 2015", "2015 or later"),
        ("How many patients with a history of warfarin use were not on apixaban in 2023?", "of warfarin and"),
        ("How many patients have never been hospitalized and had no ER visit in 2020?", "no inpatient visit and"),
        ("How many were admitted in 2020 and ever had a stay longer than 14 days?", "in 2020 and"),
        ("What percentage of patients with AF had an anticoagulant except warfarin?", "fibrillation, give"),
        ("Top 5 diagnoses at ED visits in 2021", "made in any emergency visit"),
    ],
)
def test_a_limit_is_not_spread_where_the_words_keep_it_apart(read, question, said):
    assert said in read(question).text
