"""Times that the words leave unsaid, and that "ever" or "the first record" would get wrong."""

import pytest

from clues_core.errors import Declined
from tests.tiny import Patient, TinyDatabase


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("How many adults received amoxicillin?", "18 or older at any prescription of amoxicillin"),
        ("How many adults with atopic dermatitis received dupilumab?", "at any prescription of dupilumab"),
        ("How many men were 50 or older when they had a colonoscopy?", "at any procedure record of colonoscopy"),
        ("What share of the people observed during 2020 were 80 or older?", "in the calendar year 2020"),
        ("Incidence of MI in patients under 50 with diabetes", "under 50 in each calendar year"),
        ("Incidence of MI after a diabetes diagnosis in patients under 50", "under 50 at entry"),
        ("Proportion with GI bleed in celecoxib vs diclofenac users", "hemorrhage after entry"),
        ("Of patients seen in 2018, what percentage had diabetes?", "diabetes mellitus in 2018 or earlier"),
        ("What percentage of patients with a prior GI bleed were started on warfarin?", "warfarin on or after"),
        ("How many stroke patients had a history of AF?", "atrial fibrillation before"),
        ("Hospitalization rate in heart failure patients", "event rate of inpatient visits"),
        ("Risk of GI bleed within 90 days of warfarin initiation in 2019", "first-ever prescription of warfarin"),
        ("Risk of MI within 1 year of diabetes diagnosis in 2016", "first-ever diagnosis of diabetes"),
        ("Among patients on statins who had a stroke, what is the 30-day mortality?",
         "died 0 to 30 days after their first diagnosis of cerebrovascular accident"),
        ("Risk of death within 30 days of GI bleed in warfarin vs apixaban users", "warfarin still running at entry"),
        ("What percentage of depression patients switched from sertraline to fluoxetine?",
         "Among patients who have a prescription of sertraline"),
        ("What percent of patients were adherent to atorvastatin?", "Among patients who have a prescription of atorva"),
        ("30-day heart failure readmission rate after MI", "end of entry carrying any diagnosis of heart failure"),
        ("What percentage of hip fracture patients had another fracture within 2 years?",
         "after their first diagnosis of closed fracture of hip"),
        ("How many patients had a GI bleed while taking warfarin or had a GI bleed within 30 days after a colonoscopy?",
         "during any prescription of warfarin or"),
        ("What is the first drug after an osteoporosis diagnosis in women over 65: alendronate or risedronate?",
         "among prescriptions of (alendronate or risedronate)"),
        ("Total person-time on apixaban", "summed duration"),
        ("30-day readmission rate after MI", "every inpatient visit carrying any diagnosis of myocardial infarction"),
        ("How many hospitalized pneumonia patients died?", "inpatient visit carrying any diagnosis of pneumonia"),
        ("How many patients are over 65?", "over 65 at the end of the data"),
        ("How many patients had a hemoglobin under 8 and a GI bleed on the same day?", "on the same day as any"),
        ("Median length of stay for patients who have ever had heart failure", "of each inpatient visit."),
        ("What share of those with bronchitis had amoxicillin on days 0 to 5 relative to their first diagnosis?",
         "0 to 5 days after their first diagnosis of bronchitis"),
        ("Mortality rate by age", "person-years, by 10-year age group in each calendar year"),
        ("How many diabetics were there in 2020?", "diabetes mellitus in 2020 or earlier"),
        ("What percentage of bronchitis patients received antibiotics?", "0 to 30 days after any diagnosis of bronch"),
        ("How many patients started sertraline as first antidepressant?", "on the same day as their first"),
        ("How many warfarin users were there on 2019-01-01?", "ongoing on 2019-01-01"),
        ("How many metformin users have less than 1 year in the database?", "observed for"),
    ],
)  # fmt: skip
def test_the_reading_says(check_reading, question, said):
    check_reading(question, said)


@pytest.mark.parametrize(
    ("question", "why"),
    [
        ("Risk of a second MI in patients with and without diabetes", "what sets the groups apart"),
        ("How many patients had a creatinine rise > 0.3?", "rise"),
        ("What is the death rate from lung cancer?", "causes of death"),
        ("How many patients were living with heart failure each year?", "annual prevalence"),
        ("Incidence of anaphylaxis within 7 days of an amoxicillin prescription, counting every prescription",
         "one start"),
    ],
)  # fmt: skip
def test_what_has_no_such_time_is_declined(read, question, why):
    with pytest.raises(Declined, match=why):
        read(question)


def test_those_diagnosed_later_lacked_no_test(tmp_path):
    patients = [
        Patient([("stroke", "2010-01-01")]),
        Patient([("stroke", "2010-01-01"), ("hba1c", "2012-05-01", 7)]),
        Patient([("stroke", "2015-01-01")]),
    ]
    database = TinyDatabase(tmp_path / "tests.duckdb", patients)
    question = "How many patients with stroke had no HbA1c in 2012?"
    assert database.rows(question) == [[1]]
    assert database.rows(question, denominator="all") == [[2]]
    database.warehouse.close()
