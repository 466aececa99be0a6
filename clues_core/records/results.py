"""What a query returned, and how two queries differ."""

from collections.abc import Sequence
from typing import Literal

from clues_core.records.base import Record

Cell = bool | int | float | str | None

# count: a number of patients or records. ratio: a quotient or share, as a fraction or a percentage.
# number: any other computed figure, such as a mean. label: a grouping key or raw value. person: a patient's id.
ColumnKind = Literal["count", "ratio", "number", "label", "person"]


# open: a constant, the vocabulary or a rank. category: such as a patient's sex or a record's year. value: a patient's
# own date or number, as the key of a group. figure: computed from counts or over patients. private: of single patients.
Role = Literal["open", "category", "value", "count", "figure", "private", "unknown"]
# count: the cell may tell it. earlier: such a count of another row. step: what a running total grew by.
# size: how many patients the cell describes.
BehindKind = Literal["count", "earlier", "step", "size"]


def steady(row: Sequence[Cell]) -> tuple[Cell, ...]:
    """A row to look up by, since a parallel sum differs in its last digits from one run to the next."""
    return tuple(float(f"{cell:.8g}") if isinstance(cell, float) else cell for cell in row)


class Behind(Record):
    """A count, for each row, that the cells of a column rest on."""

    kind: BehindKind
    column: int
    counts: tuple[int | None, ...]


class Provenance(Record):
    """Where the columns of a result come from, by its query."""

    roles: tuple[Role, ...]
    behind: tuple[Behind, ...] = ()
    unmeasured: tuple[int, ...] = ()  # rows whose counts could not be measured
    stacked: bool = False  # some rows may be totals of others
    apart: tuple[tuple[int, int], ...] = ()  # pairs of counts of which neither is a part of the other


class Table(Record):
    """A query's result. Integers stay exact; dates and non-finite numbers are text."""

    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    kinds: tuple[ColumnKind, ...] = ()  # one per column, once the query's tree has been read
    ranked: bool = False  # the order of the rows is part of the answer
    truncated: bool = False  # the query had more rows than the cap
    patient_level: bool = False  # a row describes one patient or one record, not a group
    withheld: bool = False  # its rows are hidden, so it is not known to be empty
    support: tuple[tuple[int | None, ...], ...] = ()  # in older runs: per cell, the smallest count behind it
    curve: bool = False  # its first ratio is a product of steps, as survival is
    provenance: Provenance | None = None  # the planner's results have none: they show the counts behind their figures
    reasons: tuple[str, ...] = ()  # why cells are masked, where it is not for a small count


class Change(Record):
    """One difference between two queries."""

    clause: str
    summary: str  # the next two, joined
    meaning: tuple[str, ...] = ()  # those sentences of the diff's `meaning` that it accounts for
    detail: str = ""  # in the clause's own terms


class Listing(Record):
    """A query laid out for reading, with the character ranges that differ from the other one."""

    text: str
    spans: tuple[tuple[int, int], ...] = ()


class Diff(Record):
    """How the right query differs from the left, spelling aside."""

    same: bool
    changes: tuple[Change, ...]
    left: Listing
    right: Listing
    meaning: tuple[str, ...] = ()  # the differences in the field's words, as far as there are any
