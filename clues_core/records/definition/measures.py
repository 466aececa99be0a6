"""What is computed for a cohort, and the strata that it is broken down by."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Annotated, Literal

from pydantic import Discriminator, Field

from clues_core.records.definition.criteria import Criterion, Has
from clues_core.records.definition.events import DEATH, Anchor, Dated, Events, Index, Topic, When, Window
from clues_core.records.definition.limits import Period, Range
from clues_core.records.definition.node import MOST_DAYS, Days, Flag, Node, Positive, rewrite

Span = Annotated[int, Field(strict=True, ge=1, le=MOST_DAYS)]
TimeUnit = Literal["year", "month", "week", "day"]
UNIT_DAYS = {"year": 365.25, "month": 365.25 / 12, "week": 7.0, "day": 1.0}


@dataclass(frozen=True)
class CountPatients(Node):
    kind: Literal["patients"] = "patients"


@dataclass(frozen=True)
class CountEntries(Node):
    """The patients, and their stays in the cohort once those that overlap are merged."""

    kind: Literal["entries"] = "entries"


@dataclass(frozen=True)
class CountRecords(Node):
    events: Events
    kind: Literal["records"] = "records"


@dataclass(frozen=True)
class Share(Node):
    """How many of every `per` patients in the cohort meet the criterion."""

    numerator: Criterion
    per: Positive = 100
    of: Literal["patients", "entries"] = "patients"
    kind: Literal["share"] = "share"
    own_drug: Flag = field(default=False, repr=False)  # as in survival. The repr of a released default stays

    def faults(self) -> Iterator[str]:
        if self.own_drug and not stops(self):
            yield "own_drug takes a discontinuation as the outcome"

    @property
    def follow_up(self) -> Window | None:
        """The window that can be cut into years of follow-up."""
        has = self.numerator
        if not isinstance(has, Has) or has != Has(has.events) or len(has.events.windows) != 1:
            return None
        (window,) = has.events.windows
        once = isinstance(window.anchor, Index) or window.anchor.which != "any"
        days = window.days or Range()
        forwards = days.low is not None and days.low >= 0 and days.high
        return window if once and forwards and window == Window(window.anchor, days) else None


@dataclass(frozen=True)
class AnnualPrevalence(Node):
    """For each year, the share of the patients observed in it who have a record in it, or by its end."""

    events: Events
    carried: Flag
    period: Period | None = None
    per: Positive = 100
    start: Dated | None = None  # a patient counts only from the year of this date on
    kind: Literal["annual-prevalence"] = "annual-prevalence"
    # As "07-01". That day stands in for the whole year, and a record that is not carried must be ongoing on it.
    day: Annotated[str, Field(pattern=r"^(\d\d-\d\d)?$")] = ""
    # In place of a prevalence: the records, or the patients who have one, per patient observed in each calendar
    # interval or in the whole period. Only records inside an observation period and from the start on count.
    tally: Literal["", "records", "patients"] = ""

    def day_of(self, year: int) -> date:
        return date.fromisoformat(f"{year}-{self.day}")

    def faults(self) -> Iterator[str]:
        if self.tally and (self.carried or self.day):
            yield "a tally is of the records of each interval, so it takes neither “carried” nor a day"
        try:
            _ = self.day and self.day_of(2001)
        except ValueError:
            yield f"not every year has the day “{self.day}”"


@dataclass(frozen=True)
class Rate(Node):
    """First-ever records, or with `recurrent` all of them, per person-time.

    Time at risk is observed time within the period, after the start and up to the cohort's exit. Without
    `recurrent` it ends at the first record ever, so an earlier case is never at risk.
    """

    events: Events
    recurrent: Flag = False
    period: Period | None = None
    start: Dated | None = None
    per: Positive = 1000
    unit: TimeUnit = "year"  # of person-time
    look_back: Days = 0  # observed days before time at risk begins
    clean: Days = 0  # a record is a new episode only if there is none in this many days before it
    until: tuple[Events, ...] = ()  # time at risk ends before the patient's first such record ever
    same_day: Flag = False  # the day of the start is at risk too
    kind: Literal["rate"] = "rate"

    def faults(self) -> Iterator[str]:
        if self.events.washout is not None and not self.recurrent:
            yield "a first record ever has no washout. Give a look_back, or make the outcome recurrent"
        if self.clean and not self.recurrent:
            yield "only a recurrent outcome has a clean window"


@dataclass(frozen=True)
class Risk(Node):
    """The cumulative incidence of the outcome's next record after the start, with censoring (Aalen-Johansen)."""

    start: Dated
    outcome: Events
    days: Span
    competing: Flag = True  # death competes with the outcome; otherwise it censors, as in one minus Kaplan-Meier
    kind: Literal["risk"] = "risk"
    own_drug: Flag = field(default=False, repr=False)  # as in survival

    def faults(self) -> Iterator[str]:
        if self.own_drug and not stops(self):
            yield "own_drug takes a discontinuation as the outcome"


