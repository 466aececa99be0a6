"""Chooses the engine from a path or a URL."""

import os
import re
from contextlib import suppress
from itertools import chain
from pathlib import Path

from clues_core.errors import Refused, Unreachable
from clues_core.settings import RESULT_MB
from clues_core.warehouse.duck import DuckWarehouse
from clues_core.warehouse.layout import Layout, parquet_tables
from clues_core.warehouse.limits import Room
from clues_core.warehouse.protocol import Warehouse

# A mistyped URL or a driver's own connection string, which an error about a missing file would repeat.
_CREDENTIALS = re.compile(r":[^\\]*@|(password|pwd|token)\s*=", re.IGNORECASE)
_EXPORTED = (".zip", ".csv", ".tsv", ".gz", ".psv")


def is_export(path: Path) -> bool:
    """A zip, or tables as text. Folders of Parquet are read as they are."""
    with suppress(OSError, ValueError, Unreachable):  # opening it says what is wrong
        if not path.is_dir():
            return path.suffix.lower() in _EXPORTED and path.is_file()
        files = chain(path.glob("*"), path.glob("*/*"))
        exported = any(file.suffix.lower() in _EXPORTED or file.name.lower() == "person.txt" for file in files)
        return exported and not parquet_tables(path)
    return False


def open_warehouse(
    location: str | Path,
    *,
    cdm_schema: str | None = None,
    vocabulary_schema: str | None = None,
    seconds: float = 120,
    max_rows: int = 10_000,
    result_mb: int = RESULT_MB,
    room: Room | None = None,
) -> Warehouse:
    """No error repeats a URL, since it may hold a password."""
    layout, text = Layout(cdm_schema, vocabulary_schema), str(location).strip()
    # These two are imported late, so that opening a file does not pay for them.
    if text.startswith(("sc://", "spark://")):
        from clues_core.warehouse.spark import SparkWarehouse

        return SparkWarehouse(text, layout, seconds=seconds, max_rows=max_rows, result_mb=result_mb)
    if "://" in text:
        from clues_core.warehouse.server import ServerWarehouse

        return ServerWarehouse(text, layout, seconds=seconds, max_rows=max_rows, result_mb=result_mb)
    if _CREDENTIALS.search(text) and not os.path.exists(location):  # noqa: PTH110 (Path.exists raises on a long name)
        raise Refused("CLUES_DATABASE is neither a file nor a URL. Write it as postgresql://user:password@host/name.")
    path = Path(location)
    path = path.expanduser() if path.parts[:1] == ("~",) else path
    if is_export(path):
        raise Unreachable(f"{path} is an export. Import it first: clues import '{path}' --to omop.duckdb")
    return DuckWarehouse(path, layout, seconds=seconds, max_rows=max_rows, result_mb=result_mb, room=room)
