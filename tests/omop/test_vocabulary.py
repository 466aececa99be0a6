import json
import shutil

import duckdb
import pytest

from clues_core import Workbench
from clues_core.errors import Declined
from clues_core.records.definition import Topic, find
from tests.omop.site import clinic

COUNT = "SELECT COUNT(DISTINCT person_id) FROM drug_exposure"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return clinic().write(tmp_path_factory.mktemp("clinic") / "clinic.duckdb")


@pytest.fixture(scope="module")
def bench(path):
    with Workbench(home=path.parent / "home", database=str(path), model=None, store=None) as opened:
        yield opened


def counts(review):
    return [{sample.result.rows[0][0] for sample in reading.samples} for reading in review.run.interpretations]


def said(review, code, *, note=False):
    return " ".join(n.message for n in review.run.notices if (n.code, n.note) == (code, note))


def assess(bench, *queries):
    return bench.assess({"question": "How many?", "interpretations": [{"text": "How many?", "sql": list(queries)}]})


@pytest.mark.parametrize(
    ("drug", "patients"),
    [("acetaminophen", 20), ("ibuprofen", 30), ("analgesics", 45), ("analgesics other than ibuprofen", 20)],
)
def test_a_large_set_is_written_by_its_roots_on_every_route(bench, drug, patients):
    review = bench.ask(f"How many patients took {drug}?")
    samples = review.run.interpretations[0].samples
    assert [sample.route for sample in samples] == ["event records", "source codes"]
    assert counts(review) == [{patients}]  # the deleted link would add 25 to the source codes of acetaminophen
    assert all(len(sample.sql) < 1500 for sample in samples)
    assert "concept_ancestor" in samples[0].sql
    assert ("concept_relationship" in samples[1].sql) == (drug != "ibuprofen")
    assert not [notice for notice in review.run.notices if not notice.note]


def test_an_exclusion_from_a_large_set_is_named_and_not_fixed(bench):
    whole = bench.ask("How many patients took analgesics?")
    own = bench.evidence.as_set(whole.run.interpretations[0].terms[0], drop=[20_000])
    review = bench.run(bench.evidence.rerun_with(whole.id, own).id)
    assert counts(review) == [{20}]
    assert review.sample("1.1").summary.filters == ("Without ibuprofen, with all descendants",)
    fixed = bench.decisions.approve(review.id, "1.1", "Reviewer").approval.fixed
    assert set(fixed.concept_ids) == {1, *range(10_000, 10_151)}


def test_a_large_set_stands_wherever_a_placeholder_can(bench):
    one, other = "concept_set('drug', 'acetaminophen')", "concept_set('drug', 'atorvastatin')"
    expected = {
        f"{COUNT} WHERE drug_concept_id IN ({one})": 20,
        f"{COUNT} WHERE drug_concept_id = {one}": 20,
        f"{COUNT} WHERE drug_concept_id IN (SELECT concept_id FROM {one})": 20,
        f"{COUNT} JOIN {one} AS s(id) ON s.id = drug_concept_id": 20,
        f"{COUNT} WHERE drug_concept_id IN ({one}, {other}, 43)": 22,
        f"{COUNT} WHERE drug_concept_id NOT IN (41, 42, {one}, 43, {other}) AND person_id < 20": 5,
        f"{COUNT} WHERE drug_concept_id <> {one} AND drug_concept_id > 100": 30,
    }
    samples = assess(bench, *expected).run.interpretations[0].samples
    assert [sample.failure or sample.result.rows[0][0] for sample in samples] == list(expected.values())
    assert max(len(sample.sql) for sample in samples) < 500


def test_an_approval_of_a_large_set_fixes_its_members_and_goes_stale_with_them(path, tmp_path):
    own = shutil.copy(path, tmp_path / "own.duckdb")
    with Workbench(database=str(own)) as bench:
        sql = f"{COUNT} WHERE drug_concept_id IN (concept_set('drug', 'acetaminophen'))"
        runs = [bench.ask("How many patients took acetaminophen?").id, assess(bench, sql, f"{sql} AND 1 = 1").id]
        for run in runs:
            approved = bench.decisions.approve(run, "1.1", "Reviewer", note="Checked.")
            assert set(approved.approval.fixed.concept_ids) == set(range(10_000, 10_151))
            assert not bench.audit.verify(run).causes
    with duckdb.connect(str(own)) as connection:  # neither a row count nor the answer changes
        connection.execute(
            "UPDATE concept_ancestor SET descendant_concept_id = 20099 "
            "WHERE ancestor_concept_id = 10000 AND descendant_concept_id = 10099"
        )
    with Workbench(database=str(own)) as bench:
        for run in runs:
            (cause,) = bench.audit.verify(run).causes
            assert cause.code == "concepts"
            assert "now also covers ibuprofen 99 MG" in cause.message
            assert "no longer covers acetaminophen 99 MG" in cause.message


def test_classes_of_one_name_are_an_open_decision_with_their_patients(bench):
    review = bench.ask("How many patients took corticosteroids?")
    assert counts(review) == [{32}, {20}, {12}]
    first, second, _ = review.run.interpretations
    (decision,) = (d for d in first.decisions if d.open)
    assert [option.label for option in decision.options] == [
        "all 3 recorded concepts named “Corticosteroids”",
        "Corticosteroids (Test C32): 20 patients",
        "Corticosteroids (Test C31), under Nasal preparations: 12 patients",
        "Corticosteroids (Test C33): fewer than 5 patients",
    ]
    assert "(drug 34), with no patients" in said(review, "namesake", note=True)
    assert counts(bench.ask("Which?", [second.text])) == [{20}]
    (back,) = bench.evidence.choose(review.id, 1, decision.key, "all").interpretations
    assert (back.definition, back.decisions[0]) == (first.definition, decision)


