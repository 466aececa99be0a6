"""A batch's answers as a workbook."""

from collections.abc import Mapping

from clues_core.records import Cell, Review, Table
from clues_core.records.batches import Batch
from clues_core.review.batch_answers import figures_of, reasons_of
from clues_core.review.export.sheets import Rows, as_workbook, result_rows
from clues_core.review.timeline import status_name

_HEADER = ("Row", "Question", "Status", "Answer", "Figure", "Other columns", "Interpretation", "Agreement", "Reasons",
           "Regime", "Run")  # fmt: skip
_WIDTHS = (6, 48, 20, 14, 18, 28, 60, 22, 70, 8, 18)


def workbook(batch: Batch, reviews: Mapping[int, Review], min_cell: int) -> bytes:
    """`reviews` holds the run that answers each row."""
    data = dict.fromkeys(f"{r.run.data.name}{' (synthetic)' * r.run.data.synthetic}" for r in reviews.values())
    about: list[tuple[Cell, Cell]] = [
        ("Batch", f"{batch.name} ({batch.id})"),
        ("Started", f"{batch.created:%Y-%m-%d %H:%M} UTC"),
        ("Done", f"{batch.done} of {batch.total}"),
        ("Data", "; ".join(data)),
        ("Masking", f"Counts from 1 to under {min_cell}, and the cells that reveal them" if min_cell > 1 else "Off"),
        *(("Note", note) for note in batch.notes),
    ]
    sheets = {"Answers": _answers(batch, reviews), "Tables": _tables(batch, reviews), "About": about}
    return as_workbook(sheets, {"Answers": _WIDTHS, "Tables": (24,) * 8, "About": (12, 90)})


def _answers(batch: Batch, reviews: Mapping[int, Review]) -> Rows:
    yield _HEADER
    for item in batch.items:
        lead = item.row, item.question
        if (review := reviews.get(item.row)) is None:
            yield *lead, status_name(item), *[None] * 5, item.declined
            continue
        status = status_name(item) + f"; newer run: {status_name(review)}" * (review.id != item.run_id)
        end = " ".join(reasons_of(review)), review.run.assessment.placement.regime, review.id
        figures = figures_of(review)
        for figure in figures:
            yield (
                *lead,
                status,
                *_answer(figure.table),
                f"{figure.number}. {figure.interpretation}",
                figure.remark,
                *end,
            )
        if not figures:
            yield *lead, status, *[None] * 5, *end


def _answer(table: Table | None) -> tuple[Cell, Cell, Cell]:
    if table is None:
        return None, None, None
    if not _is_one_row(table):
        return "See Tables", None, None
    cells = list(zip(table.columns, table.rows[0], strict=True))
    first = next((place for place, kind in enumerate(table.kinds) if kind not in ("label", "person")), 0)
    name, value = cells.pop(first)
    others = "; ".join(f"{name}: {'no value' if cell is None else cell}" for name, cell in cells)
    return "no value" if value is None else value, name, others or None


def _tables(batch: Batch, reviews: Mapping[int, Review]) -> Rows:
    for item in batch.items:
        for figure in figures_of(reviews[item.row]) if item.row in reviews else ():
            if figure.table and not _is_one_row(figure.table):
                yield [f"Row {item.row}, interpretation {figure.number}: {figure.interpretation}"]
                yield from result_rows(figure.table)
                yield []


def _is_one_row(table: Table) -> bool:
    return len(table.rows) == 1 and not (table.truncated or table.withheld or table.reasons)
