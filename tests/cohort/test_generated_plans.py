"""Generated definitions are compiled, described, read back, edited and run, and must give what the reference gives."""

import random
import re
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from statistics import mean

import pytest
from pydantic import ValidationError

from clues_core.authors.planner.reader import Source
from clues_core.cohort.compile import compile_definition
from clues_core.cohort.compile.entries import lowered
from clues_core.cohort.compile.single_pass import fits_single_pass
from clues_core.cohort.describe import describe
from clues_core.errors import Declined
from clues_core.evidence.funnel import funnel
from clues_core.evidence.impact import headline, variants
from clues_core.evidence.shared_scans import run_together
from clues_core.records import definition as p
from tests.cohort import generated, reference
from tests.cohort.generated import DESIGNED, MEASURES, QUANTITIES, defined, definitions
from tests.tiny import TinyDatabase


def opened(folder, groups):
    found = [(patients, TinyDatabase(folder / f"{n}.duckdb", patients)) for n, patients in enumerate(groups)]
    yield found
    for _, database in found:
        database.warehouse.close()


@pytest.fixture(scope="module")
def worlds(tmp_path_factory):
    """In the second, different records share a day."""
    yield from opened(tmp_path_factory.mktemp("generated"), [generated.patients(50, ties=t) for t in (False, True)])


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    """The same two, with the ids of visits. In the second, observation periods overlap too."""
    groups = [generated.with_visits(generated.patients(50, ties=t), overlaps=t) for t in (False, True)]
    yield from opened(tmp_path_factory.mktemp("linked"), groups)


@pytest.fixture
def database(worlds):
    return worlds[0][1]


def sql_of(database, definition):
    (binding,) = database.planner.bound(definition).bindings.values()
    return compile_definition(definition, binding).sql("duckdb", copy=False)


def figures(database, definition, sql):
    measure, rows = definition.measure, database.warehouse.run(sql).rows
    curve = isinstance(measure, p.Survival) and not (measure.days or measure.median)
    labels = bool(definition.groups) + len(definition.strata) + (curve or isinstance(measure, p.Top))
    found = {tuple(row[:labels]): list(row[labels:]) for row in rows}
    assert len(found) == len(rows)
    return {key: row for key, row in found.items() if not isinstance(measure, p.Rate) or any(row[1:3])}


def close_to(expected):
    return {labels: pytest.approx(row, abs=1e-6) for labels, row in expected.items()}


def check_rows(worlds, definition):
    """Whether there was anyone to count."""
    sql, counted = sql_of(worlds[0][1], definition), False
    for patients, database in worlds:
        with suppress(reference.Undefined):
            expected = reference.result(patients, definition)
            assert figures(database, definition, sql) == close_to(expected), describe(definition)
            counted = counted or any(map(any, expected.values()))
    return counted


@pytest.mark.parametrize("measure", [*MEASURES, *QUANTITIES])
def test_the_sql_gives_what_the_reference_gives(worlds, draws, measure):
    count = draws({"patients": 30, "entries": 25, "share": 20, "rate": 15, "survival": 9}.get(measure, 6))
    counted = [check_rows(worlds, definition) for definition in definitions(count, measure, [measure])]
    assert sum(counted) >= count / 3 or count < 3


@pytest.mark.parametrize("measure", DESIGNED)
def test_a_study_design_gives_what_the_reference_gives(linked, draws, measure):
    count = draws({"rate": 14, "risk": 10, "survival": 7, "share": 7}.get(measure, 3))
    counted = [check_rows(linked, d) for d in definitions(count, f"designed {measure}", [measure], designed=True)]
    assert sum(counted) >= count / 3 or count < 3


def test_the_day_of_qualifying_is_that_of_the_reference(linked, draws):
    draw, moved = generated.Designed(random.Random(2)), 0
    draw.index = True
    entry = p.Entry((p.Events(tuple(p.Topic("condition", name) for name in generated.CONDITIONS)),))
    measure = p.Summary(("mean", "max"), "follow-up", p.QUALIFIED)
    for _ in range(draws(25)):
        with suppress(ValidationError, reference.Undefined):
            definition = defined(cohort=p.Cohort(entry, (p.Rule(draw.criterion()),)), measure=measure)
            check_rows(linked[:1], definition)
            at_entry = definition.replace(measure=replace(measure, at=p.INDEX))
            moved += reference.result(linked[0][0], definition) != reference.result(linked[0][0], at_entry)
    assert moved >= draws(5)


