"""Sets of records, and the windows that place them against the index or another record."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeAlias, get_args

from pydantic import Discriminator, Field, Tag

from clues_core.records.concepts import Concept
from clues_core.records.definition.attributes import (
    AtlasTable,
    AttributeField,
    Comparison,
    ConceptField,
    Dating,
    Edge,
    NumberField,
    TextField,
    TextMatch,
)
from clues_core.records.definition.limits import Day, Period, Range, Threshold, age_faults
from clues_core.records.definition.node import Days, Flag, Name, Node, find

Domain = Literal["condition", "drug", "procedure", "measurement", "observation", "visit", "death", "code", "cohort"]
CLINICAL = ("condition", "drug", "procedure", "measurement", "observation")  # whose names are those of concept sets
Home = Literal["", "any", "condition", "drug", "procedure", "measurement", "observation", "visit", "device"]
VISIT_NAMES = ("inpatient", "outpatient", "emergency", "discharge")
System = Literal["", "ICD10", "ICD10CM", "ICD10PCS", "ICD9", "CPT4", "HCPCS", "LOINC", "SNOMED", "RxNorm", "NDC"]
Code = Annotated[str, Field(pattern=r"^[A-Z0-9][A-Z0-9.-]{0,49}$")]
Which = Literal["first", "any", "last"]
# Against the observation period in which the anchor starts: inside it, or on one side of its first or last day.
PeriodSpan = Literal["same-period", "from-period-start", "to-period-end", "from-period-end", "to-period-start"]
Nested: TypeAlias = Any  # a criterion. Criteria are made of records, so their module gives this name its meaning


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
    # Only a drug's products that hold this many "mg" of it, or its records that prescribe this many "mg/day".
    strength: Threshold | None = None
    table: Home = ""  # where a set's records are read: in that domain's table, in "any", or in that of its own
    # Read in this table alone, with ATLAS's end dates, and with the set's concepts as ATLAS resolves them.
    atlas: AtlasTable = ""
    kind: Literal["topic"] = "topic"

    @property
    def is_set(self) -> bool:
        return bool(self.name) and self.domain in CLINICAL

    @property
    def daily(self) -> Threshold | None:
        return self.strength if self.strength and self.strength.unit == "mg/day" else None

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
        if self.strength and not (self.is_set and self.domain == "drug" and self.strength.unit in ("mg", "mg/day")):
            yield "only a named drug has a strength, and its unit is “mg”, or “mg/day” for a daily dose"
        if self.domain == "cohort" and not self.name:
            yield "a cohort needs its name"
        if not self.is_set and (self.minus or not self.descendants):
            yield "only a concept set has descendants, or concepts to leave out"
        if self.atlas and (self.table or self.minus or self.acute or self.strength or self.codes):
            yield "what is read as in ATLAS takes no other table, strength, codes, “acute” or sets to leave out"
        if self.atlas and (self.name or self.atlas == "concept") and not self.is_set:
            yield "in ATLAS, only a concept set has a name"
        if self.table and not self.is_set:
            yield "only a concept set can be read in another table"
        if any(
            not other.is_set or other.domain != self.domain or other.minus or other.strength for other in self.minus
        ):
            yield "only a plain concept set of the same domain can be left out"


@dataclass(frozen=True)
class Attribute(Node):
    """A test of one thing about a record, or about its patient. An unknown value fails it, negated or not."""

    field: AttributeField
    test: Comparison | TextMatch | Literal["is"] = "is"
    numbers: tuple[Annotated[float, Field(strict=True)], ...] = ()
    dates: tuple[Day, ...] = ()
    text: Name = ""
    concepts: tuple[Concept, ...] = ()  # just these, without their descendants
    among: Topic | None = None  # or those of a set
    negated: Flag = False
    kind: Literal["attribute"] = "attribute"

    def faults(self) -> Iterator[str]:
        given = {name for name in ("numbers", "dates", "text", "concepts", "among") if getattr(self, name)}
        if self.field in (*get_args(NumberField), *get_args(Edge)):
            name, count = "dates" if self.field in get_args(Edge) else "numbers", 1 + (self.test == "between")
            if given != {name} or self.test not in get_args(Comparison) or len(getattr(self, name)) != count:
                yield f"“{self.field}” takes a comparison with one of “{name}”, or “between” with two"
        elif self.field in get_args(TextField):
            if given - {"text"} or self.test not in get_args(TextMatch):
                yield f"“{self.field}” takes a text that it starts with, ends with or contains"
        elif self.field in get_args(ConceptField):
            if (
                given not in ({"concepts"}, {"among"})
                or self.test != "is"
                or (self.among and self.among.atlas != "concept")
            ):
                yield f"“{self.field}” takes concepts, or a set whose “atlas” is “concept”"
        elif self != Attribute("abnormal"):
            yield "“abnormal” takes nothing else"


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
    # These three are for records that are read as in ATLAS. The first record is the first of its source concepts.
    attributes: tuple[Attribute, ...] = ()
    dating: Dating | None = None  # attributes and windows take the new dates
    having: Nested | None = None  # the record starts in an observation period, and this holds of it as the outer index
    kind: Literal["events"] = "events"
    # Of a visit, in days from its start to its end. One without an end has none. The repr of a released default stays.
    length: Range | None = field(default=None, repr=False)

    @property
    def atlas(self) -> bool:
        return any(topic.atlas for topic in self.topics)

    @property
    def plain(self) -> bool:
        return self == Events(self.topics)

    def faults(self) -> Iterator[str]:
        yield from age_faults(self.ages)
        ours = self.value or self.ongoing or self.washout is not None or self.stopped is not None
        if self.atlas and (ours or len(self.topics) > 1 or self.topics[0].atlas == "concept"):
            yield "records that are read as in ATLAS have one table, and no value, washout, stop or “ongoing”"
        if not self.atlas and (self.attributes or self.dating or self.having):
            yield "only records that are read as in ATLAS take attributes, other dates or “having”"
        yield from nested_faults(self.having)
        if self.value and any(topic.domain != "measurement" for topic in self.topics):
            yield "only a measurement has a value"
        if self.stopped is not None and (self.washout is not None or any(t.domain != "drug" for t in self.topics)):
            yield "only the use of a drug can stop, and a stop has no washout"
        if self.length and (self.atlas or any(t.domain != "visit" or t == DISCHARGE for t in self.topics)):
            yield "only a visit has a length"
        if self.length and min(self.length.low or 0, self.length.high or 0) < 0:
            yield "a length cannot be negative"
        if self.first and self.washout is not None:
            yield "a record is the first ever or the first after a washout, not both"


@dataclass(frozen=True)
class Index(Node):
    """The entry that is being tested or measured. Read as an anchor, it is a record of the definition's own cohort."""

    # In a measure: not the entry's date, but the first day from then on by which the patient has met every rule.
    # That is the second of two diagnoses, the end of a qualifying year, or the end of a window that must stay empty.
    qualified: Flag = False
    outer: Flag = False  # inside a “having”: not the entry, but the record that is to have it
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
    # visit-id: both carry the id of one visit.
    span: Literal["inside", "covers", "overlaps", "same-visit", "visit-id"] | PeriodSpan | None = None
    anchor_date: Edge = "start"
    record_date: Edge = "start"
    kind: Literal["window"] = "window"

    @property
    def by_period(self) -> bool:
        return self.span in get_args(PeriodSpan)

    @property
    def reads_anchor_end(self) -> bool:
        return self.anchor_date == "end" or self.span in ("inside", "overlaps", "same-visit")

    @property
    def reads_record_end(self) -> bool:
        return self.record_date == "end" or self.span in ("covers", "overlaps", "same-visit")

    def faults(self) -> Iterator[str]:
        if (self.days is None) == (self.span is None):
            yield "a window has either days or a span"
        if self.span and (self.anchor_date == "end" or (self.record_date == "end" and not self.by_period)):
            yield "a span runs from start to end, so it takes no anchor_date or record_date"


def nested_faults(having: Nested | None) -> Iterator[str]:
    for part in find(having, Node):
        plain = not isinstance(part, Events) or part.atlas
        near = getattr(part, "at", OUTER) == OUTER and getattr(part, "anchor", OUTER) == OUTER
        counted = not (getattr(part, "apart", 0) or getattr(part, "within", 0) or getattr(part, "unit", "") == "kinds")
        if not (plain and near and counted) or vars(part)["kind"] in ("observed", "exposed", "adherent"):
            yield "“having” takes plain counts of records that are read as in ATLAS, and dates all by the outer index"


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
INDEX, QUALIFIED, OUTER = Index(), Index(qualified=True), Index(outer=True)
ENTRIES = Events((Topic("cohort"),))
DEATH = Topic("death")
INPATIENT, DISCHARGE = Topic("visit", "inpatient"), Topic("visit", "discharge")
