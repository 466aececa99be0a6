"""Every engine gives what DuckDB gives."""

from dataclasses import replace
from functools import cache
from itertools import groupby, islice

import pytest

from clues_core.authors.planner.planner import Planner
from clues_core.omop.concepts import Vocabulary
from clues_core.omop.glossary import glossary_of
from clues_core.omop.index import TermIndex
from clues_core.omop.profile import Profile
from clues_core.omop.quirks import find_quirks
from clues_core.records import definition as p
from clues_core.sql.guard import guard
from clues_core.workbench import Workbench
from tests.cohort import generated
from tests.cohort.cases import AGES, AROUND, CASES, EXPOSED, FOLLOWED, rounded
from tests.sql.meanings import COLUMNS, MEANINGS, ROW


def is_varied(question):
    """Between them: quantiles, text from dates, VALUES, windows, logarithms, date arithmetic and division."""
    return any(words in question for words in ("median", "by month", "Annual", "minimum adherence", "1-year survival"))


@cache
def planner_on(warehouse):
    return Planner(Vocabulary(warehouse), Profile(warehouse))


def rows(warehouse, sql, dialect):
    checked = guard(sql, warehouse.tables, dialect=dialect, target=warehouse.dialect)
    return [list(row) for row in warehouse.run(checked.sql).rows]


def answer(warehouse, question):
    planner = planner_on(warehouse)
    return rows(warehouse, planner.write(planner.read(question), 1)[0].sql, warehouse.dialect)


def close_to(expected):
    return [[pytest.approx(c, rel=1e-9) if isinstance(c, float) else c for c in row] for row in expected]


@pytest.mark.parametrize(("patients", "question", "expected"), CASES, ids=[case[1] for case in CASES])
def test_a_case_on_postgres(opened, tiny_folder, patients, question, expected):
    assert rounded(answer(opened("postgres", tiny_folder(patients)), question)) == expected


def test_the_cases_on_spark(opened, tiny_folder, every_case_on_spark, subtests):
    for patients, question, expected in CASES:
        if every_case_on_spark or is_varied(question):
            folder = tiny_folder(patients)
            warehouse = opened("connect" if patients is AROUND else "spark", folder)
            with subtests.test(question):
                found = answer(warehouse, question)
                assert rounded(found) == expected
                assert found == close_to(answer(opened("duckdb", folder), question))


def check_definition(opened, folder, engine, definition):
    answers = []
    for warehouse in (opened("duckdb", folder), opened(engine, folder)):
        planner = planner_on(warehouse)
        interpretation = planner.given(definition)
        answers.append(rows(warehouse, planner.write(interpretation, 1)[0].sql, warehouse.dialect))
    assert answers[1] == close_to(answers[0]), interpretation.text


def check_definitions(opened, tiny_folder, engine, count):
    """Entries, exits and cohorts used by name, on patients with gaps in their observation."""
    folder = tiny_folder(generated.patients(50, ties=False))
    kinds = ["entries", "rate", "survival", "entries", "share", "entries", "time-to", "patients"]
    found = generated.definitions(40 * count, "engines", kinds)
    for definition in islice((d for d in found if d.cohort.entry and (d.cohort.exit or d.cohorts)), count):
        check_definition(opened, folder, engine, definition)


