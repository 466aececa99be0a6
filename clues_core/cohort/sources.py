"""Where records are kept in OMOP, and what a plan needs to know about one database to be compiled for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Protocol

from clues_core.records.definition import Threshold, Topic
from clues_core.sql.families import Family, SourceCodes


@dataclass(frozen=True)
class EventTable:
    name: str
    start: str
    end: str = ""
    concept: str = ""
    source_concept: str = ""


def _table(name: str, prefix: str, start: str, end: str = "") -> EventTable:
    return EventTable(name, start, end, f"{prefix}_concept_id", f"{prefix}_source_concept_id")


RECORDS = {
    "condition": _table("condition_occurrence", "condition", "condition_start_date", "condition_end_date"),
    "drug": _table("drug_exposure", "drug", "drug_exposure_start_date", "drug_exposure_end_date"),
    "procedure": _table("procedure_occurrence", "procedure", "procedure_date"),
    "measurement": _table("measurement", "measurement", "measurement_date"),
    "observation": _table("observation", "observation", "observation_date"),
    "visit": _table("visit_occurrence", "visit", "visit_start_date", "visit_end_date"),
    "death": EventTable("death", "death_date"),
}
# Every table in which a concept set's records can lie.
HOMES = {domain: table for domain, table in RECORDS.items() if table.concept} | {
    "device": _table("device_exposure", "device", "device_exposure_start_date", "device_exposure_end_date")
}
ERAS = {
    domain: EventTable(f"{domain}_era", f"{domain}_era_start_date", f"{domain}_era_end_date", f"{domain}_concept_id")
    for domain in ("condition", "drug")
}
PERIODS = EventTable("observation_period", "observation_period_start_date", "observation_period_end_date")
# 262 is an emergency visit that became a stay.
VISITS = {"inpatient": (9201, 262), "outpatient": (9202,), "emergency": (9203, 262), "discharge": (9201, 262)}
DISCHARGES = replace(RECORDS["visit"], start="visit_end_date")
# These ids are fixed by the CDM, so a group is labelled even where the vocabulary lacks its concept.
TRAITS = {
    "sex": ("gender_concept_id", {"female": 8532, "male": 8507}),
    "race": ("race_concept_id",
             {"white": 8527, "black": 8516, "asian": 8515, "native_american": 8657, "pacific_islander": 8557}),
    "ethnicity": ("ethnicity_concept_id", {"hispanic": 38003563, "not_hispanic": 38003564}),
}  # fmt: skip
PERSONAL_COLUMNS = ("year_of_birth", *(column for column, _ in TRAITS.values()))


@dataclass(frozen=True)
class Selector:
    """The rows of a table in which a column has one of the values; without a column, all rows."""

    table: EventTable
    column: str = ""
    values: tuple[int | str, ...] = ()
    coded: bool = False  # the question named these source codes itself
    family: Family | SourceCodes | None = None  # stands in for the values, where they are too many to list
    answers: tuple[int, ...] = ()  # the row's value_as_concept_id must be one of these
    strengths: tuple[tuple[int, float], ...] = ()  # in mg, of the products whose daily dose is read
    daily: Threshold | None = None  # the row's daily dose must be within this

    @property
    def is_list(self) -> bool:
        return bool(self.column) and not (self.family or self.answers or self.daily)


@dataclass(frozen=True)
class Unit:
    """The values with these unit concepts or, where they have none, these texts; with neither, all values."""

    ids: tuple[int, ...] = ()
    texts: tuple[str, ...] = ()
    factor: float = 1.0  # with the offset, it leads to the unit that is asked for
    offset: float = 0.0
    finite_only: bool = False  # some are NaN or infinite, and are left out


@dataclass(frozen=True)
class Scale:
    """How a measurement's values are read. Those in none of the units are left out."""

    units: tuple[Unit, ...] = (Unit(),)
    operators: bool = False  # some results are such as “>60”
    name: str = ""  # of the unit that they lead to, where it is known


class Observation(Protocol):
    """How a database observes its patients. A query mends only what needs it, and asks only for what it reads."""

    @property
    def first_date(self) -> date | None: ...
    @property
    def last_date(self) -> date | None: ...
    @property
    def has_deaths(self) -> bool: ...
    @property
    def has_hierarchy(self) -> bool: ...
    @property
    def periods_touch(self) -> bool: ...
    @property
    def periods_pass_death(self) -> bool: ...
    @property
    def never(self) -> date: ...
    def has_repeats(self, table: str) -> bool: ...
    def has_unsound_ends(self, table: EventTable) -> bool: ...


@dataclass(frozen=True)
class Binding:
    """One route: where each topic's records are found."""

    selectors: Mapping[Topic, tuple[Selector, ...]]
    columns: Mapping[str, Mapping[str, str]]  # the database's tables
    years: range  # the calendar years of the data
    observation: Observation = field(compare=False)
    concepts: Mapping[Topic, tuple[int, ...]] = field(default_factory=dict)  # the standard ids, whatever the route
    narrower: Mapping[int, tuple[int, ...]] = field(default_factory=dict)  # of a race or an ethnicity
    families: Mapping[Topic, Family] = field(default_factory=dict)  # stand in for the long ones of `concepts`
    clean_only: bool = False
    scales: Mapping[tuple[Topic, str], Scale] = field(default_factory=dict)  # by the unit of the limit, if any
    strengths: Mapping[int, float] = field(default_factory=dict)  # in mg, of the products in a list of strengths
