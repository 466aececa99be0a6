"""The fixture holds what commit 2c4b66d stored for our own questions, with the plan and the concepts that it ran."""

import gzip
import json
from datetime import date
from pathlib import Path

import pytest

from clues_core.cohort.plan import Plan
from clues_core.cohort.version1 import recover
from clues_core.errors import Declined
from clues_core.records import Concept, ConceptItem, ConceptSet, Decision, Term
from clues_core.records import definition as d

SAVED = json.loads(gzip.decompress(Path(__file__).with_name("version1.json.gz").read_bytes()))
REFUSAL = "cannot be recovered.*Ask the question again"


def node(data):
    if isinstance(data, list):
        return tuple(map(node, data))
    if not isinstance(data, dict):
        return data
    if data["is"] == "date":
        return date.fromisoformat(data["day"])
    kind = Plan if data["is"] == "Plan" else getattr(d, data["is"])
    return kind(**{name: node(value) for name, value in data.items() if name != "is"})


def recovered(saved):
    decisions = [Decision(**decision) for decision in saved["decisions"]]
    return recover(saved["text"], [Term(**stored) for stored in saved["terms"]], saved["source"], decisions)


def term(name, number=1, domain="condition", saved_as=None):
    concept = Concept(id=number, name=name, domain=domain)
    own = saved_as and ConceptSet(
        name=saved_as, domain=domain, items=(ConceptItem(concept=concept, descendants=False),)
    )
    return Term(
        text=name, domain=domain, matched_by="name", concepts=(concept,), concept_ids=(number,), concept_set=own
    )


def test_saved_work_gets_the_plan_and_the_concepts_that_it_ran_with():
    assert len(SAVED["recovered"]) >= 300
    for saved in SAVED["recovered"]:
        plan, sets = recovered(saved)
        assert plan == node(saved["plan"]), saved["text"]
        items = {f"{s.domain}:{s.name}": [[i.concept.id, i.descendants, i.excluded] for i in s.items] for s in sets}
        assert (items, len(sets)) == (saved["sets"], len(saved["sets"])), saved["text"]


@pytest.mark.parametrize("saved", SAVED["refused"], ids=lambda saved: saved["source"])
def test_a_text_that_says_less_than_what_ran_is_refused(saved):
    with pytest.raises(Declined, match="may leave out"):
        recovered(saved)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "How many patients have asthma?",
        "Count patients who have a diagnosis of asthma",
        "Count patients who have a diagnosis of asthma. And more.",
        "Count patients who have a diagnosis of migraine.",
        "Count patients who have a prescription of asthma.",
        "Count patients who have a diagnosis of asthma other than (childhood asthma).",
        "Count patients who have a diagnosis of asthma on 2020-02-30.",
        "Count patients who have a diagnosis of asthma in 9999999999.",
        pytest.param("Count patients who " + "(" * 5000 + "died" + ")" * 5000 + ".", id="deep"),
    ],
)
def test_other_words_and_unsaved_terms_are_refused(text):
    with pytest.raises(Declined, match=REFUSAL):
        recover(text, [term("Asthma")])


def test_a_name_that_holds_words_of_the_language_is_read_only_if_the_terms_settle_it():
    short, long = term("Asthma"), term("Asthma in 2020", 2)
    one = "Count patients who have a diagnosis of asthma in 2020"
    assert recover(f"{one}.", [long])[0].cohort == d.Has(d.Events((d.Topic("condition", "Asthma in 2020"),)))
    assert recover(f"{one}.", [short])[0].cohort.events.period == d.Period(date(2020, 1, 1), date(2020, 12, 31))
    with pytest.raises(Declined, match="more than one way"):
        recover(f"{one} and have at least 2 diagnoses of asthma in 2020.", [short, long])


@pytest.mark.parametrize("other", ["aspirin", "Aspirin"])
def test_two_terms_that_the_text_spells_alike_are_refused(other):
    text = "Count patients who have a prescription of aspirin and have no prescription of aspirin in 2020."
    with pytest.raises(Declined, match="more than one way"):
        recover(text, [term("Aspirin", 1, "drug"), term(other, 2, "drug")])


def test_a_saved_set_is_found_under_the_name_of_the_concept_that_it_stood_in_for():
    stored = term("Broken femur", saved_as="Hip fractures")
    _, sets = recover("Count patients who have a diagnosis of fracture of hip.", [stored])
    assert sets == (stored.concept_set.replace(name="fracture of hip"),)


def test_a_concept_named_death_is_not_the_death_table():
    plan, _ = recover("Count records of (death or “death”).", [term("Death", domain="observation")])
    assert plan.measure.events.topics == (d.DEATH, d.Topic("observation", "Death"))
