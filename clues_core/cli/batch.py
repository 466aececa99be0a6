"""`clues batch`: many questions from a file."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from clues_core.cli import output
from clues_core.cli.options import Json

if TYPE_CHECKING:
    from clues_core.records import Review
    from clues_core.records.batches import Batch


def batch(
    file: Path,
    column: Annotated[str | None, Option(help="The header of the questions, if it is not plain.")] = None,
    asker: Annotated[str, Option(help="Who starts the batch, as its page shows.")] = "",
    label: Annotated[str, Option(help="Under a new label, every question runs afresh.")] = "",
    check: Annotated[bool, Option("--check", help="Only list the questions as they are read.")] = False,
    as_json: Json = False,
    to: Annotated[Path | None, Option(help="An xlsx file for the answers. It must not exist.")] = None,
) -> None:
    """Run the questions of a text, CSV or xlsx file. Run it again to resume."""
    from clues_core.files.questions import read_questions

    given = read_questions(file, column=column)
    if check:
        lines = [*(f"Row {question.row}: {question.text}" for question in given.questions), *given.notes]
        output.either(as_json, given.model_dump(include={"questions", "notes"}), lines)
        return
    from clues_core.errors import Refused
    from clues_core.files.writing import write_new
    from clues_core.workbench import Workbench

    if to and (to.exists() or to.suffix.lower() != ".xlsx"):  # before hours of work
        raise Refused(f"{to} {'already exists' if to.exists() else 'does not end in .xlsx'}. Choose another name.")
    with Workbench() as workbench:
        done = workbench.batches.run(given, asker=asker, label=label, progress=_say)
        reviews = workbench.batches.answers(done.items)
        if to:
            write_new(to, workbench.batches.workbook(done.id))
    fields = done.to_json()
    for run in fields["runs"]:
        run |= _answer(reviews[run["row"]])
    output.either(as_json, fields, _lines(done, fields["runs"]))


def _answer(review: "Review") -> dict[str, Any]:
    from clues_core.review.batch_answers import figures_of, reasons_of

    answers = [
        {"interpretation": figure.interpretation, "agreement": figure.remark}
        | (figure.table.model_dump(include={"columns", "rows"}) if figure.table else {"columns": None, "rows": None})
        for figure in figures_of(review)
    ]
    return {"answered_by": review.id, "answers": answers, "reasons": reasons_of(review)}


def _say(done: int, total: int, message: str) -> None:
    """Also into a log, since a batch can take hours."""
    output.error(message, ())


def _lines(done: "Batch", runs: list[dict[str, Any]]) -> Iterator[str]:
    for item, run in zip(done.runs, runs, strict=True):
        yield f"{item.run_id}  {item.regime or '-':<3}  {item.status:<19}  {item.question}"
        if run["answered_by"] != item.run_id:
            yield f"    Replaced by run {run['answered_by']}, whose answer follows."
        for answer in run["answers"]:
            rows = answer["rows"]
            figure = answer["agreement"] if rows is None else f"{len(rows):,} rows" if rows else "no rows shown"
            if rows and len(rows) == 1:
                figure = ", ".join(f"{name} {cell}" for name, cell in zip(answer["columns"], rows[0], strict=True))
            yield f"    {figure}: {' '.join(answer['interpretation'].split())}"
        yield f"    {' '.join(run['reasons'])}"
    for item in done.declined:
        yield f"Declined, row {item.row}: {item.question}\n  {item.declined}"
    yield from done.notes
    yield f"{len(done.runs):,} run, {len(done.declined):,} declined. `clues queue` lists the runs that wait for review."
