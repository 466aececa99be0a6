"""Samples that agree and are wrong: each must send the run to review."""

import pytest

from tests.scripted import EVERYONE

QUESTION = "How many patients have asthma?"


def counting(test, what="DISTINCT person_id", table="condition_occurrence"):
    return f"SELECT COUNT({what}) AS n FROM {table} WHERE {test}"


def having(term, domain="condition"):
    return f"condition_concept_id IN (concept_set('{domain}', '{term}'))"


def warnings(review):
    """Those of the model's own checks. The logic checks, which every author gets, catch some of these too."""
    return {notice.code for notice in review.run.notices if not notice.note} - {"logic"}


def test_a_right_query_is_bound_checked_and_answered(endpoint, ask):
    endpoint.sql = counting(having("asthma"))
    review = ask(QUESTION)
    (reading,) = review.run.interpretations
    assert (review.status, review.run.notices, reading.opinion.agrees) == ("answered", (), True)
    assert str(reading.terms[0].concepts[0].id) in review.sample("1.1").sql
    assert "concept_set" in review.sample("1.1").attempts[0].sql


def test_the_planner_catches_records_counted_as_patients(endpoint, ask):
    endpoint.sql = counting(having("asthma"), "*")
    review = ask(QUESTION)
    assert (review.run.assessment.placement.regime, review.status) == ("I", "needs-review")
    assert warnings(review) == {"planner-disagrees"}
    assert review.run.interpretations[0].opinion.sample.result.rows < review.answers[0].table.rows
    assert warnings(ask(QUESTION, second_opinion=False)) == set()


def test_the_planner_reads_the_question_where_the_models_wording_is_beyond_it(endpoint, ask):
    endpoint.interpret = {"ambiguities": [], "score": 0, "candidates": ["Sleuth out whoever suffers from asthma."]}
    endpoint.sql = counting(having("asthma"), "*")
    assert warnings(ask(QUESTION, [])) == {"planner-disagrees"}


def test_the_planners_answer_is_masked_too(endpoint, ask):
    opinion = ask(QUESTION, min_cell=1_000).run.interpretations[0].opinion
    assert opinion.sample.result.rows == (("<1000",),)


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ("SELECT 1234 AS patients", "no-table"),
        (counting("condition_concept_id <> 999999999"), "literal-ids"),
        (counting("condition_concept_id = 201826"), "literal-ids"),  # type 2 diabetes
        (counting(f"{having('metformin', 'drug')} OR person_id > 9"), "wrong-domain"),
        (f"{EVERYONE} WHERE YEAR(CURRENT_DATE) - year_of_birth > 18", "clock"),
        (f"{EVERYONE} WHERE YEAR(NOW()) - year_of_birth > 18", "clock"),
        (f"{EVERYONE} WHERE person_id NOT IN (SELECT person_id FROM device_exposure)", "empty-table"),
        (f"```sql\n{EVERYONE}", "unfinished-reply"),
    ],
)
def test_a_plausible_number_from_a_doubtful_query_is_flagged(endpoint, ask, reply, code):
    endpoint.sql = reply
    review = ask("Sleuth out whoever has asthma.")
    assert review.answers[0].agreeing == 3
    assert (warnings(review), review.status) == ({code}, "needs-review")


@pytest.mark.parametrize("repair", [counting(having("asthma")), EVERYONE])
def test_a_repair_may_not_quietly_swap_or_drop_an_unknown_term(endpoint, ask, repair):
    endpoint.sql, endpoint.repair = counting(having("dragon pox")), repair
    assert warnings(ask("How many patients have dragon pox?")) == {"other-term"}


def test_a_term_copied_from_an_example_is_flagged(endpoint, ask):
    endpoint.sql = counting(having("obesity"))
    assert warnings(ask("How many patients have both dragon pox and asthma?")) == {"other-term"}


def test_a_synonym_is_not_another_term(endpoint, ask):
    endpoint.sql = counting(having("myocardial infarction"))
    assert ask("Sleuth out whoever had a heart attack.").run.notices == ()


def test_the_same_sql_for_two_meanings_is_mode_collapse(ask):
    assert warnings(ask(interpretations=["Patients", "Records"])) == {"mode-collapse"}


def test_agreement_at_temperature_zero_is_no_evidence(ask):
    assert warnings(ask(temperature=0)) == {"temperature"}


def test_an_ingredient_is_found_without_a_hierarchy(endpoint, ask, public_data):
    endpoint.sql = counting("drug_concept_id IN (concept_set('drug', 'metformin'))", table="drug_exposure")
    review = ask("Sleuth out whoever took metformin.", database=public_data / "synthea_1k")
    assert review.answers[0].table.rows[0][0] > 0
    assert warnings(review) == {"no-hierarchy"}
