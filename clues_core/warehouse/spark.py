"""Spark SQL: a cluster behind Spark Connect, or Spark on this machine over a folder of Parquet tables."""

import os
import re
import threading
import uuid
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from sqlglot import exp

from clues_core.errors import CluesError, QueryFailed, Refused, Unreachable
from clues_core.records import Table
from clues_core.settings import RESULT_MB
from clues_core.sql.transpile import translated
from clues_core.warehouse.cells import duckdb_type, plain_row
from clues_core.warehouse.failures import query_failure
from clues_core.warehouse.layout import Layout, Listing, parquet_tables
from clues_core.warehouse.protocol import Row, capped
from clues_core.warehouse.redaction import redacted
from clues_core.warehouse.stopping import bounded

T = TypeVar("T")
LOCAL = {
    "spark.master": "local[*]",
    "spark.app.name": "clues-workbench",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",  # its log quotes cell values
    "spark.sql.catalogImplementation": "in-memory",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "8",
    "spark.sql.constraintPropagation.enabled": "false",  # it is slow to plan a definition of many steps
}
_SESSION = {
    "spark.sql.runSQLOnFiles": "false",  # FROM csv.`path`
    "spark.sql.variable.substitute": "false",  # '${env:NAME}' in a string
    "spark.sql.ansi.enabled": "true",  # or a bad cast is a silent NULL
    "spark.sql.caseSensitive": "false",
    "spark.sql.legacy.ctePrecedencePolicy": "CORRECTED",
}
_OPENING_SECONDS = 120
_ADVICE = "Check CLUES_DATABASE, and that Spark is up."


class SparkWarehouse:
    dialect = "spark"

    def __init__(self, url: str, layout: Layout, *, seconds: float, max_rows: int, result_mb: int = RESULT_MB) -> None:
        self._result_mb = result_mb
        self._url, self._seconds, self._max_rows = url, seconds, max_rows
        self._folder = None if url.startswith("sc://") else _folder(url)
        self.name = self._folder.name if self._folder else layout.cdm or "Spark"
        self._opening = threading.Lock()
        self._session: Any = None
        try:
            self.tables = self._ask(lambda spark: layout.read(partial(self._listing, spark)), None, _OPENING_SECONDS)
        except CluesError as error:
            self.close()
            raise (error if isinstance(error, Refused) else Unreachable(str(error))) from None

    def run(self, sql: str, cancel: threading.Event | None = None) -> Table:
        def fetch(spark: Any) -> Table:
            # Spark has no read-only mode and runs a command at once, but it describes only a single query.
            spark.sql(f"DESCRIBE QUERY {sql}")
            frame = spark.sql(sql)
            return capped(frame.columns, _rows(frame.limit(self._max_rows + 1)), self._max_rows, self._result_mb)

        return self._ask(fetch, cancel, self._seconds)

    def lookup(self, query: exp.Query) -> list[Row]:
        sql = translated(query, self.tables, self.dialect)
        return self._ask(lambda spark: list(map(plain_row, _rows(spark.sql(sql)))), None, self._seconds)

    def close(self) -> None:
        self._drop(self._session)

    def _ask(self, work: Callable[[Any], T], cancel: threading.Event | None, seconds: float) -> T:
        tag, stopped = f"clues-{uuid.uuid4().hex}", threading.Event()

        def attempt(again: bool = True) -> T:
            spark = self._connected()
            try:
                # A local session's own tags cannot be interrupted from another thread.
                (spark.sparkContext.addJobTag if self._folder else spark.addTag)(tag)
                return work(spark)
            except CluesError:
                raise
            except Exception as error:
                # After a stop the probe would be interrupted too, and pass for a lost connection.
                if stopped.is_set() or _answers(spark):
                    raise query_failure(error, self._said(error)) from None
                self._drop(spark)
                if again and not stopped.is_set():  # a server closes a session that has been idle
                    return attempt(again=False)
                raise Unreachable(f"The connection to Spark was lost: {self._said(error)} {_ADVICE}") from None

        def interrupt() -> None:
            stopped.set()
            (self._session.sparkContext.cancelJobsWithTag if self._folder else self._session.interruptTag)(tag)

        try:
            return bounded(attempt, interrupt, seconds, cancel)
        except QueryFailed:
            if self._session is None:
                raise Unreachable(f"Spark did not answer in time. {_ADVICE}") from None
            raise

    def _connected(self) -> Any:
        with self._opening:
            if self._session is None:
                try:
                    from pyspark.logger import PySparkLogger

                    # Nothing here passes through pandas, and a failure is reported once, as an error.
                    warnings.filterwarnings("ignore", r"PySpark does not yet fully support pandas|\[RETRIES_EXCEEDED")
                    PySparkLogger.getLogger("SQLQueryContextLogger").disabled = True  # its errors quote cell values
                    spark = _local(self._folder) if self._folder else _remote(self._url)
                    for name, value in _SESSION.items():
                        spark.conf.set(name, value)
                except ImportError:
                    raise Refused("Spark needs its client. Run: pip install 'clues-workbench[spark]'") from None
                except Exception as error:
                    advice = "Check the folder, and that Java 17 or later is installed." if self._folder else _ADVICE
                    raise Unreachable(f"Spark could not be reached: {self._said(error)} {advice}") from None
                self._session = spark
            return self._session

    def _drop(self, spark: Any) -> None:
        if spark is self._session:
            self._session = None
        # Local sessions share one JVM, which ends with the process.
        if spark is not None and self._folder is None:
            with suppress(Exception):
                spark.stop()

    def _said(self, error: Exception) -> str:
        message = redacted(getattr(error, "details", lambda: "")() or str(error), self._url)
        # What follows is the plan, the query again or a stack trace.
        return re.split(r"\n\s*(?:== |JVM stack|at |['+:]|\w+ \[)", message.strip())[0][:1000].rstrip(".; \n") + "."

    def _listing(self, spark: Any, schema: str | None) -> Listing:
        if self._folder:
            homes = dict.fromkeys(() if schema else parquet_tables(self._folder))
        else:
            parts = (schema or spark.catalog.currentDatabase()).split(".")[-2:]
            place = ".".join(exp.to_identifier(part, quoted=True).sql("spark") for part in parts)
            known = spark.catalog.databaseExists(place)
            names = [row[1] for row in spark.sql(f"SHOW TABLES IN {place}").collect() if not row[2]] if known else []
            homes = {name: exp.table_(name, *parts[::-1]) for name in names}
        listing = {}
        for name, home in homes.items():
            columns = spark.table((home or exp.table_(name)).sql("spark", identify=True)).dtypes
            listing[name.lower()] = home, {column.lower(): duckdb_type(kind) for column, kind in columns}
        return listing


