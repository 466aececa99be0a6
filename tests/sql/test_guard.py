import pytest

from clues_core.errors import Declined, Refused, SqlRefused
from clues_core.sql.guard import guard, parse
from clues_core.sql.parsing import MAX_CHARACTERS

PLACEHOLDER = "concept_set('condition', 'asthma')"
REFUSED = [
    *(("duckdb", sql) for sql in (
        "", "Sorry", "SELECT", "SELECT 'open", "SELECT \x1b[31m FROM", "SELECT 1; DROP TABLE person",
        "SELECT * INTO copy FROM person", "FROM 'people.csv'", "FROM read_csv('people.csv')", "FROM query('SELECT 1')",
        "SELECT * FROM person, LATERAL read_text('a')", "FROM (DESCRIBE person)", "FROM (SHOW TABLES)",
        "FROM information_schema.tables", "FROM pg_catalog.person", "FROM duckdb_settings()", "SELECT sleep_ms(1)",
        "SELECT getenv('A')", "SELECT current_setting('threads')", "SELECT version()", "SELECT repeat('a', 9)",
        "SELECT sex.repeat(9) FROM person", "SELECT lpad('a', 99999999, 'a')", "SELECT range(9999999999)",
        "SELECT printf('%99999999d', 1)", "SELECT ?", "SELECT $a", "SELECT concept_set('a', 'b')",
        "SELECT * FROM (WITH hidden AS (SELECT 1) SELECT * FROM hidden), hidden",
        "WITH hidden AS (SELECT * FROM hidden) SELECT * FROM hidden",
        "WITH RECURSIVE h AS (SELECT * FROM h UNION SELECT 1) SELECT * FROM h",
        "SELECT * FROM a.person, b.person",
        "SELECT " + "(" * 200 + "1" + ")" * 200, "SELECT " + "NOT " * 2000 + "1", "SELECT 1" + " " * MAX_CHARACTERS,
    )),
    ("postgres", "WITH gone AS (DELETE FROM person RETURNING *) SELECT * FROM gone"),
    ("postgres", "SELECT * FROM person FOR UPDATE"),
    ("postgres", "SELECT set_config('a', 'b', false)"),
    ("postgres", 'WITH "PG_USER" AS (SELECT 1) SELECT * FROM pg_user'),
    ("spark", "SELECT * FROM csv.`person`"),
    ("spark", "SELECT reflect('a', 'b')"),
]  # fmt: skip


@pytest.mark.parametrize(("dialect", "sql"), REFUSED, ids=range(len(REFUSED)))
def test_refuses(clinic, dialect, sql):
    with pytest.raises(SqlRefused) as refusal:
        guard(sql, clinic.tables, dialect=dialect, target=dialect)
    assert "\x1b" not in str(refusal.value)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1; -- done",
        "select lpad(sex, 2, '0') from PERSON",
        "SELECT * FROM generate_series(1, 3), unnest([1]), (VALUES (1))",
        "WITH RECURSIVE n AS (SELECT 1 AS i UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT * FROM n",
        f"SELECT * FROM person WHERE person_id IN ({', '.join(map(str, range(5000)))})",
    ],
    ids=range(5),
)
def test_keeps_the_authors_text(clinic, sql):
    assert guard(sql, clinic.tables, dialect="duckdb", target="duckdb").sql == sql
    assert clinic.run(sql).rows


@pytest.mark.parametrize(
    ("dialect", "sql", "value"),
    [
        ("postgresql", "SELECT COUNT(*) / 3 FROM cdm.person", 1),
        ("postgres", "SELECT 7 / 2.0", 3.5),
        ("postgres", "SELECT EXTRACT(YEAR FROM DATE '2005-01-01') / 10", 200.5),
        ("postgres", "SELECT sex FROM person ORDER BY sex DESC LIMIT 1", None),
        ("mssql", "SELECT AVG(born) FROM @cdm_database_schema.person", 1980),
        ("SQL Server", "SELECT TOP 1 sex FROM person ORDER BY sex", None),
        ("snowflake", "SELECT 7 / 2", 3.5),
        ("duckdb", "WITH person AS (SELECT 1) SELECT COUNT(*) FROM person AS one, cdm.person AS p", 4),
        *(
            ("duckdb", f"SELECT COUNT(*) FROM visit WHERE concept_id {test.format(PLACEHOLDER)}", n)
            for test, n in [("IN ({})", 2), ("IN {}", 2), ("= {}", 2), ("<> {}", 1), ("IN (11, {})", 3),
                            ("NOT IN (SELECT concept_id FROM {})", 1), ("IN (SELECT * FROM {})", 2)]
        ),
    ],
)  # fmt: skip
def test_rewriting_keeps_the_meaning(clinic, dialect, sql, value):
    guarded = guard(sql, clinic.tables, dialect=dialect, target="duckdb", resolve=lambda domain, term: [10, 12])
    assert clinic.run(guarded.sql).rows == ((value,),)


def test_an_unknown_term_is_not_swallowed(clinic):
    def decline(domain, term):
        raise Declined(term)

    with pytest.raises(Declined):
        guard("SELECT 1 IN concept_set('a', 'b')", clinic.tables, dialect="duckdb", target="duckdb", resolve=decline)


def test_suggests_a_dialect():
    with pytest.raises(Refused, match="snowflake"):
        parse("SELECT 1", "snowflak")
