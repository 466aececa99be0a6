"""`clues import`: an OMOP export into a DuckDB file."""

import sys
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from clues_core.cli import output
from clues_core.cli.options import Json

if TYPE_CHECKING:
    from clues_core.records.sources import ImportReport


class Dates(StrEnum):
    dmy = "dmy"
    mdy = "mdy"


class Mark(StrEnum):
    point = "point"
    comma = "comma"


def import_files(
    source: Annotated[Path, Argument(metavar="FOLDER_OR_ZIP", help="Tables as CSV, TSV, gzip or Parquet.")],
    to: Annotated[Path, Option(help="The DuckDB file to write.")],
    vocabulary: Annotated[Path | None, Option(help="An Athena download. Its tables replace the export's.")] = None,
    dates: Annotated[Dates | None, Option(help="Whether 01/02/2020 has the day or the month first.")] = None,
    decimal: Annotated[Mark | None, Option(help="The decimal mark, where 1,234 could have either.")] = None,
    replace: Annotated[bool, Option("--replace", help="Replace the DuckDB file if it exists.")] = False,
    as_json: Json = False,
) -> None:
    """Load an OMOP 5.3 or 5.4 export into a DuckDB file."""
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn

    from clues_core.omop.importing import import_export
    from clues_core.omop.leftovers import remember, remove_leftovers
    from clues_core.settings import Settings

    home = Settings().home
    remove_leftovers(home)
    remember(home, to.parent)
    columns = BarColumn(), DownloadColumn(), TimeRemainingColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Looking for tables", total=None)
        report = import_export(
            source,
            to,
            vocabulary=vocabulary,
            dates=dates.value if dates else None,
            decimal=decimal.value if decimal else None,
            replace=replace,
            progress=lambda done, total, file: bar.update(task, completed=done, total=total, description=repr(file)),
        )
    output.either(as_json, report.model_dump(), _lines(report))


def _lines(report: "ImportReport") -> Iterator[str]:
    yield from (f"{table.name:<22}{table.rows:>15,} rows" for table in report.tables if table.rows)
    if empty := [table.name for table in report.tables if not table.rows]:
        yield f"Empty: {', '.join(empty)}."
    for note in report.notes:
        yield f"{'Warning' if note.warning else 'Note'}{f' ({note.file})' if note.file else ''}: {note.message}"
    yield f"Wrote {report.path}. Connect it on the Data page, or name it in CLUES_DATABASE."
