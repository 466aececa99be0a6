"""A definition from a file is refused by the place of its fault, or else run and described as it stands."""

import json
import random
from copy import deepcopy
from dataclasses import fields, replace
from datetime import date, timedelta

import pytest
import sqlglot
from pydantic import ValidationError
from sqlglot import exp

from clues_core.cohort.compile import compile_definition
from clues_core.cohort.describe import describe
from clues_core.errors import Refused
from clues_core.records import definition as p
from clues_core.workbench import Workbench
from tests.cohort import generated, reference
from tests.tiny import TinyDatabase

PATIENTS = generated.patients(30, ties=False)


def events(name, domain="condition", **more):
    return {"topics": [{"domain": domain, "name": name}], **more}


def cohort(name, uses):
    return {"name": name, "entry": {"events": [events(uses, "cohort")]}}


INDEX = {"kind": "index"}
SOUND = {
    "cohort": {
        "entry": {"events": [events("asthma")], "which": "all"},
        "rules": [{"criterion": {"kind": "age", "ranges": [{"low": 18, "high": 65}], "at": INDEX}}],
    },
    "concept_sets": [generated.concept_set(name).model_dump(mode="json") for name in ("asthma", "hba1c")],
}
RULE = "cohort.rules.0.criterion"


def changed(changes):
    document = deepcopy(SOUND)
    for path, value in changes.items():
        *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
        part = document
        for step in steps:
            part = part[step]
        part[last] = value
    return document


def has(what, **more):
    return {"kind": "has", "events": what, **more}


def nested(depth):
    return {"kind": "not", "item": nested(depth - 1)} if depth else has(events("asthma"))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("definition") / "tiny.duckdb"
    TinyDatabase(path, PATIENTS).warehouse.close()
    return path


@pytest.fixture(scope="module")
def workbench(path):
    with Workbench(database=str(path), home=path.parent / "home", min_cell=0) as workbench:
        yield workbench


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    database = TinyDatabase(tmp_path_factory.mktemp("planned") / "tiny.duckdb", PATIENTS)
    yield database
    database.warehouse.close()


AFTER_ENTRY = events("asthma", windows=[{"anchor": INDEX, "days": {"low": 1}}])
RECORDS = {"kind": "records", "events": events("asthma")}
FAULTS = [
    ({"cohort.entry.wich": "first"}, "cohort.entry.wich: there is no such field"),
    ({"measures": {}}, "measures: there is no such field"),
    ({f"{RULE}.kind": "aeg"}, "cohort.rules[0].criterion: Input tag 'aeg'"),
    ({f"{RULE}.at": {"kind": "indx"}}, "cohort.rules[0].criterion.at: it should be the index"),
    ({f"{RULE}.ranges.0": {"low": 65, "high": 18}}, "criterion.ranges[0]: the range runs backwards, from 65 to 18"),
    ({f"{RULE}.ranges.0.low": "18"}, "ranges[0].low: Input should be a valid integer"),
    ({f"{RULE}.ranges.0.low": True}, "ranges[0].low: Input should be a valid integer"),
    ({f"{RULE}.ranges.0.low": 10**30}, "ranges[0].low: Input should be less than"),
    ({"cohort.rules": {}}, "cohort.rules: it should be a list"),
    ({"cohort.entry": "asthma"}, "cohort.entry: it should be an object"),
    ({"cohort": []}, "cohort: it should be an object"),
    ({"observed_only": "no"}, "observed_only: Input should be a valid boolean"),
    ({"version": 2}, "version: Input should be 1"),
    ({RULE: has(events("hba1c", "measurement", value={"limits": [["=>", 7]]}))}, "value.limits[0][0]: Input should be"),
    ({RULE: has(events("asthma", period={"start": "2020-02-30"}))}, "events.period.start: Input should be a valid"),
    ({RULE: has(events("asthma", period={"start": 0}))}, "events.period.start: a date is written as"),
    ({RULE: has(events("stroke"))}, "cohort: concept_sets has no condition set named “stroke”"),
    ({RULE: has(events(" "))}, "topics[0].name: it is blank"),
    ({RULE: nested(200)}, "nested more than 60 levels"),
    ({"cohort.rules": SOUND["cohort"]["rules"] * 1000}, "more than 3,000 parts"),
    ({"cohort.rules": SOUND["cohort"]["rules"] * 40_000}, "more than 300,000 values"),
    ({"cohorts": [cohort("a", "b"), cohort("b", "a")]}, "cohorts[0]: no earlier item of cohorts is named “b”"),
    ({"cohorts": [cohort("a", "a")]}, "cohorts[0]: no earlier item of cohorts is named “a”"),
    # Each of these would be passed over by the SQL, or would count a record once for each entry.
    ({"cohort.exit": {}, "measure": {"kind": "share", "numerator": has(AFTER_ENTRY)}}, "cohort.exit: only a count"),
    ({"measure": RECORDS, "strata": [{"by": "year", "at": INDEX}]}, "strata[0]: a patient can have several"),
    ({"measure": RECORDS | {"events": AFTER_ENTRY}, "strata": [{"by": "year", "at": INDEX}]}, "the index only once"),
    ({"strata": [{"by": "concept", "at": INDEX}]}, "strata[0]: what is merged from several records has no concept"),
    ({"measure": {"kind": "top", "events": events("", "death"), "limit": 3}}, "measure: a death or a stay"),
    ({RULE: has(events("", "death"), count={"low": 2}, unit="kinds")}, "criterion: kinds are counted among"),
]


