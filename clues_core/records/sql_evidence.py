"""What can be read from a query's tree, and what the database says about its steps."""

from typing import Literal

from clues_core.records.base import Record

Shown = int | str  # a count, or the text that masks it

# What taking a difference out of two queries does: it makes them agree, changes an answer, or changes nothing.
Effect = Literal["whole", "some", "none"]


class QuerySummary(Record):
    """What a query does, from its tree. It may hold the author's text, so it is shown as text."""

    unit: str
    tables: tuple[str, ...] = ()
    concepts: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()
    windows: tuple[str, ...] = ()


class Overlap(Record):
    """The patients whom two queries count. With a reason, there are no counts."""

    both: Shown | None = None
    only_left: Shown | None = None
    only_right: Shown | None = None
    reason: str = ""


class StepCount(Record):
    """The size of one WITH step. The reason says why a figure is missing."""

    name: str
    rows: Shown | None = None
    persons: Shown | None = None
    reason: str = ""


class StepCounts(Record):
    steps: tuple[StepCount, ...] = ()
    reason: str = ""  # why there are none
