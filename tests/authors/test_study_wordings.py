"""Wordings of study questions whose meaning depends on the data or its vocabulary."""

import pytest

from clues_core.errors import Declined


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
        ("By quarter in 2021, what share of diabetics had an HbA1c test?", "per 100 patients under observation"),
        ("What percentage of new metformin users had no baseline HbA1c?", "365 days.\nMeasure"),
        ("Mean systolic blood pressure at baseline among new amlodipine users", "Date A: their latest measurement"),
        ("Mean glucose among persons aged 18-64 at measurement", "at age 18 to 64"),
        ("Mean length of stay among patients with a history of heart failure", "visit after their first diagnosis"),
        ("Among COPD patients, how many smoke?", "Count patients"),
        ("How many patients had a stroke or died in 2020?", "accident or death) in 2020"),
        ("How many patients were prescribed warfarin for AF in 2020?", "warfarin in 2020"),
        ("How many patients had a stroke diagnosed in hospital?", "made in any inpatient visit"),
        ("How many patients had an ER visit or hospitalization for asthma?", "visit or inpatient visit) carr"),
        ("How many patients had an asthma-related ER visit or admission?", "(emergency visit or inpatient visit) carr"),
        ("How many patients were admitted or went to the ER for asthma?", "inpatient visit carrying"),
        ("How many patients had 2 ER visits or a hospitalization for asthma?", "2 emergency visits carrying"),
        ("How many patients had 1 inpatient or 2 outpatient diagnoses of asthma?", "asthma made in any inpatient"),
        ("How many patients had two outpatient visits or one admission with a diagnosis of COPD?", "visits carrying"),
        ("How many had one inpatient or two outpatient claims for COPD?", "disease made in any inpatient visit"),
        ("How many had pneumonia requiring hospitalization?", "inpatient visit carrying any diagnosis of pneumonia"),
        ("How many patients had pneumonia and were admitted for it?", "visit carrying any diagnosis of pneumonia"),
        ("How many patients had an inpatient or ER diagnosis of asthma?", "asthma in the same visit as any record"),
        ("Count people with asthma diagnosed in hospital or in the ER", "asthma in the same visit as any record"),
        ("Count people with asthma in either an inpatient or an ER setting", "asthma in the same visit as any record"),
        ("How many had a stroke and AF in the same hospital stay?", "fibrillation in the same visit as entry"),
        ("How many had an outpatient diagnosis of asthma and an outpatient diagnosis of COPD?", "Count patients"),
        ("How many had a GI bleed and a stroke while on warfarin?", "accident during any prescription"),
        ("asthmatics w/ ED visit last yr", "emergency visit in 2024"),
        ("How many alprazolam users only ever filled a single prescription?", "exactly 1"),
        ("How many patients started dupilumab in each quarter from 2018 to 2024? A start is a prescription with no "
         "dupilumab in the previous 12 months.", "washout of 365 days from 2018 to 2024"),
        ("How many patients take NSAIDs? NSAIDs are ibuprofen and naproxen.", "(ibuprofen or naproxen)"),
        ("Among new users of warfarin, what percentage had a stroke during follow-up?", "accident after entry"),
        ("Among new users of warfarin, what percentage had a stroke during baseline?", "accident before entry"),
        ("What percentage of statin users had at least two fills?", "at least 2 prescriptions of statins"),
        ("What percentage of prednisone users took it for more than 90 days?", "Among patients who have a presc"),
        ("Incidence of GI bleed in warfarin users? Time at risk is day 1 to day 30.", "Exit: 30 days after entry"),
        ("Among patients admitted for pneumonia, what percentage developed AKI before discharge?", "during entry"),
        ("What percentage of patients discharged after heart failure died within 30 days?", "after the end of entry"),
        ("30-day readmission rate after pneumonia admissions among patients discharged alive", "Entry: every"),
        ("What percentage of GI bleed admissions were in patients on warfarin?", "still running at entry"),
        ("What percentage of new statin users started on atorvastatin?", "on the same day as entry"),
        ("How many patients took warfarin, aspirin or both?", "(warfarin or aspirin)"),
        ("Among patients on warfarin or aspirin, what percentage took both?", "of warfarin and have a prescription"),
        ("How many admissions did patients with a history of stroke have in 2020?", "inpatient visits in 2020 after"),
        ("Monthly mortality rate in 2020 among patients with heart failure", "deaths per 100 patients under"),
        ("How many new users of metformin had HbA1c above 8 and eGFR below 60 at baseline?", "Date B: their latest"),
        ("How many patients had pneumonia in 2019 and 2020, respectively?", "Group “2019”"),
        ("New users of apixaban with a 30-day warfarin washout", "apixaban with a washout of 365 days"),
        ("New users of atorvastatin with a 180-day statin washout", "atorvastatin with a washout of 180 days"),
        ("Of adults with a BMI measured in 2023, what percent had a value of 30 or more?", "at least 30 in 2023"),
        ("Rate of hospitalized pneumonia per 100 patient-years in RA patients", "carrying any diagnosis of pneumonia"),
        ("Share of colon cancer patients with a colonoscopy before diagnosis, requiring a year of prior observation",
         "percentage who have a procedure record of colonoscopy"),
        ("How many patients admitted for a GI bleed were on warfarin at admission, count", "still running at entry"),
        ("Chance of an MI within ten years of a diabetes diagnosis, given that some will die first", "death competing"),
        ("Asthma exacerbation rate per 1000 asthma pts, monthly, 2023", "per 1,000 patients under observation"),
        ("Tabulate on-treatment pneumonia rates for dupilumab and methotrexate users", "continuous prescriptions"),
        ("Median age at diagnosis for breast, lung and colon cancer in one table", "Group “colon cancer”"),
        ("apixaban new users w/ no warfarin or apixaban in prior 180d, count", "washout of 180 days"),
        ("How many started warfarin? All must be adults, and those with a prior stroke are excluded.",
         "were aged 18 or older"),
        ("What are the top 15 drug ingredients among patients with asthma?", "top 15 ingredients of prescriptions"),
        ("Rate of heart failure in the 5 years after an MI, leaving out anyone who already had it", "person-years"),
        ("What share of patients with psoriasis and asthma, respectively, had methotrexate?", "Group “asthma”"),
        ("Among new users of ibuprofen or naproxen, what share of each group had AKI?", "Group “naproxen”"),
        ("How many warfarin users had a stroke in days -180 to -1?", "1 to 180 days before"),
        ("Mean days' supply per amoxicillin prescription for records starting in 2019", "amoxicillin in 2019."),
        ("Thank you for the figures you sent last month, which were useful. How many have asthma?", "of asthma."),
        ("Prevalence of asthma on 1 July 2021, requiring a year of prior observation", "from 2020-07-01 to 2021-07-01"),
        ("What is the mean PDC in the first year among new statin users?", "the first 365 days of use"),
        ("What is the median age at first colon cancer diagnosis by year?", "by year of their first diagnosis"),
        ("How many AF patients had no OAC (warfarin/apixaban)?", "no prescription of (warfarin or apixaban)"),
        ("How many started ibuprofen or naproxen after 180 days without either drug?", "washout of 180 days"),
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


def test_two_visits_for_one_illness_each_have_their_own_diagnosis(read):
    found = read("How many patients had a hospitalization for asthma in 2019 and an ER visit for asthma in 2020?")
    assert found.text.count("carrying any diagnosis of asthma") == 2


@pytest.mark.parametrize(
    ("question", "why"),
    [
        ("How often was a stroke preceded by warfarin?", "out of whom"),
        ("How many patients had pneumonia not requiring hospitalization?", "how soon"),
        ("How many patients had COPD on 1 inpatient or 2 outpatient visits?", "Count the records"),
        ("Count people with asthma, ignoring outpatient codes", "settings that count"),
        ("For patients with a PCI, tabulate prior-year use of aspirin, clopidogrel and statins", "several figures"),
        ("For warfarin, give the number of new users and the number with a GI bleed", "both numbers"),
    ],
)
def test_a_wording_that_would_be_misread_says_what_to_ask(read, question, why):
    with pytest.raises(Declined, match=why):
        read(question)
