"""The same Parquet tables on each engine."""

import itertools
import os
import shutil
import socket
from functools import cache

import duckdb
import pytest

from clues_core.warehouse import open_warehouse
from clues_core.warehouse.layout import VOCABULARY, parquet_tables
from tests.tiny import TinyDatabase

_EVERY_CASE = os.environ.get("CLUES_TEST_SPARK") == "all"
_NUMBERS = itertools.count()


@pytest.fixture(scope="session")
def every_case_on_spark():
    return _EVERY_CASE


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """One JVM on loopback, which is both the local engine and a Spark Connect server."""
    sql = pytest.importorskip("pyspark.sql", reason="the spark extra is not installed")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    from clues_core.warehouse.spark import LOCAL

    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = {
        "spark.master": "local[2]",
        # On a few rows, compiling and re-planning cost far more than they save.
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.shuffle.partitions": "1",
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(port),
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("spark")),
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # short queries, few cores
    }
    session = sql.SparkSession.builder.config(map=LOCAL | server).getOrCreate()
    yield session, port
    session.stop()


@pytest.fixture(scope="session")
def served(request):
    """Puts a folder of Parquet tables on an engine, and returns the settings that reach it."""
    postgres = cache(lambda: request.getfixturevalue("postgres_url")())

    @cache
    def serve(engine, folder):
        if engine == "duckdb":
            return {"database": str(folder)}
        if engine == "spark":
            request.getfixturevalue("spark")
            return {"database": f"spark://{folder}"}
        number = next(_NUMBERS)
        cdm, words = f"cdm_{number}", f"words_{number}"
        # Each schema also has an empty table that belongs in the other, as after running the CDM's DDL in both.
        tables = [(words if t in VOCABULARY else cdm, t, parts[0], True) for t, parts in parquet_tables(folder).items()]
        tables += [(cdm if at == words else words, t, f, False) for at, t, f, _ in tables if t in ("concept", "person")]
        if engine == "postgres":
            url = postgres()
            _copy_to_postgres(url, tables)
        else:
            session, port = request.getfixturevalue("spark")
            url = f"sc://127.0.0.1:{port}"
            _register_in_spark(session, tables)
        return {"database": url, "cdm_schema": cdm, "vocabulary_schema": words}

    return serve


@pytest.fixture(scope="session")
def opened(served):
    """The same, as an open warehouse."""
    made = []

    @cache
    def connect(engine, folder, **limits):
        settings = dict(served(engine, folder))
        made.append(open_warehouse(settings.pop("database"), **settings, **limits))
        return made[-1]

    yield connect
    for warehouse in made:
        warehouse.close()


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    """A few patients as Parquet tables."""
    folders = {}

    def write(patients):
        if repr(patients) not in folders:
            folders[repr(patients)] = folder = tmp_path_factory.mktemp("tiny")
            TinyDatabase(folder / "tiny.duckdb", patients).warehouse.close()
            with duckdb.connect(folder / "tiny.duckdb") as connection:
                connection.execute(f"EXPORT DATABASE '{folder}' (FORMAT parquet)")
        return folders[repr(patients)]

    return write


def _copy_to_postgres(url, tables):
    import psycopg

    with psycopg.connect(url) as connection, duckdb.connect() as reader:
        for schema, table, file, filled in tables:
            source = reader.read_parquet(str(file))
            kinds = [str(kind).replace("DOUBLE", "FLOAT8") for kind in source.types]
            columns = ", ".join(f'"{name.lower()}" {kind}' for name, kind in zip(source.columns, kinds, strict=True))
            connection.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}; CREATE TABLE {schema}.{table} ({columns})")
            with connection.cursor().copy(f"COPY {schema}.{table} FROM STDIN") as copy:
                for row in source.fetchall() if filled else ():
                    copy.write_row(row)
            connection.execute(f"ANALYZE {schema}.{table}")


def _register_in_spark(session, tables):
    for schema, table, file, filled in tables:
        session.sql(f"CREATE DATABASE IF NOT EXISTS {schema}")
        columns = duckdb.read_parquet(str(file))
        kinds = [str(k).replace("VARCHAR", "STRING").replace("TIMESTAMP", "TIMESTAMP_NTZ") for k in columns.types]
        listed = ", ".join(f"`{name}` {kind}" for name, kind in zip(columns.columns, kinds, strict=True))
        location = f"OPTIONS (path '{file}')" if filled else ""
        session.sql(f"CREATE TABLE {schema}.{table} ({listed}) USING parquet {location}")
