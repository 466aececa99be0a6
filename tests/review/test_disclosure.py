import pytest

from clues_core import Workbench
from clues_core.records import Table
from clues_core.review.disclosure import has_masks, masked_table
from tests.tiny import Patient, TinyDatabase

SHARE = """SELECT 2 AS label, 100.0 * COUNT(*) / 1000 AS percent, COUNT(*) AS n, AVG(person_id) AS mean
FROM person WHERE person_id <= {}"""


@pytest.mark.parametrize(
    ("persons", "row"),
    [(0, (2, 0, 0, None)), (1, (2, "masked", "<5", "masked")), (4, (2, "masked", "<5", "masked")), (5, (2, 0.5, 5, 3))],
)
def test_small_counts_and_what_reveals_them_are_masked(workbench, document, persons, row):
    review = workbench.assess(document([SHARE.format(persons)] * 2))
    approved = workbench.approve(review.id, "1.1", "Ann")
    assert review.answers[0].table.rows == approved.sample("1.2").result.rows == (row,)


def test_the_store_and_the_comparison_use_true_values(workbench, document):
    review = workbench.assess(document([SHARE.format(3), SHARE.format(4)]))
    assert review.to_json()["regime"] == "III"
    with Workbench(min_cell=0) as unmasked:
        assert unmasked.review(review.id).sample("1.1").result.rows == ((2, 0.3, 3, 2),)


@pytest.fixture
def shown(workbench, document):
    return lambda sql: workbench.assess(document([sql])).sample("1.1")


# Each gives the share of the first `every` persons who are among the first `some`.
RATIOS = [
    "SELECT AVG(CASE WHEN person_id <= {some} THEN 1.0 ELSE 0 END) FROM person WHERE person_id <= {every}",
    "SELECT AVG((person_id <= {some})::INT) FILTER (WHERE person_id <= {every}) AS share FROM person",
    "SELECT ROUND(100.0 * COUNT(*) FILTER (WHERE person_id <= {some}) / NULLIF(COUNT(*), 0), 1) "
    "FROM person WHERE person_id <= {every}",
    "SELECT (SELECT COUNT(*) FROM person WHERE person_id <= {some}) / "
    "(SELECT COUNT(*) FROM person WHERE person_id <= {every})",
    "WITH a AS (SELECT SUM(CASE WHEN person_id <= {some} THEN 1 ELSE 0 END) AS n, COUNT(*) AS d FROM person "
    "WHERE person_id <= {every}), b(share) AS (SELECT CAST(n AS DOUBLE) / d FROM a) SELECT * FROM b",
    "SELECT (SELECT AVG(IF(person_id <= {some}, 100.0, 0)) FROM person WHERE person_id <= {every}) AS percent",
    "SELECT AVG(IF(person_id <= {some}, 1, 0)) FROM person WHERE person_id <= {every} "
    "UNION ALL SELECT COUNT(*) / 7.0 FROM person ORDER BY 1",
]


@pytest.mark.parametrize("sql", RATIOS)
def test_a_ratio_is_masked_by_the_counts_behind_it_not_by_its_value(workbench, document, sql):
    cases = [(1, 3), (2, 3000), (2998, 3000), (1000, 3000)]
    review = workbench.assess(document([sql.format(some=some, every=every) for some, every in cases]))
    *small, large = (sample.result.rows[0][0] for sample in review.run.samples.values())
    assert small == ["masked"] * 3
    assert large in (pytest.approx(1 / 3), pytest.approx(33.3, abs=0.1))


@pytest.mark.parametrize("figure", ["AVG(year_of_birth)", "MAX(birth_datetime IS NULL)", "SUM(year_of_birth)"])
def test_a_statistic_of_a_few_is_masked(shown, figure):
    few, many = shown(f"SELECT person_id > 2, {figure} FROM person GROUP BY 1 ORDER BY 1").result.rows
    assert few == (False, "masked")
    assert many[1] != "masked"


YEARS = """WITH y AS (SELECT CASE WHEN person_id <= 3 THEN 2001 WHEN person_id <= 100 THEN 2002 ELSE 2003 END AS year,
COUNT(*) AS n FROM person WHERE person_id <= 2500 GROUP BY 1) SELECT year, n, {} AS figure FROM y ORDER BY year"""


