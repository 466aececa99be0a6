"""SQL from elsewhere gives what its own database's manual says, or is refused by name."""

import duckdb
import pytest

from clues_core.errors import SqlRefused
from clues_core.sql.guard import guard
from clues_core.sql.proposal import propose
from clues_core.warehouse import DuckWarehouse
from tests.sql.meanings import MEANINGS, ROW


@pytest.fixture(scope="module")
def one_row(tmp_path_factory):
    path = tmp_path_factory.mktemp("row") / "row.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute(f"CREATE TABLE t AS {ROW}")
    warehouse = DuckWarehouse(path)
    yield warehouse
    warehouse.close()


def rows(warehouse, sql, dialect):
    return warehouse.run(guard(sql, warehouse.tables, dialect=dialect, target="duckdb").sql).rows


@pytest.mark.parametrize(("dialect", "expression", "value"), MEANINGS, ids=[f"{d} {e}" for d, e, _ in MEANINGS])
def test_an_expression_keeps_its_meaning(one_row, dialect, expression, value):
    assert rows(one_row, f"SELECT {expression} FROM t", dialect) == ((value,),)


@pytest.mark.parametrize(
    ("dialect", "expression", "named"),
    [
        ("tsql", "CAST('01/02/2020' AS DATE)", "day or the month"),
        ("tsql", "CASE WHEN a > '01-jan-11' THEN 1 END", "01-jan-11"),
        ("snowflake", "TO_DATE('20200101')", "20200101"),
        ("tsql", "TRY_CAST(compact AS DATE)", "TRY_CAST"),
        ("tsql", "CONVERT(VARCHAR, a, 109)", "style 109"),
        ("tsql", "CAST(noon AS INT)", "date to a number"),
        ("tsql", "CAST(noon AS VARCHAR)", "format"),
        ("tsql", "DATEPART(week, a)", "weeks"),
        ("tsql", "code + 1", "between text"),
        ("tsql", "ISNUMERIC(code)", "ISNUMERIC"),
        ("tsql", "CASE WHEN code LIKE '[A-Z]' + code THEN 1 END", "class"),
        ("tsql", "TOP 10 PERCENT n", "PERCENT"),
        ("tsql", "n + @offset", "DEFAULT @offset"),
        ("oracle", "ROWNUM", "ROWNUM"),
        ("postgres", "TO_CHAR(a, 'YYYY-Q')", "has 'Q'"),
        ("postgres", "TO_CHAR(a, 'Mon')", "has 'Mon'"),
        ("snowflake", "TO_CHAR(a, 'YYYY-Q')", "has 'Q'"),
        ("spark", "DATE_FORMAT(a, 'yyyy-Q')", "has 'Q'"),
        ("tsql", "DATENAME(quarter, a)", "has 'quarter'"),
        ("oracle", "TO_CHAR(a, 'D')", "weekdays"),
        ("tsql", "SUBSTRING(code, -1, 3)", "negative"),
    ],
)
def test_what_cannot_be_kept_is_refused_by_name(one_row, dialect, expression, named):
    with pytest.raises(SqlRefused, match=named):
        rows(one_row, f"SELECT {expression} FROM t", dialect)


@pytest.mark.parametrize(("dialect", "cast"), [("tsql", "CONVERT(INT, code)"), ("spark", "CAST(code AS INT)")])
def test_a_failed_cast_is_not_hidden(one_row, dialect, cast):
    with pytest.raises(Exception, match="convert"):
        rows(one_row, f"SELECT {cast} FROM t", dialect)


