"""The chart that suits a result, where one does."""

import math
import re
from collections.abc import Sequence

import plotly.graph_objects as go

from clues_core.records import Cell, Table
from clues_core.review.curves import curves_of
from clues_core.review.intervals import Interval, intervals
from clues_core.review.labels import cell_text, column_label
from clues_core.ui.figures.style import NEUTRAL, framed, ink_on, label, tint
from clues_core.ui.figures.survival import survival_chart

_FEW_BARS, _MOST_BARS, _MOST_COLUMNS, _MOST_SERIES = 10, 24, 120, 8
_MOST_TICKS = 7
_DASHES = ("solid", "dash", "dot", "dashdot")
_TIME = re.compile(r"(19|2[0-3])\d\d(-\d\d(-\d\d.*)?)?")


def answer_chart(table: Table, colour: str, beside: Sequence[Table] = ()) -> go.Figure | None:
    """None when only a table is faithful. It shares its scale with the results of the same columns `beside` it."""
    figure = _chart(table, colour)
    tops = [top for other in beside if other.columns == table.columns for top in _tops(other)]
    if figure and tops and min(tops) >= 0 and not curves_of(table):
        across = getattr(figure.data[0], "orientation", None) == "h"
        figure.layout["xaxis" if across else "yaxis"].update(range=[0, 1.12 * max(tops)])
    return figure


def _measures(table: Table) -> list[int]:
    return [column for column, kind in enumerate(table.kinds) if kind in ("count", "ratio", "number")]


def _tops(table: Table) -> list[float]:
    """How far its bars and their intervals reach."""
    heights = [h for column in _measures(table)[:1] for row in table.rows if (h := _height(row[column]))]
    return list(filter(math.isfinite, [*heights, *(bounds[1] for bounds in intervals(table) if bounds)]))


def _chart(table: Table, colour: str) -> go.Figure | None:
    """A line over time or bars over categories."""
    keys = [column for column, kind in enumerate(table.kinds) if kind == "label"]
    measures = _measures(table)
    if table.patient_level or len(table.rows) < 2 or not keys or not measures:
        return None
    names = [" · ".join(cell_text(row[key], "label") for key in keys) for row in table.rows]
    cells = [row[measures[0]] for row in table.rows]
    if len(set(names)) < len(names) or all(_height(cell) is None for cell in cells):
        return None
    if curves := curves_of(table):
        return survival_chart(curves, colour)
    title = label(column_label(table.columns[measures[0]]), 40)
    bounds = intervals(table)
    along = next((key for key in keys if _is_time(table, key)), None)
    if along is not None and not table.ranked and len({row[along] for row in table.rows}) > 4:
        return _series(table, along, measures[0], title, colour, bounds)
    if len(keys) > 1 and len(names) > _FEW_BARS and not table.ranked:
        widest = max(keys, key=lambda key: len({row[key] for row in table.rows}))
        return _series(table, widest, measures[0], title, colour, bounds)
    if len(names) > _MOST_BARS:
        ordered = not table.ranked and all(name[0].isdigit() for name in names if name)  # ages, days
        return _series(table, keys[0], measures[0], title, colour, bounds) if ordered else None
    return _bars(names, cells, title, colour).update_traces(error_x=_errors(cells, bounds), **_room(bounds))


def _is_time(table: Table, column: int) -> bool:
    return table.columns[column] == "years_after" or all(_TIME.fullmatch(str(row[column])) for row in table.rows)


def _errors(cells: Sequence[Cell], bounds: Sequence[Interval | None]) -> dict[str, object]:
    pairs = [
        (b[1] - h, h - b[0]) if b and (h := _height(c)) is not None else (None, None)
        for c, b in zip(cells, bounds, strict=True)
    ]
    above, below = zip(*pairs, strict=True)
    return {"array": above, "arrayminus": below, "visible": any(bounds), "thickness": 1, "width": 2, "color": NEUTRAL}


def _room(bounds: Sequence[Interval | None]) -> dict[str, str]:
    """An error bar would cross a figure written at the end of its bar."""
    return {"textposition": "inside", "insidetextanchor": "start"} if any(bounds) else {}


