"""The one reader of delimited text: its rows, where its header is, and the rule that keeps stray quotes apart."""

import csv
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from clues_core.errors import Refused

SEPARATORS = "\t;,|"
HEADER_WITHIN = 50  # rows

IsRow = Callable[[list[str]], bool]


class Row(NamedTuple):
    number: int  # in its file
    cells: list[str]
    lines: Sequence[str] = ()  # as written
    stray: bool = False  # a quote is not closed, or not doubled inside a cell


def split(text: str, mark: str) -> list[Row]:
    """A row with a stray quote ends with its line."""
    # Spaces around a quoted cell go. Others stay, since the space after a bare comma is a sign of prose.
    edge = re.escape(mark)
    padded = rf'(?<![^{edge}\n]) *+("(?:[^"]|"")*+") *+(?![^{edge}\n])'
    lines = re.sub(padded, r"\1", text).split("\n")
    rows, start = [], 0
    while start < len(lines):
        reader = csv.reader((lines[i] + "\n" for i in range(start, len(lines))), delimiter=mark, strict=True)
        try:
            rows.append(Row(start + 1, next(reader), lines[start : start + reader.line_num]))
        except csv.Error:
            rows.append(Row(start + 1, cells_of(lines[start], mark), [lines[start]], stray=True))
        start += len(rows[-1].lines)
    return rows


def cells_of(line: str, mark: str) -> list[str]:
    """Of one line by itself, whatever its quotes."""
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=mark))
    return line.split(mark)


def header_of(
    tables: Mapping[str, Sequence[Row]], known: Callable[[str], object], least: int
) -> tuple[str, int] | None:
    """Of several ways to split a text, the one that first shows so many known names, and that row's position."""
    found = [
        (row.number, -count, order, mark, position)
        for order, (mark, rows) in enumerate(tables.items())
        for position, row in enumerate(rows[:HEADER_WITHIN])
        if (count := sum(map(bool, map(known, row.cells)))) >= least
    ]
    return min(found)[3:] if found else None


def joins_rows(lines: Sequence[str], mark: str, is_row: IsRow) -> bool:
    """Two stray quotes look like one cell of several lines, but each of the two stands in a whole row of its own."""
    return len(lines) > 1 and all(
        is_row(line.split(mark)) or (line.count('"') > 1 and is_row(cells_of(line, mark)))
        for line in (lines[0], lines[-1])
    )


def unclosed(name: str, row: Row) -> Refused:
    return Refused(
        f"{name}, row {row.number}: a quote is not closed, or a quote inside a cell is not doubled. Correct it."
    )
