"""A DuckDB file or a folder of Parquet tables, opened so that a query can only read its tables."""

import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

import duckdb
from sqlglot import exp

from clues_core.errors import QueryRejected, Unreachable
from clues_core.records import Table
from clues_core.settings import RESULT_MB
from clues_core.sql.catalogue import locate
from clues_core.warehouse.failures import query_failure
from clues_core.warehouse.layout import Layout, Listing, parquet_tables
from clues_core.warehouse.limits import Room
from clues_core.warehouse.protocol import Row, capped
from clues_core.warehouse.stopping import bounded

T = TypeVar("T")
# read_only alone still lets a query read files, write files and load extensions.
_LOCKDOWN = (
    "SET enable_external_access = false",
    "SET autoinstall_known_extensions = false",
    "SET autoload_known_extensions = false",
    "SET python_enable_replacements = false",
    "SET lock_configuration = true",
)


class DuckWarehouse:
    dialect = "duckdb"

    def __init__(
        self,
        path: Path,
        layout: Layout | None = None,
        *,
        seconds: float = 120,
        max_rows: int = 10_000,
        result_mb: int = RESULT_MB,
        room: Room | None = None,
    ) -> None:
        layout = layout or Layout()
        self.path = path
        self.name = path.resolve().name
        self._seconds = seconds
        self._max_rows, self._result_mb, self._room = max_rows, result_mb, room or Room()
        if not path.exists():
            raise Unreachable(f"The database {path} does not exist. Name a DuckDB file or a folder of Parquet tables.")
        # Attaching to a private instance keeps one opener's locked settings from binding the next.
        self._connection = duckdb.connect()
        try:
            for name, value in self._room.claim().items():
                self._connection.execute(f"SET {name} = {_literal(value)}")
            self._catalog, self._schema = self._open_folder() if path.is_dir() else self._open_file(layout.cdm)
            self._use = f"USE {self._catalog}.{_quoted(self._schema)}"
            for statement in _LOCKDOWN:
                self._connection.execute(statement)
            listing = cache(self._listing)
            if not (layout.cdm or listing(None)):
                raise Unreachable(f"{path} holds no tables. Name a DuckDB file or a folder of .parquet tables.")
            self.tables = layout.read(listing)
        except duckdb.Error as error:
            self.close()
            raise Unreachable(f"The database {path} could not be opened: {error}") from error
        except Unreachable:
            self.close()
            raise

    def run(self, sql: str, cancel: threading.Event | None = None) -> Table:
        def read(cursor: duckdb.DuckDBPyConnection) -> Table:
            statements = cursor.extract_statements(sql)
            # The guard parses with sqlglot; this holds even where the two parsers disagree.
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise QueryRejected("The database does not read this text as one SELECT statement.")
            rows = iter(cursor.execute(sql).fetchone, None)
            return capped([column[0] for column in cursor.description], rows, self._max_rows, self._result_mb)

        return self._ask(read, cancel)

    def lookup(self, query: exp.Query) -> list[Row]:
        if self.tables.homes:
            locate(query := query.copy(), self.tables)
        sql = query.sql(self.dialect)
        return self._ask(lambda cursor: cursor.execute(sql).fetchall(), None)

    def close(self) -> None:
        self._connection.close()

    def _open_file(self, schema: str | None) -> tuple[str, str]:
        self._connection.execute(f"ATTACH {_literal(self.path)} AS cdm (READ_ONLY, TYPE duckdb)")
        schemas = self._connection.execute(
            "SELECT schema_name FROM duckdb_columns() WHERE database_name = 'cdm' GROUP BY 1 "
            "ORDER BY BOOL_OR(LOWER(table_name) = 'person') DESC, schema_name = 'main' DESC, 1"
        ).fetchall()
        return "cdm", schema or (schemas[0][0] if schemas else "main")

    def _open_folder(self) -> tuple[str, str]:
        sources = parquet_tables(self.path)
        for name, parts in sources.items():
            files = ", ".join(map(_literal, parts))
            self._connection.execute(f"CREATE VIEW {_quoted(name)} AS FROM read_parquet([{files}])")
        allowed = ", ".join(_literal(part) for parts in sources.values() for part in parts)
        self._connection.execute(f"SET allowed_paths = [{allowed}]")
        return "memory", "main"

    def _listing(self, schema: str | None) -> Listing:
        schema = schema or self._schema
        tables: dict[str, dict[str, str]] = {}
        for table, column, kind in self._connection.execute(
            "SELECT LOWER(table_name), LOWER(column_name), data_type FROM duckdb_columns() "
            f"WHERE database_name = '{self._catalog}' AND LOWER(schema_name) = {_literal(schema.lower())} "
            "ORDER BY table_name, column_index"
        ).fetchall():
            tables.setdefault(table, {})[column] = kind
        away = schema.lower() != self._schema.lower()
        return {name: (exp.table_(name, schema, self._catalog) if away else None, tables[name]) for name in tables}

    def _ask(self, work: Callable[[duckdb.DuckDBPyConnection], T], cancel: threading.Event | None) -> T:
        cursor = self._connection.cursor()  # threads that share one get each other's results

        def attempt() -> T:
            with cursor:
                return work(cursor.execute(self._use))

        try:
            return bounded(attempt, cursor.interrupt, self._seconds, cancel)
        except (duckdb.OutOfMemoryException, MemoryError):
            raise self._room.exceeded() from None
        except duckdb.Error as error:
            raise query_failure(error, str(error)) from error


def _literal(text: Path | str) -> str:
    return exp.Literal.string(str(text)).sql("duckdb")


def _quoted(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql("duckdb")
