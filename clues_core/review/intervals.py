"""95% confidence intervals for the proportions and rates in a result."""

import math
import re
from collections.abc import Sequence

from clues_core.records import Cell, Table

Interval = tuple[float, float]
BOUND_COLUMNS = ("lower_95", "upper_95")
_TIME = re.compile("year|person_(month|week|day)")
_SCALES = (1, 100, 1_000, 10_000, 100_000, 1_000_000)


def wilson(cases: int, total: int) -> Interval:
    from scipy.stats import binomtest  # slow to import

    # The interval does not depend on p, and this one spares the search for a p-value.
    low, high = binomtest(cases, total, p=cases / total).proportion_ci(method="wilson")
    return float(low), float(high)


def poisson(events: int) -> Interval:
    """The exact interval of a count (Garwood)."""
    from scipy.special import gammaincinv

    return float(gammaincinv(events, 0.025)) if events else 0.0, float(gammaincinv(events + 1, 0.975))


def stated_bounds(table: Table) -> tuple[Interval | None, ...]:
    """The interval that the query itself gives, as those of survival and risk do."""
    places = [table.columns.index(name) for name in BOUND_COLUMNS if name in table.columns]
    rows = ([cell for at in places if isinstance(cell := row[at], int | float)] for row in table.rows)
    return tuple((row[0], row[1]) if len(row) == 2 else None for row in rows)


def intervals(table: Table) -> tuple[Interval | None, ...]:
    """For each row that states one, or whose first figure is the quotient of the next two. A masked row has none."""
    if BOUND_COLUMNS[0] in table.columns:
        return stated_bounds(table)
    figures = [at for at, kind in enumerate(table.kinds) if kind in ("count", "ratio", "number")]
    if len(figures) < 3 or table.kinds[figures[0]] != "ratio":
        return (None,) * len(table.rows)
    name, timed = table.columns[figures[0]], bool(_TIME.search(table.columns[figures[2]]))
    # A patient's records are not independent trials.
    per_people = [table.columns[at] for at in figures[1:3]] == ["records", "patients"]
    if per_people or (not timed and table.kinds[figures[2]] != "count"):
        return (None,) * len(table.rows)
    return tuple(_interval([row[at] for at in figures[:3]], name, timed) for row in table.rows)


def _interval(cells: Sequence[Cell], name: str, timed: bool) -> Interval | None:
    ratio, cases, total = cells
    if not (isinstance(ratio, int | float) and isinstance(cases, int) and isinstance(total, int | float) and total > 0):
        return None
    if cases:
        scale = next((s for s in _SCALES if math.isclose(ratio, s * cases / total, rel_tol=0.01)), None)
    else:  # a zero does not show its scale, but the planner's column name does
        scale = 100 if name == "percent" else next((int(part) for part in name.split("_") if part.isdecimal()), None)
    if scale is None or cases < 0 or (not timed and cases > total):
        return None
    low, high = (bound / total for bound in poisson(cases)) if timed else wilson(cases, int(total))
    return low * scale, high * scale
