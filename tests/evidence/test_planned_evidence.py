import json
from dataclasses import replace

import pytest
from scipy import stats

from clues_core.errors import Refused
from clues_core.evidence.funnel import funnel
from clues_core.evidence.impact import impact
from clues_core.records import Table
from clues_core.records.definition import Age, Has, Range, Rule
from clues_core.review.intervals import intervals
from tests.cohort.cases import AGES, AROUND, CASES, REPEATED
from tests.tiny import Patient, TinyDatabase

QUESTION = "How many patients over 18 have atopic dermatitis?"
ASTHMA = ("asthma", "2005-01-01")
AT_RISK = [
    Patient(born=1940),
    Patient([ASTHMA], born=1940, observed=(("2000-01-01", "2010-12-31"),)),
    Patient([ASTHMA], born=1990),
    Patient([ASTHMA, ("stroke", "2015-01-01")], born=1940),
    Patient([ASTHMA], born=1940),
    Patient([ASTHMA, ("stroke", "2020-06-01")], born=1940),
]


def unmasked(table):
    return table


def number(review):
    return review.answers[0].table.rows[0][0]


def finished(workbench, draft):
    return workbench.review(workbench._context.jobs.run(draft))


@pytest.mark.sweep(8)
@pytest.mark.parametrize(("patients", "question", "expected"), CASES[::3], ids=[case[1] for case in CASES[::3]])
def test_each_option_gives_what_it_gives_alone(tmp_path, patients, question, expected):
    database = TinyDatabase(tmp_path / "tiny.duckdb", patients)
    reading = database.planner.read(question)
    found = impact(database.planner, database.warehouse, reading, unmasked)
    steps = funnel(database.planner, database.warehouse, reading, unmasked).steps
    assert steps[0].persons == len(patients)
    if not found.remark:
        assert {steps[-1].persons, steps[-1].records} & set(expected[0]) or "survival" in question
        for lever in found.levers:
            for outcome in lever.outcomes:
                alone = database.rows(question, **{lever.key: outcome.value})
                assert outcome.answer == pytest.approx(alone[0][0] if alone else None)


def test_the_biggest_swing_comes_first(tmp_path):
    database = TinyDatabase(tmp_path / "tiny.duckdb", AGES)
    found = impact(
        database.planner, database.warehouse, database.planner.read("Patients over 18 with asthma"), unmasked
    )
    assert [outcome.answer for outcome in found.levers[0].outcomes] == [1, 2, 3]
    assert (found.levers[-1].key, found.levers[-1].moves) == ("observation", False)


@pytest.mark.parametrize(
    ("patients", "question", "expected"),
    [
        (REPEATED, "How many patients have kidney disease?", [(1, 4), (1, 4)]),
        (AROUND, "What percentage of patients with stroke took heparin afterwards?", [(4, 4), (3, 4), (3, 4), (2, 3)]),
        (AROUND, "How many heparin prescriptions were there before a stroke?", [(4, 5), (4, 5), (1, 1)]),
    ],
)
def test_the_funnel_shows_persons_and_records(tmp_path, patients, question, expected):
    database = TinyDatabase(tmp_path / "tiny.duckdb", patients)
    found = funnel(database.planner, database.warehouse, database.planner.read(question), unmasked)
    assert [(step.persons, step.records) for step in found.steps] == expected


def test_a_choice_that_keeps_the_total_can_move_the_breakdown(workbench):
    workbench.settings = workbench.settings.model_copy(update={"min_cell": 0})
    review = workbench.ask("How many patients took metformin by year and sex?")
    lever = workbench.evidence.impact(review.id, 0).levers[0]
    own, other = lever.outcomes
    assert (lever.moves, own.answer, own.change) == (True, other.answer, None)
    child = finished(workbench, workbench.evidence.choose(review.id, 0, lever.key, other.value))
    labels = tuple(value for _, value in other.change.row)
    assert (*labels, other.change.before) in review.answers[0].table.rows
    assert (*labels, other.change.after) in child.answers[0].table.rows
    assert other.change.size > 0


