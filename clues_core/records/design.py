"""What was measured about a run's design: its flaws, and the open decisions that no interpretation tries."""

from typing import Any

from clues_core.records.base import Record
from clues_core.records.definition import Definition
from clues_core.records.results import Cell, Table


class Figure(Record):
    """Cells of one row of a result. The whole table is kept, since masking needs it."""

    table: Table
    row: int | None = 0  # None where the result has no such row
    columns: tuple[int, ...] = (0,)  # two of them are a part and its whole
    label: str = ""

    @property
    def cells(self) -> tuple[Cell, ...]:
        return tuple(None if self.row is None else self.table.rows[self.row][column] for column in self.columns)


class Shift(Record):
    """The figure that a change of the definition moves most."""

    before: Figure
    after: Figure
    where: str = ""  # the row, in a table of several

    def to_json(self) -> dict[str, Any]:
        return {"row": self.where or None, "figure": self.before.cells[0], "changed_figure": self.after.cells[0]}


class Flaw(Record):
    """A design check that spoke. Its words hold no result, and nothing that a user typed."""

    interpretation: int  # from 0
    check: str
    title: str
    cause: str
    remedy: str
    mended: Definition
    shift: Shift
    beside: tuple[Figure, ...] = ()
    note: bool = False  # it is in a rival reading, which nobody has chosen yet

    def to_json(self) -> dict[str, Any]:
        return {
            **self.model_dump(mode="json", include={"check", "title", "cause", "remedy", "note"}),
            "interpretation": self.interpretation + 1,
            **self.shift.to_json(),
            "beside": [{"label": figure.label, "values": list(figure.cells)} for figure in self.beside],
            "definition": self.mended.model_dump(mode="json"),
        }


class Untried(Record):
    """An option of an open decision that found no place among the interpretations, and moves the first one's answer."""

    key: str
    value: str
    question: str
    option: str
    shift: Shift

    def to_json(self) -> dict[str, Any]:
        return {**self.model_dump(exclude={"shift"}), **self.shift.to_json()}
