"""From a file to its questions, with a note on all that is left out."""

import re
from collections.abc import Sequence
from pathlib import Path

from clues_core.errors import Refused
from clues_core.files import workbook
from clues_core.files.questions.columns import asks, cell_at, find_header, guess_column, is_sentence, the_column
from clues_core.files.questions.splitting import MARKER, rows_of
from clues_core.files.tables import Row
from clues_core.files.text import decode, read_bytes, tidy
from clues_core.records.batches import Question, QuestionList

MAX_QUESTIONS = 10_000

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    b"%PDF": "a PDF",
    b"{\\rtf": "rich text",
}
_BOLD = re.compile(r"^\*\*([^*]+)\*\*$")
_COMMENT = re.compile(r"#(?!\s*of\b)(?!.*\?$)", re.IGNORECASE)  # "# of patients with …" is a question


def read_questions(file: Path | str | bytes, *, name: str = "", column: str | None = None) -> QuestionList:
    """`column` names the header of the questions, where the file does not make that plain."""
    content = file if isinstance(file, bytes) else read_bytes(Path(file))
    name = name or ("The file" if isinstance(file, bytes) else Path(file).name)
    name = tidy(name.encode(errors="replace").decode().replace("\0", ""))[-200:]
    notes: list[str] = []
    found = _questions(_rows(content, name, column, notes), name, column, notes)
    first: dict[str, Question] = {}
    repeats = [question.row for question in found if first.setdefault(question.text, question) is not question]
    _note(notes, repeats, "the same question comes earlier")
    if all(re.fullmatch(r"[\w.-]*", question, re.ASCII) for question in first):  # none, or a column of ids
        raise Refused(f"{name} holds no questions. Give one question a row.")
    if len(first) > MAX_QUESTIONS:
        raise Refused(f"{name} has {len(first):,} questions; the limit is {MAX_QUESTIONS:,}. Split it.")
    return QuestionList(name=name, questions=tuple(first.values()), notes=tuple(notes))


def _rows(content: bytes, name: str, column: str | None, notes: list[str]) -> list[Row]:
    for mark, kind in _OTHER_FORMATS.items():
        if content.startswith(mark):
            raise Refused(f"{name} is {kind}. Save it as .xlsx, CSV or plain text.")
    if not workbook.is_workbook(content):
        decoded = decode(content, name)
        if re.match(r'\s*(\{\s*"|\[\s*["{]|<[?!a-z])', decoded):
            raise Refused(f"{name} is JSON, XML or HTML. Give plain text, CSV or xlsx with one question a row.")
        return rows_of(decoded, name, column)
    sheets = workbook.sheets(content, name)
    if len(sheets) < 2:
        return next(iter(sheets.values()), [])
    merits = {title: _merit(rows, column) for title, rows in sheets.items()}
    best = [title for title, merit in merits.items() if merit == max(merits.values())]
    if len(best) > 1:
        titles = ", ".join(f"“{title}”" for title in best)
        raise Refused(f"{name} has several sheets that could hold the questions: {titles}. Keep one, or hide the rest.")
    notes.append(f"Of {len(sheets)} sheets, only “{best[0]}” is read.")
    return sheets[best[0]]


def _merit(rows: Sequence[Row], column: str | None) -> tuple[bool, bool]:
    header = find_header(rows, column)
    asks = any(cell.rstrip().endswith("?") for row in rows for cell in row.cells)
    return bool(header and header.rank == 3), asks or bool(header)


def _questions(rows: list[Row], name: str, wanted: str | None, notes: list[str]) -> list[Question]:
    if not rows:
        return []
    names: list[str] = []
    if header := find_header(rows, wanted):
        column, names = the_column(rows, header, name), rows[header.position].cells
        _note(notes, [row.number for row in rows[: header.position]], "above the header")
        if header.rank < 3:
            notes.append(f"The questions are read from under “{cell_at(names, column)}”.")
        rows = rows[header.position + 1 :]
    elif wanted:
        raise Refused(f"{name} has no column “{wanted[:80]}”. Check its spelling against the header row.")
    else:
        column = guess_column(rows, name)
        if any(tidy(cell) for row in rows for i, cell in enumerate(row.cells) if i != column):
            notes.append(f"No column is headed “question”, so column {column + 1} is read.")
            start = next((i for i, row in enumerate(rows) if is_sentence(cell_at(row.cells, column))), 0)
            _note(notes, [row.number for row in rows[:start]], "taken for a header")
            rows = rows[start:]
        elif start := _title_rows(rows, column):
            _note(notes, [row.number for row in rows[:start]], "taken for a title")
            rows = rows[start:]
    found, empty, comments = [], [], []
    for number, cells, lines, _ in rows:
        cell = cell_at(cells, column)
        if cell == workbook.NO_VALUE:
            raise Refused(f"{name}, row {number}: the formula has no value. Mend it in a spreadsheet, and save again.")
        if _COMMENT.match(cell):
            comments.append(number)
        elif not cell:
            empty += [number] if any(map(tidy, cells)) else []
        elif cell != cell_at(names, column):  # lists that were joined repeat their header
            found.append(Question(row=number, text=_BOLD.sub(r"\1", MARKER.sub("", cell))))
            if lines and "\n" in cells[column].strip():
                notes.append(f"Quotes join lines {number} to {number + len(lines) - 1} into one question.")
    _note(notes, comments, "a comment")
    _note(notes, empty, "nothing in the column of questions")
    return found


def _title_rows(rows: Sequence[Row], column: int) -> int:
    """Up to three rows that ask nothing, set off by a gap from the first that does."""
    start = next((i for i, row in enumerate(rows[:4]) if asks(MARKER.sub("", cell_at(row.cells, column)))), 0)
    is_set_off = rows[start].number > rows[start - 1].number + 1
    return start if is_set_off and not any("?" in cell_at(row.cells, column) for row in rows[:start]) else 0


def _note(notes: list[str], rows: Sequence[int], reason: str) -> None:
    if rows:
        listed = ", ".join(map(str, rows[:10])) + (f" and {len(rows) - 10:,} more" if len(rows) > 10 else "")
        notes.append(f"{'Rows' if len(rows) > 1 else 'Row'} {listed} left out: {reason}.")
