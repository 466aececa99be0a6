"""Mutated queries are refused with a message, or are one query that the database runs without a change."""

import random
import re
from collections import Counter

import duckdb

from clues_core.errors import QueryFailed, Refused
from clues_core.sql.diff import diff
from clues_core.sql.guard import guard

SEEDS = [
    "SELECT COUNT(DISTINCT person_id) AS n FROM person WHERE born > 1980 AND sex IN ('F', 'M')",
    "WITH v AS (SELECT person_id, SUM(days) d FROM visit GROUP BY 1) SELECT d FROM v JOIN person USING (person_id)",
    "SELECT name, COUNT(*) FROM visit v LEFT JOIN concept c ON c.concept_id = v.concept_id GROUP BY name ORDER BY 2",
    "SELECT born FROM person p WHERE NOT EXISTS (SELECT 1 FROM visit v WHERE v.person_id = p.person_id) UNION SELECT 1",
    "SELECT CASE WHEN days BETWEEN 1 AND 5 THEN 'a' END, RANK() OVER (PARTITION BY person_id ORDER BY days) FROM visit",
]
STRAY = [
    *";'\"`(),.*?\\\x00é", "--", "/*", "*/", "$$", "::", "$1", "DELETE", "DROP TABLE", "INTO", "UPDATE", "INSERT",
    "VALUES", "COPY", "PRAGMA", "RECURSIVE", "LATERAL", "PIVOT", "UNNEST", "LIMIT", "NULL", "'absent.csv'", "read_csv(",
    "information_schema.tables", "main.", "concept_set(",
]  # fmt: skip


def test_a_mutated_query_is_refused_or_only_reads(clinic, fuzz):
    """It is called the same as its seed only if it gives the same rows."""
    rng, verdicts = random.Random(5), []
    seeds = [re.findall(r"'[^']*'|\w+|\S", seed) for seed in SEEDS]
    for _ in range(600 * fuzz):
        pieces = list(seed := rng.choice(seeds))
        for _ in range(rng.randint(1, 2)):
            at, other = rng.randrange(len(pieces) + 1), rng.choice(seeds)
            start = rng.randrange(len(other))
            pieces[at : at + rng.randint(0, 2)] = rng.choice([[rng.choice(STRAY)], other[start : start + 3], []])
        text, dialect = " ".join(pieces), rng.choice(["duckdb", "postgres", "spark", "tsql"])
        try:
            checked = guard(text, clinic.tables, dialect=dialect, target="duckdb").sql
            rows = clinic.run(checked).rows
        except (Refused, QueryFailed) as error:
            assert str(error), text
            continue
        assert [statement.type for statement in duckdb.extract_statements(checked)] == [duckdb.StatementType.SELECT]
        original = SEEDS[seeds.index(seed)]
        verdicts.append(same := diff(original, checked, dialect="duckdb").same)
        assert same or (pieces, dialect) != (seed, "duckdb"), text
        assert not same or Counter(rows) == Counter(clinic.run(original).rows), text
    assert verdicts.count(False) > 10 and any(verdicts)
