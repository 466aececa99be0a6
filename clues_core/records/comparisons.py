"""Groups side by side: their figures, and what their patients were like at the start."""

from clues_core.records.base import Record
from clues_core.records.results import Cell


class Estimate(Record):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


class GroupFigure(Record):
    """The ratio and the difference are against the last group. What is masked, or does not exist, is None."""

    name: str
    figure: Estimate | None = None
    ratio: Estimate | None = None
    difference: Estimate | None = None
    masked: bool = False


class Comparison(Record):
    """It describes the groups. It does not say that belonging to one causes anything."""

    unit: str
    crude: tuple[GroupFigure, ...]
    standardised: tuple[GroupFigure, ...] = ()
    standardised_for: str = ""  # "age and sex", or the one of them that does not define the groups
    remarks: tuple[str, ...] = ()

    @property
    def bases(self) -> tuple[tuple[str, tuple[GroupFigure, ...]], ...]:
        return ("Crude", self.crude), (f"Standardised for {self.standardised_for}", self.standardised)


class Characteristic(Record):
    """A row of Table 1, with one item for each group."""

    section: str
    label: str
    values: tuple[Cell, ...]  # means, or numbers of patients
    details: tuple[float | None, ...]  # their standard deviations, or percentages
    counted: bool
    differences: tuple[float | None, ...] = ()  # standardised, of each group but the last against the last


class Baseline(Record):
    """Table 1."""

    groups: tuple[str, ...]
    patients: tuple[Cell, ...]
    rows: tuple[Characteristic, ...] = ()
    remarks: tuple[str, ...] = ()


class Described(Record):
    """What is known of one interpretation's patients beside its answer, or why that could not be counted."""

    comparison: Comparison | None = None
    baseline: Baseline | None = None
    problem: str = ""
