"""Writes the demo to a DuckDB file."""

import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pyarrow as pa

from clues_core.errors import Refused
from clues_core.omop.demo.reference import reference_tables
from clues_core.omop.demo.tables import draw_tables
from clues_core.omop.schema import CDM
from clues_core.settings import DEMO_VERSION

_MOST_PERSONS = 10_000_000
_BATCH = 25_000  # persons in memory at once; changing it changes the data of larger builds


def write_demo(
    path: Path,
    persons: int = 20_000,
    seed: int = 2024,
    progress: Callable[[float], None] | None = None,
    *,
    version: int = DEMO_VERSION,
) -> None:
    """Write a new database at `path`, whole or not at all. The same persons, seed and version give the same rows.

    `progress` is told the share that is done, and may raise to stop the build.
    """
    if not 1 <= persons <= _MOST_PERSONS:
        raise Refused(f"The demo holds between 1 and {_MOST_PERSONS:,} persons, not {persons:,}.")
    if seed < 0:
        raise Refused(f"The seed must be 0 or more, not {seed}.")
    if not 1 <= version <= DEMO_VERSION:
        raise Refused(f"The demo has the versions 1 to {DEMO_VERSION}, not {version}.")
    _refuse_existing(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Beside the target, since a rename is atomic only within one file system. A folder also catches DuckDB's log.
        with TemporaryDirectory(prefix=".clues-demo-", dir=path.parent) as folder:
            draft = Path(folder) / "draft.duckdb"
            with duckdb.connect(draft, config={"memory_limit": "256MB"}) as connection:
                _fill(connection, persons, seed, version, progress or (lambda _: None))
            _refuse_existing(path)  # another process may have finished first
            draft.rename(path)
    except (OSError, duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        reason = getattr(error, "strerror", None) or error
        raise Refused(f"Cannot write {path} ({reason}). Choose a folder that you can write to, with room.") from error


def _refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise Refused(f"{path} already exists. Delete it or choose another name.")


def _fill(
    connection: duckdb.DuckDBPyConnection, persons: int, seed: int, version: int, progress: Callable[[float], None]
) -> None:
    progress(0.0)
    connection.execute("SET enable_progress_bar = false")
    connection.begin()
    for name, columns in CDM.items():
        definition = ", ".join(f'"{column}" {kind}' for column, kind in columns.items())
        connection.execute(f"CREATE TABLE {name} ({definition})")
    for name, rows in reference_tables(version).items():
        _append(connection, name, pa.Table.from_pylist(rows))
    connection.commit()

    written: Counter[str] = Counter()
    for done in range(0, persons, _BATCH):
        more = np.random.default_rng([seed, done, 2]) if version > 1 else None
        for name, table in draw_tables(np.random.default_rng([seed, done]), more, min(_BATCH, persons - done), written):
            _append(connection, name, table)
        progress(written["person"] / persons)
    # Closing would hide a failure here, and the file would be renamed without the rows still in its log.
    connection.execute("CHECKPOINT")


def _append(connection: duckdb.DuckDBPyConnection, name: str, table: pa.Table) -> None:
    connection.register("batch", table)
    connection.execute(f"INSERT INTO {name} BY NAME SELECT * FROM batch")
    connection.unregister("batch")
