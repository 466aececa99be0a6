"""What stands behind a planned answer: the choices that move it, who is counted, and the concepts used."""

from clues_core.records.base import Record
from clues_core.records.concepts import Concept
from clues_core.records.results import Cell


class Outcome(Record):
    """The answer under one option of a decision, or why there is none."""

    value: str
    label: str
    answer: Cell = None
    unit: str = ""
    problem: str = ""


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
