"""Small words that decide who is counted, and that a reading could lose without a trace."""

import pytest

from clues_core.errors import Declined


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("How many patients got azithromycin at an outpatient visit for bronchitis?", "azithromycin during"),
        ("How many patients had a cardioversion at a hospitalization for AF?", "cardioversion during"),
        ("How many sertraline users only ever had one prescription?", "exactly 1"),
        ("How many hypertensive patients started lisinopril as monotherapy with no aspirin at baseline?",
         "aspirin still running at entry"),
        ("How many patients starting apixaban had already tried both warfarin and one of aspirin or clopidogrel?",
         "clopidogrel) before their first"),
        ("Among patients with 365 days of follow-up after their first stroke, what share died within a year?",
         "observed for at least 365 days"),
        ("Among people free of AF on 1 January 2017, what was AF incidence through 2019?", "from 2017 to 2019"),
        ("What are the most common diagnoses at ER visits by children under 18?", "at age under 18"),
        ("In-hospital mortality for pneumonia admissions in patients 65 and older at admission", "at age 65 or older"),
        ("Count the admissions where AF was coded and a cardioversion was done before discharge.",
         "carrying any procedure record of cardioversion"),
        ("Across breast and colon cancer, what percentage receive chemotherapy within six months of diagnosis?",
         "Group “breast”"),
        ("Among those whose first HbA1c was 8% or higher, what is the median time until the next test?",
         "next measurement of"),
        ("What is the 30-day readmission rate for patients with pneumonia?", "carrying any diagnosis of pneumonia"),
        ("Compare mean creatinine between lisinopril users and amlodipine users.", "after entry"),
        ("Mean HbA1c by year in patients already diagnosed with diabetes", "after entry"),
        ("By year of first MI, what percentage of patients died within 30 days?", "by year of their first diagnosis"),
        ("What share of ER visits for asthma had prednisone prescribed on the same day?", "same day as entry"),
        ("Rate of pneumonia in adalimumab new users from initiation until 30 days after the end of treatment",
         "Exit: 30 days after the end of continuous"),
        ("What is the 3-year risk of asthma in patients with eczema who had no asthma yet?", "no diagnosis of asthma"),
        ("Among dupilumab starters, what percentages had used prednisone, methotrexate and cyclosporine in the "
         "previous year?", "Covariate: a prescription of methotrexate 1 to 365 days before"),
        ("Table 1 for new users of warfarin: age, sex and prior-year use of aspirin, statins and metoprolol",
         "metoprolol 1 to 365 days before"),
        ("What percentage of MI patients received aspirin and clopidogrel within 30 days?",
         "aspirin 0 to 30 days after their first diagnosis"),
        ("How many patients had a stroke and were readmitted within 30 days?", "30 days after the end of entry"),
        ("Number of GI bleeds among patients on warfarin in 2019", "hemorrhage in 2019"),
        ("Length of stay for pneumonia admissions with versus without AKI", "in the same visit as entry.\nAll groups"),
        ("In-hospital mortality for admissions with and without AKI", "in the same visit as entry.\nAll groups"),
        ("Compare the length of stay for pneumonia admissions in patients with and without prior COPD",
         "disease before entry.\nAll groups"),
        ("Median time from first to second heart failure admission", "earliest inpatient visit carrying"),
        ("Number of patients starting warfarin each year who had AF", "by year of their first prescription"),
        ("How many patients stopped warfarin within 6 months and had a stroke?", "after their first prescription"),
        ("Mean length of stay for MI patients who died within 30 days", "each inpatient visit carrying"),
        ("Risk of AKI within 30 days of starting lisinopril in patients with creatinine above 1.5",
         "1.5 on or before"),
        ("One-year persistence for sertraline and fluoxetine", "Group “fluoxetine”"),
        ("Among patients with 3 or more ER visits in 2018, how many died the following year?", "died in 2019"),
        ("How many new users of metformin were on monotherapy?", "overlapping entry"),
        ("How many days of prior observation do warfarin initiators have, as a median?", "time before entry"),
        ("For colon cancer patients, what is three-year survival from the first chemotherapy after diagnosis?",
         "Entry: their earliest procedure record of chemotherapy after"),
        ("pts w/ COPD and pneumonia in 2021", "lung disease and have"),
        ("How many stroke patients died over 80?", "died at age over 80"),
        ("How many patients had DVT s/p knee replacement?", "thrombosis after their first"),
        ("How many patients had a stroke before any anticoagulant?", "before their first prescription"),
        ("Inclusion:\n- Stroke\nExclusion:\n- Previous MI", "infarction before entry"),
        ("Inclusion:\n- Knee replacement\nExclusion:\n- MI within 6 months", "0 to 180 days before entry"),
        ("Inclusion:\n- Eczema\n- Dupilumab in 2021\nExclusion:\n- Methotrexate in the prior 6 months",
         "Entry: their earliest prescription of dupilumab"),
        ("What is the incidence of stroke in statin users over 65 years?", "aged over 65"),
        ("How many patients were diagnosed with both asthma and pneumonia in 2021?", "asthma in 2021"),
        ("Among patients who had a PCI, how many were diagnosed with heart failure each year?",
         "year of any diagnosis"),
        ("How many patients had an ER visit but no outpatient visit in 2020?", "emergency visit in 2020"),
        ("How many patients had a colonoscopy and an HbA1c test in 2019?", "colonoscopy in 2019"),
        ("How many deaths were there among dialysis patients in 2021?", "died in 2021"),
        ("How many warfarin users took an NSAID while on it?", "during any prescription of warfarin"),
        ("How many diabetics had a stroke in 2020 with no prior stroke?", "first diagnosis of cerebrovascular"),
        ("What percentage of patients switched from warfarin to apixaban within a year?",
         "Among patients who have a prescription of warfarin"),
        ("What percentage of patients had an HbA1c test within 6 months after their first HbA1c above 9?",
         "above 9, give the percentage"),
        ("How many patients had no hospitalizations in the 12 months before their MI?", "1 to 365 days before"),
        ("What is the total duration of warfarin prescriptions?", "summed duration"),
        ("How many patients had another fracture within a year of a hip fracture?", "bone 1 to 365 days after"),
        ("How many admissions were there for stroke in 2019?", "Count inpatient visits in 2019 carrying"),
        ("How many men and how many women have COPD?", "by sex"),
        ("How many people had asthma diagnosed at two or more outpatient visits?", "2 outpatient visits carrying"),
        ("Count hospitalizations in 2019 where the patient had been to the ER in the 7 days before admission.",
         "0 to 7 days after any emergency visit"),
        ("Count patients with a first depression diagnosis, excluding prior anxiety and any sertraline in the past "
         "6 months", "sertraline 0 to 180 days before"),
        ("Inclusion\n- Male\n- Prostate cancer diagnosed since 2017", "first-ever"),
        ("Among patients with an HbA1c measured in 2020, what percentage were over 65?", "aged over 65"),
        ("How many patients are on warfarin now?", "ongoing on"),
        ("Mean HbA1c in metformin users versus non-users", "Group “without metformin”"),
    ],
)  # fmt: skip
def test_the_reading_says(check_reading, question, said):
    check_reading(question, said)


