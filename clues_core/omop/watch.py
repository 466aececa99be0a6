"""Tells cheaply whether the data has been written since it was opened."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Protocol

from sqlglot import exp

from clues_core.errors import QueryFailed
from clues_core.omop.version import source_of
from clues_core.records import DataVersion
from clues_core.warehouse import Warehouse

_MOST_HASHED = 200_000_000  # bytes; larger files are told apart by their times
_MOST_COUNTED = 1_000_000  # rows of a table that is counted again, where a count is a scan
_SCANNING = ("postgres", "tsql")
_ALWAYS_COUNTED = ("person", "observation_period")
# A reload gives a table another file, and any other write raises one of its counters.
_POSTGRES_WRITES = """
SELECT md5(string_agg(
    concat_ws(' ', c.oid, c.relfilenode, c.relnatts, s.n_tup_ins, s.n_tup_upd, s.n_tup_del), ',' ORDER BY c.oid))
FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace LEFT JOIN pg_stat_all_tables AS s ON s.relid = c.oid
WHERE c.relkind IN ('r', 'p', 'm', 'v', 'f') AND n.nspname IN ({})"""


class Watch(Protocol):
    place: object  # where the data is, with what is known of its writes; it holds no secret

    @property
    def stamp(self) -> str:
        """Another one means that the data may be other, even at the same sizes. Empty where the engine cannot tell."""

    def changed(self, version: DataVersion | None) -> bool:
        """`version` is the one that was read after opening, if any."""


class FileWatch:
    """To be made before the file or folder is opened."""

    def __init__(self, location: str) -> None:
        self._path = Path(location)
        with suppress(RuntimeError):
            self._path = self._path.expanduser().absolute()
        self._files = list(self._listing())
        self.place: object = self._files

    @cached_property
    def stamp(self) -> str:
        """From the bytes, so that a copy is the same data."""
        if sum(size for _, size, *_ in self._files) <= _MOST_HASHED:
            with suppress(OSError):
                return _short([_digest(Path(name)) for name, *_ in self._files])
        return _short([(size, written) for _, size, written, _ in self._files])

    def changed(self, version: DataVersion | None) -> bool:
        return list(self._listing()) != self._files

    def _listing(self) -> Iterator[tuple[str, int, int, int]]:
        path = self._path
        with suppress(OSError, ValueError):
            files = [path, path.with_name(f"{path.name}.wal")]
            if path.is_dir():
                files = sorted(file for file in path.rglob("*") if file.suffix.lower() == ".parquet")
            for file in files:
                if file.is_file():
                    found = file.stat()
                    yield str(file), found.st_size, found.st_mtime_ns, found.st_ino


class ServerWatch:
    def __init__(self, url: str, warehouse: Warehouse) -> None:
        self._warehouse = warehouse
        self.stamp = self._writes()
        self.place: object = re.sub(r"(?<=://).*@|\?.*", "", url), self.stamp
        self._source = source_of(warehouse)

    def changed(self, version: DataVersion | None) -> bool:
        try:
            if self._writes() != self.stamp or source_of(self._warehouse) != self._source:
                return True
            return version is not None and self._resized(version)
        except QueryFailed:  # as when a table is gone
            return True

    def _resized(self, version: DataVersion) -> bool:
        scans = self._warehouse.dialect in _SCANNING
        sizes = [
            (table, size)
            for table, size in version.sizes
            if not scans or table in _ALWAYS_COUNTED or (isinstance(size, int) and size <= _MOST_COUNTED)
        ]
        counts = [
            exp.select("COUNT(*)").from_(exp.table_(table, quoted=True)).subquery(f"n{place}")
            for place, (table, _) in enumerate(sizes)
        ]
        return bool(sizes) and list(self._warehouse.lookup(exp.select(*counts))[0]) != [size for _, size in sizes]

    def _writes(self) -> str:
        if self._warehouse.dialect != "postgres":
            return ""
        schemas = sorted(
            {exp.Literal.string(home.db).sql("postgres") for home in self._warehouse.tables.homes.values()}
        )
        try:
            return _short(self._warehouse.run(_POSTGRES_WRITES.format(", ".join(schemas))).rows)
        except QueryFailed:  # a server that only speaks PostgreSQL's protocol
            return ""


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _short(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
