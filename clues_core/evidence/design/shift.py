"""How far a result moves when its definition changes."""

import math
from itertools import combinations
from statistics import fmean

from clues_core.records import Table
from clues_core.records.design import Figure, Shift

_FEW = 5  # patients or events, below which a row of a breakdown moves by chance
_SIDE_BY_SIDE = 4  # rows, each of which is read for itself
ANY_MOVE = 1e-9


def shift_of(before: Table, after: Table, least: float, *, rises: bool = False) -> Shift | None:
    """The row that moves most, if it moves by `least` of itself. A row below the average is held to the average."""
    if set(before.kinds) == {"label"}:  # a list of names has no figure
        return None
    old, new = _figure_column(before), _figure_column(after)
    olds, news = _by_label(before, old), _by_label(after, new)
    single, counts = old == 0, before.kinds[old] == "count"
    usual = fmean([abs(n) for row in before.rows if isinstance(n := row[old], int | float)] or [0])
    moves, pairs = {}, {}
    for key in olds | news:
        a, b = _value(before, olds.get(key), old), _value(after, news.get(key), new)
        if a is None or b is None:
            if single and a != b:
                moves[key] = math.inf
        elif single or counts or least <= ANY_MOVE or _support(before, olds[key]) >= _FEW:
            pairs[key] = a, b
            move = b - a if rises else abs(b - a)
            if move > 0 and move >= least * max(abs(a), usual):
                moves[key] = move
    # Among many rates, some move by chance. So all must move one way, or one by more than chance would.
    many = not (counts or rises) and least > ANY_MOVE and len(olds) > _SIDE_BY_SIDE
    if many and abs(sum(b - a for a, b in pairs.values())) < least * sum(abs(a) for a, _ in pairs.values()):
        noise = {key: 2 * abs(pairs[key][0]) / math.sqrt(_support(before, olds[key])) for key in moves}
        moves = {key: move for key, move in moves.items() if move > noise[key]}
    if not moves:
        return None
    key = max(moves, key=moves.__getitem__)
    return Shift(
        before=Figure(table=before, row=olds.get(key), columns=(old,)),
        after=Figure(table=after, row=news.get(key), columns=(new,)),
        where=", ".join(_named(name, label) for name, label in zip(before.columns, key, strict=False)),
    )


def ratio_shift(result: Table, name: str, before: float, after: float, least: float) -> Shift | None:
    """Of a ratio between the rows of a result, which is masked if any of them rests on a small count."""
    if abs(after - before) < least * abs(before):
        return None
    counts = [
        [n for n, kind in zip(row, result.kinds, strict=True) if kind == "count" and isinstance(n, int)]
        for row in result.rows
    ]
    behind = min((n for row in counts for n in (*row, *(abs(a - b) for a, b in combinations(row, 2))) if n), default=0)
    tables = (Table(columns=("ratio",), rows=((n,),), kinds=("number",), support=((behind,),)) for n in (before, after))
    return Shift(before=Figure(table=next(tables)), after=Figure(table=next(tables)), where=name)


def _named(column: str, label: str) -> str:
    """A bare number needs its column's name, unless it is a year."""
    return f"{column.replace('_', ' ')} {label}" if label[:1].isdigit() and column != "calendar_year" else label


def _figure_column(table: Table) -> int:
    """A result has its labels first, then the answer."""
    return next((column for column, kind in enumerate(table.kinds) if kind != "label"))


def smallest_count(table: Table) -> float:
    counts = (row[column] for row in table.rows for column, kind in enumerate(table.kinds) if kind == "count")
    return min((count for count in counts if isinstance(count, int | float)), default=0)


def _by_label(table: Table, labels: int) -> dict[tuple[str, ...], int]:
    return {tuple(map(str, row[:labels])): number for number, row in enumerate(table.rows)}


def _value(table: Table, row: int | None, column: int) -> float | None:
    if row is not None:
        return cell if isinstance(cell := table.rows[row][column], int | float) else None
    if table.kinds[column] != "count":
        return None
    # What a list of the commonest leaves out can be as common as its last row.
    return smallest_count(table) if table.ranked else 0


def _support(table: Table, row: int) -> float:
    return smallest_count(table.replace(rows=(table.rows[row],))) if "count" in table.kinds else math.inf
