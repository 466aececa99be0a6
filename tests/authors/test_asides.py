"""Sentences beside a question that say nothing of who is counted."""

import pytest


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