@pytest.mark.parametrize("exit", [None, p.Exit(p.FixedTime(90))])
@pytest.mark.parametrize("recurrent", [False, True])
def test_time_with_and_without_a_diagnosis_is_that_of_the_reference(linked, exit, recurrent):
    having, outcome = (p.Events((p.Topic("condition", name),)) for name in list(generated.CONDITIONS)[:2])
    groups = p.Cohort(p.Entry((having,)), exit=exit, name="with"), p.Cohort(name="without", until=(having,))
    rate = p.Rate(outcome, recurrent, start=p.INDEX, same_day=True)
    assert check_rows(linked, defined(groups=groups, measure=rate))


def test_strengths_and_starts_give_what_the_reference_gives(worlds):
    aspirin = p.Topic("drug", "aspirin")
    weak, drugs = p.Topic("drug", "aspirin", strength=p.Threshold((("<", 100.0),), "mg")), p.Events((p.Topic("drug"),))
    after = p.Events(
        drugs.topics, windows=(p.Window(p.Anchor(p.Events((p.Topic("condition", "asthma"),))), p.Range(0)),)
    )
    for measure in (
        p.CountRecords(p.Events((weak,))),
        p.Top(p.Events((aspirin,)), 5, strengths=True),
        p.Top(after, 5, first=True, ingredients=True, started=30),
        p.Top(after, 5, started=400),
    ):
        assert check_rows(worlds, defined(measure=measure))


def test_json_gives_back_the_same_definition(draws):
    for definition in definitions(draws(200), "json", [*DESIGNED, *QUANTITIES], designed=True):
        text = definition.model_dump_json()
        back = p.Definition.model_validate_json(text)
        assert (back, back.model_dump_json()) == (definition, text)


def test_a_description_nests_no_brackets_round_a_date(draws):
    for text in map(describe, definitions(draws(300), "words")):
        assert not re.search(r"\((their|any|first|last) |first first|earliest first", text), text


def check_read_back(worlds, definition):
    """A reading may spell out a record that the words presuppose, so the words settle after two."""
    patients, database = worlds[0]
    texts, back = [describe(definition)], definition
    for _ in range(3):
        try:
            back = database.planner._reader.read(Source(texts[-1], back.concept_sets)).definition
        except Declined as refusal:
            assert "No age meets both" in str(refusal), f"{refusal}\n{texts[-1]}"
            return
        if back == definition:
            return
        texts.append(describe(back))
        with suppress(reference.Undefined):
            expected = close_to(reference.result(patients, definition))
            assert reference.result(patients, back) == expected, f"{texts[0]}\nbecame\n{texts[-1]}"
        if texts[-1] == texts[-2]:
            return
    raise AssertionError(texts)


def test_a_description_reads_back_with_the_same_meaning(worlds, draws):
    found = list(definitions(draws(155), "read", [*["patients", "share"] * 5, *MEASURES, *QUANTITIES]))
    assert 0.03 < mean("\n" not in describe(definition) for definition in found) < 0.355
    for definition in found:
        check_read_back(worlds, definition)


@pytest.fixture(scope="module")
def dispensing(tmp_path_factory):
    patients = generated.with_quantities(generated.patients(50, ties=False))
    yield from opened(tmp_path_factory.mktemp("dispensing"), [patients])


def test_doses_lengths_and_yearly_figures_read_back_with_the_same_rows(dispensing, draws):
    ((_, database),) = dispensing
    measures = ["prevalence", "dose", "prevalence", "patients", "count", "share", "duration", "rate"]
    for definition in definitions(draws(48), "further", measures, draw=generated.Further):
        assert p.Definition.model_validate_json(definition.model_dump_json()) == definition
        text = describe(definition)
        try:
            back = database.planner._reader.read(Source(text, definition.concept_sets)).definition
        except Declined as refusal:
            assert "No age meets both" in str(refusal), f"{refusal}\n{text}"
            continue
        expected = figures(database, definition, sql_of(database, definition))
        assert figures(database, back, sql_of(database, back)) == close_to(expected), text