@pytest.mark.parametrize(
    ("figure", "last"),
    [("ROUND(100.0 * (n - LAG(n) OVER (ORDER BY year)) / LAG(n) OVER (ORDER BY year))", 2374),
     ("n - LAG(n) OVER (ORDER BY year)", 2303)],
)  # fmt: skip
def test_a_change_from_a_masked_year_is_masked(shown, figure, last):
    assert shown(YEARS.format(figure)).result.rows == ((2001, "<5", None), (2002, 97, "masked"), (2003, 2400, last))


@pytest.mark.parametrize("figure", ["100.0 * n / SUM(n) OVER ()", "SUM(n) OVER ()"])
def test_a_total_does_not_give_a_lone_masked_cell_away(shown, figure):
    assert [row[1] for row in shown(YEARS.format(figure)).result.rows] == ["<5", "masked", 2400]


@pytest.mark.parametrize(
    ("columns", "rows", "expected"),
    [
        ("percent:ratio n:count d:count", [(99.0, 198, 200)], [("masked", ">195", 200)]),
        ("d:count n:count", [(6, 5), (200, 200), (200, 195)], [("masked", "masked"), (200, 200), (200, 195)]),
        ("percent:ratio n:count d:count", [(10.0, 20, 200)], [(10.0, 20, 200)]),
        ("share:ratio n:count", [(0.99, 200), (0.5, 200)], [("masked", 200), (0.5, 200)]),
        ("share:ratio", [(33.3,), (2 / 2999,), (411 / 2999,)], [("masked",), ("masked",), (411 / 2999,)]),
        ("events:count person_years:ratio", [(2, 840.3), (9, 840.3)], [("<5", "masked"), (9, 840.3)]),
        ("percent_surviving:ratio at_risk:count", [(0.0, 0)], [("masked", 0)]),
        (
            "year:label percent_surviving:ratio at_risk:count",
            [(0, 100.0, 200), (1, 90.3, 170), (2, 89.7, 150), (3, 80.1, 120), (4, 70.1, 3)],
            [(0, 100.0, 200), (1, 90.3, 170), (2, "masked", 150), (3, 80.1, 120), (4, "masked", "<5")],
        ),
        (
            "year:label n:count percent_change:ratio",
            [(1, 3, None), (2, 10, 700 / 3), (3, 30, 200.0)],
            [(1, "<5", None), (2, 10, "masked"), (3, 30, 200.0)],
        ),
        ("sex:label n:count", [("f", 2), ("m", 9), (None, 11)], [("f", "<5"), ("m", "masked"), (None, 11)]),
    ],
)
def test_figures_whose_counts_were_not_measured(columns, rows, expected):
    names, kinds = zip(*(column.split(":") for column in columns.split()), strict=True)
    assert list(masked_table(Table(columns=names, kinds=kinds, rows=rows), 5).rows) == expected


def test_patient_rows_and_values_in_errors_need_a_setting(workbench, document):
    rows = "SELECT person_id + 9007199254740992 AS person_id FROM person WHERE person_id = 1"
    errors = [f"SELECT {f} FROM person" for f in ("CAST('M' || person_id * 7731 AS INT)", "error('M' || 7731 * 1)")]
    review = workbench.assess(document([rows, *errors, "SELECT nothing FROM person"]))
    assert review.to_json()["interpretations"][0]["samples"][0]["rows_hidden"]
    assert "nothing" in review.sample("1.4").failure.message
    assert not any(secret in review.model_dump_json() for secret in ("M7731", "9007199254740993"))
    with Workbench(patient_rows=True) as allowed:
        assert allowed.review(review.id).sample("1.1").result.rows == ((9007199254740993,),)
        assert "M7731" in allowed.review(review.id).sample("1.2").failure.message


def test_the_funnel_masks_a_complement_as_the_answer_does(tmp_path):
    patients = [Patient([("asthma", "2010-01-01")] * (number < 18)) for number in range(20)]
    TinyDatabase(tmp_path / "tiny.duckdb", patients).warehouse.close()
    with Workbench(database=tmp_path / "tiny.duckdb") as workbench:
        review = workbench.ask("What proportion of patients have asthma?")
        assert review.answers[0].table.rows == (("masked", ">15", 20),)
        last = workbench.evidence.funnel(review.id, 0).steps[-1]
    assert (last.persons, last.records) == (">15", "masked")


@pytest.mark.parametrize(("count", "masked"), [(50, False), (3, True)])
def test_a_label_that_looks_like_a_mask_is_none(count, masked):
    table = Table(columns=("age", "patients"), rows=(("<18", count), (">65", 70)), kinds=("label", "count"))
    assert has_masks(masked_table(table, 5)) == masked