def _folder(url: str) -> Path:
    path = url.removeprefix("spark://")
    if not path.startswith(("/", "~/", "./", "../")):
        raise Refused("Write CLUES_DATABASE as spark:///folder for Spark on this machine, or as sc://host:port.")
    folder = Path(path).expanduser().resolve()
    if not folder.is_dir() or not parquet_tables(folder):
        raise Unreachable(f"{folder} is not a folder of Parquet tables. Check CLUES_DATABASE.")
    return folder


def _local(folder: Path) -> Any:
    from pyspark.sql import SparkSession

    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    spark = SparkSession.builder.config(map=dict(LOCAL)).getOrCreate().newSession()
    for name, parts in parquet_tables(folder).items():
        paths = [re.sub(r"([\[\]{}*?\\])", r"\\\1", str(part)) for part in parts]  # Spark reads a path as a pattern
        top = folder / parts[0].relative_to(folder).parts[0]
        reader = spark.read.option("basePath", str(top)) if "=" in str(parts[0].relative_to(top)) else spark.read
        reader.parquet(*paths).createOrReplaceTempView(exp.to_identifier(name, quoted=True).sql("spark"))
    return spark


def _remote(url: str) -> Any:
    from pyspark.sql.connect.client.retries import DefaultPolicy
    from pyspark.sql.connect.session import SparkSession

    spark = SparkSession(url)
    spark.client.set_retry_policies([DefaultPolicy(max_retries=3)])  # its own keeps trying for ten minutes
    return spark


def _rows(frame: Any) -> list[Row]:
    """PySpark gives a timestamp in this machine's zone, where its date could differ from the one that SQL saw."""
    zoned = [kind == "timestamp" for _, kind in frame.dtypes]
    if any(zoned):
        frame = frame.toDF(*(f"c{i}" for i in range(len(zoned))))
        frame = frame.selectExpr(*(f"CAST(c{i} AS TIMESTAMP_NTZ)" if z else f"c{i}" for i, z in enumerate(zoned)))
    return [tuple(row) for row in frame.collect()]


def _answers(spark: Any) -> bool:
    """Tells a bad query from a lost connection."""
    try:
        spark.sql("SELECT 1").collect()
    except Exception:
        return False
    return True
