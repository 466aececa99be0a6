"""The data changes while the workbench is open."""

import io
import shutil
import zipfile

import duckdb
import pytest
from sqlalchemy import create_engine, make_url

from clues_core import Conflict, Refused, Workbench

A = "Reviewer A"
WOMEN = "SELECT COUNT(*) AS n FROM person WHERE gender_concept_id = 8532"
PERSONS = (
    "CREATE TABLE person AS SELECT n AS person_id, CASE WHEN n <= 40 THEN 8532 ELSE 8507 END AS gender_concept_id, "
    "1950 AS year_of_birth FROM generate_series(1, 100) AS g(n)"
)
FEWER = "DELETE FROM person WHERE person_id <= 10"
IN_PLACE = "UPDATE person SET gender_concept_id = 8507 WHERE person_id <= 10"
ASTHMA = "How many patients have asthma?"


def rewrite(path, *statements):
    """As a load does it: beside the file, which the workbench holds open."""
    new = path.with_name("next.duckdb")
    if path.exists():
        shutil.copy(path, new)
    with duckdb.connect(new) as connection:
        for statement in statements:
            connection.execute(statement)
    new.replace(path)


@pytest.fixture(params=["file", "parquet", "postgres"])
def source(request, tmp_path):
    """A location, and the means to change what is there."""
    path, folder = tmp_path / "site.duckdb", tmp_path / "site"
    folder.mkdir()
    location = {"file": str(path), "parquet": str(folder)}.get(request.param)
    location = location or request.getfixturevalue("postgres_url")()

    def change(statement):
        if request.param != "postgres":
            return rewrite(path, statement, f"COPY person TO '{folder / 'person.parquet'}'")
        engine = create_engine(make_url(location).set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")
        with engine.connect() as connection:
            connection.exec_driver_sql(statement)
            connection.exec_driver_sql("SELECT pg_stat_force_next_flush()")  # else the counters follow in seconds
        return engine.dispose()

    change(PERSONS)
    return location, change


@pytest.mark.parametrize("load", [FEWER, IN_PLACE])
def test_a_load_is_noticed_by_a_question_an_approval_and_an_export(source, document, load):
    location, change = source
    with Workbench(database=location) as bench:
        approved, waiting = (bench.assess(document([WOMEN] * 2)).id for _ in range(2))
        assert bench.approve(approved, "1.1", A).verdict.next_step.startswith("Use the approved")
        change(load)
        assert "other data" in bench.review(approved).verdict.headline
        assert bench.library.matching("How many?")[0].data_changes
        with zipfile.ZipFile(io.BytesIO(bench.audit.package(approved))) as package:
            assert "other data was connected" in package.read("report.html").decode()
        with pytest.raises(Refused, match="out of date"):
            bench.approve(waiting, "1.1", A)
        fresh = bench.assess(document([WOMEN] * 2))
        assert (fresh.answers[0].table.rows, fresh.data_changes) == (((30,),), ())


def test_a_write_that_leaves_the_result_alone_is_cleared_by_a_rerun(source, document):
    location, change = source
    with Workbench(database=location) as bench:
        approved, waiting = (bench.assess(document([WOMEN] * 2)).id for _ in range(2))
        bench.approve(approved, "1.1", A)
        change("UPDATE person SET year_of_birth = 1960")
        assert bench.review(approved).data_changes
        assert not bench.audit.verify(approved).changed
        assert bench.review(approved).data_changes == bench.approve(waiting, "1.1", A).data_changes == ()


def test_nothing_that_was_read_or_counted_outlives_the_data(demo_database, tmp_path):
    path = shutil.copy(demo_database, tmp_path / "site.duckdb")
    with Workbench(database=str(path)) as bench:
        questions = bench.batches.read(ASTHMA.encode())
        first, draft = bench.batches.run(questions).runs[0].run_id, bench.propose(ASTHMA)
        assert bench.review(first).data_changes == ()
        term = draft.interpretations[0].terms[0]
        before = bench.evidence.concepts(bench.evidence.as_set(term))
        bench.evidence.funnel(first, 0)
        ids = ", ".join(map(str, term.concept_ids))
        rewrite(
            path,
            *(
                f"UPDATE {table} SET condition_concept_id = 0 WHERE condition_concept_id IN ({ids})"
                for table in ("condition_occurrence", "condition_era")
            ),
        )
        with pytest.raises(Conflict, match="read again"):
            bench.start(draft.id, draft)
        assert bench.draft(draft.id).interpretations[0].notices != draft.interpretations[0].notices
        assert bench.evidence.concepts(bench.evidence.as_set(term)) != before
        with pytest.raises(Refused, match="not the data of this run"):
            bench.evidence.funnel(first, 0)
        second = bench.batches.run(questions).runs[0].run_id
        assert second != first
        assert bench.review(second).answers[0].table.rows[0][0] == 0


def test_an_evaluation_stays_on_its_data(tmp_path):
    from clues_core.workbench.sources import Source

    path = tmp_path / "site.duckdb"
    rewrite(path, PERSONS, "CREATE TABLE concept AS SELECT 1 AS concept_id")
    row = f'{{"question": "Q%d?", "gold_sql": "{WOMEN}", "interpretations": [{{"text": "Q", "sql": ["{WOMEN}"]}}]}}\n'
    with Workbench(database=str(path)) as bench:

        def interfere(done, total, message):
            if done == 1:
                with pytest.raises(Refused, match="evaluation is still running"):
                    bench.sources.connect(Source(str(path)))
                rewrite(path, FEWER)

        with pytest.raises(Refused, match="since this evaluation began"):
            bench.evaluations.run(row % 1 + row % 2, progress=interfere)
        assert bench.evaluations.newest()[0].done == 1