def designs():
    """Between them, each construct that only a study design needs."""
    stroke, asthma = (p.Events((p.Topic("condition", name, acute=True),)) for name in ("stroke", "asthma"))
    aspirin = p.Events((p.Topic("drug", "aspirin"),))
    either = p.AnyOf((p.Has(asthma, p.Range(2), apart=1), p.Exposed(aspirin, 5, False)))
    cohort = p.Cohort(p.Entry((asthma,)), (p.Rule(either), p.Rule(p.Alive(2010))))
    tied = replace(aspirin, windows=(p.Window(p.Anchor(asthma, "any"), span="same-visit"),))
    again = p.Has(replace(aspirin, windows=(p.Window(p.INDEX, span="same-visit"),)))
    stops = replace(aspirin, stopped=5)
    by_quarter = p.Stratum("quarter", p.Anchor(stops, "any")), p.Stratum("age", 2010, 5)
    yield {"measure": p.Risk(p.Anchor(asthma), stroke, 20), "periods_as_recorded": True}
    yield {"measure": p.Rate(stroke, True, unit="month", clean=5, until=(tied,)), "strata": (p.Stratum("month"),)}
    yield {"measure": p.CountRecords(stops), "strata": by_quarter}
    yield {
        "measure": p.Survival(p.Anchor(asthma), stroke, median=True),
        "strata": (p.Stratum("year", p.Anchor(asthma)),),
    }
    yield {"cohort": p.Cohort(p.Entry((asthma,), "all")), "measure": p.Share(again, of="entries")}
    yield {"measure": p.Top(p.Events((p.Topic("drug"),)), 5, first=True, ingredients=True)}
    yield {"cohort": cohort, "measure": p.Summary(("mean",), "follow-up", p.QUALIFIED)}


def check_designs(opened, tiny_folder, engine, count=None):
    folder = tiny_folder(generated.with_visits(generated.patients(50, ties=False), overlaps=True))
    for parts in islice(designs(), count):
        check_definition(opened, folder, engine, generated.defined(**parts))


def test_definitions_on_postgres(opened, tiny_folder, fuzz):
    check_definitions(opened, tiny_folder, "postgres", 12 * fuzz)


def test_designs_on_postgres(opened, tiny_folder):
    check_designs(opened, tiny_folder, "postgres")


def test_definitions_on_spark(opened, tiny_folder, every_case_on_spark):
    check_definitions(opened, tiny_folder, "spark", 12 if every_case_on_spark else 1)


def test_designs_on_spark(opened, tiny_folder, every_case_on_spark):
    check_designs(opened, tiny_folder, "spark", None if every_case_on_spark else 1)


EXPRESSIONS = """SELECT 7 / 2, 1.0 / 3, 7 // 2, ROUND(CAST(2 AS DOUBLE) / 3, 2), CAST(2.7 AS INT), b - a, YEAR(b) / 2,
    DATE_DIFF('year', a, b), DATE_DIFF('quarter', a, b), DATE_DIFF('month', a, b), 10 - DATE_DIFF('day', a, b),
    DATE_DIFF('day', TIMESTAMP '2020-01-01 23:00:00', TIMESTAMP '2020-01-02 01:00:00'), a + INTERVAL 1 MONTH,
    CAST(DATE_ADD(a, INTERVAL (CAST(n AS INT)) DAY) AS DATE), REGEXP_MATCHES('a.b', '\\.b$'), 'x :y' LIKE '%:y%',
    'it''s \\ ${env:HOME}', LEAST(1, NULL), 9007199254740993, TIMESTAMP '2020-01-01 23:00:00',
    (SELECT QUANTILE_CONT(v, 0.25) + QUANTILE_DISC(v, 0.75) FROM (VALUES (1), (2), (NULL)) AS m(v)),
    (SELECT MEDIAN(v) FROM (VALUES (1), (2)) AS m(v)), (SELECT AVG(v * 1.0) FROM (VALUES (1), (1), (2)) AS m(v))
    FROM (SELECT DATE '2019-12-31' AS a, DATE '2020-01-02' AS b, CAST(3 AS BIGINT) AS n) AS t"""


@pytest.mark.parametrize("engine", ["postgres", "connect"])
def test_sql_written_for_duckdb_keeps_its_meaning(opened, tiny_folder, engine):
    here, there = (rows(opened(e, tiny_folder(AROUND)), EXPRESSIONS, "duckdb") for e in ("duckdb", engine))
    assert there == close_to(here)