@pytest.mark.parametrize(("changes", "said"), FAULTS, ids=[said for _, said in FAULTS])
def test_a_fault_is_refused_by_its_place(workbench, changes, said):
    with pytest.raises(Refused) as refusal:
        workbench.ask(definition=json.dumps(changed(changes)))
    assert said in str(refusal.value)
    assert len(str(refusal.value)) < 700


def test_json_too_deep_to_parse_is_refused(workbench):
    with pytest.raises(Refused, match=r"nested|deep"):
        workbench.ask(definition='{"cohort": ' + "[" * 100_000 + "]" * 100_000 + "}")


def test_the_deepest_definition_that_is_taken_runs(workbench):
    deep, flat = (workbench.ask(definition=changed({RULE: nested(depth)})).run for depth in (52, 0))
    assert deep.samples["1.1"].result.rows == flat.samples["1.1"].result.rows


def named(text):
    """With the text as every name and as the unit."""
    own = generated.concept_set("asthma").replace(name=text).model_dump(mode="json")
    own["items"][0]["concept"] |= {"name": text, "code": text, "vocabulary": text}
    high = has(events("hba1c", "measurement", value={"limits": [[">", 5]], "unit": text}))
    return changed(
        {
            "concept_sets.0": own,
            "cohorts": [{"name": text, "entry": {"events": [events(text)]}}],
            "cohort": cohort(text, text) | {"rules": [{"name": text, "criterion": high}]},
        }
    )


HOSTILE = [
    "x'); DROP TABLE person; --",
    'x" AS y FROM person /*',
    "x”: they died. Rule 2 “y",
    "x and have no stroke",
    ":before $gap {0} %s \\",
    "person",
    "'",
    "“”",
    "中文\N{NO-BREAK SPACE}名",
]


@pytest.mark.parametrize("text", HOSTILE)
def test_a_name_or_a_unit_stays_text(workbench, text):
    plain, run = (workbench.ask(definition=named(name)).run for name in ("plain", text))
    assert run.samples["1.1"].result.rows == plain.samples["1.1"].result.rows != ((0, 0),)
    trees = [sqlglot.parse_one(r.samples["1.1"].sql, dialect="duckdb") for r in (plain, run)]
    assert [e.this for e in trees[0].find_all(exp.Literal)] == [e.this for e in trees[1].find_all(exp.Literal)]
    assert all(name.name.isascii() and name.name.isidentifier() for name in trees[1].find_all(exp.Identifier))
    said, usual = (r.interpretations[0].text for r in (run, plain))
    assert len(said.splitlines()) == len(usual.splitlines())
    assert said.count("“") == said.count("”")
    if " " in text:
        assert "x" not in "".join(part.split("“")[0] for part in said.split("”")).replace("exit", "")


