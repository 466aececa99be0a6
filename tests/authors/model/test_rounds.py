import json

import pytest

from clues_core import Refused, Workbench
from tests.scripted import EVERYONE


def step(score, *candidates):
    return {"ambiguities": ["which date"] if score else [], "score": score, "candidates": list(candidates)}


def in_turn(*replies):
    return lambda request: replies[request.number - 1]


def texts(made):
    return [reading.text for reading in made.interpretations]


def test_the_refined_favourite_goes_on_with_its_first_rivals(endpoint, workbench):
    endpoint.interpret = in_turn(step(0.8, "A", "B", "C", "D"), step(0.3, "A1", "A2"), step(0.05, "A1, reworded"))
    draft = workbench.propose("Q?")
    assert texts(draft) == ["A1", "B", "C"]
    assert [(made.text, made.score) for made in draft.rounds] == [("Q?", 0.8), ("A", 0.3), ("A1", 0.05)]
    assert {request.kind for request in endpoint.requests} == {"interpret"}
    assert workbench.draft(draft.id) == draft


def test_a_three_by_three_question_takes_at_most_14_calls(endpoint, ask):
    endpoint.interpret = lambda request: step(0.9, f"A{request.number}", "B", "C")
    endpoint.sql = lambda request: f"{EVERYONE} WHERE year_of_birth > {1900 + ord(request.last[-1])}"
    review = ask("Q?", [])
    assert texts(review.run) == ["A3", "B", "C"]
    assert len(endpoint.requests) == len(review.run.model.calls) == 14
    assert (review.run.assessment.placement.regime, review.status) == ("II", "needs-clarification")


def test_a_clear_question_takes_one_round(endpoint, workbench):
    endpoint.interpret = f"Here you are:\n```json\n{json.dumps(step(0.0, 'Q?', 'q'))}\n```"
    assert texts(workbench.propose("Q?")) == ["Q?"]
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize("reply", ["No idea.", step(7, "A"), step(0.5), step(float("nan"), "A"), step(0.5, 3)])
def test_an_unusable_round_never_passes_for_a_clear_question(endpoint, ask, reply):
    endpoint.interpret = reply
    review = ask("Q?", [])
    assert (texts(review.run), review.status) == (["Q?"], "needs-review")
    assert "clear" not in review.verdict.headline
    assert len(endpoint.received("interpret")) == 2


def test_ambiguity_without_a_rival_goes_to_review(endpoint, ask):
    endpoint.interpret = step(0.8, "A", "a.")
    assert [(n.code, n.note) for n in ask("Q?", []).run.notices] == [("ambiguity-not-measured", False)]


def test_disambiguation_can_be_switched_off(endpoint, ask):
    review = ask("Q?", [], disambiguate=False)
    assert (texts(review.run), review.status) == (["Q?"], "answered")
    assert {request.kind for request in endpoint.requests} == {"sql", "define"}
    assert "clear" not in review.verdict.headline


def test_edits_cost_no_call_and_are_what_the_model_is_given(endpoint, workbench):
    endpoint.interpret = in_turn(step(0.8, "A", "B"), step(0))
    draft = workbench.propose("Q?")
    workbench.edit_interpretation(draft.id, 1, "Words that no grammar reads")
    assert texts(workbench.add_interpretation(draft.id, "C")) == ["A", "Words that no grammar reads", "C"]
    assert len(endpoint.requests) == 2


def test_the_teams_defaults_are_in_both_prompts(endpoint, ask, monkeypatch):
    monkeypatch.setenv("CLUES_DEFAULTS", "case_definition=two, elderly=75")
    ask("Q?", [])
    assert all("At least two records" in r.text and "75 or older" in r.text for r in endpoint.requests)
    with Workbench(defaults="elderly=80") as workbench, pytest.raises(Refused, match="65, 75"):
        workbench.propose("Q?")
