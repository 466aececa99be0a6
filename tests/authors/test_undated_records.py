"""Records with no time of their own beside an index, and the small words that tie two records together."""

import shutil

import duckdb
import pytest

from clues_core.errors import Declined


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


def test_those_on_a_drug_when_they_fell_ill_are_as_in_separate_sql(workbench, demo_database, tmp_path):
    question = "How many patients who had acute bronchitis were on amoxicillin?"
    sql = """
        with kind as (
            select lower(concept_name) as name, descendant_concept_id as id
            from concept join concept_ancestor on ancestor_concept_id = concept_id),
        ill as (
            select person_id, min(condition_start_date) as day from condition_occurrence
            join kind on id = condition_concept_id and name = 'acute bronchitis' group by 1)
        select count(distinct person_id) from ill join drug_exposure using (person_id)
        join kind on id = drug_concept_id and name = 'amoxicillin'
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
        "What is the mean HbA1c 6 months after starting metformin?",
    ],
)
def test_a_tie_that_the_data_cannot_show_is_declined(planner, question):
    with pytest.raises(Declined):
        planner.read(question)


def test_risk_among_those_with_two_illnesses_starts_with_the_second(planner):
    found = planner.read("What is the 1-year risk of stroke in hypertensive patients with AF?")
    assert found.definition.measure.start.qualified


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("Incidence of stroke in new users of apixaban with no stroke in the past year", "0 to 365 days before entry"),
        ("Among new users of apixaban, what proportion had a recent hospitalisation?", "0 to 365 days before entry"),
        ("Inclusion:\n- Started apixaban\nExclusion:\n- GI bleed within 6 months", "0 to 180 days before entry"),
        ("Inclusion:\n- Asthma\nExclusion:\n- GI bleed within 12 months", "hemorrhage in 2024"),
        ("How many patients with AF started apixaban or warfarin in the last 2 years?", "from 2023 to 2024"),
        ("how many diabetics haven't had an A1c in 12 months", "in 2024"),
    ],
)
def test_the_past_is_counted_back_from_the_index_where_there_is_one(planner, question, said):
    assert said in planner.read(question).text


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("What percentage of diabetics who had an MI died within 30 days?", "of myocardial infarction."),
        ("How many AF patients on warfarin had a GI bleed within 90 days?", "first prescription of warfarin."),
        ("What is the 1-year risk of stroke among new users of warfarin from 2015 to 2018?", "days from 2015 to 2018"),
        ("What share of warfarin starters died or were hospitalised for GI bleed within 1 year?", "died 0 to 365 days"),
        ("What is the incidence proportion of type 2 diabetes in 2020?", "mellitus in 2019 or earlier"),
        ("What is the in-hospital mortality after CABG?", "died during entry"),
        ("What share of heart failure patients had an ER visit within 7 days of discharge?", "after the end of entry"),
        ("What percentage of patients had an HbA1c above 9 at diabetes diagnosis?", "Entry: their earliest diagnosis"),
        ("What share of statin initiators had 2 prescriptions in the first 6 months?", "0 to 180 days after entry"),
        ("What is the incidence of dementia in new users of sertraline with a 1-year lag?", "365 days after entry"),
        ("Incidence of stroke in AF patients until warfarin initiation", "Censor: at a prescription of warfarin"),
        ("Inclusion:\n- Asthma\nExclusion:\n- BMI < 18 or > 40", "[Ratio]” above 40"),
        ("Inclusion:\n- Men over 50 or women over 60\n- Asthma", "or (are female and were aged over 60"),
        ("How many patients have psoriasis? This is for our 2023 annual report.", "diagnosis of psoriasis."),
    ],
)  # fmt: skip
def test_a_time_goes_to_what_happened_and_not_to_the_illness_behind_it(planner, question, said):
    assert said in planner.read(question).text
