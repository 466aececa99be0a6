"""Questions that an epidemiologist asks, with figures from SQL that was written apart from the planner."""

import pytest

from clues_core import Workbench
from clues_core.authors.planner.author import planner_of

FIRST = {
    "demo_v1": [
        ("How many patients came to the ER with asthma?", [101]),
        ("How many people died with lung cancer in 2020?", [7]),
        ("What was the mortality in 2020?", [1.18, 115, 9771]),
        ("What share of diabetics had an HbA1c test in 2019?", [55.81, 360, 645]),
        ("How many people are older than 90?", [839]),
        ("How many women were aged 75 or older on 1 July 2021?", [2072]),
        ("How many statin-naive patients had an acute myocardial infarction?", [170]),
        ("Point prevalence of influenza on 1 July 2015", [0.01, 1, 9193]),
        ("Incidence of stroke in patients with two or more AF diagnoses", [6.95, 22, 3167.16]),
        ("Incidence of stroke in patients on warfarin for a year or more continuously", [11.35, 9, 792.73]),
        ("Patients with 2 or more outpatient diagnoses of RA at least 30 days apart", [123]),
        ("# asthma pts w/ an exacerbation in 2019", [6]),
    ],
    "eunomia": [
        ("What share of new users of celecoxib had a history of GI bleed?", [0, 0, 1800]),
        ("Incidence of GI bleed in celecoxib users without a history of GI bleed", [11.78, 355, 30128.42]),
        ("Incidence of GI bleed in the year after first celecoxib", [240.57, 355, 1475.67]),
    ],
}


@pytest.mark.parametrize(
    ("question", "said"),
    [
        (
            "Patients aged 40 to 75 at first statin with no prior stroke",
            "no diagnosis of cerebrovascular accident before",
        ),
        ("3-year risk of heart failure after type 2 diabetes", "no diagnosis of heart failure before"),
        ("On-treatment incidence of stroke in aspirin users, allowing gaps of 60 days", "bridging gaps of 60 days"),
        ("Median length of stay of patients with pneumonia", "inpatient visit carrying any diagnosis of pneumonia"),
        ("Rate of ER visits per 100 person-years in patients with dementia", "event rate of emergency visits"),
        ("How many patients have stage 3 CKD or worse?", "stage 4” or “end stage renal disease”"),
    ],
)
def test_what_a_question_leaves_unsaid(workbench, question, said):
    assert said in workbench.propose(question).interpretations[0].text


@pytest.mark.parametrize("name", FIRST)
def test_the_first_reading_follows_the_rules_of_study_design(public_data, name):
    with Workbench(database=public_data / name) as bench:
        database = bench._context.database()
        planner = planner_of(database)
        for question, expected in FIRST[name]:
            (sample,) = planner.write(planner.read(question), 1)
            (row,) = database.warehouse.run(sample.sql).rows
            assert [round(cell, 2) for cell in row] == expected, question