def test_a_curve_has_its_impact_with_masking_on(workbench):
    review = workbench.ask("Survival after heart failure")
    assert workbench.evidence.impact(review.id, 0).unit == "percent surviving"


def test_attrition_ends_in_those_at_risk(tmp_path):
    database = TinyDatabase(tmp_path / "tiny.duckdb", AT_RISK)
    reading = database.planner.read("Incidence of stroke in 2020 in patients with asthma")
    whole = reading.definition
    rules = (Rule(Age((Range(65),), "yearly"), "Elderly"), Rule(Has(whole.cohort.entry.events[0]), "Asthmatic"))
    cohort = replace(whole.cohort, rules=rules)
    found = funnel(
        database.planner, database.warehouse, reading.replace(definition=whole.replace(cohort=cohort)), unmasked
    )
    assert [step.persons for step in found.steps] == [6, 5, 5, 4, 3, 2, 1]
    assert [step.label.split(":")[0] for step in found.steps[2:]] == [
        "Asthmatic",
        "… who are under observation in the period once follow-up starts",
        "Elderly",
        "At risk",
        "Numerator",
    ]


def test_compare_names_the_condition_that_moves_the_number(workbench, document):
    review = workbench.ask("How many patients with type 2 diabetes are taking metformin?")
    effects = workbench.inspection.effects(review.id, "1.1", "2.1")
    assert set(effects) == set(workbench.compare(review.id, "1.1", "2.1").meaning)
    assert {("still running" in text, effect) for text, effect in effects.items()} == {(True, "whole"), (False, "none")}
    everyone = "SELECT COUNT(*) FROM person"
    fewer = f"{everyone} WHERE year_of_birth > 1800 AND year_of_birth % 2 = 0 AND gender_concept_id = 8532"
    effects = workbench.inspection.effects(workbench.assess(document([everyone, fewer])).id, "1.1", "1.2")
    assert sorted(effects.values()) == ["none", "some", "some"]


def test_a_share_and_its_count_are_different_answers_to_rival_readings(workbench, document):
    women = "COUNT(CASE WHEN gender_concept_id = 8532 THEN 1 END)"
    count, share = f"SELECT {women} AS n FROM person", f"SELECT {women} AS n, {women} / COUNT(*) AS share FROM person"
    review = workbench.assess(document([count, share], [share]))
    assert review.run.assessment.w_rr[0][1:] == (1, pytest.approx(0.1))
    assert "same-answer" not in [notice.code for notice in review.run.notices]


def test_small_cells_are_masked_in_every_figure(workbench):
    workbench.settings = workbench.settings.model_copy(update={"min_cell": 1000})
    run = workbench.ask(QUESTION).id
    assert {o.answer for lever in workbench.evidence.impact(run, 0).levers for o in lever.outcomes} == {"<1000"}
    assert workbench.evidence.funnel(run, 0).steps[-1].persons == "<1000"
    (term,) = workbench.evidence.editable(run)
    assert workbench.evidence.concepts(workbench.evidence.as_set(term))[0].patients == "<1000"


def test_a_choice_makes_a_child_run_and_a_default_is_not_asked_again(workbench):
    parent = workbench.ask(QUESTION)
    lever = next(lever for lever in workbench.evidence.impact(parent.id, 0).levers if lever.key == "age_at")
    child = finished(workbench, workbench.evidence.choose(parent.id, 0, "age_at", "end"))
    assert (child.run.parent, number(child)) == (parent.id, lever.outcomes[-1].answer)
    workbench.definitions.set_default("age_at", "end")
    again = workbench.ask(QUESTION)
    assert (len(again.answers), number(again)) == (1, number(child))
    assert workbench.evidence.funnel(parent.id, 0).steps[-1].persons == number(parent)
    with pytest.raises(Refused, match="cannot be"):
        workbench.definitions.set_default("age_at", "never")


