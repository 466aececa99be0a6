"""Another order of words means the same. Each case stands for one way in which a part can go to the wrong place."""

import pytest

from clues_core.errors import Declined
from tests.authors.planners import opened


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
        # What is no criterion.
        ("Thanks for last week's help. I need the number of patients with heart failure and AF.",
         "How many patients have heart failure and AF?"),
        ("We had a debate about repeat pneumonia. How many patients have asthma?", "How many patients have asthma?"),
        ("We'd like to say how common eczema is. What percentage of adults have atopic dermatitis?",
         "What percentage of adults have atopic dermatitis?"),
        ("Requiring two diagnoses at least 30 days apart, how many people have asthma?",
         "How many patients have at least 2 diagnoses of asthma at least 30 days apart?"),
        ("What share had an antibiotic prescription (amoxicillin or azithromycin) in 2019?",
         "What share of patients had amoxicillin or azithromycin in 2019?"),
        ("Of patients with stage 3 CKD, how many have stage 4?", "How many have CKD stage 3 and CKD stage 4?"),
        # What a time limit is of.
        ("How many DVT diagnoses were there, 2016 on?", "How many DVT diagnoses were there since 2016?"),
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
        ("Stroke-free survival after PCI", "free of record of (the condition cerebrovascular accident or death)"),
        ("What share of bronchitis episodes had amoxicillin within 7 days?", "percentage of entries"),
        ("In the six weeks after knee replacement, how often is DVT diagnosed?", "give the percentage"),
        ("How many had anaphylaxis within 7 days of an amoxicillin prescription?", "after any prescription"),
        ("Rate of pneumonia per 1,000 person-years of exposure to prednisone", "end of continuous prescriptions"),
        ("Of the women aged 65+ who were observed in 2017, how many had osteoporosis?", "older in the calendar year"),
        ("What proportion of inpatients died within 30 days of discharge?", "who died 0 to 30 days after the end"),
        ("What percentage of admissions were in women?", "every inpatient visit"),
        ("Among people enrolled for the whole of 2019, what percentage had an ER visit?", "emergency visit in 2019"),
        ("Among patients admitted with a GI bleed, how many were on warfarin on the admission date?", "still running"),
        ("What is the 1-year risk of a composite of stroke and death after AF?", "accident or death"),
        ("Mean age of diabetics, except for asthma, COPD and dementia", "no diagnosis of (asthma or"),
        ("For a study, count type 2 diabetics with retinal edema, leaving out anybody with asthma", "retinal edema"),
        ("How many patients have asthma? Thanks for limiting it to women.", "female"),
        ("Non-diabetic survival after stroke", "no diagnosis of diabetes"),
        ("Median interval between first and second admission in COPD patients", "to the next inpatient visit"),
        ("What percent of ED visits by children were for asthma?", "every emergency visit at age under 18"),
        ("What share of all ED visits are made by patients with depression?", "on or before entry"),
        ("What percent of bronchitis visits got an antibiotic?", "every visit carrying any diagnosis of bronchitis"),
        ("What is the average creatinine on admission?", "on the same day as any inpatient visit"),
        ("What was the median baseline HbA1c among patients starting sitagliptin?", "their latest measurement"),
        ("How many patients have a current BMI over 30?", "their last measurement"),
        ("30-day readmission rate after CABG", "every inpatient visit carrying"),
        ("How many patients added sitagliptin to metformin?", "during any prescription of metformin"),
        ("How many patients had a stroke despite being on apixaban?", "during any prescription of apixaban"),
        ("How many received apixaban as their initial anticoagulant?", "on the same day as their first"),
        ("What was the mortality in 2019 among patients taking warfarin?", "warfarin in 2019."),
        ("Among patients with AF, is mortality higher with warfarin than with apixaban?", "incidence of death"),
        ("How many developed diabetes more than one year after starting a statin?", "a first diagnosis of diabetes"),
        ("Please give me PCIs per year for 2019 to 2024", "count procedure records"),
        ("Total length of stay for pneumonia admissions", "summed duration of each inpatient visit"),
        ("Of those with a stroke in 2014, how many had AF in or before that year?", "fibrillation in 2014 or earlier"),
        ("3-year risk of heart failure after an MI, allowing for those who die first", "with death competing"),
        ("5-year risk of dementia in patients with diabetes who did not already have it", "no diagnosis of dementia"),
        ("Median time to discontinuation of dupilumab in adults with asthma who first took it in 2018", "mab, if in"),
        ("Tabulate the first biologic used after a psoriasis diagnosis, with the number for each", "list the top"),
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
        "How many have COPD, excluding those with asthma, aged over 65?",
        "How many had at least 2 ER visits, by year?",
        "How many had two prescriptions of prednisone within a single calendar year?",
        "In 2022, how many people over 50 had never had a colonoscopy?",
        "What share of first atrial fibrillation diagnoses were made in an inpatient setting?",
        "What is the median duration of psoriasis at the time adalimumab is started?",
        "Of patients admitted with pneumonia and discharged in 2019, how many died within 30 days?",
        "Inclusion:\n- Hyperlipidemia\nExclusion:\n- Any statin\nHow many treatment-naive candidates do we have?",
        "first-line after hypertension: lisinopril vs amlodipine, n for each",
        "During their first continuous course of methotrexate, how many patients were hospitalized?",
        "I need to know how many have diabetes. How many patients have asthma?",
        "Our charity supports people with sight loss. How many patients have asthma?",
        "Risk of stroke at 1, 2, 3 and 5 years after AF diagnosis",
        "Mortality after hip fracture at 70, 80 and 90 years",
        "What is the 1-year risk of stroke and death after AF?",
        "How many patients had a stroke and died in the same calendar year?",
        "Number of patients with heart failure by visit type",
        "How many patients with CKD stage 3 have lung cancer at stage 4?",
        "How many patients aged 18-39 and 40-64 combined have asthma?",
        "How many patients have 3 or more conditions including diabetes?",
        "Everyone in our trial has atrial fibrillation. How many patients take sertraline?",
        "What was the prevalence of asthma in 2019? Count as cases only those with an asthma diagnosis in 2018.",
        "After metformin, which diabetes drug is most often added next?",
        "Average ED length of stay",
        "Among diabetics with an HbA1c in 2023, what percent were below 7?",
        "Average number of lab tests per admission",
        "What percent of ED patients were admitted?",
        "Average length of stay for patients discharged in 2023",
        "Average length of stay of patients who died in hospital",
        "What share of admissions in 2023 were readmissions?",
        "Percentage of ED visits by age group in 2023",
        "How many non-emergency visits were there in 2023?",
        "Average number of admissions among patients who were admitted in 2023",
        "How many diabetics had all their HbA1c results below 7 in 2023?",
        "How many diabetics had an HbA1c every year from 2020 to 2023?",
        "What proportion of patients were on a statin one year after myocardial infarction?",
        "Among people with heart failure on 1 January 2018, what was the one-year mortality?",
        "Among patients on warfarin on 1 January 2018, what was the risk of stroke in the following year?",
        "What proportion of apixaban users in 2021 were new users?",
        "What was the case fatality of pneumonia in 2019?",
        "What is the mean age at first treatment for hypertension?",
        "How many deaths occurred among patients on apixaban during 2022?",
        "Compare stroke rates in those who switched from warfarin to apixaban with those who stayed on warfarin.",
        "What percentage of patients stopped alendronate after their first prescription?",
        "What was the mean duration of diabetes at insulin initiation?",
        "How many patients were started on glipizide rather than metformin as first therapy?",
        "How many patients received metformin before any other diabetes drug?",
        "How many warfarin users had a GI bleed during their first treatment episode?",
        "What is the risk of developing dementia by age 85?",
        "How many patients had a stroke while on warfarin within a year?",
        "Rank the statins by number of prescriptions issued in 2024.",
        "Compare the prevalence of anxiety in patients with asthma, patients with COPD and those with neither.",
        "How many have COPD, excluding those with cancer and requiring hemodialysis?",
        "How many have COPD, excluding those with cancer but including those with asthma?",
        "How many have COPD, excluding asthma, with at least one year of observation",
        "How many have asthma, including children?",
        "How many have asthma, children included?",
        "Please include children. How many have asthma?",
        "How many have asthma? Include patients who died.",
        "How many have asthma? Also include those with COPD.",
        "Mean number of outpatient visits per patient in 2023, only counting people who came at least once",
        "Among adults who had a BMI measured in 2020, what proportion had a latest value of 30 or more?",
        "What is the chance that a patient with CKD dies within five years without ever starting hemodialysis?",
        "30-day readmission rate by year of discharge",
        "Mean age at initiation for patients starting atorvastatin, simvastatin and rosuvastatin",
        "Among dementia patients with no donepezil in the previous year, what share of those starting it stopped?",
        "Of statin starters in 2012 to 2021 who were observed for the whole year, what share persisted at one year?",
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


