"""All that differs between the databases that are reached through SQLAlchemy."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from typing import Any
from uuid import uuid4

from clues_core.warehouse.protocol import Row

Fetched = tuple[list[str], list[Row]]


def _fetch(connection: Any, cursor: Any, sql: str, limit: int | None, **options: str) -> Fetched:
    # With no parameters, a driver leaves % and : alone.
    cursor.execute(sql, **options)
    rows = cursor.fetchall() if limit is None else cursor.fetchmany(limit)
    return [column[0] for column in cursor.description], [tuple(row) for row in rows]


def _stream(connection: Any, cursor: Any, sql: str, limit: int | None) -> Fetched:
    # The server declares a cursor only for one query that writes nothing, whatever the guard made of the text.
    with connection.cursor("clues_check") as declared:
        columns = [column.name for column in declared.execute(sql).description or ()]
    # That cursor is not read, because PostgreSQL runs no cursor in parallel.
    with closing(cursor.stream(sql)) as rows:
        return columns, list(islice(rows, limit))


def _fetch_as_job(connection: Any, cursor: Any, sql: str, limit: int | None) -> Fetched:
    # BigQuery's cursor learns of its job only when the query has ended, so the job is named beforehand.
    cursor.job_name = f"clues-{uuid4().hex}"
    return _fetch(connection, cursor, sql, limit, job_id=cursor.job_name)


def _cancel_job(connection: Any, cursor: Any) -> None:
    # From the list, since a job cannot be asked for by name without its region.
    for job in connection._client.list_jobs(max_results=500):
        if job.job_id == cursor.job_name:
            job.cancel()
            return


@dataclass(frozen=True)
class Vendor:
    title: str
    dialect: str  # sqlglot's
    driver: str  # SQLAlchemy's
    extra: str
    before: tuple[str, ...] = ()  # sent before each query; the server's limit holds even if this process dies
    defaults: Mapping[str, str] = field(default_factory=dict)
    fetch: Callable[[Any, Any, str, int | None], Fetched] = _fetch
    interrupt: Callable[[Any, Any], object] = lambda connection, cursor: cursor.cancel()
    readable: str | None = None  # lists the tables of :schema that the user may read, where reflection lists all


VENDORS = {
    "postgresql": Vendor(
        "PostgreSQL",
        "postgres",
        "postgresql+psycopg",
        "postgres",
        before=(
            # Without standard strings, the server and the guard would disagree on where a string ends.
            "SET TRANSACTION READ ONLY; SET LOCAL statement_timeout = '{seconds}s'; "
            "SET LOCAL standard_conforming_strings = on; SET LOCAL DateStyle = ISO",
        ),
        defaults={
            "connect_timeout": "10",
            "keepalives_idle": "30",
            "client_encoding": "utf8",
            "application_name": "clues-workbench",
        },
        fetch=_stream,
        interrupt=lambda connection, cursor: connection.cancel_safe(timeout=5),
        readable="SELECT c.relname FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace "
        "WHERE n.nspname = :schema AND NOT c.relispartition AND has_schema_privilege(n.oid, 'USAGE') "
        "AND has_any_column_privilege(c.oid, 'SELECT')",
    ),
    "snowflake": Vendor(
        "Snowflake",
        "snowflake",
        "snowflake",
        "snowflake",
        before=("ALTER SESSION SET STATEMENT_TIMEOUT_IN_SECONDS = {seconds}",),
        interrupt=lambda connection, cursor: connection.cursor().execute(
            f"SELECT SYSTEM$CANCEL_ALL_QUERIES({int(connection.session_id)})"
        ),
    ),
    "databricks": Vendor(
        "Databricks",
        "databricks",
        "databricks",
        "databricks",
        before=("SET STATEMENT_TIMEOUT = {seconds}",),
        defaults={"schema": "default"},  # its driver finds no tables without one
    ),
    "bigquery": Vendor("BigQuery", "bigquery", "bigquery", "bigquery", fetch=_fetch_as_job, interrupt=_cancel_job),
    "redshift": Vendor(
        "Redshift",
        "redshift",
        "redshift+psycopg2",
        "redshift",
        before=("SET statement_timeout TO {seconds}000",),
        defaults={"connect_timeout": "10"},
        interrupt=lambda connection, cursor: connection.cancel(),
    ),
    "mssql": Vendor("SQL Server", "tsql", "mssql+pyodbc", "sqlserver"),
}
