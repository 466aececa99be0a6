"""Writes a DuckDB file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from clues_core.errors import Refused
from clues_core.omop.leftovers import draft_folder


@contextmanager
def new_database(path: Path, *, replace: bool) -> Iterator[tuple[duckdb.DuckDBPyConnection, Path]]:
    """A connection to a draft that becomes `path` if all goes well, and a folder for scratch files."""
    try:
        _check(path, replace)
        path.parent.mkdir(parents=True, exist_ok=True)
        # Beside the target, since a rename is atomic only within one file system.
        with draft_folder(path.parent) as folder:
            draft = folder / "draft.duckdb"
            with duckdb.connect(draft, config={"memory_limit": "2GB"}) as connection:
                connection.execute("SET enable_progress_bar = false")
                yield connection, folder
                # Closing would hide a failure here, and the file would lack the rows still in its log.
                connection.execute("CHECKPOINT")
            _check(path, replace)  # another process may have finished first
            draft.replace(path)
    except (OSError, duckdb.OperationalError, duckdb.FatalException) as error:
        reason = getattr(error, "strerror", None) or error
        raise Refused(f"Cannot write {path} ({reason}). Choose a folder that you can write to, with room.") from error


def _check(path: Path, replace: bool) -> None:
    if os.path.lexists(log := f"{path}.wal"):
        raise Refused(f"{log} shows that another program is writing this database. Close it, or choose another name.")
    if not os.path.lexists(path):
        return
    if path.is_dir():
        raise Refused(f"{path} is a folder. Name the file to write, such as {path / 'omop.duckdb'}.")
    if not replace:
        raise Refused(f"{path} already exists. Choose another name, or replace it (--replace).")
    with path.open("rb") as file:
        if file.read(12)[8:] != b"DUCK":
            raise Refused(f"{path} is not a DuckDB file, so it is not replaced. Choose another name.")