@pytest.mark.parametrize(
    ("question", "names"),
    [
        ("Mortality for asthma, COPD and dementia", ["asthma", "COPD", "dementia"]),
        ("Prevalence of dementia at ages 65-74, 75-84 and 85+ in 2023", ["65 to 74", "75 to 84", "85 and over"]),
        ("Prevalence of COPD by smoking status", ["smokers", "ex smokers", "never smokers"]),
        ("For the smokers and for the never smokers, what share has COPD?", ["smokers", "never smokers"]),
        ("Five-year risk of dementia after a stroke, by age under 75 and 75 or older", ["under 75", "75 and over"]),
        ("One-year survival for COPD diagnosed in 2015-2019 compared with 2005-2009", ["2015 to 2019", "2005 to 2009"]),
    ],
)
def test_a_list_that_nobody_is_in_all_of_makes_groups(read, question, names):
    assert [arm.cohort.name for arm in read(question).definition.arms()] == names


def test_each_time_that_is_asked_for_is_an_interpretation(demo_database):
    found = opened(demo_database)[0].interpret("Risk of stroke at 1, 3 and 5 years after AF diagnosis")
    assert [one.definition.measure.days for one in found] == [365, 1095, 1825]


def test_a_period_stays_in_its_own_item_of_a_list(read):
    found = read("Inclusion:\n- Hypothyroidism\n- Levothyroxine in both 2023 and 2024")
    assert found.text.startswith("Entry: their earliest diagnosis of hypothyroidism.")


@pytest.mark.parametrize(
    ("question", "reading"),
    [
        ("We had a debate on COPD last month. How many patients have asthma?", "asthma."),
        ("How many patients have asthma? Those untreated with albuterol, please.", None),
    ],
)
def test_the_closest_reading_makes_no_criterion_of_what_is_left_over(demo_database, question, reading):
    found = opened(demo_database)[0].closest(question)
    assert (found and found.reading.removeprefix("Count patients who have a diagnosis of ")) == reading
