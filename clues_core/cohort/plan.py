"""What a question says, with its references settled, before one of its records is made the entry."""

from dataclasses import dataclass

from clues_core.records.definition import EVERYONE, CountPatients, Criterion, Measure, Node, Stratum


@dataclass(frozen=True)
class Plan(Node):
    """A definition in flat form: one criterion for the cohort, and every date an anchor that names its record."""

    measure: Measure = CountPatients()
    cohort: Criterion = EVERYONE
    strata: tuple[Stratum, ...] = ()
    change: bool = False
    observed_only: bool = False
