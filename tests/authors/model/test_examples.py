import pytest

from clues_core import Workbench
from clues_core.authors.model.examples import masked, starters
from tests.scripted import EVERYONE


@pytest.mark.sweep(4)
@pytest.mark.parametrize("example", starters(), ids=lambda example: example.question)
def test_each_starter_gives_the_planners_answer(endpoint, ask, example):
    question, endpoint.sql = example.question, example.sql
    for term, in_demo in {"gout": "osteoarthritis", "allopurinol": "naproxen", "omeprazole": "sumatriptan"}.items():
        question, endpoint.sql = question.replace(term, in_demo), endpoint.sql.replace(term, in_demo)
    review = ask(question, samples=2, min_cell=0)
    assert review.run.interpretations[0].opinion.agrees
    assert review.run.notices == ()  # an answer of 0 would have one


def test_terms_and_numbers_are_masked():
    assert masked("How many patients over 18 have atopic dermatitis?") == masked("how many patients over 65 have gout")


def test_the_shape_of_the_question_chooses_not_its_terms(ask):
    run = ask("How many patients took warfarin within 30 days after their first diagnosis of stroke?").run
    assert "within 90 days after" in run.model.examples[0].question
    assert run.model.examples[0].sql in run.model.calls[0].messages[0].text


def test_retrieval_can_be_switched_off(endpoint, ask):
    assert ask(examples=0).run.model.examples == ()
    assert "Example" not in endpoint.received("sql")[0].text


def test_an_approved_query_comes_first_with_terms_for_its_ids(endpoint, ask):
    with Workbench(model=None) as planner:
        approved = planner.ask("How many women have asthma?")
        planner.approve(approved.id, "1.1", "Ann", "A private note")
        planner.ask("How many women have osteoarthritis?")
    first, second = ask("How many women have migraine?").run.model.examples
    assert (first.run_id, second.run_id) == (approved.id, None)
    assert "concept_set('condition', 'asthma')" in first.sql.lower()
    assert not any(word in endpoint.received("sql")[0].text for word in ("Ann", "private note", "317009"))


def test_a_query_that_names_a_patient_is_no_example(endpoint, workbench, document):
    approved = workbench.assess(document([f"{EVERYONE} WHERE person_id IN (17, 18)"]))
    workbench.approve(approved.id, "1.1", "Ann")
    examples = workbench.ask("How many?", ["Reading a"]).run.model.examples
    assert examples
    assert not any(example.run_id for example in examples)
