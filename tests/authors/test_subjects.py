"""Whom a figure is out of and what is counted, in sentences of many shapes."""

import pytest

from clues_core.errors import Declined


@pytest.mark.parametrize(
    ("words", "plain"),
    [
        # The subject, or what follows "of", is whom a share is out of.
        ("Women as a percentage of all heart failure patients",
         "What percentage of patients with heart failure are female?"),
        ("What share do women make up of patients with lupus?", "What percentage of patients with lupus are female?"),
        ("How often are women diagnosed with depression?", "What percentage of women have depression?"),
        ("How common is it for diabetics to take metformin?",
         "What percentage of patients with diabetes take metformin?"),
        ("How likely is a diabetic to have CKD?", "What percentage of patients with diabetes have CKD?"),
        ("What is the chance that a smoker gets COPD?", "What is the risk of COPD among smokers?"),
        ("Hypertension in diabetics (%)", "What percentage of patients with diabetes have hypertension?"),
        ("What percentage of patients die if they have a hip fracture?",
         "Among patients with a hip fracture, what percentage died?"),
        ("What proportion of heart failure was preceded by an MI?",
         "Among patients with heart failure, what percentage had an MI before their first heart failure?"),
        ("How many deaths per 1,000 patients with diabetes in 2020?",
         "What is the mortality per 1,000 among patients with diabetes in 2020?"),
        ("Not all diabetics take metformin. How many do?", "How many diabetics take metformin?"),
        ("Patients with CKD should not take NSAIDs. How many do?", "How many patients with CKD take NSAIDs?"),
        # Patients or records.
        ("Distinct patient count for type 2 diabetes", "How many patients have type 2 diabetes?"),
        ("Admissions in 2020 (unique patients)", "How many patients were admitted in 2020?"),
        ("How many children's ER visits were for asthma?", "How many ER visits for asthma were there among children?"),
        ("How many admissions were there in which the patient died?", "How many admissions ended in death?"),
        ("How many times were heart failure patients admitted?",
         "How many admissions were there among patients with heart failure?"),
        # A sentence that states the cohort.
        ("Our cohort is patients with asthma. What proportion had influenza?",
         "What percentage of patients with asthma had influenza?"),
        ("We are looking at individuals with anemia. What percentage have CKD?",
         "What percentage of patients with anemia have CKD?"),
        ("Look at warfarin users. How many have dementia?", "How many warfarin users have dementia?"),
        ("Our denominator is all patients with asthma. The numerator is those with COPD. What is the percentage?",
         "What percentage of patients with asthma have COPD?"),
        ("Subjects enter the cohort at their first dupilumab dose. How many had methotrexate before entry?",
         "How many patients who started dupilumab had methotrexate before their first dupilumab?"),
    ],
)  # fmt: skip
def test_it_is_read_as_the_plain_question(read, words, plain):
    assert read(words).definition == read(plain).definition


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("Among admissions with an MI, how often was a PCI performed during the same stay?", "percentage of entries"),
        ("What is the incidence of AKI per 100 admissions?", "Entry: every inpatient visit."),
        ("Out of all colonoscopies, what percent were in men?", "percentage of entries at which they are male"),
        ("What share of women's visits were ED visits?", "Entry: every visit.\nRule 1: they are female"),
        ("How many admissions ended in death?", "Count inpatient visits still running at their death"),
        ("What percentage of patients admitted for pneumonia survived?", "percentage who did not die during"),
        ("What percentage of diabetics had an HbA1c above 9, of those tested?",
         "Among patients who have a measurement"),
        ("Strokes in warfarin users by year", "by year of any diagnosis of cerebrovascular accident"),
        ("Pneumonia in COPD patients by year", "by year of any diagnosis of pneumonia"),
        ("Deaths by age group among diabetics", "age group at their death"),
        ("Top 5 reasons for ER visits in children", "diagnoses at age under 18"),
        ("What is the average number of prescriptions per statin user?", "number of prescriptions of statins"),
        ("How many days did patients spend in hospital in 2020?", "summed duration of each inpatient visit"),
        ("What is the total time on warfarin in person-years?", "summed duration of all use"),
        ("Stroke in new users of warfarin versus apixaban", "incidence of diagnosis of cerebrovascular accident"),
        ("What percentage of statin users started it after an MI?",
         "Among patients who have a prescription of statins,"),
        ("What percent of strokes happen in people with AF?", "Entry: every diagnosis of cerebrovascular accident"),
        ("What percentage of pneumonia cases were treated as outpatients?", "pneumonia made in any outpatient visit"),
        ("Hospitalization rate for GI bleed in new warfarin users", "carrying any diagnosis of gastrointestinal"),
        ("What proportion of patients were 75 or older at their first cardioversion?",
         "Among patients who have a proc"),
        ("How many adults had a year of observation before their first AF diagnosis?", "18 or older at their first"),
        ("The share of stroke admissions during which dysphagia was coded?", "any diagnosis of cerebrovascular"),
        ("Hip fracture rate per 1,000 woman-years", "are female"),
        ("JAK inhibitor initiations in eczema patients per quarter", "by quarter of entry"),
        ("What was the ER visit rate per 100 asthma patients in 2019?", "the number of emergency visits per 100"),
        ("How many TNF inhibitor initiators (etanercept, adalimumab) had pneumonia?", "(etanercept or adalimumab)"),
        ("How many have depression but are not taking sertraline neither fluoxetine?",
         "no prescription of (sertraline or"),
        ("How many ER visits had anaphylaxis recorded and epinephrine given during the same visit?",
         "carrying any prescription of epinephrine"),
        ("How many psoriasis patients are naive to secukinumab?", "no prescription of secukinumab."),
        ("Eligible count for an iron study: anemia, ferrous sulfate, no CKD", "diagnosis of anemia"),
        ("Number of new statin users per 1,000 diabetics in 2019", "Among patients who have a diagnosis of diabetes"),
        ("How many patients did not receive aspirin and clopidogrel after PCI?", "who have a procedure record of"),
        ("How many patients used ibuprofen for less than 30 days?",
         "do not have prescriptions of ibuprofen for at least 30"),
        ("Rates of admission for etanercept and for adalimumab", "Group “adalimumab”"),
    ],
)  # fmt: skip
def test_the_reading_keeps_its_rows(check_reading, question, said):
    check_reading(question, said)


