import pytest

from clues_core.sql.columns.shape import annotate
from clues_core.sql.guard import parse

VISITS = "(SELECT person_id, COUNT(*) AS n FROM visit GROUP BY 1)"


@pytest.mark.parametrize(
    ("sql", "kinds", "flags"),
    [
        ("SELECT sex, COUNT(*) FROM person GROUP BY 1 ORDER BY 1", "label count", ""),
        ("SELECT sex, COUNT(*) AS n FROM person GROUP BY ALL ORDER BY n", "label count", "ranked"),
        ("SELECT MIN(born), AVG(born), COUNT_IF(born > 1) FROM person", "number number count", ""),
        ("SELECT SUM(f), AVG(f) FROM (SELECT CASE WHEN born > 1 THEN 1 ELSE 0 END f FROM person)", "count ratio", ""),
        ("SELECT ROUND(100.0 * COUNT(sex) / COUNT(*), 1), COUNT(*) - COUNT(sex) FROM person", "ratio count", ""),
        ("WITH a(k) AS (SELECT COUNT(*) FROM person) SELECT *, COALESCE(k, 0)::DOUBLE FROM a", "count count", ""),
        ("SELECT 0 UNION ALL SELECT (SELECT COUNT(*) FROM visit)", "count", ""),
        ("SELECT SUM(days), AVG(days) / 7 FROM visit", "count number", ""),
        (f"SELECT n, COUNT(*) FROM {VISITS} GROUP BY n", "label count", ""),
        (f"SELECT * FROM {VISITS}", "person count", "patients"),
        (f"SELECT * FROM person JOIN {VISITS} v USING (person_id)", "person label label count", "patients"),
        ("SELECT COUNT(*) FROM visit GROUP BY person_id", "count", "patients"),
        ("SELECT born FROM person ORDER BY born LIMIT 2", "label", "ranked patients"),
        ("SELECT *, COUNT(*) OVER () FROM person", "person label label count", "patients"),
        ("SELECT LIST(person_id ORDER BY born) FROM person", "person", "patients"),
        ("SELECT STRING_AGG(person_id, ',') FROM person", "person", "patients"),
        ("SELECT DISTINCT sex FROM person", "label", ""),
        ("SELECT * FROM concept WHERE concept_id IN (SELECT concept_id FROM visit)", "label label", ""),
    ],
)
def test_shape(clinic, sql, kinds, flags):
    table = annotate(clinic.run(sql), parse(sql, "duckdb"))
    assert table.kinds == tuple(kinds.split())
    assert (table.ranked, table.patient_level) == ("ranked" in flags, "patients" in flags)


def test_the_year_of_a_first_record_is_a_label(workbench):
    review = workbench.ask("How many patients have asthma, by year of their first diagnosis of asthma?")
    table = review.answers[0].table
    assert (table.kinds, table.ranked) == (("label", "count"), False)
