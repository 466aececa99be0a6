"""A database that SQLAlchemy reaches by URL."""

import math
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial

from sqlalchemy import URL, Connection, create_engine, inspect, make_url, text
from sqlalchemy.engine import ObjectKind
from sqlalchemy.exc import ArgumentError, NoSuchModuleError, SAWarning
from sqlglot import exp

from clues_core.errors import CluesError, QueryFailed, Refused, Unreachable
from clues_core.records import Table
from clues_core.settings import RESULT_MB
from clues_core.sql.transpile import translated
from clues_core.warehouse.cells import duckdb_type, plain_row
from clues_core.warehouse.failures import query_failure
from clues_core.warehouse.layout import Layout, Listing
from clues_core.warehouse.protocol import Row, capped
from clues_core.warehouse.redaction import redacted
from clues_core.warehouse.stopping import bounded
from clues_core.warehouse.vendors import VENDORS, Fetched, Vendor

_ADVICE = "Check CLUES_DATABASE, and that its server is up."


class ServerWarehouse:
    def __init__(self, url: str, layout: Layout, *, seconds: float, max_rows: int, result_mb: int = RESULT_MB) -> None:
        self._result_mb = result_mb
        address, self._vendor = _parsed(url)
        self._redacted = partial(redacted, url=url)
        self._seconds, self._max_rows = seconds, max_rows
        self.dialect = self._vendor.dialect
        self.name = ".".join(filter(None, (address.database, layout.cdm))) or self._vendor.title
        try:
            self._engine = create_engine(address, pool_pre_ping=True, max_overflow=-1)
        except (ImportError, NoSuchModuleError):
            raise Refused(
                f"{self._vendor.title} needs its driver. Run: pip install 'clues-workbench[{self._vendor.extra}]'"
            ) from None
        except Exception as error:
            raise Refused(f"CLUES_DATABASE is not usable: {self._said(error)} Correct the URL.") from None
        try:
            with self._connection() as connection:
                self.tables = layout.read(partial(self._listing, connection))
        except CluesError as error:
            self.close()
            raise Unreachable(str(error)) from None

    def run(self, sql: str, cancel: threading.Event | None = None) -> Table:
        return capped(*self._fetch(sql, self._max_rows + 1, cancel), self._max_rows, self._result_mb)

    def lookup(self, query: exp.Query) -> list[Row]:
        return list(map(plain_row, self._fetch(translated(query, self.tables, self.dialect), None, None)[1]))

    def close(self) -> None:
        self._engine.dispose()

    def _fetch(self, sql: str, limit: int | None, cancel: threading.Event | None) -> Fetched:
        vendor, stopped, turn = self._vendor, threading.Event(), threading.Lock()
        running: list[Callable[[], object]] = []
        connected = threading.Event()

        def work() -> Fetched:
            with self._connection() as connection:
                connected.set()
                for statement in vendor.before:
                    # A little later than our own limit, which gives the clearer message.
                    connection.exec_driver_sql(statement.format(seconds=min(math.ceil(self._seconds) + 2, 172_800)))
                driver = connection.connection.driver_connection
                with closing(connection.connection.cursor()) as cursor:
                    running.append(partial(vendor.interrupt, driver, cursor))
                    try:
                        return ([], []) if stopped.is_set() else vendor.fetch(driver, cursor, sql, limit)
                    finally:
                        with turn:  # or a late request could stop the next query on this connection
                            running.clear()

        def interrupt() -> None:
            stopped.set()
            with turn:
                for stop in running:
                    stop()

        try:
            return bounded(work, interrupt, self._seconds, cancel)
        except QueryFailed:
            if not connected.is_set():
                raise Unreachable(f"The {vendor.title} database did not answer in time. {_ADVICE}") from None
            raise

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        """Nothing is ever committed. Drivers share no class of errors, and their errors can hold the password."""
        title = self._vendor.title
        try:
            connection = self._engine.connect()
        except Exception as error:
            raise Unreachable(f"The {title} database could not be reached: {self._said(error)} {_ADVICE}") from None
        try:
            yield connection
        except CluesError:
            raise
        except Exception as error:
            if self._answers(connection):
                raise query_failure(error, self._said(error)) from None
            connection.invalidate()
            raise Unreachable(f"The connection to {title} was lost: {self._said(error)} {_ADVICE}") from None
        finally:
            with suppress(Exception):
                connection.close()

    def _answers(self, connection: Connection) -> bool:
        """Tells a bad query from a lost connection."""
        try:
            connection.rollback()
            connection.exec_driver_sql("SELECT 1").all()
        except Exception:
            return False
        return True

    def _said(self, error: Exception) -> str:
        message = self._redacted(str(getattr(error, "orig", None) or error))
        # PostgreSQL quotes the text that it was sent, which starts with the cursor's declaration.
        lines = [line.strip() for line in message.splitlines() if not re.match(r"LINE \d+:|\s*\^$", line)]
        return " ".join(lines)[:1000].rstrip(". ") + "."

    def _listing(self, connection: Connection, schema: str | None) -> Listing:
        inspector = inspect(connection)
        schema = schema or inspector.default_schema_name
        if schema and "." not in schema and schema not in (known := inspector.get_schema_names()):
            schema = next((name for name in known if name.lower() == schema.lower()), schema)
        with warnings.catch_warnings(action="ignore", category=SAWarning):  # about types that it does not know
            found = {name: cs for (_, name), cs in inspector.get_multi_columns(schema, kind=ObjectKind.ANY).items()}
        if self._vendor.readable:
            allowed = set(connection.scalars(text(self._vendor.readable), {"schema": schema}))
            found = {name: columns for name, columns in found.items() if name in allowed}
        quote = connection.dialect.identifier_preparer.quote

        def home(table: str) -> exp.Table:
            parts = [*(schema.split(".") if schema else ()), table.rpartition(".")[2]]
            names = (exp.to_identifier(part, quoted=quote(part) != part) for part in reversed(parts))
            return exp.Table(**dict(zip(("this", "db", "catalog"), names, strict=False)))

        return {
            home(name).name.lower(): (home(name), {c["name"].lower(): duckdb_type(str(c["type"])) for c in found[name]})
            for name in sorted(found)  # of PERSON and person, the second holds
        }


def _parsed(url: str) -> tuple[URL, Vendor]:
    if re.search(r"://[^/]*:.*@.*@|\?.*=.*@", url):
        # The rest of the password would be taken for the host's name, and quoted when that is not found.
        raise Refused("CLUES_DATABASE has an @ that does not stand before the host. Write it as %40.")
    try:
        address = make_url(url)
        backend = address.get_backend_name().lower()
        vendor = VENDORS["postgresql" if backend == "postgres" else backend]
    except (ArgumentError, KeyError, ValueError):
        raise Refused(
            "CLUES_DATABASE is not a URL that can be opened. Write it as postgresql://user:password@host:port/name. "
            f"It can start with: {', '.join(f'{scheme}://' for scheme in (*VENDORS, 'sc', 'spark'))}."
        ) from None
    return address.set(drivername=vendor.driver, query={**vendor.defaults, **address.query}), vendor
