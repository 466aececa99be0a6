"""The steps of an import: find the files, read each in blocks, type the cells, append them."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import duckdb
import pyarrow as pa

from clues_core.errors import Refused
from clues_core.omop.importing.blocks import text_blocks
from clues_core.omop.importing.columns import TABLES, UNNAMED
from clues_core.omop.importing.delimited import Delimited
from clues_core.omop.importing.files import File, find_tables
from clues_core.omop.importing.notes import Notes
from clues_core.omop.importing.overlaps import check_overlap
from clues_core.omop.importing.parquet import Parquet
from clues_core.omop.importing.target import new_database
from clues_core.omop.importing.values import Typing
from clues_core.omop.schema import CDM_53, REQUIRED
from clues_core.records.sources import DateOrder, DecimalMark, ImportedTable, ImportReport

Progress = Callable[[int, int, str], None]


def import_export(
    source: Path,
    target: Path,
    *,
    vocabulary: Path | None = None,
    dates: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    replace: bool = False,
    progress: Progress | None = None,
) -> ImportReport:
    """Writes the tables of a folder or zip to a new DuckDB file. Those in `vocabulary` replace the export's own.

    `progress` is told the bytes read, the bytes in all and the file, and may raise to stop the import.
    """
    notes = Notes()
    with ExitStack() as stack:
        tables = _find(source, vocabulary, notes, stack)
        connection, scratch = stack.enter_context(new_database(target, replace=replace))
        total = sum(file.size for files in tables.values() for file in files)
        load = _Load(connection, scratch, notes, dates, decimal, progress or (lambda *_: None), total)
        # Small tables first, so that their faults show before the long wait.
        order = sorted(tables, key=lambda table: sum(file.size for file in tables[table]))
        loaded = {table: done for table in order if (done := load.table(table, tables[table]))}
        if not loaded:
            raise Refused(f"The files in {source} are empty. Export the tables again.")
        load.progress(total, total, "Saving")
    for table, remedy in (("person", "Add its file"), ("concept", "Add an Athena download as the vocabulary")):
        if table not in loaded or not loaded[table].rows:
            message = f"There are no rows of {table}, so no question can be answered. {remedy} and import again."
            notes.add("missing-table", "", message, about=table, warning=True)
    return ImportReport(path=str(target), tables=tuple(loaded[name] for name in sorted(loaded)), notes=notes.listed())


def _find(source: Path, vocabulary: Path | None, notes: Notes, stack: ExitStack) -> dict[str, list[File]]:
    with _reading(str(source)):
        tables = find_tables(source, notes, stack, without=vocabulary)
    if vocabulary:
        with _reading(str(vocabulary)):
            given = find_tables(vocabulary, notes, stack)
        for table in sorted(given.keys() & tables.keys()):
            notes.add("replaced", tables[table][0].name, f"Left out, since the vocabulary has its own {table}.")
        tables |= given
    return tables


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0][:200]
        name = getattr(error, "filename", None) or name
        raise Refused(f"Cannot read {name} ({reason}). Check that it is whole and that you may read it.") from None


@dataclass
class _Load:
    connection: duckdb.DuckDBPyConnection
    scratch: Path
    notes: Notes
    dates: DateOrder | None
    decimal: DecimalMark | None
    progress: Progress
    total: int
    done: int = 0

    def table(self, table: str, files: list[File]) -> ImportedTable | None:
        columns: list[str] = []
        rows = 0
        parts: list[tuple[str, int]] = []
        # One transaction, so that DuckDB writes full row groups once, and not first to its log.
        self.connection.begin()
        with ThreadPoolExecutor(1) as writer:  # appends one block while the next is read
            pending: Future[None] | None = None
            for file in files:
                before = rows
                for block in self._blocks(table, file, columns):
                    if pending:
                        pending.result()
                    pending = writer.submit(self._append, table, block)
                    rows += len(block)
                self.done += file.size
                parts.append((file.name, rows - before))
            if pending:
                pending.result()
        self.connection.commit()
        if not columns:
            return None
        check_overlap(self.connection, table, columns, parts, self.notes)
        self._account_for(table, columns, files[0].name)
        return ImportedTable(name=table, rows=rows, files=tuple(file.name for file in files))

    def _blocks(self, table: str, file: File, columns: list[str]) -> Iterator[pa.Table]:
        """Typed rows. The first file with a header makes the table and fills `columns`."""
        self.progress(self.done, self.total, file.name)
        with _reading(file.name), ExitStack() as stack:
            raw = stack.enter_context(file.open())
            is_parquet = raw.read(4) == b"PAR1" or file.name.lower().endswith(".parquet")
            raw.seek(0)
            reader = (
                Parquet(raw, table, file.name, self.scratch, stack)
                if is_parquet
                else Delimited(text_blocks(raw, file.name, self.notes), table, file.name, self.notes)
            )
            if not reader.columns:
                self.notes.add("empty-file", file.name, "Left out, since it is empty.", warning=not columns)
                return
            if not columns:
                columns += reader.columns
                self._create(table, columns)
            elif odd := sorted(set(columns) ^ set(reader.columns)):
                raise Refused(f"{file.name} and the part before it differ in the column {odd[0]}. Export them alike.")
            typing = Typing(TABLES[table], file.name, self.notes, self.dates, self.decimal, reader.separator)
            for cells in reader:
                yield typing.typed(cells)
                read = int(reader.share * file.size) if isinstance(reader, Parquet) else raw.tell()
                self.progress(self.done + read, self.total, file.name)

    def _create(self, table: str, columns: list[str]) -> None:
        """Without the columns that the file lacks: an empty one would pass for "none recorded"."""
        types = TABLES[table]
        ordered = [name for name in types if name in columns] + [name for name in columns if name not in types]
        definition = ", ".join(f'"{name}" {types.get(name, "VARCHAR")}' for name in ordered)
        self.connection.execute(f"CREATE TABLE {table} ({definition})")

    def _append(self, table: str, block: pa.Table) -> None:
        self.connection.register("block", block)
        self.connection.execute(f"INSERT INTO {table} BY NAME SELECT * FROM block")
        self.connection.unregister("block")

    def _account_for(self, table: str, columns: list[str], file: str) -> None:
        absent = [name for name in TABLES[table] if name not in columns]
        for name in (name for name in columns if name not in TABLES[table]):
            filled = f'SELECT 1 FROM {table} WHERE "{name}" IS NOT NULL LIMIT 1'
            if name.startswith(UNNAMED) and not self.connection.execute(filled).fetchall():
                self.connection.execute(f'ALTER TABLE {table} DROP COLUMN "{name}"')
                continue
            near = get_close_matches(name, absent, n=1, cutoff=0.9)
            message = f"The column {name} is not in the CDM, and was kept as text."
            hint = f" If it is {near[0]}, rename it." if near else ""
            self.notes.add("unknown-column", file, message + hint, about=name, warning=bool(near))
        required = [name for name in absent if name in REQUIRED.get(table, ()) and name in CDM_53.get(table, absent)]
        if required:
            self.notes.add("missing-column", file, f"Required columns are absent: {', '.join(required)}.", warning=True)