Quantity = Literal[
    "age", "year", "history", "follow-up", "time-to", "duration", "episode", "covered", "gap", "records", "value",
    "adherence", "dose", "observed",
]  # fmt: skip
Statistic = Annotated[str, Field(pattern=r"^(mean|median|min|max|sd|total|p[1-9][0-9]?)$")]


@dataclass(frozen=True)
class Summary(Node):
    """Statistics of a quantity that is taken at a date, from some records, or from the one to the other."""

    statistics: Annotated[tuple[Statistic, ...], Field(min_length=1)]
    quantity: Quantity
    at: When | None = None
    events: Events | None = None
    days: Span | None = None  # over which adherence is taken
    same_day: Flag = False  # an event on the day of the start ends a time to event
    kind: Literal["summary"] = "summary"
    micrograms: Flag = False  # a daily dose is given in these, and not in mg
    unit: TimeUnit = field(default="day", repr=False)  # of a length of time. The repr of a released default stays
    # One amount for each patient: their lowest or highest value, or how many kinds their records are of.
    each: Literal["", "lowest", "highest", "kinds"] = field(default="", repr=False)
    by_visit: Flag = field(default=False, repr=False)  # the lowest or highest is that of each visit that they fall in
    # The amount is the change from the last of these values to the first of the events. A day's values are averaged.
    since: Events | None = field(default=None, repr=False)

    @property
    def combines(self) -> bool:
        """Whether one amount is made of several records, and so has no date of its own."""
        return bool(self.each or self.since)

    @property
    def values(self) -> tuple[Events, ...]:
        """The measurements whose values it is taken from."""
        return tuple(filter(None, (self.events, self.since))) if self.quantity == "value" else ()

    @property
    def of_time(self) -> bool:
        return self.quantity in ("history", "follow-up", "observed", "time-to", "duration", "episode", "covered", "gap")

    def faults(self) -> Iterator[str]:
        quantity, dated = self.quantity, self.quantity in ("age", "year", "history", "follow-up")
        if len(set(self.statistics)) < len(self.statistics):
            yield "a statistic is named twice"
        if (self.events is None) != (dated or quantity == "observed"):
            yield f"the quantity “{quantity}” {'takes no' if self.events else 'needs'} events"
        if (self.at is None) == (dated or quantity == "time-to"):
            yield f"the quantity “{quantity}” {'needs' if self.at is None else 'takes no'} “at”"
        if isinstance(self.at, int | str) and quantity != "age":
            yield f"the quantity “{quantity}” is taken at the index or at an anchor"
        if (self.days and quantity != "adherence") or (self.same_day and quantity != "time-to"):
            yield "only an adherence takes days, and only a time to event takes same_day"
        if quantity == "value" and self.events and any(t.domain != "measurement" for t in self.events.topics):
            yield "only a measurement has a value"
        if not self.of_time and (self.unit != "day" or "total" in self.statistics):
            yield "only a length of time has a unit or a total"
        if self.micrograms and quantity != "dose":
            yield "only a dose is given in micrograms"
        if quantity == "dose" and self.events:
            topic, *more = self.events.topics
            if more or not topic.is_set or topic.domain != "drug" or topic.atlas or self.events.stopped is not None:
                yield "a daily dose is that of the prescriptions of one named drug"
        yield from self._per_patient_faults(self.events) if self.events else ()
        if not self.events and (self.each or self.by_visit or self.since):
            yield f"the quantity “{quantity}” takes none of each, by_visit and since"

    def _per_patient_faults(self, events: Events) -> Iterator[str]:
        extreme = self.each in ("lowest", "highest")
        if (extreme or self.since) and (self.quantity != "value" or (self.each and self.since)):
            yield "only a value has a lowest, a highest or a change, and it has one of them"
        if self.each == "kinds" and self.quantity != "records":
            yield "only a number of records can be one of kinds"
        yield from Has(events, Range(2), unit="kinds").faults() if self.each == "kinds" else ()
        if self.by_visit and not (extreme and [w.span for w in events.windows] in (["inside"], ["same-visit"])):
            yield "by_visit takes the lowest or highest of values that have one window, which ties them to a visit"
        if self.since and (self.since.topics != events.topics or len({_unit(one) for one in self.values}) > 1):
            yield "a change is between values of one test, in one unit"


def _unit(events: Events) -> str:
    return events.value.unit if events.value else ""


