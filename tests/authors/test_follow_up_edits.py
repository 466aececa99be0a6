"""A follow-up gives what the whole question would, or is declined."""

import pytest

from clues_core.errors import Declined


@pytest.mark.parametrize(
    ("question", "follow_up", "plain"),
    [
        ("How many patients have AF?", "what was their average age at first diagnosis?",
         "What is the mean age at first diagnosis of AF?"),
        ("How many patients have colon cancer?", "how many died within a year of first diagnosis?",
         "How many patients died within a year of their first colon cancer diagnosis?"),
        ("How many patients took dupilumab?", "show it by year of first use",
         "How many patients took dupilumab, by year of their first dupilumab?"),
        ("How many patients had anemia in 2021?", "extend it to 2019 through 2022",
         "How many patients had anemia from 2019 to 2022?"),
        ("How many patients had anemia in 2021?", "extend that back to 2019",
         "How many patients had anemia from 2019 to 2021?"),
        ("How many patients had a stroke since 2015?", "and before 2020",
         "How many patients had a stroke from 2015 to 2019?"),
        ("How many patients with COPD had an ER visit?", "in 2020",
         "How many patients with COPD had an ER visit in 2020?"),
        ("How many patients with asthma had an HbA1c above 8?", "in 2023",
         "How many patients with asthma had an HbA1c above 8 in 2023?"),
        ("How many patients had at least 2 HbA1c above 9?", "what about above 8",
         "How many patients had at least 2 HbA1c above 8?"),
        ("How many women have asthma?", "how many men?", "How many men have asthma?"),
        ("How many women have asthma?", "men too", "How many patients have asthma?"),
        ("How many patients aged 40 to 75 have asthma?", "up to age 80",
         "How many patients aged 40 to 80 have asthma?"),
        ("What is the incidence of stroke in patients with AF?", "what about in diabetics?",
         "What is the incidence of stroke in diabetics?"),
    ],
)  # fmt: skip
def test_a_follow_up_gives_the_whole_question(planner, question, follow_up, plain):
    changed = planner.follow_up(follow_up, planner.read(question), 1)[0]
    assert changed.definition == planner.read(plain).definition


@pytest.mark.parametrize(
    ("question", "follow_up"),
    [
        ("How many patients have asthma but not COPD?", "also heart failure"),
        ("How many patients have asthma or COPD?", "drop COPD"),
        ("How many patients with AF are on warfarin?", "how many aren't on any anticoagulant?"),
    ],
)
def test_a_follow_up_that_could_turn_a_rule_round_is_declined(planner, question, follow_up):
    with pytest.raises(Declined):
        planner.follow_up(follow_up, planner.read(question), 1)


@pytest.mark.parametrize("follow_up", ["in", "what about"])
def test_a_follow_up_that_says_nothing_is_declined(planner, follow_up):
    with pytest.raises(Declined, match="what to change"):
        planner.follow_up(follow_up, planner.read("How many patients have asthma?"), 1)


def test_an_illness_left_out_of_a_count_of_visits_could_be_their_reason_or_the_patients(planner):
    earlier = planner.read("How many admissions were there in 2020?")
    with pytest.raises(Declined, match="those visits"):
        planner.follow_up("exclude pneumonia", earlier, 1)
    assert "no diagnosis of pneumonia" in planner.follow_up("exclude patients with pneumonia", earlier, 1)[0].text
