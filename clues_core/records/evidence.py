"""What stands behind a planned answer: the choices that move it, who is counted, and the concepts used."""

from clues_core.records.base import Record
from clues_core.records.concepts import Concept
from clues_core.records.results import Cell


class CellChange(Record):
    """A cell of a result under two options. None stands for a row that is not there, too."""

    row: tuple[tuple[str, Cell], ...]  # its labels, by their columns
    column: str
    before: Cell
    after: Cell

    @property
    def size(self) -> float:
        """0 where a side is masked."""
        before, after = self.before or 0, self.after or 0
        return 0 if isinstance(before, str) or isinstance(after, str) else abs(after - before)


class Outcome(Record):
    """The answer under one option of a decision, or why there is none."""

    value: str
    label: str
    answer: Cell = None
    unit: str = ""
    problem: str = ""
    change: CellChange | None = None  # the largest in the whole result, where `answer` does not show it


class Lever(Record):
    """A decision, as a plain question with the answer under each of its options."""

    key: str
    question: str
    chosen: str
    outcomes: tuple[Outcome, ...]
    moves: bool
    settled: bool = False  # the team has a default for it, so it is not asked


class Impact(Record):
    answer: Cell
    unit: str
    levers: tuple[Lever, ...]  # the biggest swing first
    remark: str = ""


class FunnelStep(Record):
    label: str
    persons: Cell
    records: Cell = None
    group: str = ""
    numerator: bool = False  # a step within the numerator, out of the last step that is not


class Funnel(Record):
    steps: tuple[FunnelStep, ...]
    records_of: str = ""  # what the records column counts
    remark: str = ""


class ConceptUse(Record):
    """One concept of a term, and how much the database uses it."""

    concept: Concept
    role: str  # named, descendant, excluded or found
    patients: Cell
    source_codes: tuple[str, ...] = ()
