"""The curves in a result of survival by year."""

from dataclasses import dataclass
from itertools import groupby

from clues_core.records import Cell, Table
from clues_core.review.intervals import stated_bounds
from clues_core.review.labels import column_label

_SHARES = ("percent_surviving", "percent_persisting")
_MOST_CURVES = 6  # more cannot be told apart by their dashes


@dataclass(frozen=True)
class Point:
    year: int
    at_risk: Cell
    percent: float | None  # None where it is masked, or nobody is left
    low: float = 0
    high: float = 0


@dataclass(frozen=True)
class Curve:
    name: str
    points: tuple[Point, ...]
    axis: str = "percent surviving"

    @property
    def stretches(self) -> list[list[Point]]:
        """Neither a line nor a band bridges a masked point."""
        return [list(run) for known, run in groupby(self.points, key=lambda p: p.percent is not None) if known]


def curves_of(table: Table) -> list[Curve]:
    """There are none in any other result, or where they would be too many."""
    columns = ("years_after", next((name for name in _SHARES if name in table.columns), _SHARES[0]), "at_risk")
    if not set(columns) <= set(table.columns):
        return []
    year, share, at_risk = map(table.columns.index, columns)
    found: dict[str, list[Point]] = {}
    for row, bounds in zip(table.rows, stated_bounds(table), strict=True):
        when, percent = row[year], row[share]
        if not isinstance(when, int):
            return []
        point = Point(when, row[at_risk], None)
        if isinstance(percent, int | float):
            point = Point(when, row[at_risk], percent, *(bounds or (percent, percent)))
        found.setdefault(" · ".join(map(str, row[:year])), []).append(point)
    axis = column_label(columns[1])
    return [Curve(name, tuple(points), axis) for name, points in found.items()] if len(found) <= _MOST_CURVES else []