def test_sql_that_names_several_classes_is_warned(bench):
    review = assess(bench, f"{COUNT} WHERE drug_concept_id IN (concept_set('drug', 'corticosteroids'))")
    assert counts(review) == [{32}]
    assert "(concept 32)" in said(review, "several-concepts")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("have anxiety", [{12}]),  # a synonym with records, before a name without
        ("have gout with anxiety disorder", [{6}]),  # its parts, since nobody has the concept of that name
        ("took statins", [{14}]),
        ("took Lipitor", [{14}, {6}]),
        ("took Duopain", [{10}]),  # not everybody who took one of its ingredients
        ("took atorvastatn", [{14}]),
        ("had ICD-10 code Z86.73", [{6}]),  # not every history of something
        ("had ICD-9 code 43.1", [{7}]),  # a procedure, and not the diagnosis 431
        ("had ICD-9 code 431", [{30}]),
    ],
)
def test_words_find_what_is_recorded(bench, words, expected):
    assert counts(bench.ask(f"How many patients {words}?"))[: len(expected)] == expected


@pytest.mark.parametrize(
    ("words", "counted", "named", "added"),
    [
        ("had an HbA1c above 7", 10, {71: 10, 72: 11}, 16),
        ("had a stroke", 10, {63: 15}, 15),
        ("have gout", 6, {68: 6}, 6),
    ],
)
def test_recorded_neighbours_are_pointed_out_and_can_be_added(bench, words, counted, named, added):
    review = bench.ask(f"How many patients {words}?")
    assert counts(review) == [{counted}]
    assert f"would add {added} patients" in said(review, "neighbours")
    own = bench.evidence.as_set(review.run.interpretations[0].terms[0])
    assert {use.concept.id: use.patients for use in bench.evidence.neighbours(own)} == named
    child = bench.run(bench.evidence.rerun_with(review.id, bench.evidence.edited(own, add=named)).id)
    assert counts(child) == [{counted + added}]
    assert not [notice for notice in child.run.notices if not notice.note]


def test_counts_in_sentences_follow_a_limit_that_has_risen(bench, path):
    runs = [bench.ask(f"How many patients {words}?").id for words in ("have gout", "took corticosteroids")]
    with Workbench(home=path.parent / "home", database=str(path), min_cell=13) as stricter:
        gout, steroids = map(stricter.review, runs)
    assert "would add fewer than 13 patients" in said(gout, "neighbours")
    labels = [option.label.partition(": ")[2] for option in steroids.run.interpretations[0].decisions[0].options]
    assert labels == ["", "a masked number of patients", "fewer than 13 patients", "fewer than 5 patients"]


def test_descendants_count_in_whichever_table_they_lie(bench):
    review = bench.ask("How many patients have obesity?")
    assert counts(review) == [{27}]
    assert not [notice for notice in review.run.notices if not notice.note]
    definition = review.run.interpretations[0].definition
    assert {topic.table for topic in find(definition, Topic)} == {"any"}
    for table, patients, added in (("", 10, 17), ("measurement", 12, 15)):
        one = bench.ask("", definition=definition.model_dump_json().replace('"any"', f'"{table}"', 1))
        assert counts(one) == [{patients}]
        assert f"would add {added} patients" in said(one, "other-tables")
    sql = (
        "SELECT COUNT(*) FROM condition_occurrence WHERE condition_concept_id IN (concept_set('condition', 'obesity'))"
    )
    assert "measurement and observation" in said(assess(bench, sql), "other-tables")


@pytest.mark.parametrize(
    ("name", "ids", "patients"), [("acute care", [63, 8870, 999], 20), ("urgent use", [90, 9203], 13)]
)
def test_a_saved_set_may_span_domains_and_hold_visits(bench, name, ids, patients):
    bench.definitions.import_atlas(json.dumps({"items": [{"concept": {"CONCEPT_ID": i}} for i in ids]}), name)
    assert counts(bench.ask(f"How many patients had “{name}”?")) == [{patients}]


def test_visits_without_a_hierarchy_are_counted_or_named(bench):
    review = bench.ask("How many patients had an ER visit?")
    assert counts(review) == [{14}]
    assert "Emergency care unit (90). They would add 7 patients" in said(review, "neighbours")


@pytest.mark.parametrize(
    ("words", "expected"),
    [("MS", [(64, 9), (66, "<5")]), ("cerebral problems", [(63, 20)]), ("severe gout", [(67, 6)]), ("XQ", [])],
)
def test_an_unknown_term_has_candidates_with_their_patients(bench, words, expected):
    with pytest.raises(Declined) as refusal:
        bench.propose(f"How many patients have {words}?")
    found = refusal.value.candidates
    assert [(one.concept_id, one.patients) for one in found] == expected
    assert all(
        bench.propose(one.question).interpretations[0].terms[0].concepts[0].id == one.concept_id for one in found
    )


def test_the_search_box_puts_recorded_concepts_first(bench):
    found = bench.evidence.search('acetamin "tablets', "drug")
    assert [(use.concept.id, use.patients) for use in found[:3]] == [(10_001, 10), (10_010, "<5"), (10_011, "<5")]


def test_a_concept_that_denies_the_term_is_no_neighbour(workbench):
    assert said(workbench.ask("How many patients are smokers?"), "neighbours") == ""