def test_an_edited_set_serves_a_rerun_a_question_and_free_sql(workbench, document):
    parent = workbench.ask("How many patients have atopic dermatitis?")
    evidence = workbench.evidence
    (term,) = evidence.editable(parent.id)
    named, child, *_ = evidence.concepts(evidence.as_set(term))
    assert (named.role, child.role) == ("named", "descendant")
    assert any(code.startswith("ICD10CM L20") for code in named.source_codes)
    only_child = evidence.as_set(term, drop=set(term.concept_ids) - {child.concept.id})
    assert number(finished(workbench, evidence.rerun_with(parent.id, only_child))) == child.patients
    assert number(workbench.ask(parent.run.question)) == number(parent)

    asthma = evidence.search("asthma", "condition")[0]
    workbench.definitions.save(evidence.as_set(term, add=[asthma.concept.id]), "Atopy (team)")
    either = number(workbench.ask("How many patients have atopic dermatitis or asthma?"))
    assert number(workbench.ask("How many patients have “atopy (team)”?")) == either
    sql = (
        "SELECT COUNT(DISTINCT person_id) FROM condition_occurrence WHERE condition_concept_id IN "
        "(concept_set('condition', 'Atopy (team)'))"
    )
    assert number(workbench.assess(document([sql]))) == either
    with pytest.raises(Refused, match="holds no concept"):
        evidence.rerun_with(parent.id, evidence.as_set(term, drop=term.concept_ids))


def test_atlas_json_comes_back_as_it_went(workbench):
    (term,) = workbench.evidence.editable(workbench.ask("How many patients have atopic dermatitis?").id)
    original = workbench.evidence.as_set(term, drop=[max(term.concept_ids)])
    text = workbench.definitions.export_atlas(original)
    assert [(i["isExcluded"], i["includeDescendants"]) for i in json.loads(text)["items"]] == [
        (False, True),
        (True, False),
    ]
    wrapped = json.dumps({"id": 0, "name": "x", "expression": json.loads(text)}).encode("utf-16")
    assert workbench.definitions.import_atlas(wrapped, "eczema codes").items == original.items
    for bad, cause in [
        (text, "already named"),
        ('{"items": [{"concept": {"CONCEPT_ID": 7}}]}', "None of the"),
        ("{}", "items"),
    ]:
        with pytest.raises(Refused, match=cause):
            workbench.definitions.import_atlas(bad, "Eczema Codes")


def test_intervals_agree_with_scipy():
    kinds = ("ratio", "count", "count")
    share = Table(
        columns=("percent", "numerator", "denominator"),
        kinds=kinds,
        rows=((25.0, 10, 40), (0.0, 0, 9), ("masked", "<5", 9)),
    )
    expected = [stats.binomtest(k, n).proportion_ci(method="wilson") for k, n in ((10, 40), (0, 9))]
    assert intervals(share) == (*(pytest.approx((100 * low, 100 * high)) for low, high in expected), None)
    rate = Table(columns=("per_1000_person_years", "events", "person_years"), kinds=kinds, rows=((5.0, 10, 2000.0),))
    assert intervals(rate)[0] == pytest.approx((stats.chi2.ppf(0.025, 20) / 4, stats.chi2.ppf(0.975, 22) / 4))


def test_a_record_without_a_date_counts_in_the_evidence_as_in_the_answer(tmp_path):
    db = TinyDatabase(tmp_path / "undated.duckdb", [Patient([ASTHMA]), Patient([("asthma", None)]), Patient()])
    reading = db.planner.read("How many patients have asthma?")
    assert db.rows("How many patients have asthma?") == [[2]]
    assert funnel(db.planner, db.warehouse, reading, unmasked).steps[-1].persons == 2


def test_kept_figures_follow_a_raised_limit_for_small_cells(workbench):
    review = workbench.ask("How many patients have asthma?")
    assert isinstance(workbench.evidence.funnel(review.id, 0).steps[-1].persons, int)
    workbench.settings = workbench.settings.model_copy(update={"min_cell": 1000})
    assert workbench.evidence.funnel(review.id, 0).steps[-1].persons == "<1000"
