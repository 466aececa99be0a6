"""Where two results of one question differ, cell by cell."""

import math
from collections.abc import Iterator

from clues_core.records import Cell, Table
from clues_core.records.evidence import CellChange

Place = tuple[tuple[tuple[str, Cell], ...], str]  # a row by its labels, and a column


def _cells(table: Table) -> dict[Place, Cell]:
    labels = [at for at, kind in enumerate(table.kinds) if kind == "label"]
    figures = [at for at in range(len(table.columns)) if at not in labels]
    found: dict[Place, Cell] = {}
    for row in table.rows:
        key = tuple((table.columns[at], row[at]) for at in labels)
        found |= {(key, table.columns[at]): row[at] for at in figures} or {(key, ""): "listed"}
    return found


def _differing(before: dict[Place, Cell], after: dict[Place, Cell]) -> Iterator[Place]:
    for place in before | after:
        a, b = before.get(place), after.get(place)
        if not (math.isclose(a, b) if isinstance(a, int | float) and isinstance(b, int | float) else a == b):
            yield place


def differ(before: Table, after: Table) -> bool:
    return any(_differing(_cells(before), _cells(after)))


def largest_change(before: Table, after: Table) -> CellChange | None:
    """Of masked tables, so that it tells no more than they do. The answer's column goes before the others."""
    old, new = _cells(before), _cells(after)
    columns = list(dict.fromkeys(column for _, column in old | new))
    changes = [
        CellChange(row=place[0], column=place[1], before=old.get(place), after=new.get(place))
        for place in _differing(old, new)
    ]

    def rank(change: CellChange) -> tuple[bool, int, float]:
        return change.size > 0, -columns.index(change.column), change.size

    return max(changes, key=rank, default=None)
