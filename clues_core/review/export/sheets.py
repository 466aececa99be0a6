"""Tables for spreadsheets, in which text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from string import ascii_uppercase

from clues_core.records import Cell, Run, Table
from clues_core.records.comparisons import Baseline, Comparison
from clues_core.records.evidence import Funnel
from clues_core.review.disclosure import WITHHELD

Rows = Iterable[Sequence[Cell]]

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_EXACT = 10**15  # a spreadsheet keeps 15 digits
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def result_rows(table: Table) -> Rows:
    """A header alone would pass for an empty result, and a cut one for the whole."""
    notes = [["(patient-level rows are hidden)"]] * table.withheld + [["(cut at the row cap)"]] * table.truncated
    return [table.columns, *table.rows, *notes, *([reason] for reason in table.reasons)]


def concept_rows(run: Run, names: Mapping[int, str]) -> Rows:
    yield "interpretation", "term", "domain", "concept_id", "concept_name", "vocabulary", "code", "named_by_term"
    for number, interpretation in enumerate(run.interpretations, start=1):
        for term in interpretation.terms:
            named = {concept.id: concept for concept in term.concepts}
            for id in term.concept_ids:
                known = (c.name, c.vocabulary, c.code) if (c := named.get(id)) else (names.get(id), None, None)
                yield number, term.text, term.domain, id, *known, id in named


def attrition_rows(found: Funnel) -> Rows:
    yield "group", "step", "patients"
    yield from ((step.group, step.label, step.persons) for step in found.steps)
    yield from [[f"({found.remark})"]] * bool(found.remark)


def comparison_rows(found: Comparison) -> Rows:
    ends = ("", "_lower_95", "_upper_95")
    yield "basis", "group", "unit", *(f"{name}{end}" for name in ("figure", "difference", "ratio") for end in ends)
    for basis, groups in found.bases:
        for group in groups:
            blank = (WITHHELD if group.masked else None,) * len(ends)
            figures = ((e.value, e.low, e.high) if e else blank for e in (group.figure, group.difference, group.ratio))
            yield basis, group.name, found.unit, *(cell for cells in figures for cell in cells)
    yield from ([f"({remark})"] for remark in found.remarks)


def baseline_rows(found: Baseline) -> Rows:
    yield "section", "characteristic", "group", "patients", "count", "percent", "mean", "sd", "smd"
    for row in found.rows:
        for group, patients, *own, smd in zip_longest(
            found.groups, found.patients, row.values, row.details, row.differences
        ):
            yield (
                row.section,
                row.label,
                group,
                patients,
                *((*own, None, None) if row.counted else (None, None, *own)),
                smd,
            )
    yield from ([f"({remark})"] for remark in found.remarks)


def as_csv(rows: Rows) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in r] for r in rows)
    # Excel needs the mark to read UTF-8; other programs are better off without it.
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig", errors="replace")


def as_xlsx(rows: Rows) -> bytes:
    return as_workbook({"Result": rows}, {})


def as_workbook(sheets: Mapping[str, Rows], widths: Mapping[str, Sequence[int]]) -> bytes:
    """A CSV file cannot stop a spreadsheet from turning the code 36.10 into 36.1, or from rounding a long id."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book, content = Workbook(write_only=True), io.BytesIO()

    def typed(value: Cell) -> object:
        if not (isinstance(value, str) or (isinstance(value, int) and abs(value) >= _EXACT)):
            return value
        cell = WriteOnlyCell(sheet, _NOT_XML.sub("\ufffd", str(value)))
        cell.data_type, cell.number_format = "s", "@"
        return cell

    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for letter, width in zip(ascii_uppercase, widths.get(title, ()), strict=False):
            sheet.column_dimensions[letter].width = width
        for row in rows:
            sheet.append([typed(value) for value in row])
    book.save(content)
    return content.getvalue()
