"""Who enters, on which date, under which rules, and until when."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Discriminator, Field

from clues_core.records.definition.attributes import Edge
from clues_core.records.definition.criteria import Adherent, Criterion, Exposed, Fits, Has, all_of
from clues_core.records.definition.events import INDEX, OUTER, QUALIFIED, Anchor, Events, Index, nested_faults
from clues_core.records.definition.limits import Period
from clues_core.records.definition.node import Days, Name, Node, find

Pick = Literal["first", "last", "all"]


@dataclass(frozen=True)
class Entry(Node):
    """The records that let a patient in. The date of one is an index."""

    events: Annotated[tuple[Events, ...], Field(min_length=1)]
    which: Pick = "first"
    # With either, a record lets a patient in only inside an observation period, and `which` picks among those.
    observed_before: Days | None = None
    observed_after: Days | None = None
    having: Criterion | None = None  # in ATLAS: `which` picks among the records that meet this, as the outer index
    kind: Literal["entry"] = "entry"

    @property
    def atlas(self) -> bool:
        """Whether the cohort is built as ATLAS builds one: on the periods as recorded, and past a death."""
        return self.observed and all(events.atlas for events in self.events)

    @property
    def observed(self) -> bool:
        return self.observed_before is not None or self.observed_after is not None

    def faults(self) -> Iterator[str]:
        if {INDEX, QUALIFIED} & {*find(self.events, Index)}:
            yield "the entry sets the index, so it cannot refer to it"
        if self.having and not self.atlas:
            yield "“having” needs records that are read as in ATLAS, and observed days"
        yield from nested_faults(self.having)


@dataclass(frozen=True)
class Rule(Node):
    """All rules are tested on the same entry."""

    criterion: Criterion
    name: Name = ""
    kind: Literal["rule"] = "rule"


@dataclass(frozen=True)
class ObservationEnd(Node):
    kind: Literal["observation-end"] = "observation-end"


@dataclass(frozen=True)
class FixedTime(Node):
    days: Days
    entry_date: Edge = "start"
    kind: Literal["fixed-time"] = "fixed-time"


@dataclass(frozen=True)
class ExposureEnd(Node):
    """The end of the episode in which the index falls, and `days` more. An episode bridges `gap` days.

    Where the index falls in no episode, this sets no end.
    """

    events: Events
    gap: Days
    days: Days = 0
    kind: Literal["exposure-end"] = "exposure-end"


@dataclass(frozen=True)
class Exit(Node):
    """The earliest of `end`, a censoring record from the index on, and the end of the index's observation period."""

    end: Annotated[ObservationEnd | FixedTime | ExposureEnd, Discriminator("kind")] = ObservationEnd()
    censors: tuple[Events, ...] = ()
    merge_gap: Days = 0  # an entry at most this many days after an exit continues that stay in the cohort
    period: Period | None = None  # stays are cut to it, after they are merged
    kind: Literal["exit"] = "exit"

    def faults(self) -> Iterator[str]:
        if {INDEX, QUALIFIED} & {*find(self, Index)}:
            yield "the records of an exit are already those from the index on, so they cannot refer to it"


@dataclass(frozen=True)
class Cohort(Node):
    """Without an entry, it is everyone who meets the rules. Without an exit, all their observed time is followed."""

    entry: Entry | None = None
    rules: tuple[Rule, ...] = ()
    keep: Pick = "all"  # of the entries that meet the rules
    exit: Exit | None = None
    name: Name = ""
    until: tuple[Events, ...] = ()  # of a group in a rate: patients are in it only before their first such record
    kind: Literal["cohort"] = "cohort"

    @property
    def criterion(self) -> Criterion:
        return all_of(*(rule.criterion for rule in self.rules))

    @property
    def repeats(self) -> bool:
        """Whether a patient can have several entries."""
        return self.entry is not None and self.entry.which == self.keep == "all"

    def faults(self) -> Iterator[str]:
        names = [rule.name for rule in self.rules if rule.name]
        if len(set(names)) < len(names):
            yield f"two rules are named “{max(names, key=names.count)}”"
        if self.entry is None and (self.exit or any(find(self.rules, Index))):
            yield "an index and an exit need an entry"
        if any(index.qualified for index in find(self.rules, Index)):
            yield "the day of qualifying follows from the rules, so only the measure can refer to it"
        if self.keep != "all" and not (self.entry and self.entry.which == "all"):
            yield "“keep” chooses among several entries, so the entry must take all records"
        atlas = self.entry is not None and self.entry.atlas
        cut_at_the_start = self.exit and self.exit.period and self.exit.period.start
        if not atlas and (any(fits.at != OUTER for fits in find(self.rules, Fits)) or cut_at_the_start):
            yield "“fits” and a start to the period of an exit need an entry that is read as in ATLAS"
        if self.entry and (self.entry.which == "all" or atlas):
            for number, rule in enumerate(self.rules):
                yield from (f"rules[{number}]: {fault}" for fault in per_entry_faults(rule.criterion))


def per_entry_faults(criterion: Criterion) -> Iterator[str]:
    """What cannot be tested on each of a patient's several entries."""
    indirect = [*find(criterion, Anchor), *find(criterion, Exposed), *find(criterion, Adherent)]
    if any(find((*indirect, *(has for has in find(criterion, Has) if has.within)), Index)):
        yield (
            "with several entries, the index can date an age, observed time and a count of records, but not an anchor, "
            "an exposure, an adherence or records close together. Let patients enter on their first or last record"
        )
