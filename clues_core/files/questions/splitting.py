"""Splits text into rows of cells. The danger is a comma inside a question: half a question still gets an answer."""

import re
from collections.abc import Sequence
from itertools import pairwise

from clues_core.errors import Refused
from clues_core.files.questions.columns import Header, asks, find_header, guess_column, is_sentence
from clues_core.files.tables import SEPARATORS, Row, joins_rows, split, unclosed
from clues_core.files.text import tidy

_QUOTED = re.compile(r'"((?:[^"]|"")*)"[ \t,;|]*(?:\n|\Z)')
_RULE = re.compile(r"[-=_*~+|:;,\s]*|```\w*")  # an empty row, a ruled line or a code fence
MARKER = re.compile(r"^(?:[-*•–]|Q?\d{1,4}[.):]|\(\d{1,4}\))\s+")


def rows_of(text: str, name: str, wanted: str | None) -> list[Row]:
    declared = re.match(r'"?sep=(.)"?[^\S\n]*\n', text, re.IGNORECASE)  # Excel's own hint
    if declared:
        text = text[declared.end() - 1 :]
    plain = not name.lower().endswith((".csv", ".tsv")) and not declared
    text = _unwrapped(text) if plain else text
    marks = [mark for mark in (declared[1] if declared else SEPARATORS) if mark in text]
    tables = {mark: [row for row in split(text, mark) if not _RULE.fullmatch("".join(row.cells))] for mark in marks}
    lines = _lines(text)
    headed = [
        (len(rows[header.position].cells), mark, header)
        for mark, rows in tables.items()
        if (header := find_header(rows, wanted)) and _heads_a_table(rows, header, mark)
    ]
    if headed:
        _, mark, header = max(headed, key=lambda found: found[0])
        return _mended(tables[mark], header, mark, name)
    # By the wrong separator, good quotes look stray.
    for mark, rows in [] if wanted else sorted(tables.items(), key=lambda way: any(row.stray for row in way[1])):
        if (mark == "\t" or not (plain or find_header(lines, None))) and _is_table(rows, mark, text, name):
            return rows
    return lines


def _unwrapped(text: str) -> str:
    """Joins an item of a list with the indented lines that it wraps onto. These are left empty, to keep the count."""
    lines, item = text.split("\n"), None
    for place, line in enumerate(lines):
        words = line.strip()
        if MARKER.match(words):
            item = place
        elif item is not None and words and _indent(line) > _indent(lines[item]) and _goes_on(lines[item], words):
            lines[item], lines[place] = f"{lines[item].rstrip()} {words}", ""
        else:
            item = None
    return "\n".join(lines)


def _indent(line: str) -> int:
    return len(line.expandtabs()) - len(line.expandtabs().lstrip())


def _goes_on(item: str, words: str) -> bool:
    """Not a comment, nor a question of its own under a finished one or under a heading."""
    return not words.startswith("#") and not (asks(words) and words[0].isupper() and not _is_cut(item))


def _is_cut(item: str) -> bool:
    return asks(MARKER.sub("", item.strip())) and not item.rstrip().endswith(("?", ".", ":"))


def _lines(text: str) -> list[Row]:
    """One question a line, commas and all. Quotes around a whole question may span lines."""
    rows, start, number = [], 0, 1
    while start < len(text):
        if quoted := _QUOTED.match(text, start, start + 20_000):
            cell, end = quoted[1].replace('""', '"'), quoted.end()
        if not quoted or _runs_together(cell):  # two stray quotes must not join the questions between them
            end = text.find("\n", start) + 1 or len(text)
            cell = text[start:end].strip(f"{SEPARATORS} \n")
        if not _RULE.fullmatch(cell):
            rows.append(Row(number, [cell], cell.split("\n")))
        number, start = number + text.count("\n", start, end), end
    return rows


def _runs_together(cell: str) -> bool:
    lines = cell.strip().split("\n")
    listed = len(lines) > 1 and "?" not in cell and all(is_sentence(line) and line[0].isupper() for line in lines)
    return listed or _asks_twice(cell)


def _asks_twice(cell: str) -> bool:
    return sum("?" in line or asks(line) for line in cell.split("\n")) > 1


