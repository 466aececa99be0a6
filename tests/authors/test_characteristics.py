"""Requests to describe a cohort at baseline."""

import pytest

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
    "words",
    [
        "Give me a Table 1 for new apixaban users with age, sex, hypertension, diabetes and prior stroke.",
        "Table 1 for new users of apixaban: diabetes, hypertension and CKD",
        "Show age, sex and prior heart failure for new users of apixaban",
    ],
)
def test_characteristics_that_table_1_may_lack_are_marked_and_never_become_criteria(planner, words):
    closest = planner.closest(words)
    assert closest.reading == planner.read(STARTERS).text
    assert len(closest.words) == 1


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
