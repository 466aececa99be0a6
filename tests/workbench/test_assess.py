import duckdb
import pytest

from clues_core import Refused, Workbench
from clues_core.warehouse import DuckWarehouse

ALL = "SELECT COUNT(*) FROM person"
RESPELT = "select count(*) as n from PERSON p"
DISTINCT = "SELECT COUNT(DISTINCT person_id) FROM person"
WOMEN = ALL + " WHERE gender_concept_id = 8532"
NOBODY = "SELECT COUNT(*) AS n, 3000 AS total FROM person WHERE year_of_birth < 0"


@pytest.mark.parametrize(
    ("queries", "regime", "status", "codes"),
    [
        ([[ALL, RESPELT, DISTINCT]], "I", "answered", []),
        ([[ALL, ALL], [WOMEN, WOMEN]], "II", "needs-clarification", []),
        ([[ALL, ALL, WOMEN]], "III", "needs-review", []),
        ([[ALL, "DROP TABLE person"]], "III", "needs-review", []),
        ([[ALL, WOMEN], [NOBODY, NOBODY]], "IV", "needs-review", []),
        ([[ALL], [WOMEN]], None, "needs-review", []),
        ([["Sorry", "SELECT nothing FROM person"]], None, "needs-review", []),
        ([[ALL, ALL], [RESPELT, RESPELT]], "II", "needs-review", ["mode-collapse"]),
        ([[ALL, ALL], [DISTINCT, DISTINCT]], "II", "needs-clarification", ["same-answer"]),
        ([[NOBODY, NOBODY]], "I", "needs-review", ["empty-agreement"]),
        ([["SELECT COUNT(*) / 0 FROM person"] * 2], "I", "needs-review", ["non-finite"]),
    ],
)
def test_regime_status_and_warnings(workbench, document, queries, regime, status, codes):
    run = workbench.assess(document(*queries)).to_json()
    assert (run["regime"], run["status"], [warning["code"] for warning in run["warnings"]]) == (regime, status, codes)


def test_a_failure_is_never_a_number_and_agrees_with_nothing(workbench, document):
    review = workbench.assess(document([ALL, "SELECT x FROM person", "SELECT x FROM person", "SELECT '\ud800'"]))
    good, *bad = review.to_json()["interpretations"][0]["samples"]
    assert (good["rows"], good["error"]) == ([[3000]], None)
    assert all(sample["rows"] is None and sample["error"] for sample in bad)
    assert review.run.assessment.w_rr[1] == (0, 1, 0, 0)
    assert review.answers[0].agreement == "No two of 4 queries agree; 3 failed"


def test_identical_sql_runs_once(workbench, document, monkeypatch):
    ran, run = [], DuckWarehouse.run
    monkeypatch.setattr(DuckWarehouse, "run", lambda self, sql, cancel=None: ran.append(sql) or run(self, sql, cancel))
    review = workbench.assess(document([ALL] * 10, [ALL, WOMEN]))
    assert (ran.count(ALL), ran.count(WOMEN)) == (1, 1)
    assert review.answers[0].agreement == "10 of 10 queries agree"


def test_a_truncated_result_goes_to_review(demo_database, document):
    with Workbench(database=demo_database, max_rows=5) as workbench:
        review = workbench.assess(document(["SELECT DISTINCT year_of_birth FROM person"] * 2))
    assert (review.status, [notice.code for notice in review.run.notices]) == ("needs-review", ["truncated"])


def test_concepts_are_bound_and_an_unknown_one_fails_its_sample(workbench, document):
    sql = "SELECT COUNT(*) FROM condition_occurrence WHERE condition_concept_id IN (concept_set('condition', '{}'))"
    review = workbench.assess(document([sql.format("asthma"), sql.format("zorblax fever")]))
    assert "317009" in review.sample("1.1").sql
    assert review.sample("1.1").result.rows[0][0] > 0
    assert review.sample("1.2").failure.kind == "refused"


def test_a_database_that_is_not_omop(tmp_path, document):
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        connection.execute("CREATE TABLE sales AS FROM range(12)")
    queries = ["SELECT COUNT(*) FROM sales"] * 2, ["SELECT SUM(range) FROM sales"] * 2
    with Workbench(database=tmp_path / "shop.duckdb") as workbench:
        review = workbench.assess(document(*queries))
        assert [answer.table.rows for answer in review.answers] == [((12,),), ((66,),)]
        assert review.run.assessment.w_ii[0][1] == 0.1
        assert (review.run.data.name, review.run.data.synthetic) == ("shop.duckdb", False)
        with pytest.raises(Refused, match="no person or concept table"):
            workbench.ask("How many patients have asthma?")


def test_variants_and_the_telling_pair(workbench, document):
    run = workbench.assess(document([ALL, RESPELT, WOMEN], [DISTINCT, "Sorry"])).id
    assert [variant.samples for variant in workbench.variants(run)] == [("1.1", "1.2"), ("1.3",), ("2.1",), ("2.2",)]
    assert workbench.telling_pair(run) == ("1.1", "1.3")
    assert workbench.compare(run, "1.1", "1.2").same
    assert [change.clause for change in workbench.compare(run, "1.1", "1.3").changes] == ["WHERE"]
    assert workbench.compare(run, "2.1", "2.2").right.text == "Sorry"


def test_a_child_run_keeps_the_dialect(workbench, document, wait_for):
    parent = workbench.assess(document([ALL] * 2, ["SELECT 15 / 2"] * 2, dialect="postgres"))
    child = workbench.start(workbench.refine(parent.id, 1).id)
    wait_for(workbench, child, lambda job: job.state == "done")
    assert workbench.review(child).answers[0].table.rows == ((7,),)
    assert workbench.review(child).status == "answered"
    assert workbench.review(parent.id).children == (child,)


@pytest.mark.parametrize(
    ("queries", "fields", "message"),
    [
        ([[ALL] * 31], {}, r"interpretations\[0\].sql.*1 to 30"),
        ([[]], {}, r"interpretations\[0\].sql"),
        ([[ALL]] * 11, {}, "1 to 10 interpretations"),
        ([[ALL]], {"question": "x" * 8001}, "limit is 8,000"),
        ([[ALL]], {"dialect": "postgers"}, "Did you mean postgres"),
        ([[ALL]], {"dialet": "postgres"}, "did you mean 'dialect'"),
    ],
)
def test_refused_inputs_leave_nothing_behind(workbench, document, queries, fields, message):
    with pytest.raises(Refused, match=message):
        workbench.assess(document(*queries, **fields))
    assert workbench.runs() == workbench.jobs() == []


def test_two_queries_are_spoken_of_as_two(workbench, document):
    review = workbench.assess(document(["SELECT 10", "SELECT 20"], ["SELECT 10", "Sorry"]))
    assert [answer.agreement for answer in review.answers] == ["The 2 queries disagree", "1 of 2 queries failed"]