@pytest.mark.parametrize(
    ("question", "why"),
    [
        ("Women, % of heart failure patients", "out of"),
        ("ER visits as a percentage of all visits", "percentage of visits"),
        ("Among all statin prescriptions, what share were for atorvastatin?", "not of records"),
        ("What percent of diabetics are in each age group?", "distribution"),
        ("What is the incidence of DVT per 1,000 knee replacements?", "Say when"),
        ("Patients by number of ER visits", "number of records"),
        ("Number of PCIs and number of CABGs for every year", "one question"),
        ("Take people on warfarin. How many prescriptions did they get?", "To count records"),
        ("The cohort is admissions in 2020. How many were for pneumonia?", "Name them"),
        ("Cases are women with lupus. Controls are women with asthma. How many are there?", "second cohort"),
        ("Out of every 10 diabetics, how many take metformin?", "percentage"),
        ("How many patients have osteoporosis? Men as well.", "counted anyway"),
        ("How many patients take dupilumab? We started using it in 2018.", "your practice"),
        ("How many patients have never been treated for hypertension?", "Name the treatment"),
        ("How many breast cancer patients have another cancer?", "same cancer"),
        ("What is the mortality of patients with psoriasis? The control group is patients with eczema.", "second"),
        ("Share of pneumonia admissions among all admissions in 2020", "percentage of admissions"),
        ("How many patients have an eGFR that is not below 60?", "age or a lab value"),
        ("Mortality in patients with BMI under 25, 25-30 and over 30", "age or a lab value|range of values"),
        ("How many patients had more ER visits than admissions?", "two figures"),
        ("What is the prevalence of diabetes with CKD?", "among patients with"),
        ("Report the number of hospital stays by length of stay.", "broken down"),
        ("Report the number of patients with asthma and the number of patients with COPD.", "one question"),
        ("Lowest eGFR in CKD patients, median", "over all values"),
    ],
)
def test_what_would_be_out_of_the_wrong_rows_is_declined(read, question, why):
    with pytest.raises(Declined, match=why):
        read(question)
