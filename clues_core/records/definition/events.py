"""Sets of records, and the windows that place them against the index or another record."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag

from clues_core.records.definition.limits import Day, Period, Range, Threshold, age_faults
from clues_core.records.definition.node import Days, Flag, Name, Node

Domain = Literal["condition", "drug", "procedure", "measurement", "observation", "visit", "death", "code", "cohort"]
CLINICAL = ("condition", "drug", "procedure", "measurement", "observation")  # whose names are those of concept sets
Home = Literal["", "any", "condition", "drug", "procedure", "measurement", "observation", "visit", "device"]
VISIT_NAMES = ("inpatient", "outpatient", "emergency", "discharge")
System = Literal["", "ICD10", "ICD10CM", "ICD10PCS", "ICD9", "CPT4", "HCPCS", "LOINC", "SNOMED", "RxNorm", "NDC"]
Code = Annotated[str, Field(pattern=r"^[A-Z0-9][A-Z0-9.-]{0,49}$")]
Which = Literal["first", "any", "last"]
Edge = Literal["start", "end"]


@dataclass(frozen=True)
class Topic(Node):
    """What a record is about: a concept set or a cohort by its name, a kind of visit, or source codes.

    With no name, it is every record of the domain.
    """

    domain: Domain
    name: Name = ""
    descendants: Flag = True  # false keeps only the concepts that the set lists itself
    system: System = ""
    codes: tuple[tuple[Code, Code], ...] = ()  # ranges; a single code is its own range
    minus: tuple[Topic, ...] = ()  # concept sets left out of it
    acute: Flag = False  # a condition without an end date lasts its start day; any other goes on
    strength: Threshold | None = None  # only a drug's products that hold this many mg of it
    table: Home = ""  # where a set's records are read: in that domain's table, in "any", or in that of its own
    kind: Literal["topic"] = "topic"

    @property
    def is_set(self) -> bool:
        return bool(self.name) and self.domain in CLINICAL

    def faults(self) -> Iterator[str]:
        if not (self.domain == "code") == bool(self.codes) == bool(self.system):
            yield "the domain “code”, a system and codes go together"
        if any(low > high for low, high in self.codes):
            yield "a range of codes runs backwards"
        if self.domain == "visit" and self.name not in ("", *VISIT_NAMES):
            yield f"a visit is named one of: {', '.join(VISIT_NAMES)}"
        if self.name and self.domain in ("death", "code"):
            yield f"the domain “{self.domain}” takes no name"
        if self.acute and not (self.is_set and self.domain == "condition"):
            yield "only a named condition can be acute"
        if self.strength and not (self.is_set and self.domain == "drug" and self.strength.unit == "mg"):
            yield "only a named drug has a strength, and its unit is “mg”"
        if self.domain == "cohort" and not self.name:
            yield "a cohort needs its name"
        if not self.is_set and (self.minus or not self.descendants):
            yield "only a concept set has descendants, or concepts to leave out"
        if self.table and not self.is_set:
            yield "only a concept set can be read in another table"
        if any(
            not other.is_set or other.domain != self.domain or other.minus or other.strength for other in self.minus
        ):
            yield "only a plain concept set of the same domain can be left out"


@dataclass(frozen=True)
class Events(Node):
    """The records of any of the topics that pass every filter."""

    topics: Annotated[tuple[Topic, ...], Field(min_length=1)]
    value: Threshold | None = None
    first: Flag = False  # only the patient's first record ever; the filters below then apply to it
    washout: Days | None = None  # only a record after this many observed days without one
    period: Period | None = None
    ongoing: Day | None = None
    ages: tuple[Range, ...] = ()
    windows: tuple[Window, ...] = ()
    # In place of the records, the days on which use stops: the last day of each episode that bridges this gap,
    # where the patient is then observed for the whole gap. All other filters apply to those days.
    stopped: Days | None = None
    kind: Literal["events"] = "events"

    @property
    def plain(self) -> bool:
        return self == Events(self.topics)

    def faults(self) -> Iterator[str]:
        yield from age_faults(self.ages)
        if self.value and any(topic.domain != "measurement" for topic in self.topics):
            yield "only a measurement has a value"
        if self.stopped is not None and (self.washout is not None or any(t.domain != "drug" for t in self.topics)):
            yield "only the use of a drug can stop, and a stop has no washout"
        if self.first and self.washout is not None:
            yield "a record is the first ever or the first after a washout, not both"


@dataclass(frozen=True)
class Index(Node):
    """The entry that is being tested or measured. Read as an anchor, it is a record of the definition's own cohort."""

    # In a measure: not the entry's date, but the first day from then on by which the patient has met every rule.
    # That is the second of two diagnoses, the end of a qualifying year, or the end of a window that must stay empty.
    qualified: Flag = False
    kind: Literal["index"] = "index"

    @property
    def events(self) -> Events:
        return ENTRIES

    @property
    def which(self) -> Which:
        return "first"


@dataclass(frozen=True)
class Anchor(Node):
    """Another record that a date is taken from."""

    events: Events
    which: Which = "first"
    kind: Literal["anchor"] = "anchor"


Dated = Annotated[Index | Anchor, Discriminator("kind")]


@dataclass(frozen=True)
class Window(Node):
    """The days from the anchor's start or end to the record's. Without days, `span` says how the two overlap."""

    anchor: Dated
    days: Range | None = None
    # inside: it starts while the anchor lasts. covers: it lasts when the anchor starts. overlaps: either.
    # same-visit: both belong to one visit, by its id or, where a record has none, by starting within its dates.
    span: Literal["inside", "covers", "overlaps", "same-visit"] | None = None
    anchor_date: Edge = "start"
    record_date: Edge = "start"
    kind: Literal["window"] = "window"

    @property
    def reads_anchor_end(self) -> bool:
        return self.anchor_date == "end" or self.span in ("inside", "overlaps", "same-visit")

    @property
    def reads_record_end(self) -> bool:
        return self.record_date == "end" or self.span in ("covers", "overlaps", "same-visit")

    def faults(self) -> Iterator[str]:
        if (self.days is None) == (self.span is None):
            yield "a window has either days or a span"
        if self.span and "end" in (self.anchor_date, self.record_date):
            yield "a span runs from start to end, so it takes no anchor_date or record_date"


def _form(when: Any) -> str | None:
    if isinstance(when, int | str):
        return "year" if isinstance(when, int) else "moment"
    return when.get("kind") if isinstance(when, dict) else getattr(when, "kind", None)


# When an age is taken: at the index or a record, in a calendar year, at the end of the data, or in each year of a rate.
When = Annotated[
    Annotated[Index, Tag("index")]
    | Annotated[Anchor, Tag("anchor")]
    | Annotated[int, Field(strict=True, ge=1700, le=2400), Tag("year")]
    | Annotated[Literal["end", "yearly"], Tag("moment")],
    Discriminator(
        _form,
        custom_error_type="when",
        custom_error_message="it should be the index, an anchor, a year, 'end' or 'yearly'",
    ),
]
INDEX, QUALIFIED = Index(), Index(qualified=True)
ENTRIES = Events((Topic("cohort"),))
DEATH = Topic("death")
INPATIENT, DISCHARGE = Topic("visit", "inpatient"), Topic("visit", "discharge")
