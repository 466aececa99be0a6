"""Requests to describe a cohort at baseline."""

import pytest

from clues_core.errors import Declined

STARTERS = "How many new users of apixaban are there?"


@pytest.mark.parametrize(
    "words",
    [
        "Describe the baseline characteristics of new users of apixaban.",
        "Give me a Table 1 for new apixaban users with age, sex and comorbidities.",
        "Characterize new users of apixaban in terms of age and sex.",
        "Make a covariate balance table for new users of apixaban.",
        "Pre-index comorbidities and comedications in new users of apixaban",
        "Profile of new users of apixaban",
        "Pre-treatment profile of new users of apixaban",
        "What did new users of apixaban look like at baseline?",
        "Characterise new users of apixaban at index",
        "What are the baseline comorbidities of new users of apixaban?",
    ],
)
def test_the_cohort_is_counted_and_table_1_is_named(planner, words):
    found = planner.read(words)
    assert found.definition == planner.read(STARTERS).definition
    assert any("Table 1" in notice.message for notice in found.notices)


@pytest.mark.parametrize(
    ("words", "rows"),
    [
        ("Give me a Table 1 for new apixaban users with age, sex, hypertension, diabetes and prior stroke.",
         ["hypertensive disorder before entry", "diabetes mellitus before entry", "accident before entry"]),
        ("Table 1 for new users of apixaban: prior diabetes and CKD", ["diabetes mellitus", "chronic kidney disease"]),
        ("Table 1 for new users of apixaban (age; sex; BMI at baseline; obesity)", ["on or before entry", "obesity"]),
        ("Table 1 for new users of apixaban. Report obesity, age, sex and asthma.", ["obesity", "asthma"]),
        ("Table 1 for new users of apixaban: age, sex, prior stroke or MI in the last 12 months",
         ["accident 1 to 365 days", "infarction 1 to 365 days", "accident or myocardial infarction) 1 to 365"]),
        ("Show age, sex and prior heart failure for new users of apixaban", ["heart failure before entry"]),
        ("For new users of apixaban, tabulate age, prior MI, aspirin use and number of ER visits in the prior year",
         ["infarction before entry", "aspirin 1 to 365 days before", "number of emergency visits 1 to 365 days"]),
        ("Characterise new users of apixaban by age, sex and last HbA1c in the previous six months",
         ["in Blood” 0 to 180 days before entry"]),
        ("Describe new users of apixaban by age, sex, asthma and COPD", ["asthma", "obstructive lung disease"]),
        ("Table 1 for new users of apixaban: diabetes, hypertension and CKD", ["diabetes", "hypertensive", "kidney"]),
        ("Table 1 for new users of apixaban with last LDL, systolic BP and diabetes", ["LDL", "systolic", "diabetes"]),
        ("Tabulate baseline age, sex and asthma for new users of apixaban, with standardized differences", ["asthma"]),
        ("Characterize new users of apixaban: median age with IQR, percent female and asthma, using a 90-day lookback",
         ["asthma 1 to 90 days before entry"]),
        ("Describe new users of apixaban in terms of age, sex and numbers of admissions and ER visits",
         ["number of inpatient visits", "number of emergency visits"]),
        ("Table 1 for new users of apixaban: age, sex and smoking status", ["smoker", "ex-smoker", "never smoked"]),
    ],
)  # fmt: skip
def test_named_characteristics_are_rows_and_never_criteria(planner, words, rows):
    found = planner.read(words)
    assert found.definition.replace(covariates=()) == planner.read(STARTERS).definition
    lines = [line for line in found.text.splitlines() if line.startswith("Covariate: ")]
    assert all(row in line for row, line in zip(rows, lines, strict=True))
    assert planner.read(found.text).definition == found.definition


@pytest.mark.parametrize(
    ("listed", "unread"),
    [("diabetes and HbA1c above 9", "HbA1c above 9"), ("frailty score and diabetes", "frailty score")],
)
def test_a_characteristic_with_unread_words_is_marked_alone(planner, listed, unread):
    closest = planner.closest(f"Table 1 for new users of apixaban with age, sex, {listed}")
    assert closest.words == (unread,)
    assert closest.reading == planner.read("Table 1 for new users of apixaban with age, sex and diabetes").text


@pytest.mark.parametrize(
    "words",
    [
        "Table 1 for new users of apixaban by age, sex and diabetes",
        "How many patients have diabetes, by age, sex and hypertension?",
        "Table 1 for new users of apixaban: age, sex, stroke. Medications: aspirin and statins.",
        "Table 1 for new users of apixaban, prior stroke, age, sex and BMI",
        "Table 1 for patients with diabetes in two groups: metformin and glipizide",
        "Table 1 for apixaban vs warfarin new users matched on age, sex and diabetes",
        "Table 1 of anticoagulant users: warfarin and apixaban",
        "Table 1 for women, with age, sex and hypertension in the prior year",
        "Table 1 for patients with asthma under observation on 1 January 2020: age, sex and obesity",
    ],
)
def test_a_list_that_may_not_be_of_rows_or_has_no_date_to_look_back_from_is_declined(planner, words):
    with pytest.raises(Declined):
        planner.read(words)


def test_without_an_index_a_covariate_is_a_record_at_any_time(planner):
    found = planner.read("Table 1 for women, with age, sex and hypertension")
    assert found.text.endswith("Covariate: a diagnosis of hypertensive disorder.")


@pytest.mark.parametrize("words", ["remove stroke", "also prior MI", "and prior MI"])
def test_a_follow_up_that_may_be_of_the_rows_is_declined(planner, words):
    with pytest.raises(Declined, match="rows of Table 1"):
        planner.follow_up(words, planner.read("Table 1 for new users of apixaban: age, sex and prior stroke"))


@pytest.mark.parametrize("words", ["only women", "versus warfarin"])
def test_a_follow_up_keeps_the_covariates(planner, words):
    first = planner.read("Table 1 for new users of apixaban: age, sex and prior stroke")
    (changed,) = planner.follow_up(words, first, 1)
    assert changed.definition.covariates == first.definition.covariates != ()
    assert planner.read(changed.text).definition == changed.definition


@pytest.mark.parametrize(
    ("words", "names"),
    [
        ("How well balanced are sertraline and fluoxetine new users on age and sex?", ["sertraline", "fluoxetine"]),
        ("Table 1: atorvastatin, simvastatin and rosuvastatin", ["atorvastatin", "simvastatin", "rosuvastatin"]),
        ("Characterise the hip fracture cohort, with separate columns for men and women", ["female", "male"]),
    ],
)
def test_each_column_is_a_group(planner, words, names):
    assert [group.name for group in planner.read(words).definition.groups] == names


def test_a_history_that_divides_the_table_is_that_before_the_index(planner):
    found = planner.read("Table 1 of stroke patients, stratified by history of AF")
    assert "no diagnosis of atrial fibrillation before entry" in found.text


def test_a_figure_that_is_only_meant_for_the_table_keeps_its_history(planner):
    question = "How many patients with diabetes have a history of stroke?"
    assert planner.read(f"{question} I need it for Table 1.").definition == planner.read(question).definition
