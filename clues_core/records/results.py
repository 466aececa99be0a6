"""What a query returned, and how two queries differ."""

from typing import Literal

from clues_core.records.base import Record

Cell = bool | int | float | str | None

# count: a number of patients or records. ratio: a quotient or share, as a fraction or a percentage.
# number: any other computed figure, such as a mean. label: a grouping key or raw value. person: a patient's id.
ColumnKind = Literal["count", "ratio", "number", "label", "person"]


class Table(Record):
    """A query's result. Integers stay exact; dates and non-finite numbers are text."""

    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    kinds: tuple[ColumnKind, ...] = ()  # one per column, once the query's tree has been read
    ranked: bool = False  # the order of the rows is part of the answer
    truncated: bool = False  # the query had more rows than the cap
    patient_level: bool = False  # a row describes one patient or one record, not a group
    withheld: bool = False  # its rows are hidden, so it is not known to be empty
    support: tuple[tuple[int | None, ...], ...] = ()  # per cell, the smallest count behind it, where measured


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
