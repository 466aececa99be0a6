"""The report. Its figures are plain SVG and CSS, so that it opens years later, with no script and no network."""

import math
from collections.abc import Mapping, Sequence
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from clues_core.records import Cell, Review, Table
from clues_core.records.comparisons import Described
from clues_core.records.evidence import Funnel
from clues_core.review.curves import curves_of
from clues_core.review.forest import forest, table_one
from clues_core.review.labels import cell_text, column_label
from clues_core.review.timeline import entry_of, objection_of, signature, status_name

_MOST_ROWS = 200
_MOST_BARS = 24


def render(
    review: Review, min_cell: int, design: str, described: Sequence[Described], attrition: Mapping[int, Funnel]
) -> str:
    comparisons = {index: found.comparison for index, found in enumerate(described) if found.comparison}
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(files(__package__).joinpath("report.html").read_text(encoding="utf-8"))
    return template.render(
        review=review,
        run=review.run,
        min_cell=min_cell,
        design=design,
        forest=forest(comparisons) if comparisons else "",
        described=described,
        attrition=attrition,
        cell_text=cell_text,
        table_one=table_one,
        curves=curves_of,
        most_rows=_MOST_ROWS,
        entry=entry_of,
        objection=objection_of,
        status=status_name(review),
        signature=signature,
        shown=_shown,
        column_label=column_label,
        bars=_bars,
        along=_along,
    )


def _shown(cell: Cell, table: Table, column: int) -> str:
    is_figure = isinstance(cell, float) or table.kinds[column : column + 1] == ("count",)  # others may be years
    return cell_text(cell, "number" if is_figure else "label", table.columns[column])


def _bars(table: Table) -> list[float]:
    """The length of each row's first figure, in percent of the longest. A masked one has none."""
    column = next((c for c, kind in enumerate(table.kinds) if kind in ("count", "ratio", "number")), None)
    if column is None or not 1 < len(table.rows) <= _MOST_BARS:
        return []
    values = [value if isinstance(value := row[column], int | float) else 0 for row in table.rows]
    return [100 * value / max(values) for value in values] if min(values) >= 0 < max(values) else []


def _along(score: float, threshold: float) -> float:
    """From 0 to 1 with the threshold in the middle: linear below it and logarithmic above."""
    if score < threshold or not 0 < threshold < 1:
        return min(max(score / (2 * threshold), 0), 1) if threshold > 0 else 1
    return min(1 - math.log(score) / (2 * math.log(threshold)), 1)