@pytest.mark.parametrize(
    ("question", "plain"),
    [
        ("Among patients with an MI, what share got a statin within 90 days? Any statin will do.",
         "Among patients with an MI, what share got a statin within 90 days?"),
        ("How many patients had four or more ER visits in 2021? Any reason for the visit counts.",
         "How many patients had four or more ER visits in 2021?"),
        ("Rate of recurrent pneumonia per 100 person-years in COPD patients, with a 30-day washout between episodes",
         "Rate of pneumonia per 100 person-years in COPD patients, with a 30-day washout between episodes"),
        ("How many hypertensive patients started lisinopril while on amlodipine at the time?",
         "How many hypertensive patients started lisinopril while on amlodipine?"),
        ("Looking back two years from their first stroke, what proportion of patients had diabetes?",
         "What proportion of patients had diabetes in the two years before their first stroke?"),
        ("What proportion of strokes occurred in men under 50?", "What proportion of strokes were in men under 50?"),
        ("How many patients have diabetes? It's for the 2024 audit.", "How many patients have diabetes?"),
        ("How many asthma patients had an ER visit in past yr?",
         "How many asthma patients had an ER visit in the past year?"),
        ("Average number of prescriptions per patient for albuterol",
         "Average number of prescriptions for albuterol per patient"),
    ],
)  # fmt: skip
def test_it_means_the_same(read, question, plain):
    assert read(question).definition == read(plain).definition


@pytest.mark.parametrize(
    "question",
    [
        "Among patients with an MI, what share got atorvastatin within 90 days? Any statin will do.",
        "Annual number of PCI procedures and of CABG procedures, 2014 through 2020.",
        "After a first stroke, how many days does the average patient spend in hospital?",
        "Among dupilumab starters, what percentages had used prednisone, methotrexate and cyclosporine afterwards?",
        "Incidence of DVT within 90 days of knee replacement per 1,000 procedures",
        "Top 10 comorbidities in diabetics, excluding hypertension",
        "How many ER visits in 2021, excluding those for asthma?",
        "Percent of SBP readings over 140",
        "How many patients have AF? They should be on warfarin.",
        "How many patients have heart failure? We hope to cut admissions.",
        "How many admissions in 2021? I mean unique patients.",
        "pts w/ A1c >9 and >65",
        "How many patients had a drop in hemoglobin of more than 2?",
        "How many patients took clopidogrel and aspirin at the same time after PCI?",
        "Among diabetics, what is the mean length of stay for admissions with and without AKI?",
    ],
)
def test_it_is_declined(read, question):
    with pytest.raises(Declined):
        read(question)
