"""A comparison and Table 1 as rows of text, the same on a page, in a terminal and in an export."""

from clues_core.records import Cell
from clues_core.records.comparisons import Baseline, Characteristic, Comparison, Estimate, GroupFigure
from clues_core.review.disclosure import WITHHELD

Row = tuple[str, ...]
_NONE = "–"


def comparison_rows(found: Comparison) -> list[tuple[Row, Estimate | None]]:
    """A header, and then each group against the last, with the ratio to plot."""
    *others, last = found.crude
    first = others[0].name if len(others) == 1 else "Group"
    rows: list[tuple[Row, Estimate | None]] = [((found.unit, first, last.name, "Difference", "Ratio"), None)]
    for basis, groups in found.bases:
        for group in groups[:-1]:
            label = basis if len(others) == 1 else f"{basis}: {group.name}"
            blank = WITHHELD if group.masked or groups[-1].masked else _NONE
            against = (_estimate(own) if own else blank for own in (group.difference, group.ratio))
            rows.append(((label, _figure(group), _figure(groups[-1]), *against), group.ratio))
    return rows


def baseline_rows(found: Baseline) -> list[Row]:
    """A header, and then the rows. One of a single cell heads a section."""
    others = found.groups[:-1]
    smd = ["SMD" if len(others) == 1 else f"SMD, {name}" for name in others]
    rows = [("", *found.groups, *smd), ("Patients", *map(_count, found.patients), *[""] * len(smd))]
    section = found.rows[0].section if found.rows else ""
    for row in found.rows:
        if row.section != section:
            rows.append((section := row.section,))
        differences = (_NONE if value is None else f"{round(value, 2) + 0:.2f}" for value in row.differences)
        label = row.label if row.counted else f"{row.label}: mean (SD)"
        rows.append((label, *(_cell(row, at, whole) for at, whole in enumerate(found.patients)), *differences))
    return rows


def _cell(row: Characteristic, at: int, whole: Cell) -> str:
    value, detail = row.values[at], row.details[at]
    if detail is None:
        return _count(value)
    if row.counted and isinstance(value, int | float) and isinstance(whole, int | float):
        detail = 100 * value / whole  # rounded twice, 6 of 71 would be 8.4%
    places = 2 if isinstance(value, float) and 0 < abs(value) < 2 else 1  # such as visits per patient
    return f"{value:,} ({detail:.1f}%)" if row.counted else f"{value:,.{places}f} ({detail:,.{places}f})"


def _count(cell: Cell) -> str:
    return _NONE if cell is None else cell if isinstance(cell, str) else f"{cell:,}"


def _figure(group: GroupFigure) -> str:
    return _estimate(group.figure) if group.figure else WITHHELD if group.masked else _NONE


def _estimate(found: Estimate) -> str:
    """All three with the same decimals."""
    size = max(abs(found.value), (found.high - found.low) / 2)
    places = 1 if size >= 50 else 2 if size >= 0.1 or not size else 4 if size >= 0.001 else 6
    return f"{found.value:,.{places}f} ({found.low:,.{places}f} to {found.high:,.{places}f})"
