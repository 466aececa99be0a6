"""Imports data, tests and connects it, and says what it holds. Every count is masked."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from clues_core.errors import Candidate, Refused, Unreachable
from clues_core.jobs.runner import Kind, Result, Task
from clues_core.omop.database import Database
from clues_core.omop.demo_versions import version_held
from clues_core.omop.overview import overview
from clues_core.omop.profile import Profile
from clues_core.omop.quirks import find_quirks
from clues_core.records import Cell, DataVersion, Progress, Table
from clues_core.records.sources import DateOrder, DecimalMark, ImportReport, Overview, Quirk
from clues_core.review.disclosure import masked_count, masked_table
from clues_core.settings import MAX_TEXT, SOURCE, Settings, checked_text
from clues_core.warehouse.opening import is_export
from clues_core.workbench.batches import Batches
from clues_core.workbench.context import Context
from clues_core.workbench.preferences import is_fixed, save

# Only a user, a host, a port and a name. Drivers take secrets under many names, so no parameter is trusted.
_PLAIN_URL = re.compile(r"[\w+]+://([\w.-]+@)?[\w.\[\]-]*(:\d+)?(/[\w./ -]*)?")
_SOURCE = Kind("source", "Cancelled. Nothing was changed.")


@dataclass(frozen=True)
class Source:
    location: str | None = field(default=None, repr=False)  # a file, a folder or a URL; None is the demo
    cdm_schema: str | None = None
    vocabulary_schema: str | None = None
    demo: int | None = None  # the demo's version, where it is not to stay as it is


@dataclass(frozen=True)
class Connection:
    overview: Overview
    switched: bool
    caveat: str = ""  # why it lasts only until the app stops


class Sources:
    """The tasks are the latest of their kind, and are the same for everybody who uses this workbench."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._lock = threading.Lock()
        self._described: tuple[Database, Task[Overview]] | None = None
        self._checked: tuple[Database, Task[tuple[Quirk, ...]]] | None = None
        self._indexed: tuple[Database, Task[bool]] | None = None
        self.importing: Task[ImportReport] | None = None
        self.connecting: Task[Connection] | None = None

    def describe(self) -> Task[Overview]:
        """The facts of the connected database. They are read once, in the background."""
        self._context.databases.notice(surely=False)
        database = self._context.databases.connected()
        with self._lock:
            if self._described is None or self._described[0] is not database:
                self._described = database, self._start("overview", lambda _: self._overview(database))
            return self._described[1]

    def name_of(self, data: DataVersion) -> str:
        """The connected source goes by the name of its file, folder or database. Other data goes by its own."""
        with suppress(Refused, Unreachable):
            database = self._context.databases.connected()
            if data.same_as(database.version):
                return database.given_name or data.name
        return data.name

    def candidates(self, text: str) -> tuple[Candidate, ...]:
        """The concepts whose names are nearest, each with its patients."""
        vocabulary = self._context.database().vocabulary
        return vocabulary.candidates(text, vocabulary.near(checked_text(text, "search", MAX_TEXT)))

    def check(self) -> Task[tuple[Quirk, ...]]:
        """Its quirks, in the same way."""
        database = self._context.databases.connected()
        with self._lock:
            if self._checked is None or self._checked[0] is not database:
                if self._checked:
                    self._checked[1].cancel()
                self._checked = database, self._start("check", lambda progress: self._quirks(database, progress))
            return self._checked[1]

    def index(self) -> Task[bool] | None:
        """Builds or opens the term index in the same way. None where a question would not have to wait for it."""
        self._context.databases.notice(surely=False)
        database = self._context.databases.connected()
        if database.index.ready or not database.has_large_vocabulary:
            return None
        with self._lock:
            if self._indexed is None or self._indexed[0] is not database:
                work = self._start("index", lambda progress: bool(database.index.prepare(progress)))
                self._indexed = database, work
            task = self._indexed[1]
            if task.error:  # told once, and then tried again
                self._indexed = None
            return task

    def refresh(self) -> None:
        """Reads the connected database afresh at its next use."""
        self._context.databases.replace()

    def test(self, source: Source) -> Connection:
        if source.demo and (held := self.demo_version()) and not self._context.settings.demo:
            save(self._context.settings.home, {"demo": held})  # or the file that a test builds would take over
            self._context.change_settings(lambda old: old.model_copy(update={"demo": held}))
        with self._tried(source) as (_, database):
            found = self._overview(database)
        database.warehouse.close()
        return Connection(found, switched=False)

    def connect(self, source: Source, progress: Progress | None = None) -> Connection:
        """Tests the source, and only then sends new questions to it."""
        context = self._context
        with self._tried(source) as (settings, database):
            found = self._overview(database)
            if progress:
                progress(1, 1, "Switching")
            if any(job.state in ("queued", "running") for job in context.jobs.unfinished()) or any(
                batch.state == "running" for batch in Batches(context).newest()
            ):
                raise Refused("Questions are still running on the present data. Wait for them, or cancel them.")
            if context.runner.busy_with("evaluation"):
                raise Refused("An evaluation is still running on the present data. Wait for it, or cancel it.")
            chosen = {name: getattr(settings, name) for name in (*SOURCE, *["demo"] * bool(source.demo))}
            if not (caveat := _why_not_saved(settings, source)):
                save(settings.home, chosen)
            context.change_settings(lambda old: old.model_copy(update=chosen))
            context.databases.replace(database)
        return Connection(found, switched=True, caveat=caveat)

    def start_connecting(self, source: Source, *, only_test: bool = False) -> None:
        with self._lock:
            if self.connecting and self.connecting.running:
                raise Refused("Another source is being tested. Wait for it.")
            self.connecting = self._start(
                "connection", lambda progress: self.test(source) if only_test else self.connect(source, progress)
            )

    def start_import(
        self,
        source: str,
        name: str,
        *,
        vocabulary: str = "",
        dates: DateOrder | None = None,
        decimal: DecimalMark | None = None,
        replace: bool = False,
    ) -> None:
        """Writes NAME.duckdb under the home folder, so that a page cannot write anywhere else."""
        from clues_core.omop.importing import import_export

        folder, words = _path(source, "export's path"), _path(vocabulary, "vocabulary") if vocabulary.strip() else None
        if not re.fullmatch(r"\w[\w .-]{0,79}", name := name.strip().removesuffix(".duckdb")):
            raise Refused("The database needs a name of up to 80 letters, digits, spaces and hyphens. Type one.")
        target, settings = self._folder / f"{name}.duckdb", self._context.settings
        if replace and target.exists() and settings.database == str(target):
            raise Refused(f"{name} is the connected database. Choose another name, or connect another source first.")

        def work(progress: Progress) -> ImportReport:
            report = import_export(
                folder, target, vocabulary=words, dates=dates, decimal=decimal, replace=replace, progress=progress
            )
            tables = (table.replace(rows=masked_count(table.rows, settings.min_cell)) for table in report.tables)
            return report.replace(tables=tuple(tables))

        with self._lock:
            if self.importing and self.importing.running:
                raise Refused("Another import is under way. Wait for it, or cancel it.")
            self.importing = self._start("import", work)

    def demo_version(self) -> int | None:
        """The version of the demo that this home folder uses, if it has used one."""
        return version_held(self._context.settings)

    def needs_import(self, location: str) -> bool:
        """Whether what was typed as a source is an export."""
        with suppress(Refused, RuntimeError):
            return is_export(_path(location, "source"))
        return False

    def imported(self) -> list[Path]:
        return sorted(self._folder.glob("*.duckdb"))

    def close(self) -> None:
        self._context.runner.close(_SOURCE)

    def _start(self, name: str, work: Callable[[Progress], Result]) -> Task[Result]:
        return self._context.runner.start(_SOURCE, name, lambda task: work(task.report))

    @property
    def _folder(self) -> Path:
        return self._context.settings.home / "databases"

    @contextmanager
    def _tried(self, source: Source) -> Iterator[tuple[Settings, Database]]:
        """The database is closed if the block fails."""
        location = source.location
        if location is not None:
            location = _unquoted(checked_text(location, "file, folder or URL", MAX_TEXT))
            with suppress(OSError, RuntimeError):
                if "://" not in location and (path := Path(location).expanduser()).exists():
                    location = str(path.absolute())  # the next start may be from another folder
        schemas = {name: (getattr(source, name) or "").strip() or None for name in SOURCE[1:]}
        given = self._context.settings.model_dump() | schemas | {"database": location}
        settings = Settings(**given | {"demo": source.demo or self.demo_version()})
        try:
            database = Database(settings)
        except (Refused, Unreachable) as error:
            raise type(error)(_in_the_forms_words(str(error))) from None
        try:
            yield settings, database
        except BaseException:
            database.warehouse.close()
            raise

    def _overview(self, database: Database) -> Overview:
        found, least = overview(Profile(database.warehouse), database.version), self._context.settings.min_cell
        sizes = tuple((table, masked_count(rows, least)) for table, rows in found.sizes)
        # A few repeated persons would show as the gap between the two figures.
        persons = _masked_part(found.persons, dict(found.sizes).get("person"), least)
        return found.replace(name=database.given_name or found.name, persons=persons, sizes=sizes)

    def _quirks(self, database: Database, progress: Progress) -> tuple[Quirk, ...]:
        sizes, least = dict(database.version.sizes), self._context.settings.min_cell
        return tuple(
            quirk.replace(counts=tuple((table, _masked_part(n, sizes[table], least)) for table, n in quirk.counts))
            for quirk in find_quirks(Profile(database.warehouse), progress)
        )


