"""Splits a CSV or TSV file into cells of text.

Arrow splits every block that is plainly regular. Any other is split here, row by row, because Arrow and DuckDB
both let a stray quote swallow the rows after it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from clues_core.errors import Refused
from clues_core.files.tables import HEADER_WITHIN, Row, header_of, joins_rows
from clues_core.omop.importing.blocks import count_lines
from clues_core.omop.importing.columns import TABLES, UNNAMED, column_names, known
from clues_core.omop.importing.notes import Notes

_SEPARATORS = ",\t;|^~"
_LONGEST_ROW = 2_000_000  # characters; so much is kept back, in case a quoted cell goes on in the next block
_LINE = re.compile(r"([^\r\n]*)(?:\r*\n|\r|\Z)")
# What psql and sqlcmd print around their rows.
_DECORATION = re.compile(r"\(\d+ rows?( affected)?\)|-{2,}([-+,;|\t ]*-)?")


@dataclass(frozen=True)
class Cells:
    table: pa.Table
    lines: Sequence[int]  # of each row in its file


class Delimited:
    def __init__(self, blocks: Iterator[bytes], table: str, name: str, notes: Notes) -> None:
        self._blocks, self._table, self._name, self._notes = blocks, table, name, notes
        self._line = 1
        self._quoted: bool | None = None  # undecided
        self.separator = ","
        self.columns: list[str] = []  # stays empty for a file with nothing in it
        self._first = self._after_header(next(blocks, b""))

    def __iter__(self) -> Iterator[Cells]:
        block = self._first
        while self.columns:
            following = next(self._blocks, None)
            if self._quoted is None and b'"' in block:
                self._quoted = self._uses_quotes(block)
                if self._quoted:
                    self._notes.add("quotes", self._name, "Quotes around a cell were read as in CSV, not as text.")
            cells, rest = self._regular(block), b""
            if cells is None:
                cells, rest = self._row_by_row(block.decode(), more=following is not None)
            yield cells
            if following is None:
                return
            block = rest + following

    def _after_header(self, block: bytes) -> bytes:
        lines = block[:1_000_000].splitlines(keepends=True)[:HEADER_WITHIN]
        texts = [line.decode(errors="ignore").rstrip("\r\n") for line in lines]
        ways = {mark: [Row(n, text.split(mark)) for n, text in enumerate(texts)] for mark in _SEPARATORS}
        if header := header_of(ways, partial(known, self._table), 2):
            self.separator, index = header
            if any(title.strip(_SEPARATORS + ' "') for title in texts[:index]):
                self._notes.add("title", self._name, f"What is above the header on line {index + 1} was skipped.")
            self._take_header(texts[index])
            self._line = index + 2
            return block[sum(map(len, lines[: index + 1])) :]
        if block.strip():
            raise Refused(
                f"{self._name} has no header that names the columns of {self._table}, such as "
                f"{','.join(list(TABLES[self._table])[:3])}. Export it with a header, and with commas or tabs."
            )
        return b""

    def _take_header(self, text: str) -> None:
        s = re.escape(self.separator)
        ends = rf" *(?=[{s}\r\n]|\Z)"
        self._cell = re.compile(rf' *"((?:[^"]++|"")*+)"{ends}| *"((?:[^"\\]++|\\.)*+)"{ends}|[^{s}\r\n]*')
        self._header = self._split(text, 0)[0]
        self.columns = column_names(self._table, self._header, self._name)
        self._named = max(i for i, name in enumerate(self.columns, start=1) if not name.startswith(UNNAMED))
        types = TABLES[self._table]
        ids = sorted((name for name in types if name in self.columns), key=lambda name: types[name] != "BIGINT")
        self._id = self.columns.index(ids[0]) if ids else 0
        self._padded = any(cell != cell.strip() for cell in text.split(self.separator)[1:-1])
        if self._padded:
            self._notes.add("spaces", self._name, "The header is padded, so spaces around each cell were removed.")
        # Athena separates by tabs and never quotes, so there a quote may be part of a name.
        self._quoted = True if self.separator != "\t" or '"' in text else None

    def _well_quoted(self, block: bytes, inside: str) -> bool:
        s = re.escape(self.separator) if self.separator != "\t" else r"\t"
        cell = rf'(?:"(?:{inside}|"")*"|[^"{s}\r\n]*)'
        return _matches(block, rf"\A{cell}(?:[{s}\r\n]{cell})*\z")

    def _uses_quotes(self, block: bytes) -> bool:
        """Only if no quote is stray, and a writer had a reason to put them."""
        start = block[: block.rfind(b'"\t') + 1] if block.count(b'"') % 2 and len(block) > _LONGEST_ROW else block
        needed = _matches(block, r'(?m)""|(^|\t)"[^"]*[,;\t\n][^"]*"(\t|\r?$)')
        everywhere = count_lines(block) > 1 and not _matches(block, r'(?m)^[^"\r\n]+\r?$')
        return self._well_quoted(start, '[^"]') and (needed or everywhere)

    def _regular(self, block: bytes) -> Cells | None:
        """Its cells, if each line is one whole row."""
        quoted = bool(self._quoted) and b'"' in block
        if self._padded or (quoted and not self._well_quoted(block, r'[^"\r\n]')):
            return None
        try:
            table = csv.read_csv(
                pa.BufferReader(block),
                csv.ReadOptions(column_names=self.columns, block_size=4_000_000),
                csv.ParseOptions(delimiter=self.separator, quote_char='"' if quoted else False),
                csv.ConvertOptions(
                    column_types=dict.fromkeys(self.columns, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        ends = count_lines(block)
        if len(table) != ends + (block[-1:] not in b"\r\n"):
            return None
        # A blank row, a rule or a repeated header shows in every column, so also in the table's first id.
        ids = table.column(self._id)
        if ids.null_count or not pc.all(pc.ascii_is_decimal(pc.ascii_ltrim(ids, "-")), min_count=0).as_py():
            return None
        self._line += ends
        return Cells(table, range(self._line - ends, self._line - ends + len(table)))

    def _row_by_row(self, text: str, *, more: bool) -> tuple[Cells, bytes]:
        rows: list[list[str]] = []
        lines: list[int] = []
        position, stop = 0, len(text) - (_LONGEST_ROW if more else 0)
        while position < stop:
            cells, end = self._row(text, position)
            if self._is_data(cells):
                rows.append(self._fitted(cells))
                lines.append(self._line)
            self._line += text.count("\n", position, end) or text.count("\r", position, end)
            position = end
        columns = [pa.array([row[i] or None for row in rows], pa.string()) for i in range(len(self.columns))]
        return Cells(pa.table(columns, names=self.columns), lines), text[position:].encode()

    def _row(self, text: str, start: int) -> tuple[list[str], int]:
        line, line_end = _line_at(text, start)
        plain = line.split(self.separator)
        if not self._quoted or '"' not in line:
            return plain, line_end
        cells, end, stray = self._split(text, start)
        swallowed = end > line_end and joins_rows(re.findall(r"[^\r\n]+", text[start:end]), self.separator, self._whole)
        if swallowed or not self._fits(cells):
            alone = self._split(line, 0)[0]
            if whole := next((row for row in (alone, plain) if self._fits(row)), None):
                cells, end, stray = whole, line_end, True
        if stray:
            self._notes.add("stray-quote", self._name, f"Stray quotes were kept as text, first on line {self._line}.")
        return cells, end

    def _split(self, text: str, position: int) -> tuple[list[str], int, bool]:
        cells, stray = [], False
        while match := self._cell.match(text, position):
            if match[1] is not None:
                cells.append(match[1].replace('""', '"'))
            elif match[2] is not None:  # Spark and MySQL escape with a backslash
                cells.append(re.sub(r'\\(["\\])', r"\1", match[2]))
            else:
                cells.append(match[0])
                stray = stray or '"' in match[0]
            position = match.end()
            if not text.startswith(self.separator, position):
                break
            position += 1
        return cells, _line_at(text, position)[1], stray

    def _fits(self, cells: list[str]) -> bool:
        return len(cells) >= self._named and not "".join(cells[len(self.columns) :]).strip()

    def _whole(self, cells: list[str]) -> bool:
        return self._fits(cells) and cells[self._id].strip(' "-').replace(".", "").isdigit()

    def _is_data(self, cells: list[str]) -> bool:
        text = "".join(cells).strip().strip("\x1a")
        if not text:
            code, what = "blank-rows", "Blank rows were"
        elif not cells[0].isdigit() and self._is_header(cells):
            code, what = "repeated-header", "Repeats of the header were"
        elif _DECORATION.fullmatch(text):
            code, what = "decoration", "Rules and row counts from a SQL client were"
        else:
            return True
        self._notes.add(code, self._name, f"{what} skipped, first line {self._line}.")
        return False

    def _is_header(self, cells: list[str]) -> bool:
        return [known(self._table, cell) for cell in cells] == [known(self._table, cell) for cell in self._header]

    def _fitted(self, cells: list[str]) -> list[str]:
        if not self._fits(cells):
            cause = "The row is cut short, or is no row of data"
            if len(cells) > len(self.columns):
                cause = f"A value that holds {self.separator!r} needs quotes"
            raise Refused(
                f"{self._name}, line {self._line}: the header has {len(self.columns)} cells and this row has "
                f"{len(cells)}. {cause}. Correct it, or export the table again."
            )
        cells += [""] * (len(self.columns) - len(cells))
        return [cell.strip() for cell in cells] if self._padded else cells


def _line_at(text: str, start: int) -> tuple[str, int]:
    match = _LINE.match(text, start)
    assert match  # it also matches nothing
    return match[1], match.end()


def _matches(block: bytes, pattern: str) -> bool:
    """By RE2, which takes one pass however long the block is."""
    return bool(pc.match_substring_regex(pa.array([block], pa.large_binary()), pattern)[0].as_py())
