"""The definition itself, and what must hold between its parts."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from clues_core.records.base import Record
from clues_core.records.concepts import ConceptSet
from clues_core.records.definition.cohort import Cohort, per_entry_faults
from clues_core.records.definition.covariates import Covariate
from clues_core.records.definition.criteria import Age, conjuncts
from clues_core.records.definition.events import CLINICAL, DEATH, OUTER, QUALIFIED, Anchor, Index, Topic
from clues_core.records.definition.measures import (
    CALENDAR,
    PERSONAL,
    RECORD_COLUMNS,
    AnnualPrevalence,
    Brands,
    CountEntries,
    CountPatients,
    CountRecords,
    Measure,
    Rate,
    Risk,
    Share,
    Stratum,
    Summary,
    Survival,
    Top,
    stopping,
    stops,
)
from clues_core.records.definition.node import Flag, Node, find, rewrite

MAX_DEPTH = 60  # of JSON objects and lists
MAX_VALUES = 300_000
MAX_NODES = 3_000
GROUP_COLUMN = "group_name"  # the first of a result with groups


class Definition(Record):
    """What an interpretation means. It holds all that it refers to, so it runs the same wherever it is opened."""

    model_config = ConfigDict(defer_build=True)

    kind: Literal["definition"] = "definition"
    version: Literal[1] = 1
    cohort: Cohort = Cohort()
    measure: Measure = CountPatients()
    strata: tuple[Stratum, ...] = ()
    change: Flag = False  # add the change from the year before
    observed_only: Flag = False  # ignore records outside the observation periods
    # Observation periods that overlap or adjoin are merged, and person-time ends at death, unless this is set.
    periods_as_recorded: Flag = False
    # Ignore records that end before they start or start after death.
    clean_only: Flag = False
    groups: tuple[Cohort, ...] = ()  # named cohorts that stand side by side, in place of `cohort`
    cohorts: tuple[Cohort, ...] = ()  # those that are used by name; each may use the ones before it
    concept_sets: tuple[ConceptSet, ...] = ()
    # Further rows of Table 1. Without any, the JSON and the repr are those of a released definition.
    covariates: tuple[Covariate, ...] = Field(default=(), max_length=50, repr=False, exclude_if=lambda own: not own)

    def replace(self, **changes: Any) -> Self:
        if all(value is getattr(self, name, ...) for name, value in changes.items()):
            return self
        return type(self)(**(dict(self) | changes))

    def rewritten(self, change: Callable[[Any], Any]) -> Self:
        """With `change` applied to every node of its own cohort and measure. A cohort used by name stays as it is."""
        parts = ("cohort", "groups", "measure", "strata")
        return self.replace(**{name: rewrite(getattr(self, name), change) for name in parts})

    def arms(self) -> tuple[Self, ...]:
        """A definition of its own for each group. Without groups, itself."""
        return tuple(map(self._arm, self.groups)) or (self,)

    def _arm(self, group: Cohort) -> Self:
        """In a rate, a group without an entry is followed from the start of observation."""
        measure = self.measure
        if isinstance(measure, Rate):
            start = None if group.entry is None and isinstance(measure.start, Index) else measure.start
            measure = replace(measure, start=start, until=(*measure.until, *group.until))
        if getattr(measure, "own_drug", False):
            measure = stopping(measure, _own_drugs(group, measure), own_drug=False)
        return self.model_copy(update={"cohort": replace(group, until=()), "measure": measure, "groups": ()})

    def concept_set(self, topic: Topic) -> ConceptSet:
        return next(s for s in self.concept_sets if (s.domain, s.name) == (topic.domain, topic.name))

    @property
    def all_sets(self) -> tuple[ConceptSet, ...]:
        """With those of the covariates. Of two with one name, the answer's is kept, since it may have been edited."""
        sets = (*(own for covariate in self.covariates for own in covariate.concept_sets), *self.concept_sets)
        return tuple({(own.domain, own.name): own for own in sets}.values())

    @model_validator(mode="before")
    @classmethod
    def _bounded(cls, given: Any) -> Any:
        """Before any other check, since those recurse."""
        level, values = [given], 0
        for _ in range(MAX_DEPTH + 1):
            parts = (
                part.values() if isinstance(part, dict) else part for part in level if isinstance(part, dict | list)
            )
            level = [item for items in parts for item in items]
            if (values := values + len(level)) > MAX_VALUES:
                raise ValueError(f"it holds more than {MAX_VALUES:,} values")
        if level:
            raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
        bare = isinstance(given, dict) and "measure" not in given and isinstance(given.get("cohort"), dict)
        return given | {"measure": CountEntries()} if bare and given["cohort"].get("entry") else given

    @model_validator(mode="after")
    def _sound(self) -> Self:
        if sum(1 for _ in find(self, Node)) > MAX_NODES:
            raise ValueError(f"it has more than {MAX_NODES:,} parts")
        names = {group.name for group in self.groups} - {""}
        if self.groups and (self.cohort != Cohort() or len(names) != len(self.groups) or not 1 < len(names) <= 10):
            raise Unsound("groups", "give 2 to 10 groups with names of their own, and no cohort beside them")
        limited = (self.cohort, *self.cohorts, *(() if isinstance(self.measure, Rate) else self.groups))
        if any(cohort.until for cohort in limited):
            raise Unsound("groups", "only a group in a rate takes “until”")
        own = self.measure if getattr(self.measure, "own_drug", False) else None
        if own and not (self.groups and all(_own_drugs(group, own) for group in self.groups)):
            raise Unsound("measure", "to follow each group for its own drug, each must enter on a drug of the outcome")
        if self.groups and isinstance(self.measure, Brands):
            raise Unsound("groups", "a list of brands comes from the vocabulary, so it has no groups of patients")
        for check in (_references, _index, _strata, _time_at_risk, _exit, _counted_once, _stratum_columns):
            for place, fault in (found for arm in self.arms() for found in check(arm)):
                raise Unsound(place, fault)
        return self


