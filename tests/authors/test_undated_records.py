"""Records with no time of their own beside an index, and the small words that tie two records together."""

import shutil

import duckdb
import pytest

from clues_core.errors import Declined
from tests.authors.test_planner import opened


@pytest.fixture(scope="module")
def planner(demo_database):
    return opened(demo_database)[0]


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("What percentage of patients admitted for GI bleed were taking warfarin?", "warfarin still running at entry"),
        ("How many patients who had a hip fracture were on prednisone?", "prednisone still running at"),
        ("How many patients who died in 2020 were on warfarin?", "warfarin still running at"),
        ("What percentage of patients hospitalized for MI underwent PCI?", "intervention during entry"),
        ("What percentage of new users of warfarin had a GI bleed?", "hemorrhage after entry"),
        ("What percentage of patients with a first MI had been on a statin?", "statins before their first"),
        ("What is the incidence of GI bleed in new users of warfarin without CKD?", "disease on or before entry"),
        ("What is the 1-year mortality after MI in patients on a statin?", "statins still running at"),
        ("How many patients were treated for pneumonia with azithromycin?", "azithromycin 0 to 30 days after any"),
        ("How many patients had AKI requiring dialysis?", "dialysis 0 to 30 days after any"),
    ],
)
def test_an_undated_record_hangs_from_the_index_and_ever_is_a_rival(planner, question, said):
    first, *rivals = planner.interpret(question, 6)
    assert said in first.text
    assert any(said not in rival.text for rival in rivals)
    assert planner.read(first.text).definition == first.definition


@pytest.mark.parametrize(
    "question",
    [
        "What percentage of new users of warfarin ever had a GI bleed?",
        "Roughly what percentage of patients admitted for GI bleed were ever on warfarin?",
        "What percentage of patients with an anxiety disorder were on sertraline?",
        "How many patients with diabetes were treated with metformin?",
        "Roughly how many new users of warfarin with a GI bleed do we have?",
    ],
)
def test_without_an_index_or_with_ever_the_whole_history_counts(planner, question):
    assert not any(word in planner.read(question).text for word in ("after", "before", "running", "during"))


def test_those_on_a_drug_at_admission_are_as_in_separate_sql(workbench, demo_database, tmp_path):
    question = "How many patients hospitalized for pneumonia were on lisinopril?"
    sql = """
        with stay as (
            select v.person_id, min(visit_start_date) as day from visit_occurrence v
            join condition_occurrence using (visit_occurrence_id)
            join concept_ancestor on descendant_concept_id = condition_concept_id and ancestor_concept_id = 255848
            where visit_concept_id = 9201 group by 1)
        select count(distinct person_id) from stay join drug_exposure using (person_id)
        join concept_ancestor on descendant_concept_id = drug_concept_id and ancestor_concept_id = 1308216
        where day between drug_exposure_start_date and drug_exposure_end_date"""
    with duckdb.connect(shutil.copy(demo_database, tmp_path / "own.duckdb")) as db:
        ((expected,),) = db.sql(sql).fetchall()
    assert expected
    assert workbench.ask(question).answers[0].table.rows == ((expected,),)


@pytest.mark.parametrize(
    ("words", "plain"),
    [
        ("How many patients progressed from CKD stage 3 to ESRD?",
         "How many patients with CKD stage 3 developed ESRD after their first CKD stage 3?"),
        ("How many patients went from metformin to insulin?", "How many patients switched from metformin to insulin?"),
        ("How many patients were not diagnosed with AF until after their stroke?",
         "How many patients had a first diagnosis of AF after their stroke?"),
        ("How many patients took aspirin with warfarin?", "How many patients took aspirin together with warfarin?"),
        ("How many new users of metformin had stroke and heart failure at baseline?",
         "How many new users of metformin had stroke at baseline and heart failure at baseline?"),
        ("How many new users of metformin had a baseline HbA1c above 8 and BMI over 30?",
         "How many new users of metformin had a baseline HbA1c above 8 and a baseline BMI over 30?"),
        ("Among patients with a prior MI, what percentage had a statin prescription in 2020?",
         "Among patients with a history of MI, what percentage had a statin prescription in 2020?"),
        ("How many patients had prevalent heart failure in 2020?",
         "How many patients were living with heart failure in 2020?"),
        ("How many patients had a single admission in 2020?", "How many patients had exactly 1 admission in 2020?"),
        ("How many patients have diabetes based on HbA1c above 6.5?", "How many patients have an HbA1c above 6.5?"),
        ("Using each person's latest measurement, what is the mean BMI?", "What is the mean last BMI?"),
        ("Describe the baseline characteristics of patients at their first AF diagnosis.",
         "How many patients had a first diagnosis of AF?"),
        ("What do adalimumab starters and etanercept starters look like at baseline?",
         "How many new users of adalimumab versus etanercept?"),
    ],
)  # fmt: skip
def test_the_words_mean_the_plain_ones(planner, words, plain):
    assert planner.read(words).definition == planner.read(plain).definition


@pytest.mark.parametrize(
    "question",
    [
        "How many patients had warfarin-related GI bleed?",
        "How many patients had anaphylaxis to amoxicillin?",
        "How many patients got apixaban in place of warfarin?",
        "How many patients are at risk of stroke?",
        "How many patients continued warfarin after a GI bleed?",
        "How many adults were diagnosed with asthma as children?",
        "How many patients with non-ischemic stroke?",
        "How many patients survived their MI?",
        "How many patients were on metformin for the whole of 2020?",
        "How many patients had influenza in 2 different years?",
        "How long before MI did patients start a statin?",
        "What is the mean HbA1c 6 months after starting metformin?",
    ],
)
def test_a_tie_that_the_data_cannot_show_is_declined(planner, question):
    with pytest.raises(Declined):
        planner.read(question)


def test_risk_among_those_with_two_illnesses_starts_with_the_second(planner):
    found = planner.read("What is the 1-year risk of stroke in hypertensive patients with AF?")
    assert found.definition.measure.start.qualified


def test_two_kinds_of_stay_are_as_long_side_by_side_as_apart(workbench):
    asked = "Mean length of stay for {} admissions"
    both = workbench.ask(asked.format("pneumonia admissions versus heart failure")).answers[0].table.rows
    apart = [workbench.ask(asked.format(name)).answers[0].table.rows[0] for name in ("pneumonia", "heart failure")]
    assert [row[1:] for row in both] == apart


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
    ],
)  # fmt: skip
def test_a_follow_up_counts_from_the_first_record(planner, question, follow_up, plain):
    changed = planner.follow_up(follow_up, planner.read(question), 1)[0]
    assert changed.definition == planner.read(plain).definition