def _check_quotes(rows: Sequence[Row], mark: str, column: int, width: int, name: str) -> None:
    def is_row(cells: list[str]) -> bool:
        question = "".join(cells[column : column + 1])
        if len(cells) >= width and asks(question) and not question.startswith(" "):
            return True
        prose = mark in ",;" and any(_is_prose(*pair) for pair in pairwise(cells) if pair[1])
        return len(cells) == width and is_sentence(question) and not prose

    for row in rows:
        several = [cell for cell in row.cells if "\n" in cell]
        # The lines of a query can split as rows do.
        is_sql = all(re.match(r"\s*(select|with)\b[^?]*\Z", cell, re.IGNORECASE) for cell in several)
        opened = row.stray and row.lines[0].count('"') % 2 and f'{mark}"' in mark + row.lines[0]
        if opened or (not is_sql and joins_rows(row.lines, mark, is_row)):
            raise unclosed(name, row)


def _heads_a_table(rows: Sequence[Row], header: Header, mark: str) -> bool:
    """A title such as "Questions, March" splits as a header does."""
    names = rows[header.position].cells
    if sum(bool(cell.strip()) for cell in names) < 2:
        return False
    body = [row.cells for row in rows[header.position + 1 :]]
    if mark not in ",;" or not any(cell.startswith(" ") for cell in names[1:]):
        return header.rank == 3 or not body or any(len(cells) > 1 for cells in body)
    ended = [cells for cells in body if header.columns[0] or "".join(cells[:1]).rstrip().endswith("?")]
    return sum(len(cells) >= len(names) for cells in ended) * 2 > len(body)


def _mended(rows: list[Row], header: Header, mark: str, name: str) -> list[Row]:
    """Joins a last column that bare separators have split. Anywhere else, the split cannot be undone."""
    names, column = rows[header.position].cells, header.columns[0]
    width = max(i for i, cell in enumerate(names) if cell.strip()) + 1
    spaced = any(cell.startswith(" ") for cell in names[1:])
    mended = rows[: header.position + 1]
    _check_quotes(rows[header.position + 1 :], mark, column, width, name)
    for row in rows[header.position + 1 :]:
        number, cells = row.number, row.cells
        if any(_asks_twice(cell) and mark in cell.partition("\n")[2] for cell in cells):
            raise unclosed(name, row)
        extra = any(cell.strip() for cell in cells[width:])
        question, after = [*cells[column : column + 2], "", ""][:2]
        whole = question.rstrip().endswith("?") or not question.strip()
        # A short piece may belong to the cell before, as in "Smith, J".
        if extra and column == width - 1 and not whole and (column == 0 or len(question.split()) > 1):
            cells = [*cells[:column], mark.join(cells[column:]).rstrip(mark)]
        elif (extra and not (whole and is_sentence(question))) or (
            mark in ",;" and not whole and after.startswith(" ") and after.strip() and (not spaced or "?" in after)
        ):
            raise Refused(
                f"{name}, row {number}: a “{mark}” seems to split a cell in two, after “{tidy(question)[-40:]}”. "
                "Put that cell in double quotes."
            )
        mended.append(row._replace(cells=cells))
    return mended


def _is_prose(before: str, after: str) -> bool:
    """As in "gout, by sex" and "over 1,000 days"."""
    return after[:1] in (" ", "") or bool(re.search(r" \d{1,3}$", before) and re.match(r"\d{3}\b", after))


def _is_table(rows: Sequence[Row], mark: str, text: str, name: str) -> bool:
    """For a file with no known header. Where it could be either a table or prose, it is refused."""
    wide = [(number, cells) for number, cells, *_ in rows if sum(bool(cell.strip()) for cell in cells) > 1]
    if len(wide) * 2 <= len(rows):
        return False
    if mark in ",;" and all(_is_prose(*pair) for _, cells in wide for pair in pairwise(cells)):
        return False
    column = guess_column(rows, name)
    _check_quotes(rows, mark, column, min(len(cells) for _, cells in wide), name)
    for number, cells in wide:
        question, rest = [*cells[column:], ""][0], "".join(cells[column + 1 :])
        ended = question.rstrip().endswith("?") or not rest.strip() or f'"{question}"' in text
        cut_before = column and len(cells) > column and (question.startswith(" ") or is_sentence(cells[column - 1]))
        if mark in ",;" and is_sentence(question) and (not ended or cut_before):
            raise Refused(
                f"{name}, row {number}: it is not clear whether “{mark}” separates columns or is part of the question. "
                "Add a header row with a column “question”."
            )
    return True