class Unsound(ValueError):
    """Parts that do not go together."""

    def __init__(self, place: str, reason: str) -> None:
        super().__init__(f"{place}: {reason}")
        self.reason = reason


Faults = Iterator[tuple[str, str]]


def _unnested(part: Any) -> Any:
    return replace(part, having=None) if getattr(part, "having", None) else part


def _references(d: Definition) -> Faults:
    sets = Counter((s.domain, s.name) for s in d.concept_sets)
    topics = list(find(d, Topic))
    ours = {(topic.domain, topic.name) for topic in topics if not topic.atlas}
    imported = any(topic.atlas for topic in topics)  # ATLAS lets a set be empty
    if OUTER in find(
        rewrite((d.cohort, d.cohorts, d.measure, d.strata), _unnested) if OUTER in find(d, Index) else (), Index
    ):
        yield "cohort", "the outer index has a meaning only inside a “having”"
    for number, own in enumerate(d.concept_sets):
        place = f"concept_sets[{number}]"
        if own.domain not in CLINICAL:
            yield place, f"its domain should be one of: {', '.join(CLINICAL)}"
        if sets[own.domain, own.name] > 1:
            yield place, f"two concept sets are named “{own.name[:80]}”"
        if all(item.excluded for item in own.items) and (not imported or (own.domain, own.name) in ours):
            yield place, "it includes no concept"
        if any(not 0 <= item.concept.id < 2**63 for item in own.items):
            yield place, "a concept id is negative or too large"
    known: set[str] = set()
    users = [(f"cohorts[{number}]", cohort) for number, cohort in enumerate(d.cohorts)]
    for place, user in (*users, ("cohort", d.cohort), ("measure", d.measure), ("strata", d.strata)):
        for topic in find(user, Topic):
            if topic.is_set and (topic.domain, topic.name) not in sets:
                yield place, f"concept_sets has no {topic.domain} set named “{topic.name}”"
            if topic.domain == "cohort" and topic.name not in known:
                yield place, f"no earlier item of cohorts is named “{topic.name}”"
        if isinstance(user, Cohort) and user is not d.cohort:
            if not user.name or user.name in known or not user.entry:
                yield place, "a cohort that is used by name needs an entry, and a name of its own"
            known.add(user.name)


def _index(d: Definition) -> Faults:
    measure = d.measure
    of_entries = isinstance(measure, CountEntries) or (isinstance(measure, Share) and measure.of == "entries")
    if d.cohort.entry is None and (any(find((measure, d.strata), Index)) or of_entries):
        yield "measure", "it refers to the entry, and the cohort has none"
    if d.cohort.entry is None and any(own.events.windows for own in d.covariates):
        yield "covariates", "a covariate of Table 1 looks back from the entry, and the cohort has none"
    if not d.cohort.repeats:
        return
    if QUALIFIED in find((measure, d.strata), Index):
        yield "measure", "with several entries, there is no one day of qualifying. Keep the first or the last"
    if isinstance(measure, AnnualPrevalence) and measure.start == Index():
        yield "measure", "a patient counts from one entry. Keep the first or the last"
    if isinstance(measure, Share):
        yield from (("measure", fault) for fault in per_entry_faults(measure.numerator))
    if any(find(tuple(find((measure, d.strata), Anchor)), Index)):
        yield "measure", "with several entries, an anchor cannot refer to the index. Keep the first or the last"
    if isinstance(measure, Summary) and measure.since and any(find(measure, Index)):
        yield "measure", "with several entries, there is no one change. Keep the first or the last"
    # Two references could each be met by another entry.
    if any(find(getattr(measure, "events", ()), Index)) and len(list(find((measure, d.strata), Index))) > 1:
        yield "measure", "with several entries, it can refer to the index only once. Keep the first or the last"


