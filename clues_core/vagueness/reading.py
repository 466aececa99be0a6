"""A file of pairs, as people save it: JSON Lines, a JSON list, CSV or xlsx."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from clues_core.errors import Refused
from clues_core.files import tables, workbook
from clues_core.files.documents import json_rows
from clues_core.files.text import decode, tidy, unfenced
from clues_core.records.vagueness import Pair
from clues_core.vagueness.pairs import GivenPair, as_list, pair_of

MAX_PAIRS = 10_000

Rows = list[tuple[str, Mapping[str, Any]]]  # each with its place in the file

_NEEDED = {"clear", "vague", "sql"}
_QUERY = re.compile(r'[\s"]*(select|with)\b', re.IGNORECASE)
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
    if isinstance(content, bytes) and workbook.is_workbook(content):
        rows = _from_sheets(workbook.sheets(content, name), name, notes)
    elif (values := json_rows(text := decode(content, name), name)) is not None:
        rows = list(_from_json(values, name))
    else:
        text = unfenced(text)
        rows = _from_table({mark: tables.split(text, mark) for mark in tables.SEPARATORS}, name, notes)
    if not rows:
        raise Refused(f"{name} holds no pairs. Give one a line, with clear, vague and sql.")
    if len(rows) > MAX_PAIRS:
        raise Refused(f"{name} has {len(rows):,} pairs; the limit is {MAX_PAIRS:,}. Split it.")
    return [pair_of(row, f"{name}, {place}") for place, row in rows], notes


def _from_json(values: Iterable[tuple[str, Any]], name: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for place, value in values:
        rows = [(place, value)]
        if isinstance(value, dict) and not _NEEDED & {key.strip().lower() for key in value}:
            lists = [inner for inner in value.values() if inner and isinstance(inner, list)]
            if len(lists := [inner for inner in lists if isinstance(inner[0], dict)]) == 1:  # such as {"items": […]}
                rows = [(f"item {number}", row) for number, row in enumerate(lists[0], start=1)]
        if odd := next((at for at, row in rows if not isinstance(row, dict)), None):
            raise Refused(f"{name}, {odd} is not a JSON object. Give one with clear, vague and sql.")
        yield from rows


def _from_sheets(sheets: Mapping[str, list[tables.Row]], name: str, notes: list[str]) -> Rows:
    headed = [title for title, rows in sheets.items() if _header({title: rows})]
    if len(headed) > 1:
        raise Refused(f"{name} has pairs on several sheets: {', '.join(headed)}. Keep one, or hide the rest.")
    if headed and len(sheets) > 1:
        notes.append(f"Of {len(sheets)} sheets, only “{headed[0]}” is read.")
    return _from_table(sheets, name, notes)


def _field(cell: str) -> str:
    plain = re.sub(r"[\W_]+", "_", tidy(cell[:200]).casefold()).strip("_")
    known = next((field for pattern, field in _OTHER_NAMES.items() if re.fullmatch(pattern, plain)), plain)
    return known if known in GivenPair.model_fields else tidy(cell)


def _header(ways: Mapping[str, list[tables.Row]]) -> tuple[str, int] | None:
    return tables.header_of(ways, lambda cell: _field(cell) in _NEEDED, len(_NEEDED))


def _from_table(ways: Mapping[str, list[tables.Row]], name: str, notes: list[str]) -> Rows:
    """`ways` are the sheets of a workbook, or a text as each separator splits it."""
    if not (header := _header(ways)):
        raise Refused(
            f"{name} has no pairs that can be read. Give JSON Lines, or CSV or xlsx with a header row that names "
            "clear, vague and sql."
        )
    mark, position = header
    rows = ways[mark]
    number, names, *_ = rows[position]
    fields = list(map(_field, names))
    if twice := next((f for f in fields if f and f != "spans" and fields.count(f) > 1), None):
        raise Refused(f"{name}, row {number}: two columns are headed “{twice}”. Keep one.")
    found: Rows = []
    width = max(column for column, field in enumerate(fields) if field) + 1
    left_out = [row.number for row in rows[:position] if any(map(tidy, row.cells))]

    def is_row(cells: list[str]) -> bool:
        given = dict(zip(fields, cells, strict=False))
        return all(given.get(field, "").strip() for field in _NEEDED) and bool(_QUERY.match(given["sql"]))

    for row in rows[position + 1 :]:
        number, cells, lines, stray = row
        if stray or tables.joins_rows(lines, mark, is_row):  # to read on would drop the quotes around a name in the SQL
            raise tables.unclosed(name, row)
        filled = sum(bool(tidy(cell)) for cell in cells)
        if not filled or list(map(_field, cells)) == fields:  # files that were joined repeat their header
            continue
        if filled == 1 and cells[0].startswith("#"):
            left_out.append(number)
            continue
        if workbook.NO_VALUE in cells:
            raise Refused(f"{name}, row {number}: a formula has no value. Mend it in a spreadsheet, and save again.")
        # In text, a cell under no heading is most likely the rest of a query that a bare comma has split.
        if lines and any(map(tidy, cells[width:])):
            raise Refused(f"{name}, row {number} has more cells than the header. Put each cell in double quotes.")
        cells = [cell.lstrip(" ") for cell in cells] if lines else cells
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
