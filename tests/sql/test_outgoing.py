"""SQL for elsewhere. SQLite runs it. For engines that cannot be installed, it is read back and run on DuckDB."""

import re
import sqlite3
from contextlib import closing
from datetime import date
from itertools import islice

import pytest

from clues_core.errors import SqlRefused
from clues_core.omop.schema import CDM
from clues_core.sql.guard import guard, parse
from clues_core.sql.offers import offered
from tests.cohort import generated
from tests.cohort.cases import CASES, DOSED, LABS
from tests.tiny import TinyDatabase, rows_of
from tests.warehouse.test_same_answers import designs, is_varied

READ_BACK = ("tsql", "snowflake", "bigquery", "redshift", "oracle")
PATIENTS = [*generated.with_visits(generated.patients(50, ties=False), overlaps=True), *LABS, *DOSED]
WRITTEN = [
    "SELECT year_of_birth, MEDIAN(person_id) AS m FROM person GROUP BY year_of_birth ORDER BY year_of_birth",
    """SELECT gender_concept_id AS sex, MEDIAN(year_of_birth) AS "percent", QUANTILE_DISC(person_id, 0.25) AS low,
        STDDEV_SAMP(person_id) AS spread, AVG(person_id) AS mean, COUNT(*) FILTER (WHERE person_id > 9) AS late
        FROM person GROUP BY ALL ORDER BY sex""",
    """SELECT SUM(CASE WHEN EXISTS (SELECT 1 FROM condition_occurrence c WHERE c.person_id = d.person_id
        AND (drug_exposure_end_date IS NULL OR c.condition_start_date > drug_exposure_end_date))
        THEN 1 ELSE 0 END) AS n,
        COUNT(CASE WHEN d.person_id IN (SELECT person_id FROM death) THEN 1 END) AS died FROM drug_exposure d""",
    """SELECT COUNT(*) AS n FROM person p WHERE year_of_birth < 1950 OR NOT EXISTS (SELECT 1 FROM drug_exposure d
        WHERE d.person_id = p.person_id AND EXISTS (SELECT 1 FROM condition_occurrence c
        WHERE c.person_id = p.person_id AND c.condition_start_date < d.drug_exposure_start_date))""",
    """SELECT SUM(GREATEST(DATE_DIFF('month', drug_exposure_start_date, drug_exposure_end_date), 2, days_supply)) AS a,
        SUM(CAST(person_id / 3 AS INT)) AS b, SUM(drug_exposure_end_date - drug_exposure_start_date) AS c,
        SUM(DAY(CAST(drug_exposure_start_date + INTERVAL 2 MONTH AS DATE))) AS d FROM drug_exposure""",
    """SELECT DISTINCT year_of_birth // 10 AS decade FROM person JOIN death USING (person_id) ORDER BY 1 LIMIT 3""",
]


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    made = TinyDatabase(tmp_path_factory.mktemp("outgoing") / "tiny.duckdb", PATIENTS)
    yield made
    made.warehouse.close()


@pytest.fixture(scope="module")
def queries(database, fuzz):
    """Each with its rows on DuckDB. A long run takes all of the planner's cases."""
    planner, kinds = database.planner, ["entries", "rate", "survival", "share", "time-to", "patients"]
    readings = [planner.read(question) for _, question, _ in CASES if fuzz > 1 or is_varied(question)]
    readings += map(planner.given, generated.definitions(6 * (fuzz - 1), "engines", kinds))
    readings += (planner.given(generated.defined(**parts)) for parts in designs() if fuzz > 1)
    chosen = [*WRITTEN, *(planner.write(reading, 1)[0].sql for reading in readings)]
    return {sql: comparable(database.warehouse.run(sql).rows) for sql in chosen}


def comparable(rows):
    def plain(cell):
        return round(float(cell), 6) if isinstance(cell, int | float) else re.sub(r"[ T]00:00:00$", "", str(cell))

    return [list(map(plain, row)) for row in rows]