def _strata(d: Definition) -> Faults:
    measure, by = d.measure, [stratum.by for stratum in d.strata]
    yearly = isinstance(measure, Rate | AnnualPrevalence)
    if len(set(by)) < len(by) or len(by) > 4:
        yield "strata", "break the answer down by at most four different things"
    if isinstance(measure, Top | Brands) and by:
        yield "strata", "a list of concepts cannot be broken down. Ask once for each group"
    if isinstance(measure, Brands) and (d.cohort != Cohort() or d.observed_only):
        yield "measure", "a list of brands comes from the vocabulary, so it cannot be limited to patients or records"
    if yearly and any(kind not in (*PERSONAL, "age", *CALENDAR) for kind in by):
        yield "strata", "a rate can be broken down by the calendar, age, sex, race and ethnicity only"
    if sum(kind in CALENDAR for kind in by) > 1 and yearly:
        yield "strata", "a rate is broken down by one of year, quarter and month"
    if any(stratum.by in CALENDAR and (stratum.at is None) != yearly for stratum in d.strata):
        yield "strata", "a breakdown by the calendar takes “at”, except in a rate or an annual prevalence"
    if isinstance(measure, AnnualPrevalence) and not measure.tally and "year" not in by:
        yield "strata", "an annual prevalence needs a breakdown by year"
    if isinstance(measure, CountEntries) and any(isinstance(s.at, Anchor) for s in d.strata):
        yield "strata", "entries are broken down at the index, not at another record"
    if d.change and (isinstance(measure, Survival) or {"month", "quarter"} & set(by) or "year" not in by):
        yield "change", "the change from year to year needs a count, share, rate or statistic for each year"
    ages = [age for age in find(d, Age) if age.at == "yearly"]
    whole = [item for item in conjuncts(d.cohort.criterion) if item in ages]
    if (ages or "yearly" in [getattr(part, "at", None) for part in (measure, *d.strata)]) and not (
        yearly and len(whole) == len(ages)
    ):
        yield (
            "cohort",
            "an age in each year must hold for the whole population of a rate. Say on which date it is taken",
        )
    if "years-since" in by and not (isinstance(measure, Share) and measure.follow_up and not _on_each_entry(d)):
        yield "strata", "“By year after diagnosis” needs a share with a window, as in “within 5 years after diagnosis”"


def _on_each_entry(d: Definition) -> bool:
    return d.cohort.repeats and any(find(d.measure, Index))


def _own_drugs(group: Cohort, measure: Measure) -> tuple[Topic, ...]:
    entered = dict.fromkeys(topic for events in (group.entry.events if group.entry else ()) for topic in events.topics)
    outcome = stops(measure)
    return tuple(topic for topic in entered if outcome and topic in outcome.topics)


def _time_at_risk(d: Definition) -> Faults:
    measure, cohort = d.measure, d.cohort
    if not isinstance(measure, Survival | Risk | Rate):
        return
    if cohort.exit and not isinstance(measure.start, Index):
        yield "measure", "time at risk that ends at the exit starts at the index"
    dates = [stratum.at for stratum in d.strata]
    outcome = measure.events if isinstance(measure, Rate) else measure.outcome
    # Merged stays do not overlap, so a rate can add up the time of several entries.
    dates += [] if isinstance(measure, Rate) and cohort.exit else [measure.start]
    several = cohort.repeats and any(find((*dates, outcome), Index))
    if several or any(isinstance(at, Anchor) and at.which == "any" for at in dates):
        yield "measure", "follow-up starts at one record for each patient. Ask for their first"


def _exit(d: Definition) -> Faults:
    """A measure that looks past the exit would seem to stop at it."""
    follows = isinstance(d.measure, CountPatients | CountEntries | Rate | Risk | Survival)
    if d.cohort.exit and (not follows or any(stratum.by == "follow-up" for stratum in d.strata)):
        yield (
            "cohort.exit",
            "only a count, a rate, a risk and survival stop at an exit, without a breakdown by follow-up. "
            "Remove the exit, or use the cohort by name and ask for records during a stay in it",
        )


def _counted_once(d: Definition) -> Faults:
    """Patients are counted once in a group. A record or an amount would be repeated for each date that labels it."""
    measure = d.measure
    if not isinstance(measure, CountRecords | Summary):
        return
    quantity = measure.quantity if isinstance(measure, Summary) else "each"
    once = quantity in ("time-to", "records", "covered", "adherence")
    once = once or (isinstance(measure, Summary) and measure.combines)
    own = getattr(measure, "at", None) if measure.events is None else Anchor(measure.events, "any")
    for number, at in enumerate(stratum.at for stratum in d.strata):
        several = isinstance(at, Index) and d.cohort.repeats
        if isinstance(at, Anchor) and at.which == "any":
            several = not (at.events.first or at.events.topics == (DEATH,))
        if several and (at != own or once):
            yield f"strata[{number}]", "a patient can have several such records. Break the answer down by the first"


def _stratum_columns(d: Definition) -> Faults:
    measure = d.measure
    for number, stratum in enumerate(d.strata):
        at, entry = stratum.at, d.cohort.entry
        if stratum.by not in RECORD_COLUMNS or not isinstance(at, Index | Anchor):
            continue
        events = entry.events if entry and isinstance(at, Index) else (at.events,)
        stay = isinstance(measure, CountEntries) or any(t.domain == "cohort" for e in events for t in e.topics)
        merged = isinstance(measure, Summary) and measure.quantity in ("episode", "gap") and measure.events in events
        if merged or (stay and stratum.by != "duration"):
            yield f"strata[{number}]", f"what is merged from several records has no {stratum.by} to break it down by"
