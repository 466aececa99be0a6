import pytest

from clues_core.errors import Declined
from tests.cohort.cases import AGES, AROUND, CASES, EXPOSED, LABS, rounded
from tests.tiny import Patient


@pytest.mark.sweep(3)
@pytest.mark.parametrize(("patients", "question", "expected"), CASES, ids=[case[1] for case in CASES])
def test_answer_and_its_description(tiny, patients, question, expected):
    database = tiny(*patients)
    assert rounded(database.rows(question)) == expected
    for reading in database.planner.interpret(question):
        again = database.planner.read(reading.text)
        assert again.definition == reading.definition
        assert not any(decision.open for decision in again.decisions)


def test_age_convention_is_stated(tiny):
    reading = tiny(*AGES).planner.read("How many patients 18 or older have asthma?")
    assert any("year of birth" in decision.chosen for decision in reading.decisions)


@pytest.mark.parametrize(
    ("question", "decision", "expected"),
    [
        ("How many patients had a stroke?", {"case_definition": "two"}, 1),
        ("How many patients took heparin before their stroke?", {"index": "any"}, 2),
        ("How many patients took heparin before their stroke?", {"same_day": "in"}, 2),
        ("How many patients took heparin within 30 days after their stroke?", {"window_edge": "out"}, 1),
        ("How many patients with stroke took heparin before diagnosis in 2012?", {"period_of": "outer"}, 0),
        ("How many patients with stroke took heparin before diagnosis in 2012?", {"period_of": "anchor"}, 1),
    ],
)
def test_a_decision_changes_who_is_counted(tiny, question, decision, expected):
    assert tiny(*AROUND).rows(question, **decision) == [[expected]]


def test_prevalence_can_count_only_those_with_a_record_in_each_year(tiny):
    rows = tiny(*AGES).rows("Annual prevalence of asthma from 2018 to 2020", prevalent="recorded")
    assert rows == [[2018, 25.0, 1, 4], [2019, 25.0, 1, 4], [2020, 0.0, 0, 4]]


def test_records_outside_observation_can_be_ignored(tiny):
    database = tiny(Patient([("stroke", "1990-01-01")]), Patient([("stroke", "2001-01-01")]))
    assert database.rows("How many patients had a stroke?") == [[2]]
    assert database.rows("How many patients had a stroke?", observation="yes") == [[1]]


def test_a_team_default_closes_a_decision_and_descriptions_keep_their_meaning(tiny):
    database = tiny(*AGES, team={"age_at": "end", "case_definition": "two"})
    (reading,) = database.planner.interpret("How many patients over 18 have asthma?")
    assert database.rows(reading.text) == [[1]]
    assert database.rows(database.planner.decide(reading, "case_definition", "one").text) == [[3]]


@pytest.mark.parametrize(
    ("question", "table"),
    [("How many patients died?", "death"), ("How many patients had an appendectomy?", "procedure_occurrence")],
)
def test_an_empty_table_is_no_zero(tiny, question, table):
    with pytest.raises(Declined, match=table):
        tiny(*AROUND).rows(question)


def test_a_missing_hierarchy_is_a_warning(tiny):
    database = tiny(*AGES, *EXPOSED, hierarchy=False)
    (notice,) = database.planner.read("How many patients have asthma?").notices
    assert (notice.code, notice.note) == ("no-hierarchy", False)
    assert "childhood asthma" in notice.message
    assert database.rows("How many aspirin prescriptions are there?") == [[5]]


@pytest.mark.parametrize(
    "question",
    [
        "How many patients had more than 2 strokes per year?",
        "How many patients took at least 2 different drugs per year?",
        "How many patients with stroke survived 1 year after their stroke in 2010?",
        "How many patients had 2 strokes in the same year?",
        "How many patients have asthma besides stroke?",
        "How many patients took any drug other than aspirin?",
        "How many patients took a second aspirin?",
        "How many patients were adherent to aspirin after their stroke?",
        "How many patients had an HbA1c test that went well over 9?",
        "How do patients with asthma die?",
        "Compare patients with asthma and stroke",
    ],
)
def test_a_wording_that_only_looks_like_a_known_one_is_declined(tiny, question):
    with pytest.raises(Declined):
        tiny(*AROUND, *LABS).planner.read(question)
