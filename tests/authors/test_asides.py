"""Sentences beside a question that say nothing of who is counted."""

import pytest

from clues_core.errors import Declined


@pytest.mark.parametrize(
    "aside",
    [
        "Thanks for the COPD numbers.",
        "I need this by June 2024.",
        "This is for the 2022 report.",
        "This is for the emergency department.",
        "We want to start them on apixaban.",
        "They don't have to be on metformin.",
        "Some may have died.",
    ],
)
def test_an_aside_is_no_criterion_and_is_named(planner, aside):
    question = "How many patients have asthma?"
    found = planner.read(f"{question} {aside}")
    assert found.definition == planner.read(question).definition
    assert any("Taken as background" in notice.message for notice in found.notices)


@pytest.mark.parametrize(
    "more",
    [
        "I need it by sex.",
        "I need it for 2021 by Friday.",
        "I need it for women in 2020 for the audit.",
        "We have a meeting tomorrow and need the number for women over 65.",
    ],
)
def test_a_sentence_that_looks_like_an_aside_can_still_limit(planner, more):
    question = "How many patients have asthma?"
    assert planner.read(f"{question} {more}").definition != planner.read(question).definition


@pytest.mark.parametrize(
    ("before", "question"),
    [
        ("Dear analyst, thank you for the figures last month.", "How many patients have depression and anxiety?"),
        ("Our team fears that older patients are undertreated.", "How many patients aged 75 or over have AF?"),
        ("We plan a weight programme for people without diabetes.", "How many adults with obesity never had diabetes?"),
        ("As a model input,", "how many patients have asthma?"),
    ],
)
def test_background_that_the_question_outdoes_is_set_aside(read, before, question):
    assert read(f"{before} {question}").definition == read(question).definition


@pytest.mark.parametrize(
    "words",
    [
        "Our team fears that older patients are undertreated. How many patients have AF?",
        "Our team only wants severely ill older patients. How many patients aged 75 or over have AF?",
        "How many patients took sertraline and alprazolam in 2021? Doesn't have to be the same day.",
    ],
)
def test_a_sentence_that_may_limit_who_is_counted_is_not(read, words):
    with pytest.raises(Declined):
        read(words)


@pytest.mark.parametrize(
    ("words", "name"),
    [("fibrillation of the atrium", "atrial fibrillation"), ("a failing heart", "heart failure"),
     ("digestive bleeding", "gastrointestinal hemorrhage")],
)  # fmt: skip
def test_a_term_is_found_in_another_form_of_its_words(read, words, name):
    assert read(f"How many patients have {words}?").definition == read(f"How many patients have {name}?").definition
