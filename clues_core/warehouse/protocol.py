"""What every clinical database offers, and the forms in which it answers."""

import threading
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from sqlglot import exp

from clues_core.records import Cell, Table
from clues_core.sql.catalogue import Catalogue
from clues_core.warehouse.cells import to_cell
from clues_core.warehouse.limits import too_large

Row = tuple[Any, ...]


class Warehouse(Protocol):
    """The clinical database, safe to share between threads.

    A query that is rejected or over the time limit raises QueryFailed. A lost connection raises Unreachable.
    """

    name: str  # fit to store and to show: it holds no host, user or password
    dialect: str
    tables: Catalogue

    def run(self, sql: str, cancel: threading.Event | None = None) -> Table:
        """The result of a guarded query, cut at the row cap. The text is sent as it is."""

    def lookup(self, query: exp.Query) -> list[Row]:
        """Every row of one of the program's own queries, which is DuckDB SQL on bare table names."""

    def close(self) -> None: ...


def capped(columns: Sequence[str], rows: Iterable[Sequence[object]], cap: int, result_mb: int) -> Table:
    """One row more than the cap shows that the result was cut."""
    kept: list[tuple[Cell, ...]] = []
    room = result_mb * 10**6
    for row in rows:
        if len(kept) == cap:
            return Table(columns=tuple(columns), rows=tuple(kept), truncated=True)
        kept.append(tuple(map(to_cell, row)))
        room -= sum(len(cell.encode(errors="replace")) if isinstance(cell, str) else 8 for cell in kept[-1])
        if room < 0:
            raise too_large(result_mb)
    return Table(columns=tuple(columns), rows=tuple(kept))
