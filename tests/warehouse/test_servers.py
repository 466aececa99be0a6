"""What a warehouse at the end of a connection promises: limits, read-only access, and no password in any output."""

import json
import socket
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest
from sqlalchemy import make_url
from sqlglot import exp
from typer.testing import CliRunner

from clues_core.cli.main import app
from clues_core.errors import Cancelled, CluesError, QueryFailed, QueryTimedOut, Refused, Unreachable
from clues_core.warehouse import open_warehouse, vendors
from clues_core.warehouse.redaction import redacted
from clues_core.workbench import Workbench
from tests.cohort.cases import AROUND

ENDLESS = {
    "postgres": "SELECT COUNT(*) FROM generate_series(1, 100000) AS a, generate_series(1, 1000000) AS b",
    "spark": "SELECT MAX(HASH(id)) FROM range(100000000000000)",
}
ENDLESS["connect"] = ENDLESS["spark"]
SECRET = "hunter2secret"


@pytest.fixture
def folder(tiny_folder):
    return tiny_folder(AROUND)


@pytest.fixture
def closed_port():
    """Ours for the length of the test, with nothing listening."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def admin(settings, sql):
    import psycopg

    with psycopg.connect(settings["database"], autocommit=True) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else None


def soon(check):
    deadline = time.monotonic() + 60
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def busy(engine, settings, request):
    if engine == "postgres":
        return admin(
            settings, f"SELECT pid FROM pg_stat_activity WHERE state = 'active' AND query = '{ENDLESS[engine]}'"
        )
    return request.getfixturevalue("spark")[0].sparkContext.statusTracker().getActiveJobsIds()


def person(warehouse):
    return warehouse.tables.homes.get("person", exp.table_("person")).sql(warehouse.dialect)


@pytest.mark.parametrize("engine", ENDLESS)
def test_cancel_stops_the_query_on_the_server(opened, served, folder, engine, request):
    warehouse, cancel, settings = opened(engine, folder), threading.Event(), served(engine, folder)
    with ThreadPoolExecutor(1) as pool:
        query = pool.submit(warehouse.run, ENDLESS[engine], cancel)
        soon(lambda: query.done() or busy(engine, settings, request))
        cancel.set()
        with pytest.raises(Cancelled):
            query.result()
    soon(lambda: not busy(engine, settings, request))
    assert warehouse.lookup(exp.select("COUNT(*)").from_("person")) == [(4,)]


@pytest.mark.parametrize("engine", ["postgres", "connect"])
def test_the_time_limit(opened, served, folder, engine, request):
    with pytest.raises(QueryTimedOut, match="CLUES_QUERY_SECONDS"):
        opened(engine, folder, seconds=1).run(ENDLESS[engine])
    soon(lambda: not busy(engine, served(engine, folder), request))


@pytest.mark.parametrize("engine", ["postgres", "connect"])
def test_the_row_cap_and_an_empty_result(opened, folder, engine):
    warehouse = opened(engine, folder, max_rows=3)
    query = f"SELECT person_id, 1 AS person_id FROM {person(warehouse)} AS p WHERE person_id > {{}} ORDER BY 1 DESC;"
    cut, whole, empty = (warehouse.run(query.format(above)) for above in (0, 1, 9))
    assert (cut.rows, cut.truncated, whole.truncated) == (((4, 1), (3, 1), (2, 1)), True, False)
    assert (empty.columns, empty.rows) == (("person_id", "person_id"), ())


@pytest.mark.parametrize("engine", ENDLESS)
def test_without_the_guard_nothing_is_written_and_no_file_read(opened, folder, engine):
    warehouse = opened(engine, folder)
    for sql in (
        "DROP TABLE {t}",
        "INSERT INTO {t} SELECT * FROM {t}",
        "WITH x AS (SELECT * FROM {t}) INSERT INTO {t} SELECT * FROM x",
        "WITH x AS (DELETE FROM {t} RETURNING 1) SELECT * FROM x",
        "SELECT 1; COMMIT; DROP TABLE {t}",
        "SELECT * INTO copied FROM {t}",
        "SELECT lo_create(0) FROM {t} FOR UPDATE",
        f"SELECT * FROM parquet.`{folder}/person.parquet`",
    ):
        with pytest.raises(QueryFailed):
            warehouse.run(sql.format(t=person(warehouse)))
    assert warehouse.run(f"SELECT COUNT(*) FROM {person(warehouse)}").rows == ((4,),)


def test_postgres_is_read_only_and_forgets_what_a_query_sets(opened, folder):
    warehouse = opened("postgres", folder)
    warehouse.run("SELECT set_config('default_transaction_read_only', 'off', false), set_config('a.b', 'c', false)")
    assert warehouse.run("SELECT current_setting('transaction_read_only'), current_setting('a.b')").rows == (
        ("on", ""),
    )


@pytest.mark.parametrize("generic", [False, True], ids=["own", "as the other vendors"])
def test_threads_get_their_own_results(served, folder, monkeypatch, generic):
    if generic:
        plain = replace(vendors.VENDORS["postgresql"], fetch=vendors._fetch, readable=None)
        monkeypatch.setitem(vendors.VENDORS, "postgresql", plain)
    settings = served("postgres", folder)
    with closing(open_warehouse(settings["database"], cdm_schema=settings["cdm_schema"].upper())) as warehouse:
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(lambda n: warehouse.run(f"SELECT {n}, '%s :a'").rows, range(20)))
        assert found == [((n, "%s :a"),) for n in range(20)]


def test_the_stored_sql_names_its_schemas_and_runs_by_itself(served, folder, document):
    settings = served("postgres", folder)
    queries = [
        "SELECT COUNT(*) AS n FROM person, concept WHERE concept.concept_id = person.person_id",
        "WITH concept AS (SELECT * FROM elsewhere.concept) SELECT COUNT(*) AS n FROM concept WHERE concept_id < 5",
        "SELECT COUNT(*) AS n FROM person p, concept c WHERE concept_id = person_id",
        "SELECT nonsense FROM person",
    ]
    with Workbench(**settings, min_cell=0) as workbench:
        run = workbench.assess(document(queries)).run
    *good, bad = run.samples.values()
    assert [list(sample.result.rows) for sample in good] == [admin(settings, sample.sql) for sample in good]
    assert [sample.result.rows[0][0] for sample in good] == [4, 5, 4]
    assert ("1.1", "1.3") in run.variants
    assert (bad.failure.kind, bad.failure.message) == ("failed", 'column "nonsense" does not exist.')


def test_only_an_error_about_the_text_is_shown_in_full(served, folder, document):
    queries = ["SELECT nonsense FROM person", "SELECT CAST('M' || person_id * 7731 AS INT) FROM person"]
    with Workbench(**served("postgres", folder)) as workbench:
        text, value = (sample.failure.message for sample in workbench.assess(document(queries)).run.samples.values())
    assert text == 'column "nonsense" does not exist.'
    assert "may quote a patient's data" in value


def test_the_counts_behind_a_figure_are_measured_on_a_server(served, folder, document):
    queries = [
        "SELECT DISTINCT year_of_birth FROM person",
        "SELECT 'n=' || COUNT(*), AVG(year_of_birth), MEDIAN(year_of_birth) FROM (SELECT * FROM person) AS p",
        "SELECT SUM(n) OVER (ORDER BY g) * 1.0 / SUM(n) OVER (), AVG(share) OVER () "
        "FROM (SELECT gender_concept_id AS g,"
        " COUNT(*) AS n, AVG(CASE WHEN year_of_birth > 0 THEN 1 ELSE 0 END) AS share FROM person GROUP BY 1) AS t",
    ]
    with Workbench(**served("postgres", folder), min_cell=1_000) as workbench:
        for sample in workbench.assess(document(queries)).run.samples.values():
            assert {cell for row in sample.result.rows for cell in row} == {"masked"}
            assert not any("measured" in reason or "followed" in reason for reason in sample.result.reasons)


def test_a_lost_connection_ends_the_run_and_the_next_one_reconnects(served, folder, document, request):
    settings = served("postgres", folder)
    with Workbench(**settings) as workbench, ThreadPoolExecutor(1) as pool:
        run = pool.submit(workbench.assess, document([ENDLESS["postgres"]]))
        soon(lambda: run.done() or busy("postgres", settings, request))
        admin(settings, f"SELECT pg_terminate_backend({busy('postgres', settings, request)[0][0]})")
        with pytest.raises(Unreachable, match="was lost"):
            run.result()
        assert workbench.assess(document(["SELECT 1"])).run.samples["1.1"].result.rows == ((1,),)


def test_a_spark_session_that_the_server_closed_is_replaced(opened, folder):
    warehouse = opened("connect", folder, max_rows=3)
    warehouse._session.client.release_session()
    assert warehouse.run("SELECT 1").rows == ((1,),)


@pytest.mark.parametrize("engine", ["postgres", "connect"])
@pytest.mark.parametrize("setting", ["cdm_schema", "vocabulary_schema"])
def test_a_wrong_schema_names_its_setting(served, folder, engine, setting):
    settings = served(engine, folder) | {setting: "absent"}
    with pytest.raises(Unreachable, match=f"absent .* CLUES_{setting.upper()}"):
        open_warehouse(settings.pop("database"), **settings)


def test_the_password_is_in_no_output_and_no_file(served, folder, monkeypatch, tmp_path, caplog):
    settings = served("postgres", folder)
    for name, value in settings.items():
        monkeypatch.setenv(f"CLUES_{name.upper()}", value)
    caplog.set_level("DEBUG")
    result = CliRunner().invoke(app, ["ask", "How many patients had a stroke?", "--json"])
    assert json.loads(result.stdout)["interpretations"][0]["samples"][0]["rows"] == [["<5"]]
    kept = b"".join(path.read_bytes() for path in (tmp_path / "home").rglob("*") if path.is_file())
    assert make_url(settings["database"]).password.encode() not in kept + (result.output + caplog.text).encode()


def refusal(url):
    with pytest.raises(CluesError) as caught:
        open_warehouse(url)
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    return caught.value


def test_a_wrong_password_is_unreachable(served, folder):
    url = make_url(served("postgres", folder)["database"]).set(password=SECRET)
    assert "password authentication failed" in str(error := refusal(url.render_as_string(hide_password=False)))
    assert isinstance(error, Unreachable)


@pytest.mark.parametrize(
    ("url", "kind"),
    [
        ("postgres://me:{secret}@127.0.0.1:{port}/db", Unreachable),
        ("postgresql://me@127.0.0.1:{port}/db?password={secret}", Unreachable),
        ("postgresql://me:a@{secret}@127.0.0.1:{port}/db", Refused),
        ("postgresql://127.0.0.1:{port}/db?password=a@{secret}", Refused),
        ("postgresql://me:{secret}/db", Refused),
        ("postgresql:/me:{secret}@127.0.0.1/db", Refused),
        ("jdbc:postgresql://127.0.0.1:{port}/db?password={secret}", Refused),
        ("host=127.0.0.1 password={secret}", Refused),
        ("oracle://me:{secret}@127.0.0.1:{port}/db", Refused),
        ("spark://me:{secret}@127.0.0.1:{port}", Refused),
    ],
)
def test_a_bad_url_is_not_repeated(closed_port, url, kind):
    assert isinstance(refusal(url.format(secret=SECRET, port=closed_port)), kind)


@pytest.mark.parametrize("rest", ["/;token={secret}", "/;{secret}", "/?token={secret}"])
def test_a_spark_server_that_is_down(closed_port, rest):
    pytest.importorskip("pyspark", reason="the spark extra is not installed")
    assert "CLUES_DATABASE" in str(refusal(f"sc://127.0.0.1:{closed_port}{rest.format(secret=SECRET)}"))


@pytest.mark.parametrize(
    "url",
    ["x://me:p%2Fw%20d@h/db", "x://h/db?a=1&private_key=p/w+d", "x:///?odbc_connect=UID%3Dme%3BPWD%3Dp%2Fw+d%3BA%3D1"],
)
def test_a_secret_is_taken_out_in_each_spelling(url):
    assert redacted("p/w d, p%2Fw%20d, me", url) == "***, ***, me"
