"""A model whose samples always agree: the workbench's own rivals, definitions and terms stand against it."""

import io
import json
import zipfile
from importlib.resources import files

import pytest

from clues_core import Refused, Workbench
from clues_core.authors.model.examples import nearest
from clues_core.authors.model.schema import compact
from clues_core.errors import Declined
from tests.scripted import rates

OPEN = "How many patients over 18 have asthma?"
STATED = "How many patients were over 18 at their first diagnosis of asthma?"
BEYOND = "How many patients over 18 have asthma, taking age on the day it was first noted?"
ADULTS = """WITH onset AS (SELECT person_id, MIN(condition_start_date) AS day FROM condition_occurrence
WHERE condition_concept_id IN (concept_set('condition', 'asthma')) GROUP BY person_id)
SELECT COUNT(*) AS patients FROM person JOIN onset USING (person_id) WHERE YEAR(day) - year_of_birth > 18"""


def warnings(review):
    return {notice.code for notice in review.run.notices if not notice.note}


def defines(text):
    return {"definitions": [{"meaning": 1, "definition": text}]}


@pytest.fixture
def confident(endpoint):
    endpoint.sql, endpoint.judge = ADULTS, rates(1)
    return endpoint


def test_an_open_question_gets_our_rivals_whatever_the_model_and_its_judge_say(confident, ask):
    review = ask(OPEN, [])
    assert [reading.ours for reading in review.run.interpretations] == [False, True, True]
    assert (review.status, warnings(review) >= {"mode-collapse"}) == ("needs-review", True)
    assert len(confident.requests) <= 14


@pytest.mark.parametrize(
    ("question", "candidates", "places"),
    [(OPEN, [], 1), (OPEN, ["Foo.", "Bar.", "Baz."], 3), ("How many zorbly patients over 18 have asthma?", [], 3)],
)
def test_an_open_decision_without_a_place_is_a_warning(confident, question, candidates, places):
    confident.interpret = {"ambiguities": [], "score": 0, "candidates": candidates}
    with Workbench(interpretations=places) as workbench:
        review = workbench.ask(question)
    assert (warnings(review), review.status) == ({"left-open"}, "needs-review")


def test_a_fully_stated_question_is_answered_and_so_is_a_chosen_reading(confident, workbench):
    assert workbench.ask(STATED).status == "answered"
    draft = workbench.propose(OPEN)
    for _ in range(2):
        workbench.remove_interpretation(draft.id, 1)
    assert workbench.run(draft.id).status == "answered"


def test_a_large_models_replies_raise_no_false_alarm(endpoint, public_data):
    cases = public_data.parent / "cases" / "model_replies.jsonl"
    if not cases.exists():
        pytest.skip("the public data has no cases beside it")
    left, warned = {}, []
    endpoint.sql = lambda request: next(left[text] for text in left if request.last.strip().endswith(text)).pop()
    with Workbench(database=public_data / "demo_v1") as workbench:
        for case in map(json.loads, cases.read_text(encoding="utf-8").splitlines()):
            if "DOAC" in case["question"]:
                continue  # these replies name a term that the vocabulary lacks, and rightly fail
            left = {one["text"]: one["replies"] for one in case["interpretations"]}
            review = workbench.ask(case["question"], list(left))
            assert review.run.assessment.placement.regime == ("I" if len(left) == 1 else "II")
            warned += [(code, "stroke within 5 years" in case["question"]) for code in warnings(review)]
    # Nearly half of these patients are not followed for five years, so this one is true.
    assert warned == [("design", True)]


def test_another_model_can_disambiguate(confident, ask):
    calls = ask(STATED, [], disambiguation_model="wiser").run.model.calls
    assert {(call.purpose, call.model) for call in calls} == {("interpret", "wiser"), ("sql", "scripted")}


def test_a_definition_that_agrees_brings_the_planners_evidence(confident, workbench):
    confident.define = defines(STATED)
    review = workbench.ask(BEYOND)
    (reading,), ((count,),) = review.run.interpretations, review.answers[0].table.rows
    assert (review.status, reading.opinion.stated, reading.opinion.agrees) == ("answered", True, True)
    assert workbench.evidence.funnel(review.id, 0).steps[-1].persons == count
    lever = next(lever for lever in workbench.evidence.impact(review.id, 0).levers if lever.moves)
    other = next(outcome for outcome in lever.outcomes if outcome.answer != count and not outcome.problem)
    assert workbench.ask("only women", after=review.id).answers[0].table.rows[0][0] < count
    names = zipfile.ZipFile(io.BytesIO(workbench.audit.package(review.id))).namelist()
    assert {"definitions/1.json", "table1/1.csv"} <= set(names)
    child = workbench.run(workbench.evidence.choose(review.id, 0, lever.key, other.value).id)
    assert child.answers[0].table.rows == ((other.answer,),)


def test_a_definition_that_disagrees_is_shown_and_not_kept(confident, workbench):
    confident.define = defines(STATED.replace("18", "40"))
    review = workbench.ask(BEYOND)
    (reading,) = review.run.interpretations
    assert (warnings(review), reading.definition) == ({"planner-disagrees"}, None)
    assert "over 40" in reading.opinion.text
    with pytest.raises(Refused, match="No definition"):
        workbench.evidence.funnel(review.id, 0)


