import gc
import math
import os
import secrets
import shutil
import sqlite3
import sys
from collections import defaultdict
from contextlib import closing
from functools import cache
from itertools import count
from pathlib import Path

import pytest
from sqlalchemy import Engine, create_engine, event, make_url

from clues_core.omop.demo import DEMO_VERSION, write_demo
from clues_core.workbench import Workbench
from tests.scripted import ScriptedEndpoint

_PUBLIC_DATA = os.environ.get("CLUES_TEST_DATA")
_POSTGRES = os.environ.get("CLUES_TEST_POSTGRES")
_CIRCE = os.environ.get("CLUES_TEST_CIRCE")
_FUZZ = int(os.environ.get("CLUES_TEST_FUZZ", "1"))
_MAIN = sys.modules["__main__"]


gc.set_threshold(20_000)  # by default, a tenth of the time goes on searching the imported modules for garbage


def pytest_addoption(parser):
    parser.addoption("--sample", action="store_true", help="Run only a part of each long sweep.")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("sample"):
        return
    cases, kept, left = defaultdict(count), [], []
    for item in items:
        (left if next(cases[item.function]) % _step(item) else kept).append(item)
    config.hook.pytest_deselected(items=left)
    items[:] = kept


def _step(item):
    """Of a sample. Cases that each open a workbench are a long sweep even without the mark."""
    sweep = item.get_closest_marker("sweep")
    return sweep.args[0] if sweep else 3 if {"workbench", "endpoint"} & set(item.fixturenames) else 1


def pytest_collection_finish():
    if "streamlit" in sys.modules:
        from streamlit.components.v2 import manifest_scanner as scanner

        # Otherwise each page that a test opens reads the metadata of every installed package.
        scanner.scan_component_manifests = cache(scanner.scan_component_manifests)
    gc.freeze()


@event.listens_for(Engine, "connect")
def _without_waiting_for_the_disk(connection, _):
    """The crash tests are not affected, since their workers are other processes."""
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA synchronous = OFF")


@pytest.fixture(autouse=True)
def private_environment(monkeypatch, tmp_path):
    """No test sees the developer's settings, keys or store."""
    for name in list(os.environ):
        if name.startswith(("CLUES_", "OPENAI_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CLUES_HOME", str(tmp_path / "home"))
    # Streamlit leaves the last page that it ran here, and every new worker process would run that page again.
    sys.modules["__main__"] = _MAIN


@pytest.fixture(scope="session")
def public_data():
    if not _PUBLIC_DATA:
        pytest.skip("CLUES_TEST_DATA does not name the folder of public data")
    return Path(_PUBLIC_DATA).resolve()


@pytest.fixture(scope="session")
def circe():
    if not _CIRCE:
        pytest.skip("CLUES_TEST_CIRCE does not name a Python that has ohdsi-circepy; .ci/run makes one")
    from tests.cohort.atlas.oracle import Circe

    with closing(Circe(_CIRCE)) as process:
        yield process


@pytest.fixture(scope="session")
def fuzz():
    """How many times longer than usual the fuzz tests run."""
    return _FUZZ


@pytest.fixture(scope="session")
def draws(pytestconfig):
    """How many cases a test draws, given its usual number."""
    return lambda usual: math.ceil(usual * _FUZZ / (4 if pytestconfig.getoption("sample") else 1))


@pytest.fixture(scope="session")
def postgres_url():
    """Each call makes an empty database on the test server, and returns its URL."""
    if not _POSTGRES:
        pytest.skip("CLUES_TEST_POSTGRES does not name a PostgreSQL server; .ci/with-postgres starts one")
    server, names = make_url(_POSTGRES), []
    engine = create_engine(server.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")

    def fresh():
        names.append(name := f"clues_test_{secrets.token_hex(6)}")
        with engine.connect() as connection:
            connection.exec_driver_sql(f"CREATE DATABASE {name}")
        return server.set(database=name).render_as_string(hide_password=False)

    yield fresh
    with engine.connect() as connection:
        for name in names:
            connection.exec_driver_sql(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
    engine.dispose()


@pytest.fixture(params=["sqlite", "postgres"])
def either_store(request, private_environment, monkeypatch):
    """Runs a test on both stores. Name it before `workbench`."""
    if request.param == "postgres":
        monkeypatch.setenv("CLUES_STORE", request.getfixturevalue("postgres_url")())
    return request.param


@pytest.fixture(scope="session")
def demo_database(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "demo.duckdb"
    write_demo(path, persons=3_000)
    return path


@pytest.fixture(scope="session")
def used_home(tmp_path_factory, demo_database):
    """A home with an empty store and the small demo's term index, which are quicker to copy than to make."""
    home = tmp_path_factory.mktemp("used")
    with Workbench(home=home, store=None, database=str(demo_database)) as opened:
        opened._context.database().index.prepare()
    return home


@pytest.fixture
def on_demo(private_environment, monkeypatch, demo_database, used_home, tmp_path):
    monkeypatch.setenv("CLUES_DATABASE", str(demo_database))
    if not (tmp_path / "home").exists():
        shutil.copytree(used_home, tmp_path / "home")


@pytest.fixture
def small_demo(private_environment, demo_database, tmp_path):
    """Stands in for the built-in demo, which is slow to build."""
    (tmp_path / "home").mkdir(exist_ok=True)
    shutil.copy(demo_database, tmp_path / "home" / f"demo-v{DEMO_VERSION}.duckdb")


@pytest.fixture
def workbench(on_demo):
    """An empty store on the small demo. A page or a command in the same test sees the same two."""
    with Workbench() as opened:
        yield opened


@pytest.fixture
def endpoint(on_demo, monkeypatch):
    """A scripted model on loopback, named in the environment. Ask for it before `workbench`."""
    with ScriptedEndpoint() as scripted:
        monkeypatch.setenv("CLUES_MODEL", "scripted")
        monkeypatch.setenv("OPENAI_BASE_URL", scripted.url)
        monkeypatch.setattr("clues_core.llm.client.FIRST_PAUSE", 0.01)
        yield scripted


@pytest.fixture
def ask(endpoint):
    """Asks the scripted model, with the question as its one interpretation unless others, or none, are given."""

    def run(question="Count the rows.", interpretations=None, **settings):
        with Workbench(**settings) as opened:
            return opened.ask(question, [question] if interpretations is None else interpretations)

    return run


@pytest.fixture
def document():
    """Makes an input for `assess` from one list of queries per interpretation."""

    def make(*queries, **fields):
        readings = [{"text": f"Reading {'abcdefghijkl'[i]}", "sql": list(sql)} for i, sql in enumerate(queries)]
        return {"question": "How many?", "interpretations": readings, **fields}

    return make