def check_decisions(worlds, definition):
    _, database = worlds[0]
    given = database.planner.given(definition)
    for decision in given.decisions:
        for option in decision.options:
            other = database.planner.decide(given, decision.key, option.value).definition
            assert p.Definition.model_validate_json(other.model_dump_json()) == other
            assert (other == definition) == (option.value == decision.value), (decision.key, given.text)
    bound, _ = variants(database.planner, given)
    for (one, _), table in zip(bound, run_together(bound, database.warehouse), strict=True):
        alone = database.warehouse.run(sql_of(database, one)).rows or [[None] * len(table.columns)]
        assert list(table.rows[0]) == pytest.approx(list(alone[0])), given.text


def test_every_option_is_a_definition_and_gives_together_what_it_gives_alone(worlds, draws):
    for definition in definitions(draws(8), "decisions"):
        check_decisions(worlds, definition)


def check_funnel(worlds, definition):
    patients, database = worlds[0]
    steps = funnel(database.planner, database.warehouse, database.planner.given(definition), lambda table: table).steps
    said = f"{describe(definition)}\n{[(step.label, step.persons, step.records) for step in steps]}"
    people = [step.persons or 0 for step in steps if "events in" not in step.label]
    assert people[0] == len(patients)
    assert all(a >= b for a, b in pairwise(people)), said
    assert all(a.records >= b.records for a, b in pairwise(steps) if b.records is not None), said
    with suppress(reference.Undefined):
        last, measure = steps[-1], definition.measure
        whole = headline(definition)[0]
        if isinstance(measure, p.Survival):
            whole = whole.model_copy(update={"measure": p.CountPatients()})
            last = [step for step in steps if not step.label.startswith("At risk")][-1]
        (row,) = reference.result(patients, whole).values() or [[None, 0]]
        if isinstance(measure, p.CountRecords):
            assert last.records in (row[0], None), said
        else:
            place = -1 if isinstance(measure, p.Summary) else isinstance(measure, p.Share | p.AnnualPrevalence | p.Rate)
            assert (last.persons or 0) == row[place], said


def test_attrition_never_rises_and_ends_at_the_answer(worlds, draws):
    for definition in definitions(draws(16), "funnel", [*["patients", "share", "entries"] * 2, *MEASURES, "age"]):
        check_funnel(worlds, definition)


def test_counts_in_one_pass_equal_the_reference(worlds, draws):
    draw = generated.Draw(random.Random(1))

    def criterion():
        names = draw.one(generated.CONDITIONS, generated.DRUGS)
        events = p.Events(draw.some(lambda: draw.topic(names), 1, 2), period=draw.one(None, *generated.PERIODS))
        ages = (draw.one(p.Range(draw.rng.randint(16, 21)), p.Range(None, draw.rng.randint(16, 21))),)
        return draw.one(
            p.Has(events, draw.one(p.Range(1), p.Range(2), p.Range(1, 2), p.Range(0, 1))),
            p.Age(ages, p.Anchor(events, draw.one("first", "any", "last"))),
            p.Trait("sex", "female"),
        )

    def definition():
        items = draw.some(
            lambda: draw.one(criterion(), p.Not(criterion()), p.any_of(criterion(), criterion())), 0, 1, 2, 3
        )
        return defined(cohort=p.Cohort(rules=tuple(map(p.Rule, items))), observed_only=draw.often(0.5))

    patients, database = worlds[1]
    for _ in range(draws(40)):
        bound = [(d, *database.planner.bound(d).bindings.values()) for d in draw.some(definition, 1, 2, 4)]
        assert all(fits_single_pass(lowered(d), binding) for d, binding in bound if not d.observed_only)
        together = [list(table.rows[0]) for table in run_together(bound, database.warehouse)]
        assert together == [reference.result(patients, d)[()] for d, _ in bound]
