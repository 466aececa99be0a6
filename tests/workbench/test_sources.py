import logging
import socket
from datetime import date

import duckdb
import pytest

from clues_core import Workbench
from clues_core.errors import Refused
from clues_core.workbench.sources import Source
from tests.tiny import Patient, TinyDatabase


def result(task):
    task.wait()
    assert not task.error
    return task.result


def quirks_of(database, **settings):
    with Workbench(database=str(database), **settings) as workbench:
        return {
            quirk.code: dict(quirk.counts) if quirk.checked else None for quirk in result(workbench.sources.check())
        }


def tiny(path, patients, *statements):
    TinyDatabase(path, patients, statements=statements).warehouse.close()
    return path


def odd_database(folder):
    patients = [
        Patient([("asthma", "2010-01-02", "2010-01-01"), ("hba1c", "2010-01-01")], born=2099),
        Patient([("death", "2010-01-01"), ("heparin", "2010-03-02"), ("heparin", "2010-03-03")], observed=()),
        Patient([("appendectomy", "2999-01-01")], sex=0),
        *[Patient()] * 9,
    ]
    orphan = "INSERT INTO condition_occurrence (condition_occurrence_id, person_id, condition_concept_id) VALUES"
    return tiny(folder / "odd.duckdb", patients, f"{orphan} (7, 99, 0), (7, 3, 555)")


def test_each_quirk_is_counted(tmp_path):
    found = quirks_of(odd_database(tmp_path), min_cell=0)
    counted = {code: counts for code, counts in found.items() if counts}
    assert counted == {
        "orphan-rows": {"condition_occurrence": 1},
        "repeated-ids": {"condition_occurrence": 1},
        "unmapped": {"condition_occurrence": 1},
        "unknown-concepts": {"person": 11, "condition_occurrence": 1},
        "birth-years": {"person": 1},
        "no-sex": {"person": 1},
        "never-observed": {"person": 1},
        "no-date": {"condition_occurrence": 2},
        "future-dates": {"procedure_occurrence": 1},
        "ends-before-start": {"condition_occurrence": 1},
        "no-end": {"drug_exposure": 2},
        "before-birth": {"condition_occurrence": 1, "measurement": 1},
        "after-death": {"drug_exposure": 1},
        "no-values": {"measurement": 1},
    }
    assert found.keys() - counted.keys() == {"empty-tables", "no-eras"}


def test_small_counts_and_their_complements_are_masked(tmp_path):
    with Workbench(database=str(odd_database(tmp_path))) as workbench:
        facts, quirks = result(workbench.sources.describe()), result(workbench.sources.check())
    assert (facts.persons, facts.last_date, dict(facts.sizes)["death"]) == (12, date(2020, 12, 31), "<5")
    assert {rows for quirk in quirks for _, rows in quirk.counts} == {"<5", ">7"}


def test_a_check_that_fails_does_not_pass(tmp_path):
    broken = "ALTER TABLE death ALTER death_date TYPE VARCHAR USING 'unknown'"
    found = quirks_of(tiny(tmp_path / "t.duckdb", [Patient([("death", "2010-01-01")])], broken))
    assert found["future-dates"] is None


def test_the_known_quirks_of_public_data(public_data):
    eunomia, synthea = (quirks_of(public_data / name) for name in ("eunomia", "synthea_1k"))
    assert eunomia["orphan-rows"] == {"observation_period": 2649}
    assert {"repeated-ids", "empty-tables", "no-values", "loose-hierarchy"} <= eunomia.keys()
    assert "no-hierarchy" in synthea.keys() - eunomia.keys() and synthea["unmapped"]
    assert synthea["birth-years"] == {"person": "<5"}


def test_connecting_switches_the_answers_and_outlasts_a_restart(tmp_path):
    def asthma(workbench):
        review = workbench.ask("How many patients have asthma?")
        return review.answers[0].table.rows[0][0], workbench.evidence.funnel(review.id, 0)

    first, second = (tiny(tmp_path / f"{n}.duckdb", [Patient([("asthma", "2010-01-01")])] * n) for n in (6, 9))
    with Workbench(database=str(first)) as workbench:
        before = asthma(workbench)
        assert workbench.sources.test(Source(str(second))).overview.persons == 9
        workbench.sources.start_connecting(Source(str(tmp_path / "absent.duckdb")))
        workbench.sources.connecting.wait()
        assert "does not exist" in workbench.sources.connecting.error
        assert asthma(workbench) == before
        assert not workbench.sources.connect(Source(f'"{second}"')).caveat
        after = asthma(workbench)
        assert (before[0], after[0], result(workbench.sources.describe()).persons) == (6, 9, 9)
        assert after[1] != before[1]
    with Workbench() as restarted:
        assert restarted.data().name == "9.duckdb"


def leaks(workbench, caplog, *shown):
    files = [path.read_bytes() for path in workbench.settings.home.rglob("*") if path.is_file()]
    return any(b"s3cret" in content for content in files) or "s3cret" in caplog.text + repr(shown)


@pytest.mark.parametrize(
    "url", ["postgresql://u:s3cret@{}/d", "postgresql://u@{}/d?password=s3cret", "postgresql:/u:s3cret@{}/d"]
)
def test_a_failed_url_leaks_no_password(workbench, caplog, url):
    caplog.set_level(logging.DEBUG)
    with socket.socket() as closed:  # ours, and not listening
        closed.bind(("127.0.0.1", 0))
        workbench.sources.start_connecting(source := Source(url.format(f"127.0.0.1:{closed.getsockname()[1]}")))
        workbench.sources.connecting.wait()
    error = workbench.sources.connecting.error
    assert error and "fault" not in error and not leaks(workbench, caplog, error, source)


def test_postgres_shows_the_same_quirks_and_its_password_is_not_kept(postgres_url, tmp_path, caplog):
    from sqlalchemy import create_engine, make_url

    path, url = odd_database(tmp_path), make_url(postgres_url())
    engine = create_engine(url.set(drivername="postgresql+psycopg"))
    with duckdb.connect(path, read_only=True) as duck, engine.begin() as server:
        for table, create in duck.execute("SELECT table_name, sql FROM duckdb_tables()").fetchall():
            server.exec_driver_sql(create.replace("DOUBLE", "FLOAT"))
            for row in duck.execute(f"FROM {table}").fetchall():
                server.exec_driver_sql(f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(row))})", row)
    engine.dispose()
    # A parameter carries the marker, since the test server's own password is not ours to choose.
    text = url.update_query_dict({"sslpassword": "s3cret"}).render_as_string(hide_password=False)
    with Workbench(database=str(path), min_cell=0) as workbench:
        on_file = result(workbench.sources.check()), result(workbench.sources.describe())
        connection = workbench.sources.connect(Source(text))
        review = workbench.ask("How many patients have asthma?")
        assert (result(workbench.sources.check()), connection.overview.replace(name="odd")) == on_file
        assert "never saved" in connection.caveat and not leaks(workbench, caplog, connection, review)


@pytest.mark.parametrize("name", ["../store", "", "a/b"])
def test_the_app_imports_only_into_its_own_folder(workbench, tmp_path, name):
    with pytest.raises(Refused, match="needs a name"):
        workbench.sources.start_import(str(tmp_path), name)
