"""What can be true of a patient, or of one of their entries."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Discriminator, Field

from clues_core.records.definition import events as _events
from clues_core.records.definition.events import INDEX, Attribute, Dated, Events, When
from clues_core.records.definition.limits import Period, Range, Threshold, age_faults
from clues_core.records.definition.node import Days, Flag, Node, Positive

# What is counted: records, the dates that they start on, or their concepts (for drugs, the ingredients).
# "concepts" takes each concept as it is recorded, and "visits" the ids of their visits.
Unit = Literal["records", "days", "kinds", "concepts", "visits"]
TRAIT_VALUES = {
    "sex": ("female", "male"),
    "race": ("white", "black", "asian", "native_american", "pacific_islander"),
    "ethnicity": ("hispanic",),
}


@dataclass(frozen=True)
class Has(Node):
    events: Events
    count: Range = Range(1)
    apart: Days = 0  # the fewest days from the first of the records to the last
    unit: Unit = "records"
    within: Days = 0  # the most days in which that many records must fall
    kind: Literal["has"] = "has"

    def faults(self) -> Iterator[str]:
        low, high = self.count.low or 0, self.count.high
        if min(low, high or 0) < 0 or (low == 0 and high is None):
            yield "a count starts at 1, or has a high end of 0 or more"
        if (self.apart or self.within) and low < 2:
            yield "it takes at least 2 records to be apart or close together"
        if self.within and (self.apart or high is not None or self.unit not in ("records", "days")):
            yield "“within” goes with a least number of records or days, and with nothing else"
        if self.unit == "kinds" and (high == 0 or (low, high) == (1, None)):
            yield "having any record, or none, needs no unit"
        if self.unit in ("concepts", "visits") and not self.events.atlas:
            yield "concepts and visits are counted among records that are read as in ATLAS"
        domains = {topic.domain for topic in self.events.topics}
        if self.unit == "kinds" and (domains & {"cohort", "death"} or ("drug" in domains and len(domains) > 1)):
            yield "kinds are counted among drugs alone, or among other records that have a concept"


@dataclass(frozen=True)
class Exposed(Node):
    """The records cover at least this many days, in all or in one episode."""

    events: Events
    days: Days
    continuous: Flag
    kind: Literal["exposed"] = "exposed"


@dataclass(frozen=True)
class Adherent(Node):
    """A user whose percentage of days covered is within the limit, over the first `days` or from first to last use."""

    events: Events
    limit: Threshold
    days: Positive | None = None
    kind: Literal["adherent"] = "adherent"

    def faults(self) -> Iterator[str]:
        if self.limit.unit not in ("", "%"):
            yield "an adherence is a percentage, so its unit is “%”"


@dataclass(frozen=True)
class Age(Node):
    ranges: Annotated[tuple[Range, ...], Field(min_length=1)]
    at: When
    kind: Literal["age"] = "age"

    def faults(self) -> Iterator[str]:
        return age_faults(self.ranges)


@dataclass(frozen=True)
class Trait(Node):
    trait: Literal["sex", "race", "ethnicity"]
    value: str
    kind: Literal["trait"] = "trait"

    def faults(self) -> Iterator[str]:
        if self.value not in TRAIT_VALUES[self.trait]:
            yield f"a {self.trait} is one of: {', '.join(TRAIT_VALUES[self.trait])}"


@dataclass(frozen=True)
class Born(Node):
    years: Range
    kind: Literal["born"] = "born"

    def faults(self) -> Iterator[str]:
        if any(year is not None and not 1700 <= year <= 2400 for year in (self.years.low, self.years.high)):
            yield "a year of birth lies between 1700 and 2400"


@dataclass(frozen=True)
class Observed(Node):
    """One observation period covers these days around the anchor. Without an anchor, it lasts `after` days."""

    anchor: Dated | None
    before: Days = 0
    after: Days = 0
    kind: Literal["observed"] = "observed"

    def faults(self) -> Iterator[str]:
        if self.anchor is None and self.before:
            yield "days before need an anchor"


@dataclass(frozen=True)
class Enrolled(Node):
    """Under observation on some day of the period, or `throughout` it in one observation period."""

    period: Period
    throughout: Flag = False
    kind: Literal["enrolled"] = "enrolled"

    def faults(self) -> Iterator[str]:
        if self.throughout and not (self.period.start and self.period.end):
            yield "“throughout” needs a period with both ends"


@dataclass(frozen=True)
class Alive(Node):
    """Born by the end of a calendar year with no death before its first day; or with no death by the data's end."""

    at: Annotated[int, Field(strict=True, ge=1700, le=2400)] | Literal["end"]
    kind: Literal["alive"] = "alive"


@dataclass(frozen=True)
class Fits(Node):
    """The entry of an ATLAS cohort, or the outer record, passes these tests. Without any, it always holds."""

    attributes: tuple[Attribute, ...] = ()
    at: Dated = INDEX
    kind: Literal["fits"] = "fits"

    def faults(self) -> Iterator[str]:
        if any(test.field not in ("age", "sex", "race", "ethnicity", "start", "end") for test in self.attributes):
            yield "it tests only age, sex, race, ethnicity, start and end"


@dataclass(frozen=True)
class Not(Node):
    item: Criterion
    kind: Literal["not"] = "not"


@dataclass(frozen=True)
class All(Node):
    items: Annotated[tuple[Criterion, ...], Field(min_length=1)]
    kind: Literal["all"] = "all"


@dataclass(frozen=True)
class AnyOf(Node):
    items: Annotated[tuple[Criterion, ...], Field(min_length=1)]
    at_least: Positive = 1
    kind: Literal["any"] = "any"

    def faults(self) -> Iterator[str]:
        if self.at_least > len(self.items):
            yield f"nobody can meet {self.at_least} of {len(self.items)} criteria"


@dataclass(frozen=True)
class AtMost(Node):
    items: Annotated[tuple[Criterion, ...], Field(min_length=1)]
    count: Annotated[int, Field(strict=True, ge=0)]
    kind: Literal["at-most"] = "at-most"

    def faults(self) -> Iterator[str]:
        if self.count >= len(self.items):
            yield f"everybody meets at most {self.count} of {len(self.items)} criteria"


OnRecords = Has | Exposed | Adherent
Criterion = Annotated[
    Has | Exposed | Adherent | Age | Trait | Born | Observed | Enrolled | Alive | Fits | Not | All | AnyOf | AtMost,
    Discriminator("kind"),
]
vars(_events)["Nested"] = Criterion
EVERYONE = All(())  # only while criteria are being put together: a definition has no rule instead


def conjuncts(criterion: Criterion) -> tuple[Criterion, ...]:
    return criterion.items if isinstance(criterion, All) else (criterion,)


def all_of(*criteria: Criterion) -> Criterion:
    items = tuple(dict.fromkeys(item for criterion in criteria for item in conjuncts(criterion)))
    return items[0] if len(items) == 1 else All(items)


def any_of(*criteria: Criterion) -> Criterion:
    nested = (c.items if isinstance(c, AnyOf) and c.at_least == 1 else (c,) for c in criteria)
    items = tuple(dict.fromkeys(item for group in nested for item in group))
    return items[0] if len(items) == 1 else AnyOf(items)


def negate(criterion: Criterion) -> Criterion:
    return criterion.item if isinstance(criterion, Not) else Not(criterion)
