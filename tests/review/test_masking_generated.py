"""Ordinary analysts' queries over small tables: nothing small shows or can be worked out, and nothing else is lost."""

import os
import random
import re
import threading
from collections import Counter

import duckdb
import pytest

from clues_core.pipeline.execution import Executor
from clues_core.records import Sample
from clues_core.review.disclosure import masked_table
from clues_core.warehouse import DuckWarehouse

ROUNDS = int(os.environ.get("CLUES_TEST_FUZZ", "1"))
SOURCES = [
    "(SELECT * FROM person WHERE cohort = {cohort}) AS t",
    "person AS t JOIN (VALUES ({cohort})) AS chosen(c) ON t.cohort = chosen.c",
    "(SELECT DISTINCT p.* FROM person p JOIN visit v USING (person_id) WHERE cohort = {cohort}) AS t",
    "(WITH c AS (SELECT person_id FROM person WHERE cohort = {cohort}) SELECT p.* FROM c NATURAL JOIN person p) AS t",
    "(SELECT person_id, MIN(race_concept_id) AS race_concept_id, MIN(born) AS born, MAX(weight) AS weight "
    "FROM person JOIN visit USING (person_id) WHERE cohort = {cohort} GROUP BY person_id) AS t",
]
KEYS = ["race_concept_id", "COALESCE(race_concept_id, 9)", "race_concept_id + 0"]
COUNTS = ["COUNT(*)", "COUNT(DISTINCT t.person_id)", "SUM(1)", "SUM(CASE WHEN weight > 0 THEN 1 ELSE 0 END)",
          "COUNT(*) FILTER (WHERE weight > 0)"]  # fmt: skip
FORMATS = ["{n}", "CAST({n} AS TEXT)", "'n=' || {n}", "{n} * 100", "{n} / 1000.0", "[{n}]", "{{'n': {n}}}", "LN({n})",
           "printf('%05d', {n})", "COALESCE({n}, 0)::DOUBLE", "DATE '2000-01-01' + {n}::INT", "-{n}"]  # fmt: skip
STATISTICS = ["AVG(weight)", "MEDIAN(weight)", "MIN(born)", "quantile_cont(weight, 0.25)", "SUM(weight)",
              "MAX(weight) - MIN(weight)", "ROUND(AVG(YEAR(born)))::TEXT"]  # fmt: skip
# Each gives the key, then its count in some format, then what may tell the total.
TOTALS = [
    "SELECT {key} AS k, {figure} FROM {source} GROUP BY ROLLUP (k)",
    "SELECT {key} AS k, {figure} FROM {source} GROUP BY k UNION ALL SELECT NULL, {figure} FROM {source}",
    "SELECT {key} AS k, {figure}, SUM({n}) OVER () FROM {source} GROUP BY k",
    "SELECT {key} AS k, {figure}, (SELECT COUNT(*) FROM {source}) FROM {source} GROUP BY k",
    "SELECT {key} AS k, {figure}, ROUND(100.0 * {n} / SUM({n}) OVER (), 1) FROM {source} GROUP BY k",
]
OWN_VALUES = [
    "SELECT DISTINCT {key}, {own} FROM {source}",
    "SELECT {own} AS own, {n} FROM {source} GROUP BY own",
    "SELECT {key} AS k, string_agg({own}::TEXT, ' ') FROM {source} GROUP BY k",
    "SELECT list(DISTINCT {own}) FROM {source}",
    "SELECT ANY_VALUE({own}), arg_max({own}, weight), {n} FROM {source}",
    "SELECT (SELECT {own} FROM {source} ORDER BY 1 LIMIT 1)",
    "SELECT list(own) FROM (SELECT {own} AS own, {n} FROM {source} GROUP BY own)",
    "SELECT {own} || ': ' || {n} FROM {source} GROUP BY {own}",
    "SELECT MAX({own}) FROM {source} GROUP BY born",
]
# The patients of each race. No two groups add up to a third, which would be taken for their total.
COHORTS = [(7, 23, 41), (12, 31, 57, 6), (2, 17, 40), (4, 9, 30, 55), (1, 1, 14, 33), (4, 4, 21, 50), (3, 24)]


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    path = tmp_path_factory.mktemp("small") / "small.duckdb"
    people = [(c, race) for c, sizes in enumerate(COHORTS) for race, size in enumerate(sizes) for _ in range(size)]
    with duckdb.connect(path) as connection:
        connection.execute(f"""
            CREATE TABLE person AS SELECT *, DATE '1940-01-01' + 37 * person_id AS born,
                7000.5::DOUBLE + person_id AS weight
            FROM (VALUES {", ".join(str((i, *person)) for i, person in enumerate(people))})
                t(person_id, cohort, race_concept_id);
            CREATE TABLE visit AS SELECT person_id FROM person, range(6);
        """)
    warehouse = DuckWarehouse(path)
    execute = Executor(warehouse, "duckdb", None, threading.Event())

    def run(sql):
        sample = execute(Sample(sql=sql))
        assert sample.result, (sql, sample.failure)
        return sample.result.rows, masked_table(sample.result, 5).rows

    yield run
    warehouse.close()


