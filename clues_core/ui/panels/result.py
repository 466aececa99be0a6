"""A query's result, as a number, a chart or a table."""

import math
from collections.abc import Sequence
from html import escape
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from clues_core.records import Cell, Sample, Table
from clues_core.records.definition import GROUP_COLUMN
from clues_core.review.disclosure import has_masks
from clues_core.review.intervals import BOUND_COLUMNS, intervals
from clues_core.review.labels import cell_text, column_label
from clues_core.ui.figures.answer import answer_chart
from clues_core.ui.panels.text import callout, plain
from clues_core.ui.wording import kinds_of

_EXACT = 2**53  # a browser rounds integers above this
_MOST_FIGURES = 5  # a wider row reads better as a table
_MOST_DECIMALS = 6
_MOST_GROUPS = 4  # more read better as a chart
_FAILURES = {"refused": "Refused.", "failed": "Failed.", "timeout": "Timed out.", "no-sql": "No SQL."}


def chart(figure: go.Figure, key: str, **options: Any) -> None:
    st.plotly_chart(figure, key=key, config={"displayModeBar": False}, **options)


def sample_result(sample: Sample) -> None:
    if sample.failure:
        # A database points at the fault with a caret, which only lines up in a fixed-width font.
        message, _, excerpt = sample.failure.message.partition("\n\n")
        callout(message, "problem", _FAILURES[sample.failure.kind], excerpt)
    elif sample.result:
        result(sample.result)


def result(table: Table, chart_key: str = "", colour: str = "", beside: Sequence[Table] = ()) -> None:
    """With a key and a colour, a result that suits a chart gets one."""
    if table.withheld:
        advice = "Aggregate, or ask an administrator to set CLUES_PATIENT_ROWS=true."
        callout(f"Each is about one patient. {advice}", "note", "Rows hidden.")
    elif not table.rows:
        plain("The query returned no rows.")
    elif _reads_as_figures(table):
        st.html("".join(_figures(table, at) for at in range(len(table.rows))))
    elif chart_key and (figure := answer_chart(table, colour, beside)):
        chart(figure, chart_key)
        if medians := _medians(table):
            plain(medians, "small")
        if has_masks(table):
            st.caption("Small counts, and cells that reveal them, are masked and not drawn. They are not zero.")
        with st.expander("Table"):
            _grid(table)
    else:
        _grid(table)
    for reason in table.reasons:
        plain(reason, "small")
    if table.truncated:
        callout(f"Only the first {len(table.rows):,} rows were kept.", "warning", "Cut short.")


def frame(table: Table) -> pd.DataFrame:
    """The table with distinct column names, and with text wherever a number would lose digits or a mask."""
    columns: dict[str, Any] = {}
    for position, name in enumerate(table.columns):
        unique, copy = name, 1
        while unique in columns:
            copy += 1
            unique = f"{name} ({copy})"
        cells, kind = [row[position] for row in table.rows], kinds_of(table)[position]
        if all(map(_is_plain_number, cells)):
            columns[unique] = pd.array(cells)
        else:
            columns[unique] = pd.array(
                [None if cell is None else cell_text(cell, kind) for cell in cells], dtype="string"
            )
    if any(bounds := intervals(table)) and BOUND_COLUMNS[0] not in table.columns:
        columns["95% CI"] = [f"{cell_text(b[0])} to {cell_text(b[1])}" if b else "" for b in bounds]
    return pd.DataFrame(columns)


def _is_plain_number(cell: Cell) -> bool:
    return cell is None or (not isinstance(cell, str | bool) and abs(cell) < _EXACT)


def _grid(table: Table) -> None:
    shown = frame(table)
    layout = {}
    for name, kind in zip(shown, kinds_of(table), strict=False):
        title = column_label(name)
        title = title[:1].upper() + title[1:]
        if kind == "count" and pd.api.types.is_integer_dtype(shown[name]):
            # Without its separator, a count of 2,030 reads as a year.
            layout[name] = st.column_config.NumberColumn(title, format="%,d")
        elif kind != "label" and pd.api.types.is_float_dtype(shown[name]):
            layout[name] = st.column_config.NumberColumn(title, format=number_format(shown[name]))
        else:
            layout[name] = st.column_config.Column(title)
    st.dataframe(shown, hide_index=True, height=280 if len(table.rows) > 7 else "auto", column_config=layout)


def number_format(column: pd.Series) -> str:
    """Enough decimals that the smallest figure keeps two digits."""
    least = min((abs(value) for value in column.dropna() if value and math.isfinite(value)), default=1)
    decimals = 1 if least >= 100 else max(2, 1 - math.floor(math.log10(least)))
    return f"%,.{decimals}f" if decimals <= _MOST_DECIMALS else "scientific"


def _reads_as_figures(table: Table) -> bool:
    """One row, or one for each of a few groups."""
    grouped = table.columns[0] == GROUP_COLUMN and "label" not in kinds_of(table)[1:]
    width = sum(name not in (GROUP_COLUMN, *BOUND_COLUMNS) for name in table.columns)
    return len(table.rows) <= (_MOST_GROUPS if grouped else 1) and width <= _MOST_FIGURES


def _figures(table: Table, at: int) -> str:
    kinds, row, bounds = kinds_of(table), table.rows[at], intervals(table)[at]
    lead = next((column for column, kind in enumerate(kinds) if kind not in ("label", "person")), 0)
    names = [escape(column_label(name)) for name in table.columns]
    values = [escape(cell_text(*cell)) for cell in zip(row, kinds, table.columns, strict=True)]
    grouped = lead > 0 and table.columns[0] == GROUP_COLUMN
    others = (c for c in range(grouped, len(names)) if c != lead and not (bounds and table.columns[c] in BOUND_COLUMNS))
    rest = " · ".join(f"{names[column]} {values[column]}" for column in others)
    if bounds:
        rest += f" · 95% CI {cell_text(bounds[0])} to {cell_text(bounds[1])}"
    size = " clues-long" if len(values[lead]) > 13 else ""
    return (
        (f'<p class="clues-group">{values[0]}</p>' if grouped else "")
        + f'<div class="clues-figure{size}"><b>{values[lead]}</b> <span>{names[lead]}</span></div>'
        + f'<p class="clues-small">{rest}</p>'
    )


def _medians(table: Table) -> str:
    """Of survival curves. Each row of a curve holds its median, which may be masked in some of them."""
    if not {"years_after", "median_days"} <= set(table.columns):
        return ""
    labels, column = table.columns.index("years_after"), table.columns.index("median_days")
    found: dict[str, str] = {}
    for row in sorted(table.rows, key=lambda row: isinstance(row[column], str)):
        median = row[column]
        said = "not reached" if median is None else median if isinstance(median, str) else f"{cell_text(median)} days"
        found.setdefault(" ".join(cell_text(cell, "label") for cell in row[:labels]), said)
    return f"Median survival: {'; '.join(f'{name} {said}'.strip() for name, said in found.items())}."
