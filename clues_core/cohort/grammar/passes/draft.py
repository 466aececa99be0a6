"""A question on its way from a sketch to a plan."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from clues_core.cohort.grammar.events import Reference
from clues_core.cohort.grammar.sketch import Design, ShareKind, Sketch
from clues_core.cohort.grammar.topics import Topics
from clues_core.cohort.plan import Plan, index_of, required_records
from clues_core.records.definition import (
    EVERYONE,
    Age,
    Anchor,
    AnnualPrevalence,
    CountPatients,
    CountRecords,
    Criterion,
    Events,
    Exit,
    Measure,
    Period,
    Range,
    Rate,
    Risk,
    Share,
    Stratum,
    Summary,
    Survival,
    Top,
    When,
    Window,
    all_of,
    find,
    rewrite,
)


def _only_later(events: Events) -> bool:
    return [(window.anchor, window.days) for window in events.windows] == [(Reference(optional=True), Range(1))]


def _hangs_ahead(window: Window) -> bool:
    """Whether it is counted onward from a record that the words leave unsaid."""
    return window.anchor == Reference() and bool(window.days and window.days.low is not None and window.days.low >= 0)


def _looks_back(window: Window) -> bool:
    return window.anchor == Reference() and bool(window.days and window.days.high in (0, -1))


@dataclass(frozen=True)
class Draft:
    """The parts of a plan, and what the sketch left loose. See the sketch for those fields."""

    measure: Measure
    cohort: Criterion
    strata: tuple[Stratum, ...]
    change: bool
    observed_only: bool | None
    today: date
    share: ShareKind
    trend: bool
    period: Period | None
    period_first: bool
    conjoined: bool
    windows: tuple[Window, ...]
    washout: int | None
    age_at: When | None
    age_day: date | None
    moment: Anchor | None
    states: tuple[Topics, ...]
    onsets: tuple[Topics, ...]
    manners: tuple[tuple[Topics, str], ...]
    state_day: date | None
    all_along: bool
    ends: tuple[str, ...]
    periods_as_recorded: bool
    listed: bool
    design: Design
    gap: int | None = None
    yearly_day: str = ""
    # Found by the passes on time at risk.
    start_said: bool = False
    only_first: bool = False  # of the outcome, where the records themselves no longer say so
    exit: Exit | None = None
    qualified: bool = False
    # Found by the passes that settle dates.
    datable: tuple[Events, ...] = ()  # the records that an unsaid date can be taken from
    row: Anchor | None = None  # the record that a row of the answer is, or is dated by
    row_ages: tuple[Range, ...] = ()  # the population's ages, where they are taken at that record
    ages_at: When | None = None  # the date of the population's ages and age groups, where they have none

    @classmethod
    def of(cls, s: Sketch, today: date) -> "Draft":
        return cls(
            measure=s.measure or CountPatients(),
            cohort=all_of(*s.cohort),
            strata=tuple(dict.fromkeys(s.groups)),
            change=s.change,
            observed_only=s.observed_only,
            today=today,
            share=s.share,
            trend=s.trend,
            period=s.period,
            period_first=s.period_first,
            conjoined=s.conjoined,
            windows=tuple(s.windows),
            washout=s.washout,
            gap=s.gap,
            yearly_day=s.yearly_day,
            design=s.design,
            age_at=s.age_at,
            age_day=s.age_day,
            moment=s.moment,
            states=s.states,
            onsets=s.onsets,
            manners=s.manners,
            state_day=s.state_day,
            all_along=s.all_along,
            ends=tuple(s.ends),
            periods_as_recorded=s.periods_as_recorded,
            listed=bool(s.lines),
        )

    @property
    def plan(self) -> Plan:
        parts = self.measure, self.cohort, self.strata, self.change, bool(self.observed_only)
        return Plan(*parts, self.periods_as_recorded, self.exit, self.qualified)

    @property
    def follows(self) -> bool:
        """Whether the measure is of what happens to patients after they enter."""
        if not isinstance(self.measure, Share):
            return (
                isinstance(self.measure, Rate | Risk | Survival) or getattr(self.measure, "quantity", "") == "time-to"
            )
        windows = (*self.windows, *find(self.numerator, Window))
        return self.share in ("risk", "cumulative") or any(
            w.days and (w.days.low or 0) >= 0 and w.days.low is not None for w in windows
        )

    @property
    def index(self) -> Events | None:
        # A record that is placed against an unnamed other hangs from the index, and cannot be it.
        anchors = {anchor.events.topics for anchor in find(self.cohort, Anchor)} if self.listed else set()
        free = [
            e for e in required_records(self.cohort)
            if all(r.events.topics or (r.domain and e.topics in anchors) for r in find(e, Reference))
        ]  # fmt: skip
        free = [e for e in free if all(w.span != "covers" for w in e.windows)] or free  # it is only taken at another
        developed = [e for e in required_records(self.cohort) if e.topics in self.onsets and _only_later(e)]
        ahead = any(_hangs_ahead(window) for window in find(self.cohort, Window)) and not self.listed
        if (self.follows or ahead) and developed and all(self._is_behind(e, named_first=False) for e in free):
            return developed[-1]  # "those with diabetes who developed kidney disease"
        free = [e for e in free if e.topics[0].domain == self.design.index] or free
        # In a list of criteria, the index is what the others hang from.
        named = {window.anchor.events.topics for window in find(self.cohort, Window)} if self.listed else ()
        treated = [e for e in free if e.topics in named and e.topics[0].domain == "drug"]
        dated = [e for e in free if self.listed and e.topics[0].domain == "drug" and e.period and e.period.start]
        if len(dated) == 1 and all(e.plain and e.topics[0].domain == "condition" for e in free if e not in dated):
            treated = treated or dated * any(map(_looks_back, find(self.cohort, Window)))
        if (self.follows or ahead) and any((e.topics, "a") in self.manners for e in free):  # "diabetics with an MI"
            event = max(at for at, e in enumerate(free) if (e.topics, "a") in self.manners)
            free = [e for at, e in enumerate(free) if not self._is_behind(e, named_first=at < event)]
        return index_of(treated or free, follows=self.follows or ahead, dated=not self.listed)

    def _is_behind(self, events: Events, *, named_first: bool) -> bool:
        """Whether it only says who the patients are, beside something that happened to them."""
        domain = events.topics[0].domain
        return events.plain and (
            events.topics in self.states if domain == "condition" else domain == "drug" and named_first
        )

    @property
    def yearly(self) -> bool:
        """Whether the measure follows patients through the calendar years."""
        return isinstance(self.measure, Rate | AnnualPrevalence)

    @property
    def per_entry(self) -> bool:
        """Whether it is a share of stays or visits, not of patients."""
        return isinstance(self.measure, Share) and self.measure.of == "entries"

    @property
    def each_stay(self) -> Anchor | None:
        """What ages and look-backs hang from in a share of stays, each of which has its own."""
        return Anchor(self.index, "any") if self.per_entry and self.index and self.share != "stated" else None

    @property
    def age_years(self) -> set[int]:
        """The calendar years in which the cohort's ages are taken."""
        return {age.at for age in find(self.cohort, Age) if isinstance(age.at, int)}

    @property
    def measured(self) -> Events | None:
        """The measure's own records."""
        m = self.measure
        return m.events if isinstance(m, CountRecords | Summary | Top | Rate | AnnualPrevalence) else None

    @property
    def numerator(self) -> Criterion:
        return self.measure.numerator if isinstance(self.measure, Share) else EVERYONE

    def rewritten(self, change: Callable[[Any], Any]) -> "Draft":
        cohort, measure = rewrite((self.cohort, self.measure), change)
        return replace(self, cohort=cohort, measure=measure)

    def with_measure(self, **changes: Any) -> "Draft":
        return replace(self, measure=replace(self.measure, **changes))
