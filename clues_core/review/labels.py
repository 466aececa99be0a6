"""The names of a result's columns and its cells, as a person reads them. The JSON and CSV keep theirs."""

import re
from collections.abc import Iterable

from clues_core.records import Cell, ColumnKind

_YEAR = re.compile(r"(?<!per_)(?<!person_)year(?!s)", re.IGNORECASE)
_UNITS = ("days", "weeks", "months", "years")
_LABELS = {
    "lower_95": "95% CI from",
    "upper_95": "95% CI to",
    **{f"lower_95_{unit}": f"95% CI from ({unit})" for unit in _UNITS},
    **{f"upper_95_{unit}": f"95% CI to ({unit})" for unit in _UNITS},
    "duration_days": "duration (days)",
    "risk_percent": "percent risk",
    "concept_name": "concept",
    "count_star()": "count",  # DuckDB's name for a bare COUNT(*)
}


def column_label(name: str) -> str:
    """per_1000_person_years is "per 1,000 person-years"."""
    if name in _LABELS:
        return _LABELS[name]
    words = re.sub(r"\bperson (?=(year|month|week|day)s?\b)", "person-", name.replace("_", " "))
    return re.sub(r"\bper (10{3,9})\b", lambda found: f"per {int(found[1]):,}", words.replace("follow up", "follow-up"))


def cell_text(cell: Cell, kind: ColumnKind = "number", column: str = "") -> str:
    """A cell for reading. Integers keep every digit, and years and ids get no separators."""
    if cell is None:
        return "no value"
    if isinstance(cell, bool | str) or kind in ("label", "person"):
        return str(cell)
    if _YEAR.search(column) and 1800 <= cell <= 2200:
        return f"{round(cell, 1):g}"
    if isinstance(cell, int):
        return f"{cell:,}"
    return f"{cell:,.2f}".rstrip("0").rstrip(".") if abs(cell) >= 1 else f"{cell:.4g}"


def interpretations_named(indexes: Iterable[int]) -> str:
    *others, last = (str(index + 1) for index in indexes)
    return f"interpretations {', '.join(others)} and {last}" if others else f"interpretation {last}"