@pytest.mark.parametrize("engine", ["postgres", "connect"])
def test_sql_written_for_other_engines_keeps_its_meaning(opened, tiny_folder, engine, every_case_on_spark):
    warehouse = opened(engine, tiny_folder(AROUND))
    row = guard(ROW, {}, dialect="duckdb", target=warehouse.dialect).sql
    most = 4 if engine == "connect" and not every_case_on_spark else None
    for dialect, group in islice(groupby(MEANINGS, key=lambda meaning: meaning[0]), most):
        _, expressions, values = zip(*group, strict=True)
        listed = ", ".join(f"(SELECT {expression} FROM t) AS v{n}" for n, expression in enumerate(expressions))
        sent = guard(f"SELECT {listed}", {"t": COLUMNS}, dialect=dialect, target=warehouse.dialect).sql
        found = warehouse.run(f"WITH t AS ({row}) {sent}").rows[0]
        assert dict(zip(expressions, found, strict=True)) == dict(zip(expressions, values, strict=True))


def behind(settings, question, home):
    """A run's answers and terms, and all the evidence for its first interpretation."""
    with Workbench(**settings, home=home, min_cell=0) as workbench:
        review = workbench.ask(question)
        readings, evidence = review.run.interpretations, workbench.evidence
        assert [sample.failure for sample in review.run.samples.values() if sample.failure] == []
        term = readings[0].terms[0]
        return _rounded(
            {
                "answers": {label: s.result.model_dump(exclude={"support"}) for label, s in review.run.samples.items()},
                "readings": [(r.text, [t.model_dump() for t in r.terms]) for r in readings],
                "regime": review.run.assessment.model_dump(),
                "variants": review.run.variants,
                "warnings": [notice.code for notice in review.run.notices],
                "impact": evidence.impact(review.id, 0).model_dump(),
                "funnel": evidence.funnel(review.id, 0).model_dump(),
                "concepts": [use.model_dump() for use in evidence.concepts(evidence.as_set(term))],
                "search": [use.model_dump() for use in evidence.search(term.text[:5], term.domain)],
            }
        )


def _rounded(value):
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_rounded, value))
    return round(value, 8) if isinstance(value, float) else value


@pytest.mark.parametrize(
    ("patients", "question"),
    [
        (AGES, "How many patients over 18 have asthma?"),
        (EXPOSED, "What is the minimum adherence to aspirin?"),
        (FOLLOWED, "What is the incidence of stroke among patients with kidney disease?"),
    ],
)
def test_a_run_and_its_evidence(served, tiny_folder, tmp_path, every_case_on_spark, patients, question):
    expected = behind(served("duckdb", tiny_folder(patients)), question, tmp_path / "duckdb")
    for engine in ("postgres", "connect")[: 1 + every_case_on_spark]:
        assert behind(served(engine, tiny_folder(patients)), question, tmp_path / engine) == expected


def test_what_is_counted_about_free_sql_and_the_data(served, opened, tiny_folder, document, every_case_on_spark):
    # The two steps share a name, which Spark's dialect would let clash in the query that compares them.
    having = (
        "WITH cases AS (SELECT person_id FROM condition_occurrence WHERE condition_concept_id = {}) "
        "SELECT COUNT(DISTINCT person_id) FROM cases"
    )
    folder, found = tiny_folder(AGES), []
    for engine in ("duckdb", "postgres", "connect")[: 2 + every_case_on_spark]:
        with Workbench(**served(engine, folder), min_cell=0) as workbench:
            run = workbench.assess(document([having.format(3), having.format(4)])).id
            overlap, steps = workbench.inspection.overlap(run, "1.1", "1.2"), workbench.inspection.steps(run, "1.1")
        assert (overlap.both, overlap.only_left, overlap.only_right) == (1, 2, 0)
        warehouse = opened(engine, folder)
        found.append((steps, find_quirks(Profile(warehouse)), glossary_of(TermIndex(warehouse), [3, 4, 12])))
        assert found[-1] == found[0]


def test_bronchitis_on_eunomia(served, public_data, tmp_path, every_case_on_spark):
    question, folder = "How many patients over 18 have acute bronchitis?", public_data / "eunomia"
    expected = behind(served("duckdb", folder), question, tmp_path / "duckdb")
    for engine in ("postgres", "spark")[: 1 + every_case_on_spark]:
        assert behind(served(engine, folder), question, tmp_path / engine) == expected