def _height(cell: Cell) -> float | None:
    """A masked or missing cell has no height: drawn at zero it would claim that nobody was counted."""
    return None if cell is None or isinstance(cell, str) else float(cell)


def _series(
    table: Table, along: int, measure: int, title: str, colour: str, bounds: Sequence[Interval | None]
) -> go.Figure | None:
    """Lines over time or columns over a category, one series for each combination of the other labels."""
    others = [column for column, kind in enumerate(table.kinds) if kind == "label" and column != along]
    timed, series = _is_time(table, along), dict[str, list[int]]()
    for at in sorted(range(len(table.rows)), key=lambda at: str(table.rows[at][along]).zfill(4) if timed else ""):
        series.setdefault(" · ".join(cell_text(table.rows[at][c], "label") for c in others), []).append(at)
    if len(series) > _MOST_SERIES or (not timed and len({row[along] for row in table.rows}) > _MOST_COLUMNS):
        return None
    figure = go.Figure()
    for number, (name, rows) in enumerate(series.items()):
        places, cells = [table.rows[at][along] for at in rows], [table.rows[at][measure] for at in rows]
        # Shades of one colour, since other colours stand for other interpretations.
        ink = tint(colour, 1 - 0.75 * number / len(series))
        shared = {
            "x": [int(str(p)) if timed and str(p).isdigit() else label(cell_text(p, "label"), 24) for p in places],
            "y": [_height(cell) for cell in cells],
            "name": label(name, 30),
            "error_y": _errors(cells, [bounds[at] for at in rows]),
            "hovertext": [label(f"{name} {p}: {cell_text(c)}") for p, c in zip(places, cells, strict=True)],
            "hoverinfo": "text",
        }
        if timed:
            figure.add_scatter(
                mode="lines+markers",
                line={"color": ink, "dash": _DASHES[number % len(_DASHES)]},
                marker={"size": 5},
                **shared,
            )
        else:
            figure.add_bar(marker_color=ink, **shared)
    figure.update_xaxes(title=label(column_label(table.columns[along]), 40))
    if not timed:
        order = dict.fromkeys(cell_text(row[along], "label") for row in table.rows)
        # Age bands sort by their first number, whichever series meets them first.
        ranked = sorted(order, key=lambda name: int(found[0]) if (found := re.match(r"\d+", name)) else 0)
        figure.update_xaxes(type="category", categoryorder="array", categoryarray=[label(name, 24) for name in ranked])
    elif all(str(row[along]).isdigit() for row in table.rows):
        # Left to itself, Plotly puts ticks between the years, and rounds each to a year.
        years = [int(str(row[along])) for row in table.rows]
        step = next((step for step in (1, 2, 5, 10, 20) if max(years) - min(years) <= _MOST_TICKS * step), 50)
        figure.update_xaxes(tickformat="d", tick0=0, dtick=step)
    return framed(figure.update_yaxes(title=title, rangemode="tozero"), 280, showlegend=len(series) > 1)


def _bars(names: list[str], cells: list[Cell], title: str, colour: str) -> go.Figure:
    places = list(range(len(names)))
    heights = [_height(cell) for cell in cells]
    figure = go.Figure()
    figure.add_bar(
        x=heights,
        y=places,
        orientation="h",
        marker_color=colour,
        text=["" if not height else cell_text(cell) for height, cell in zip(heights, cells, strict=True)],
        textposition="auto",
        textangle=0,
        insidetextfont={"color": ink_on(colour)},
        cliponaxis=False,
        hovertext=[label(f"{name}: {cell_text(cell)}") for name, cell in zip(names, cells, strict=True)],
        hoverinfo="text",
    )
    for place, height, cell in zip(places, heights, cells, strict=True):
        if not height:  # no bar holds its figure
            figure.add_annotation(x=0, y=place, xanchor="left", text=label(cell_text(cell), 20), showarrow=False)
    figure.update_yaxes(tickvals=places, ticktext=[label(name, 24) for name in names], range=[len(names) - 0.5, -0.5])
    return framed(figure.update_xaxes(title=title), 75 + 28 * len(names))
