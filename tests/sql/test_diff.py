# ruff: noqa: E501
import pytest

from clues_core.sql.diff import diff
from clues_core.sql.diff.canonical import canonical

SAME = [
    ("SELECT sex FROM person WHERE born BETWEEN 1950 AND 1981 AND sex = 'F'", "SELECT sex FROM person WHERE born >= 1950 AND sex = 'F' AND born <= 1981"),
    ("WITH a AS (SELECT born x FROM person), b AS (SELECT x FROM a) SELECT MAX(x) FROM b", "SELECT MAX(y) FROM (SELECT y FROM (SELECT born y FROM person) p) q"),
    ("WITH v AS (SELECT person_id FROM visit) SELECT sex FROM person JOIN v ON v.person_id = person.person_id", "SELECT sex FROM person p JOIN (SELECT person_id FROM visit) v ON v.person_id = p.person_id"),
    ("SELECT p.sex AS a FROM person p WHERE born > 1 AND sex = 'F'", "select SEX b from PERSON where ('F' = sex) and 1 < born"),
    ("SELECT sex, COUNT(*) n FROM person GROUP BY 1 ORDER BY n", "SELECT sex s, COUNT(1) FROM person GROUP BY sex ORDER BY 2 ASC"),
    ("WITH a AS (SELECT born x FROM person) SELECT MAX(x) FROM a", "WITH b AS (SELECT born y FROM person) SELECT MAX(b.y) FROM b"),
    ("SELECT days FROM visit WHERE days IN (3, 4) OR days = 8", "SELECT days FROM visit WHERE days IN (8) OR days IN (4, 3, 3) -- ok"),
    ("SELECT p.sex FROM person p INNER JOIN visit v USING (person_id)", "SELECT a.sex FROM person a JOIN visit b USING (person_id)"),
]  # fmt: skip
DIFFERENT = [
    ("SELECT sex FROM person WHERE born BETWEEN 1950 AND 1981", "SELECT sex FROM person WHERE born >= 1950 AND born < 1981"),
    ("SELECT sex FROM person WHERE born NOT BETWEEN 1950 AND 1981", "SELECT sex FROM person WHERE NOT born >= 1950 AND born <= 1981"),
    ("SELECT born + 9 AS born FROM person WHERE born > 1985", "SELECT born + 9 FROM person WHERE born + 9 > 1985"),
    ("SELECT -born AS born FROM person ORDER BY born", "SELECT -born AS x FROM person ORDER BY born"),
    ("SELECT a FROM (SELECT born a, sex b FROM person)", "SELECT a FROM (SELECT born b, sex a FROM person)"),
    ("SELECT a FROM (SELECT born, sex FROM person) t(a, b)", "SELECT a FROM (SELECT born, sex FROM person) t(b, a)"),
    ("SELECT a.born FROM person a, person b WHERE a.born < b.born", "SELECT b.born FROM person a, person b WHERE a.born < b.born"),
    ("SELECT 1 FROM visit WHERE (days = 3 OR days = 8) AND person_id = 2", "SELECT 1 FROM visit WHERE days = 3 OR days = 8 AND person_id = 2"),
    ("SELECT 9 - (born - 1) FROM person", "SELECT 9 - born - 1 FROM person"),
    ("SELECT 1 FROM person WHERE sex = 'F'", "SELECT 1 FROM person WHERE sex = 'f'"),
    ("SELECT born, sex FROM person", "SELECT sex, born FROM person"),
    ("SELECT 1 FROM person p WHERE EXISTS (SELECT 1 FROM visit v WHERE v.person_id = p.person_id)",
     "SELECT 1 FROM person p WHERE EXISTS (SELECT 1 FROM visit p WHERE p.person_id = p.person_id)"),
    ("SELECT * FROM (SELECT person_id FROM person) a NATURAL JOIN visit", "SELECT * FROM (SELECT person_id AS days FROM person) a NATURAL JOIN visit"),
    ("SELECT 2 AS k, born FROM person ORDER BY k, born DESC", "SELECT 2 AS k, born FROM person ORDER BY 2, born DESC"),
]  # fmt: skip


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize(("left", "right"), SAME + DIFFERENT)
def test_equality(clinic, left, right, known):
    schema = clinic.tables if known else None
    found = diff(left, right, dialect="duckdb", schema=schema)
    assert found.same == ((left, right) in SAME) == (not found.changes)
    assert found.same == (not found.left.spans and not found.right.spans) or "NATURAL" in left
    for sql in (left, right):
        rows = clinic.run(canonical(sql, dialect="duckdb", schema=schema)).rows
        assert sorted(map(repr, rows)) == sorted(map(repr, clinic.run(sql).rows))


@pytest.mark.parametrize(
    ("left", "right", "clause", "words", "marked"),
    [
        ("SELECT COUNT(DISTINCT v.days) FROM visit v", "SELECT COUNT(x.days) FROM visit x", "SELECT", "DISTINCT was dropped", ["DISTINCT"]),
        ("SELECT 1 FROM person p WHERE p.born > 5", "SELECT 1 FROM person WHERE born >= 5", "WHERE", "person.born >= 5", [">", ">="]),
        ("SELECT 1 FROM visit WHERE days < person_id", "SELECT 1 FROM visit WHERE person_id < days", "WHERE", "visit.days", ["days < person_id", "person_id < days"]),
        ("SELECT 1 FROM visit WHERE concept_id IN (9, 10)", "SELECT 1 FROM visit WHERE concept_id IN (11, 10, 9)", "WHERE", "1 id added: Gout (11)", ["11"]),
        ("SELECT 1 FROM a LIMIT 1", "SELECT 1 FROM a LIMIT 2", "LIMIT", "LIMIT 2", ["1", "2"]),
        ("SELECT 1 FROM a JOIN b ON a.x = b.x", "SELECT 1 FROM b JOIN a ON a.x = b.x", "JOIN", "changed places", ["b", "a"]),
        ("SELECT x FROM a GROUP BY x", "SELECT x FROM a GROUP BY x, y", "GROUP BY", "a.y", ["y"]),
        ("WITH a AS (SELECT born + 1 x FROM person) SELECT x FROM a", "WITH b AS (SELECT born + 2 y FROM person) SELECT y FROM b", "SELECT", "person.born + 2", ["1", "2"]),
    ],
)  # fmt: skip
def test_one_change(clinic, left, right, clause, words, marked):
    found = diff(left, right, dialect="duckdb", schema=clinic.tables, names={11: "Gout"})
    [change] = found.changes
    assert change.clause == clause
    assert words in change.summary
    assert [side.text[start:end] for side in (found.left, found.right) for start, end in side.spans] == marked