SCRIPTS = [
    ("tsql", "SELECT * INTO #v FROM visit; UPDATE STATISTICS #v; SELECT COUNT(*) * 10 + COUNT(TRY_CAST('2.7' AS INT)) "
     "FROM person p CROSS APPLY (SELECT TOP 1 days FROM #v v WHERE v.person_id = p.person_id) x", 20),
    ("tsql", "SELECT COUNT(*) FROM person p OUTER APPLY (SELECT days FROM visit WHERE person_id = p.person_id) x", 5),
    ("duckdb", "Here it is:\n```sql\nSELECT COUNT(*) FROM person;\n```\nIt's short.", 4),
    ("spark", "```SELECT COUNT(*) FROM person```", 4),
    ("duckdb", "SELECT LENGTH('\n```\n{a} ? {b}')", 14),
    ("tsql", "SELECT COUNT(*) FROM @cdm.person p, @vocab.concept c, @cdm_database_schema.concept d", 16),
    ("tsql", "{DEFAULT @year = 1985} {DEFAULT @sex = 'F'}\n"
     "SELECT COUNT(*) FROM @cdm.person WHERE born < @year AND sex = '@sex' -- {@unset} ? {", 1),
    ("tsql", "{DEFAULT @all = FALSE} {DEFAULT @ids = 1,2} {DEFAULT @n = 2} SELECT COUNT(*) FROM person "
     "{!@all & (@n IN (1, 2) | @n == 9)} ? {WHERE {@n != 2} ? {1 = 0} : {person_id IN (@ids)}} : {WHERE 1 = 0}", 2),
    ("tsql", "IF OBJECT_ID('tempdb..#person', 'U') IS NOT NULL DROP TABLE #person\n"
     "SELECT person_id INTO #person FROM person WHERE sex = 'F'\nGO\nCREATE INDEX i ON #person (person_id)\n"
     "SELECT COUNT(#person.person_id) * 10 + COUNT(*) FROM person p LEFT JOIN #person "
     "ON #person.person_id = p.person_id\nTRUNCATE TABLE #person\nDROP TABLE #person", 24),
    ("tsql", "CREATE TABLE #n (id INT NOT NULL, half INT, note VARCHAR(9));"
     "INSERT INTO #n (half, id) SELECT days / 2.0, person_id FROM visit; SELECT SUM(half) AS s INTO #before FROM #n;"
     "INSERT INTO #n VALUES (7, 100, 'a'), (8, 100, 'b');"
     "WITH n AS (SELECT SUM(half) AS s FROM #n) SELECT n.s * 10 + b.s FROM n, #before b", 2077),
    ("tsql", "CREATE TABLE #n (id INT); INSERT INTO #n SELECT 1; TRUNCATE TABLE #n; SELECT COUNT(*) FROM #n", 0),
    ("tsql", "WITH a AS (SELECT 1 AS x) SELECT x INTO #t FROM a UNION ALL SELECT 2;"
     "WITH a AS (SELECT 4 AS x) INSERT INTO #t SELECT x FROM a; SELECT SUM(x) FROM #t", 7),
    ("tsql", "SET NOCOUNT ON; DECLARE @year INT = 1985.9;"
     "SELECT COUNT(*) + @year FROM person WHERE born < @year", 1987),
    ("postgres", "DROP TABLE IF EXISTS old; CREATE TEMP TABLE old AS SELECT * FROM person WHERE born < 1985;"
     "SELECT COUNT(*) FROM old; DROP TABLE old", 2),
    ("databricks", "CREATE OR REPLACE TEMPORARY VIEW v AS SELECT * FROM visit; SELECT COUNT(*) FROM v", 3),
]  # fmt: skip


@pytest.mark.parametrize(("dialect", "sql", "value"), SCRIPTS, ids=range(len(SCRIPTS)))
def test_a_fence_a_template_or_a_script_is_one_query(clinic, dialect, sql, value):
    assert rows(clinic, sql, dialect) == ((value,),)
    sent = guard(sql, clinic.tables, dialect=dialect, target=dialect).sql
    assert sent.startswith(("SELECT", "WITH"))
    assert not any(word in sent for word in ("INTO", "CREATE", "DROP", "#", ";"))


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("SELECT * INTO copy FROM person; SELECT * FROM copy", "not temporary"),
        ("SELECT 1 AS a INTO #person; INSERT INTO person SELECT 1; SELECT 1", "has not made"),
        ("SELECT 1 AS a INTO #person; SELECT 1; DROP TABLE person", "has not made"),
        ("SELECT 1 AS a INTO #t; UPDATE #t SET a = 2; SELECT * FROM #t", "UPDATE"),
        ("SELECT 1 AS a INTO #t DELETE FROM #t SELECT * FROM #t", "DELETE"),
        ("SELECT 1 AS a INTO #t; SELECT 1; SELECT 2", "second result"),
        ("SELECT 1 AS a INTO #t; DROP TABLE #t; SELECT * FROM #t", "no earlier step"),
        ("SELECT COUNT(*) FROM #person", "temporary"),
        ("SELECT 1 AS a INTO #t; DROP TABLE #t", "returns nothing"),
        ("SELECT RAND() AS a INTO #t; SELECT * FROM #t", "random"),
        ("CREATE TABLE #t (id INT IDENTITY, a INT); SELECT * FROM #t", "identity"),
        ("SELECT * INTO #t FROM sys.tables; SELECT * FROM #t", "catalogue"),
        ("IF OBJECT_ID('tempdb..#t') IS NOT NULL SELECT 1", "statement|valid"),
        ("IF 1 = 0 SELECT 1", "statement|valid"),
        ("SELECT * FROM person {@old} ? {WHERE born < 1960}", "@old"),
        ("SELECT * FROM @cdm.person WHERE sex = '@sex'", "@sex"),
        ("SELECT * FROM @site_a.person, @site_b.person", "two schemas"),
    ],
)
def test_a_script_that_does_more_than_read_is_refused(clinic, sql, named):
    with pytest.raises(SqlRefused, match=named):
        guard(sql, clinic.tables, dialect="tsql", target="duckdb")


@pytest.mark.parametrize(
    ("sql", "dialect"),
    [
        ("SELECT COUNT(*) / 2 FROM @cdm.person", "tsql"),
        ("SELECT TOP 5 a FROM t", "tsql"),
        ("SELECT DATEDIFF(day, a, b)::FLOAT FROM t", "snowflake"),
        ("SELECT DATE_DIFF(b, a, DAY) FROM t", "bigquery"),
        ("SELECT DATEDIFF(b, a) FROM t", "databricks"),
        ("SELECT a FROM t WHERE ROWNUM < 5", "oracle"),
        ("SELECT DATE_DIFF('day', a, b) FROM @cdm.person LIMIT 1", None),
        ("```sql\nSELECT 'TOP 5 `a`' -- FROM #t\n```", None),
    ],
)
def test_the_dialect_is_proposed(sql, dialect):
    assert getattr(propose([sql], "duckdb"), "dialect", None) == dialect