@dataclass(frozen=True)
class Top(Node):
    """The concepts that most patients have."""

    events: Events
    limit: Positive
    others: Flag = False  # leave out the concepts that define the cohort
    first: Flag = False  # only each patient's records of the earliest day among the events
    ingredients: Flag = False  # drugs count by ingredient
    # Only a drug's starts count: the records with no earlier one of it that ends at most this many days before.
    started: Days | None = None
    strengths: Flag = False  # the products of one drug count by their strength
    kind: Literal["top"] = "top"

    def faults(self) -> Iterator[str]:
        topic, *more = self.events.topics
        if self.strengths and (more or not topic.is_set or topic.domain != "drug"):
            yield "strengths are listed for one named drug"
        if self.strengths and (self.others or self.first or self.ingredients or self.started is not None):
            yield "a list of strengths takes none of others, first, ingredients and started"
        if self.started is not None and any(topic.domain != "drug" for topic in self.events.topics):
            yield "only a drug is started"
        if any(topic.domain in ("cohort", "death") for topic in self.events.topics):
            yield "a death or a stay in a cohort has no concept to list"


@dataclass(frozen=True)
class Survival(Node):
    """The Kaplan-Meier share still without the outcome, for each year or at one horizon."""

    start: Dated
    outcome: Events = Events((DEATH,))
    days: Span | None = None
    median: Flag = False  # the answer is the first day on which the share is a half or less
    own_drug: Flag = False  # of the drugs whose stop is the outcome, each group is followed for those it enters on
    kind: Literal["survival"] = "survival"
    unit: TimeUnit = field(default="day", repr=False)  # of the median

    @property
    def of_time(self) -> bool:
        return self.median

    def faults(self) -> Iterator[str]:
        if self.unit != "day" and not self.median:
            yield "only a median has a unit"
        if self.own_drug and not stops(self):
            yield "own_drug takes a discontinuation as the outcome"
        if self.median and self.days:
            yield "a median has no horizon"


@dataclass(frozen=True)
class Brands(Node):
    topic: Topic
    kind: Literal["brands"] = "brands"

    def faults(self) -> Iterator[str]:
        if not self.topic.is_set or self.topic.domain != "drug":
            yield "only a named drug has brands"


Measure = Annotated[
    CountPatients
    | CountEntries
    | CountRecords
    | Share
    | AnnualPrevalence
    | Rate
    | Risk
    | Summary
    | Top
    | Survival
    | Brands,
    Discriminator("kind"),
]


def stops(measure: Measure) -> Events | None:
    """The discontinuation that is the outcome of a share, a risk or survival."""
    case = measure.numerator if isinstance(measure, Share) else None
    outcome = (
        measure.outcome if isinstance(measure, Risk | Survival) else case.events if isinstance(case, Has) else None
    )
    return outcome if outcome and outcome.stopped is not None else None


def stopping(measure: Measure, drugs: tuple[Topic, ...], *, own_drug: bool) -> Measure:
    """With the discontinuation of these drugs as its outcome."""
    old = stops(measure)
    assert old and isinstance(measure, Share | Risk | Survival)
    return replace(
        rewrite(measure, lambda part: replace(old, topics=drugs) if part == old else part), own_drug=own_drug
    )


By = Literal[
    "sex", "race", "ethnicity", "birth-year", "age", "year", "quarter", "month", "concept", "specialty", "duration",
    "follow-up", "years-since", "setting", "month-of-year",
]  # fmt: skip
CALENDAR = ("year", "quarter", "month")
RECORD_COLUMNS = ("concept", "specialty", "setting", "duration")  # what is merged from several records lacks them
PERSONAL = ("sex", "race", "ethnicity", "birth-year")


@dataclass(frozen=True)
class Stratum(Node):
    by: By
    at: When | None = None
    width: Annotated[int, Field(strict=True, ge=1, le=100)] = 1
    # By the calendar, every interval is a row: those of a stated period, or else from the first to the last that
    # has anything. A count is 0 where it is empty.
    complete: Flag = True
    kind: Literal["stratum"] = "stratum"

    def faults(self) -> Iterator[str]:
        if self.by in (*PERSONAL, "years-since"):
            if self.at is not None:
                yield f"a breakdown by {self.by} takes no “at”"
        elif self.by == "age":
            if self.at is None:
                yield "a breakdown by age needs “at”"
        elif not isinstance(self.at, Index | Anchor) and not (self.by in CALENDAR and self.at is None):
            yield f"a breakdown by {self.by} needs the index or an anchor as “at”"
        if not self.complete and self.by not in CALENDAR:
            yield "only a breakdown by the calendar can be incomplete"
        if self.width != 1 and self.by != "age":
            yield "only a breakdown by age has a width"