@pytest.mark.parametrize("text", ["a\nRule 2: they died.", "a\rb", "a\x85b", "a\u2028b", "a\x00b", "a\u202eb"])
@pytest.mark.parametrize(
    "place", ["cohort.name", "cohort.rules.0.name", "cohorts.0.name", f"{RULE}.events.value.unit", "topic", "code"]
)
def test_a_line_break_in_a_name_is_refused(workbench, place, text):
    topics = {
        "topic": {"domain": "condition", "name": text},
        "code": {"domain": "code", "system": "ICD10", "codes": [["E11", f"E12{text.upper()}"]]},
    }
    change = {f"{RULE}.events": {"topics": [topics[place]]}} if place in topics else {place: text}
    with pytest.raises(Refused, match=r"line break|should match pattern"):
        workbench.ask(definition=changed(named("plain") | change))


def test_a_cohort_can_share_its_name_with_one_that_it_uses(database):
    def entering(name, topic):
        return p.Cohort(p.Entry((p.Events((topic,)),), "all"), name=name)

    rule = p.Rule(p.Has(p.Events((p.Topic("cohort", "same"),))))
    definition = generated.defined(
        cohort=replace(entering("same", p.Topic("condition", "asthma")), rules=(rule,)),
        cohorts=(entering("same", p.Topic("drug", "heparin")),),
        measure=p.CountEntries(),
    )
    assert [list(row) for row in rows(database, definition)] == [reference.result(PATIENTS, definition)[()]]


def rows(database, definition):
    return database.warehouse.run(sql_of(database, definition)).rows


def sql_of(database, definition):
    binding = next(iter(database.planner.bound(definition).bindings.values()))
    return compile_definition(definition, binding).sql("duckdb", copy=False)


WORDS = [
    ("first", "last", "any", "all"),
    ("start", "end"),
    ("inside", "covers", "overlaps"),
    ("records", "days", "kinds"),
    ("sex", "year", "month", "concept", "duration", "follow-up", "years-since"),  # the database has no providers
    tuple(generated.QUANTITIES),
]


def others(value):
    """Values that a field might hold instead."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | date):
        return [value + (1 if isinstance(value, int) else timedelta(1))]
    if isinstance(value, str):
        return [word for words in WORDS if value in words for word in words if word != value]
    if value is None:
        return [3, p.INDEX, p.Exit(), generated.PERIODS[0], date(2010, 1, 1), p.Threshold(((">", 6.000000000001),))]
    return [value[1:], ()] if isinstance(value, tuple) else [None, p.INDEX]


def altered(count):
    """Valid definitions that differ from a generated one in a single field."""
    rng = random.Random(3)
    for definition in generated.definitions(count, "fields"):
        nodes = list(p.find((definition.cohort, definition.measure, definition.strata), p.Node))
        edits = [
            (node, field.name, value)
            for node in nodes
            for field in fields(node)
            if field.name not in ("kind", "name", "shown_strictly")
            for value in others(getattr(node, field.name))
        ]
        found = 0
        for node, name, value in rng.sample(edits, len(edits)):
            try:
                new = replace(node, **{name: value})
                other = definition.rewritten(lambda part: new if part == node else part)  # noqa: B023
            except ValidationError:
                continue
            if other != definition:
                yield definition, other
                if (found := found + 1) == 3:
                    break


def test_a_field_that_changes_the_sql_changes_the_words(database, draws):
    for definition, other in altered(draws(21)):
        if describe(other) == describe(definition):
            assert rows(database, other) == rows(database, definition), describe(definition)
        elif all(stratum.by != "specialty" for stratum in other.strata):  # this database has no providers
            assert sql_of(database, other).startswith(("WITH", "SELECT"))
