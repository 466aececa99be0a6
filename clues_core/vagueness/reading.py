"""A file of pairs, as people save it: JSON Lines, a JSON list, CSV or xlsx."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from clues_core.errors import Refused
from clues_core.files.documents import parse_values
from clues_core.files.text import MAX_BYTES, decode
from clues_core.questions import workbook
from clues_core.questions.columns import Row, tidy
from clues_core.records.vagueness import Pair
from clues_core.vagueness.pairs import GivenPair, as_list, pair_of

MAX_PAIRS = 10_000

Rows = list[tuple[str, Mapping[str, Any]]]  # each with its place in the file

_NEEDED = {"clear", "vague", "sql"}
_HEADER_WITHIN = 30  # rows
_OTHER_NAMES = {
    r"clear_?(question|wording)": "clear",
    r"vague_?(question|wording)": "vague",
    r"sql_query": "sql",
    r"othersql": "other_sql",
    r"spans?_?\d*": "spans",
}


def read_pairs(content: bytes | str, name: str) -> tuple[list[Pair], list[str]]:
    """The pairs, and notes on what was left out."""
    notes: list[str] = []
    if isinstance(content, bytes) and content.startswith(b"PK\x03\x04") and len(content) <= MAX_BYTES:
        rows = _from_sheets(workbook.sheets(content, name), name, notes)
    elif re.match(r"\s*(\{|\[\s*[{\]]|\[\s*\[)", text := _unwrapped(decode(content, name))):
        rows = list(_from_json(text, name))
    else:
        rows = _from_text(text, name, notes) if text.strip() else []
    if not rows:
        raise Refused(f"{name} holds no pairs. Give one a line, with clear, vague and sql.")
    if len(rows) > MAX_PAIRS:
        raise Refused(f"{name} has {len(rows):,} pairs; the limit is {MAX_PAIRS:,}. Split it.")
    return [pair_of(row, f"{name}, {place}") for place, row in rows], notes


def _unwrapped(text: str) -> str:
    """Without a code fence around it, or comment lines among JSON Lines. Each line keeps its number."""
    text = re.sub(r"\A(\s*)```\w*(\n.*\n)```\s*\Z", r"\1\2", text, flags=re.DOTALL)
    lines = ["" if line.startswith(("#", "//")) else line for line in text.split("\n")]
    return "\n".join(lines) if all(line.lstrip()[:1] in ("", "{") for line in lines) else text


def _from_json(text: str, name: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for line, value in parse_values(text, name):
        if isinstance(value, dict) and not _NEEDED & {key.strip().lower() for key in value}:
            lists = [inner for inner in value.values() if isinstance(inner, list) and inner]
            lists = [inner for inner in lists if isinstance(inner[0], dict)]
            value = lists[0] if len(lists) == 1 else value  # a wrapper, such as {"items": […]}
        for number, row in enumerate(value if isinstance(value, list) else [value], start=1):
            place = f"item {number}" if isinstance(value, list) else f"line {line}"
            if not isinstance(row, dict):
                raise Refused(f"{name}, {place} is not a JSON object. Give one with clear, vague and sql.")
            yield place, row


def _from_sheets(sheets: Mapping[str, list[Row]], name: str, notes: list[str]) -> Rows:
    headed = [title for title, rows in sheets.items() if _header(rows) is not None]
    if len(headed) > 1:
        raise Refused(f"{name} has pairs on several sheets: {', '.join(headed)}. Keep one, or hide the rest.")
    if headed and len(sheets) > 1:
        notes.append(f"Of {len(sheets)} sheets, only “{headed[0]}” is read.")
    return _from_table(sheets[headed[0]] if headed else [], name, notes, ragged=True)


def _from_text(text: str, name: str, notes: list[str]) -> Rows:
    for mark in "\t;,|":
        # A space between a separator and a quote would make the quote part of the cell.
        reader = csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True)
        rows, number = [], 1
        try:
            for cells in reader:
                rows.append((number, cells))
                number = reader.line_num + 1
        except csv.Error:
            rows.append((number, []))
        if _header(rows) is not None:
            _check_quotes(text, mark, name)
            return _from_table(rows, name, notes, ragged=False)
    return _from_table([], name, notes, ragged=False)


def _check_quotes(text: str, mark: str, name: str) -> None:
    """A lenient reader would join rows, or drop the quotes around a name in the SQL."""
    trimmed = re.sub(rf'" +(?={re.escape(mark)}|$)', '"', text, flags=re.MULTILINE)
    reader, number = csv.reader(io.StringIO(trimmed), delimiter=mark, skipinitialspace=True, strict=True), 1
    try:
        for _ in reader:
            number = reader.line_num + 1
    except csv.Error:
        raise Refused(
            f"{name}, row {number}: a quote is not closed, or a quote inside a cell is not doubled. Correct it."
        ) from None


def _field(cell: str) -> str:
    plain = re.sub(r"[\W_]+", "_", tidy(cell[:200]).casefold()).strip("_")
    known = next((field for pattern, field in _OTHER_NAMES.items() if re.fullmatch(pattern, plain)), plain)
    return known if known in GivenPair.model_fields else tidy(cell)


def _header(rows: Sequence[Row]) -> int | None:
    early = enumerate(rows[:_HEADER_WITHIN])
    return next((position for position, (_, cells) in early if set(map(_field, cells)) >= _NEEDED), None)


def _from_table(rows: Sequence[Row], name: str, notes: list[str], *, ragged: bool) -> Rows:
    if (position := _header(rows)) is None:
        raise Refused(
            f"{name} has no pairs that can be read. Give JSON Lines, or CSV or xlsx with a header row that names "
            "clear, vague and sql."
        )
    number, names = rows[position]
    fields = list(map(_field, names))
    if twice := next((f for f in fields if f and f != "spans" and fields.count(f) > 1), None):
        raise Refused(f"{name}, row {number}: two columns are headed “{twice}”. Keep one.")
    found: Rows = []
    width = max(column for column, field in enumerate(fields) if field) + 1
    left_out = [number for number, cells in rows[:position] if any(map(tidy, cells))]
    for number, cells in rows[position + 1 :]:
        filled = sum(bool(tidy(cell)) for cell in cells)
        if not filled or list(map(_field, cells)) == fields:  # files that were joined repeat their header
            continue
        if filled == 1 and cells[0].startswith("#"):
            left_out.append(number)
            continue
        if workbook.NO_VALUE in cells:
            raise Refused(f"{name}, row {number}: a formula has no value. Mend it in a spreadsheet, and save again.")
        # In text, a cell under no heading is most likely the rest of a query that a bare comma has split.
        if not ragged and any(map(tidy, cells[width:])):
            raise Refused(f"{name}, row {number} has more cells than the header. Put each cell in double quotes.")
        found.append((f"row {number}", _row(zip(fields, cells, strict=False))))
    if left_out:
        notes.append(f"Left out as a title or a comment: row {', '.join(map(str, left_out[:10]))}.")
    return found


def _row(cells: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """Spans stand one to a line or one to a column, or in a JSON list."""
    row: dict[str, Any] = {}
    for field, written in cells:
        cell = re.sub(r"\A'(?=\s*[=+\-@])", "", written)  # an export guards what a spreadsheet takes for a formula
        if field == "spans":
            row.setdefault(field, []).extend(cell.splitlines() if (texts := as_list(cell)) is None else texts)
        elif field:
            row[field] = cell
    return row