def test_sqlite_gives_the_same_rows(queries, subtests):
    with closing(sqlite3.connect(":memory:")) as lite:
        for table, rows in rows_of(PATIENTS).items():
            lite.execute(f"CREATE TABLE {table} ({', '.join(CDM[table])})")
            for row in rows:
                cells = [str(cell) if isinstance(cell, date) else cell for cell in row.values()]
                lite.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", cells)
        for sql, expected in queries.items():
            with subtests.test(sql[-80:]):
                assert comparable(lite.execute(offered(sql, CDM, dialect="duckdb", target="sqlite"))) == expected


@pytest.mark.parametrize("target", READ_BACK)
def test_what_is_offered_means_the_same(database, queries, target, subtests, fuzz):
    for sql, expected in islice(queries.items(), None if fuzz > 1 else len(WRITTEN)):
        with subtests.test(sql[-80:]):
            text = offered(sql, CDM, dialect="duckdb", target=target)
            back = guard(text, CDM, dialect=target, target="duckdb").sql
            assert comparable(database.warehouse.run(back).rows) == expected


@pytest.mark.sweep(3)
@pytest.mark.parametrize("target", [*READ_BACK, "databricks", "postgres"])
def test_the_planners_sql_is_offered(queries, target):
    for sql in list(queries)[len(WRITTEN) :]:
        text = offered(sql, CDM, dialect="duckdb", target=target)
        assert parse(text, target).named_selects == parse(sql, "duckdb").named_selects


@pytest.mark.parametrize(
    ("target", "sql", "written"),
    [
        ("tsql", "SELECT COUNT(*) AS percent FROM person", "AS [percent]"),
        ("tsql", "SELECT AVG(year_of_birth) FROM person", "AVG(CAST(year_of_birth AS FLOAT))"),
        ("tsql", "SELECT STDDEV_SAMP(year_of_birth) FROM person", "STDEV(year_of_birth)"),
        ("tsql", "SELECT SUM(DATE_DIFF('day', death_date, death_date)) FROM death", "AS BIGINT))"),
        ("tsql", "SELECT death_date + INTERVAL 3 DAY FROM death", "DATEADD(DAY, 3, death_date)"),
        ("tsql", "SELECT year_of_birth AS y FROM person GROUP BY 1", "GROUP BY year_of_birth"),
        ("tsql", "SELECT year_of_birth AS y FROM person ORDER BY y", "CASE WHEN year_of_birth IS NULL"),
        ("mysql", "SELECT year_of_birth AS y FROM person ORDER BY 1", "CASE WHEN year_of_birth IS NULL"),
        ("tsql", "SELECT 1 FROM concept WHERE concept_name LIKE '[a]%'", "'[[]a]%'"),
        ("bigquery", "SELECT SUM(1) OVER (ORDER BY death_date) FROM death", "CASE WHEN death_date IS NULL"),
        ("snowflake", "SELECT 1 FROM concept WHERE REGEXP_MATCHES(concept_name, 'a')", "REGEXP_INSTR"),
        ("oracle", "SELECT 1 FROM death WHERE death_date > '2020-01-01'", "TO_DATE('2020-01-01', 'YYYY-MM-DD')"),
        ("oracle", f"SELECT 1 FROM death WHERE person_id IN {tuple(range(1001))}", "OR person_id IN (1000)"),
    ],
    ids=lambda value: value[:40],
)
def test_the_form_that_the_manual_asks_for(target, sql, written):
    assert written in guard(sql, CDM, dialect="duckdb", target=target).sql


@pytest.mark.parametrize("target", [*READ_BACK, "sqlite"])
def test_a_function_that_the_engine_lacks_is_not_offered(target):
    with pytest.raises(SqlRefused, match=r"(?i)not offered.*entropy"):
        offered("SELECT ENTROPY(year_of_birth) FROM person", CDM, dialect="duckdb", target=target)


def test_a_subquery_that_cannot_be_moved_is_not_offered():
    sql = "SELECT * FROM person p WHERE person_id = 1 OR EXISTS (SELECT 1 FROM death d WHERE d.person_id = p.person_id)"
    with pytest.raises(SqlRefused, match="subquery"):
        offered(sql, CDM, dialect="duckdb", target="snowflake")