@pytest.mark.parametrize("reply", ["No.", {"definitions": [3, {"meaning": "1"}]}, defines("Utter gibberish")])
def test_an_unusable_definition_is_no_check_and_is_not_asked_again(confident, ask, reply):
    confident.define = reply
    run = ask(BEYOND, []).run
    assert (run.interpretations[0].opinion, len(confident.received("define"))) == (None, 1)
    assert "cannot read" in run.model.unchecked[0]


def test_the_planner_reads_every_pattern_in_the_prompt(demo_database):
    text = files("clues_core.authors.model").joinpath("prompts/wordings.txt").read_text(encoding="utf-8")
    for term, here in {"gout": "asthma", "allopurinol": "metformin", "omeprazole": "warfarin"}.items():
        text = text.replace(term, here)
    with Workbench(database=demo_database) as workbench:
        assert {len(workbench.propose(wording).interpretations) for wording in text.strip().split("\n\n")} == {1}


@pytest.mark.parametrize("given", [[], ["How many patients took a thinner?"]])
def test_a_term_is_settled_once_before_any_sql(endpoint, ask, given):
    terms = [
        {"words": "thinner", "domain": "drug", "names": ["warfarin", "apixaban", "nosuchaban"]},
        {"words": "patients took", "domain": "drug", "names": []},
    ]
    endpoint.interpret, endpoint.terms = (
        {"ambiguities": [], "score": 0, "candidates": [], "terms": terms},
        {"terms": terms},
    )
    endpoint.sql = (
        "SELECT COUNT(DISTINCT person_id) AS n FROM drug_exposure "
        "WHERE drug_concept_id IN (concept_set('drug', 'thinner'))"
    )
    review = ask("How many patients took a thinner?", given)
    assert all("concept_set('drug', 'thinner')" in request.text for request in endpoint.received("sql"))
    assert (endpoint.received("repair"), warnings(review)) == ([], {"term-by-model"})
    assert "Not found: nosuchaban" in review.run.notices[0].message
    both = ask("How many patients took warfarin or apixaban?", model=None)
    assert review.answers[0].table.rows == both.answers[0].table.rows


def test_the_model_cannot_redefine_a_term_of_the_vocabulary(confident, ask):
    terms = [{"words": "asthma", "domain": "condition", "names": ["gout"]}]
    confident.interpret = {"ambiguities": [], "score": 0, "candidates": [], "terms": terms}
    review = ask(STATED, [])
    assert (review.status, "gout" in review.run.interpretations[0].terms[0].concepts[0].name.lower()) == (
        "answered",
        False,
    )


def test_with_only_definitions_no_sql_is_asked_for_and_dissent_is_scored(endpoint, ask):
    endpoint.definition = lambda request: STATED.replace("18", "40") if request.number == 2 else f"```\n{STATED}\n```"
    review = ask(BEYOND, [], model_writes="definitions")
    assert (review.run.assessment.placement.regime, review.answers[0].agreeing) == ("III", 2)
    assert {request.kind for request in endpoint.requests} == {"interpret", "definition"}


def test_a_definition_is_repaired_and_sql_in_its_place_is_never_run(endpoint, ask):
    endpoint.definition = lambda request: STATED if "was not read" in request.last else "Utter gibberish"
    review = ask(BEYOND, [], model_writes="definitions")
    assert (review.status, bool(review.run.interpretations[0].definition)) == ("answered", True)
    endpoint.definition = "SELECT COUNT(DISTINCT person_id) FROM person"
    assert not ask(BEYOND, [], model_writes="definitions").run.has_answer


def test_a_rewording_marks_what_changed_and_runs_only_once_accepted(endpoint, workbench):
    endpoint.definition = STATED.replace("18", "21")
    found = workbench.reworded(BEYOND)
    assert found.numbers == "Numbers only in the question: 18. Numbers only in the new wording: 21."
    assert any("21" in found.text[start:end] for start, end in found.added)
    assert workbench.runs() == []
    run = workbench.run(workbench.accept_rewording(found).id).run
    assert (run.author, run.question, BEYOND in run.notices[0].message) == ("planner", found.text, True)
    endpoint.definition = "Utter gibberish"
    with pytest.raises(Declined, match="no wording"):
        workbench.reworded(BEYOND)


def test_the_prompt_has_what_demographics_and_admissions_need(endpoint, ask):
    ask("How many Hispanic patients had sepsis and a dialysis in the same admission?")
    text = endpoint.received("sql")[0].text
    assert all(part in text for part in ("hispanic 38003563", "black 8516", "inpatient 262 or 9201"))
    assert "visit_occurrence_id" in text.partition("condition_occurrence(")[2].partition(")")[0]
    schema = {"person": {}, "concept": {}, "observation": {"value_as_concept_id": "INT"}}
    assert compact(schema, "a family history of gout", lambda _: True)[0]["observation"] == ["value_as_concept_id"]


def test_starters_are_in_the_warehouses_dialect(workbench):
    tables = workbench._context.database().warehouse.tables
    (example,) = nearest(
        ["How many patients took X within 90 days after their first diagnosis of Y?"], [], None, tables, "tsql", 1
    )
    assert "DATEADD" in example.sql
    assert "concept_set('drug'" in example.sql