def _masked_part(part: Cell, whole: Cell, min_cell: int) -> Cell:
    """The page shows the whole too, so the rest must not be small either."""
    table = Table(columns=("part", "whole"), rows=((part, whole),), kinds=("count", "count"))
    return masked_table(table, min_cell).rows[0][0]


def _why_not_saved(settings: Settings, source: Source) -> str:
    location = settings.database or ""
    if "://" in location and not _PLAIN_URL.fullmatch(location):
        return "A URL with a password or parameters is never saved. Set CLUES_DATABASE to keep it."
    if any(map(is_fixed, SOURCE)):
        return "CLUES_DATABASE or a schema's variable is set, and wins at the next start."
    if source.demo and is_fixed("demo"):
        return "CLUES_DEMO is set, and wins at the next start."
    return ""


def _in_the_forms_words(message: str) -> str:
    names = {"DATABASE": "the source", "CDM_SCHEMA": "the CDM schema", "VOCABULARY_SCHEMA": "the vocabulary schema"}
    for variable, words in names.items():
        message = message.replace(f"CLUES_{variable}", words)
    return message[:1].upper() + message[1:] if message.startswith("the ") else message


def _unquoted(text: str) -> str:
    """Windows copies a path with quotes around it."""
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] and text[0] in "\"'" else text


def _path(text: str, what: str) -> Path:
    text = _unquoted(checked_text(text, what, MAX_TEXT))
    if "://" in text:  # not repeated, since it may hold a password
        raise Refused(f"The {what} is a URL. Name a folder or a zip on the machine that runs the workbench.")
    return Path(text).expanduser() if text.startswith(("~/", "~\\")) else Path(text)
