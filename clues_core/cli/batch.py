"""`clues batch`: many questions from a file."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from clues_core.cli import output
from clues_core.cli.options import Json

if TYPE_CHECKING:
    from clues_core.records.batches import Batch


def batch(
    file: Path,
    column: Annotated[str | None, Option(help="The header of the questions, if it is not plain.")] = None,
    asker: Annotated[str, Option(help="Who starts the batch, as its page shows.")] = "",
    label: Annotated[str, Option(help="Under a new label, every question runs afresh.")] = "",
    check: Annotated[bool, Option("--check", help="Only list the questions as they are read.")] = False,
    as_json: Json = False,
) -> None:
    """Run the questions of a text, CSV or xlsx file. Run it again to resume."""
    from clues_core.files.questions import read_questions

    given = read_questions(file, column=column)
    if check:
        lines = [*(f"Row {question.row}: {question.text}" for question in given.questions), *given.notes]
        output.either(as_json, given.model_dump(include={"questions", "notes"}), lines)
        return
    from clues_core.workbench import Workbench

    with Workbench() as workbench:
        done = workbench.batches.run(given, asker=asker, label=label, progress=_say)
    output.either(as_json, done.to_json(), _lines(done))


def _say(done: int, total: int, message: str) -> None:
    """Also into a log, since a batch can take hours."""
    output.error(message, ())


def _lines(done: "Batch") -> Iterator[str]:
    for item in done.runs:
        yield f"{item.run_id}  {item.regime or '-':<3}  {item.status:<19}  {item.question}"
    for item in done.declined:
        yield f"Declined, row {item.row}: {item.question}\n  {item.declined}"
    yield from done.notes
    yield f"{len(done.runs):,} run, {len(done.declined):,} declined. `clues queue` lists the runs that wait for review."