def drawn(seed):
    pick = random.Random(seed).choice
    cohort, n = pick(range(len(COHORTS))), pick(COUNTS)
    parts = {"source": pick(SOURCES).format(cohort=cohort), "key": pick(KEYS), "n": n}
    return pick, COHORTS[cohort], parts | {"figure": pick(FORMATS).format(n=n)}


@pytest.mark.parametrize("seed", range(30 * ROUNDS))
def test_a_row_is_masked_if_and_only_if_few_patients_are_behind_it(shown, seed):
    pick, sizes, parts = drawn(seed)
    sql = "SELECT {key} AS k, {figure} AS a, {statistic} AS b FROM {source} GROUP BY k"
    sql = pick(["{}", "SELECT * FROM ({})", "WITH g(x, y, z) AS ({}) SELECT x, y, z FROM g ORDER BY x LIMIT 9"]).format(
        sql.format(**parts, statistic=pick(STATISTICS))
    )
    for true, seen in zip(*shown(sql), strict=True):
        assert seen in ([true] if sizes[true[0]] >= 5 else [(true[0], m, "masked") for m in ("<5", "masked")]), sql


@pytest.mark.parametrize("seed", range(30 * ROUNDS))
def test_a_total_leaves_more_than_one_value_for_a_small_count(shown, seed):
    pick, sizes, parts = drawn(seed)
    sql = pick(TOTALS).format(**parts)
    true, seen = shown(sql)
    hidden = [a[0] for a, b in zip(true, seen, strict=True) if a != b]
    small = [race for race, size in enumerate(sizes) if size < 5]
    assert set(small) <= set(hidden) and len(hidden) <= len(small) + bool(small), sql
    # Every way to fill the hidden cells that a reader who knows the rule and the total must allow.
    ways = [()]
    for race in hidden:
        ways = [(*way, n) for way in ways for n in (range(1, 5) if race in small else range(5, sum(sizes)))]
    fitting = [way for way in ways if sum(way) == sum(sizes[race] for race in hidden)]
    assert all(len(Counter(way[hidden.index(race)] for way in fitting)) > 1 for race in small), sql


@pytest.mark.parametrize("seed", range(20 * ROUNDS))
def test_no_patients_own_value_shows(shown, seed):
    pick, _, parts = drawn(seed)
    sql = pick(OWN_VALUES).format(**parts, own=pick(["born", "weight", "strftime(born, '%Y/%m/%d')"]))
    true, seen = map(repr, shown(sql))
    dates_and_weights = re.compile(r"19\d\d|7\d{3}\.5")
    assert dates_and_weights.search(true) and not dates_and_weights.search(seen), sql
