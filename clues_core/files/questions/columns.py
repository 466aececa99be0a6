"""Finds the header and the column of questions in rows of cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from clues_core.errors import Refused
from clues_core.files.tables import Row
from clues_core.files.text import tidy

_QUESTION = {"question", "questions", "frage", "fragen", "pregunta", "preguntas", "domanda", "vraag", "pergunta"}
_STAND_INS = {"query", "queries", "prompt", "prompts", "text", "request", "utterance", "nlq"}
_ABOUT_IT = {"id", "no", "nr", "num", "number", "type", "category", "group", "owner", "date", "status", "author", "#"}
_OPENERS = {"how", "what", "which", "who", "count", "number", "list", "show", "find", "give", "compare", "among"}
_HEADER_WITHIN = 30  # rows


@dataclass(frozen=True)
class Header:
    position: int  # among the rows
    columns: tuple[int, ...]  # several where the names leave a choice
    rank: int


def cell_at(cells: Sequence[str], column: int) -> str:
    return tidy(cells[column]) if column < len(cells) else ""


def is_sentence(cell: str) -> bool:
    words = [word for word in cell.split() if any(map(str.isalpha, word))]
    return len(words) >= 3 or (bool(words) and cell.rstrip().endswith("?"))


def asks(cell: str) -> bool:
    """Whether the cell is plainly a question, and so no title or header."""
    words = tidy(cell).casefold().split()
    return len(words) > 3 and (words[-1].endswith("?") or words[0] in _OPENERS)


def find_header(rows: Sequence[Row], wanted: str | None) -> Header | None:
    """The best-named row before the questions begin. A title can say "Questions" too, so a later row wins a tie."""
    early: list[tuple[bool, int, int, Header]] = []
    begun = False
    for position, (_, cells, *_) in enumerate(rows[:_HEADER_WITHIN]):
        ranks = [_rank(cell, wanted) for cell in cells]
        wide = sum(bool(cell.strip()) for cell in cells) > 1
        rank = max(ranks, default=0)
        header = Header(position, tuple(i for i, found in enumerate(ranks) if found == rank), rank)
        if rank == 3 and (wanted or (wide and begun and not early)):
            return header  # what seemed a question was a title
        if any(map(asks, cells)) and not (rank == 3 and wide and not early):
            begun = True
        elif rank and not begun:
            if early and early[-1][0] and position > early[-1][2] + 3:
                break  # a cell far below a header belongs to its table
            early.append((wide, rank, position, header))
    return max(early, key=lambda found: found[:3])[3] if early else None


def the_column(rows: Sequence[Row], header: Header, name: str) -> int:
    number, cells, *_ = rows[header.position]
    if len(header.columns) > 1:
        names = " and ".join(f"“{tidy(cells[i])}”" for i in header.columns)
        raise Refused(f"{name}, row {number}: {names} could each hold the questions. Head just one “question”.")
    return header.columns[0]


def guess_column(rows: Sequence[Row], name: str) -> int:
    """With no header: the only column that is filled, else the only one of questions, else of sentences."""
    width = max(len(row.cells) for row in rows)
    if width > 1000:
        raise Refused(f"{name} has {width:,} columns and no header. Give one question a row.")
    columns = [[cell for row in rows if (cell := cell_at(row.cells, i))] for i in range(width)]
    for test, least in ((bool, 0), (lambda cell: cell.endswith("?"), len(rows) / 3), (is_sentence, len(rows) / 3)):
        found = [i for i, cells in enumerate(columns) if sum(map(test, cells)) > least]
        if len(found) == 1:
            return found[0]
    raise Refused(f"{name} has several columns, and it is not clear which holds the questions. Head it “question”.")


def _rank(cell: str, wanted: str | None) -> int:
    if wanted:
        return 3 if tidy(cell).casefold() == tidy(wanted).casefold() else 0
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"\(.*?\)", "", tidy(cell[:200])).lstrip("# "))
    words = re.findall(r"[^\W_]+|#", spaced.casefold())
    if len(words) == 1 and words[0] in _STAND_INS:
        return 1
    if not _QUESTION.intersection(words) and "".join(words) != "questiontext":
        return 0
    if len(words) == 1:
        return 3
    return 2 if len(words) <= 4 and not _ABOUT_IT.intersection(words) and not words[-1].isdigit() else 0
