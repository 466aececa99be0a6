"""What the blocks of a question have said so far, before its references are settled."""

from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from clues_core.cohort.grammar.population import Population
from clues_core.cohort.grammar.topics import Topics
from clues_core.records.definition import Anchor, Criterion, Measure, Period, Rate, Stratum, When, Window

# How a share was asked for, which decides its denominator and what a period means.
ShareKind = Literal["", "stated", "patients", "event", "risk", "cumulative", "prevalence", "point", "lifetime"]


@dataclass(frozen=True)
class Design:
    """What remarks say of how patients are followed. No topics stand for whichever are meant."""

    censoring: str = ""  # "any", or what a death is: "competing" or "censoring"
    each_time: bool = False  # times at risk are to be shown apart, and not as whichever ends first
    grace: int = 0  # days at risk after a drug has run out
    episodes: tuple[Topics, int | None] | None = None  # what can recur, and after how many clean days
    first: Topics | None = None  # of which only the first record counts
    switch: int | None = None  # the most days from the end of one drug to the start of the next
    unit: str = ""  # in which a length of time is given
    same_day: bool = False
    without_day_0: bool = False
    start: str = ""  # of time at risk: the "next day", "late", or once patients "qualify"
    until: str = ""  # time at risk ends at the "outcome", or at that "diagnosis"
    as_assigned: bool = False  # and not where treatment does
    index: str = ""  # the domain of the record that patients enter on, once each
    index_topics: Topics = ()  # where that record is named
    censors: tuple[Topics, ...] = ()  # a record of any ends time at risk
    last_day: date | None = None  # of time at risk
    survivors: bool = False  # stays that end in death are left out


@dataclass
class Sketch:
    measure: Measure | None = None
    share: ShareKind = ""
    rate: Rate | None = None  # what a "rate of" that was taken as a share is, if person-years follow
    cohort: list[Criterion] = field(default_factory=list)
    groups: list[Stratum] = field(default_factory=list)
    lines: list[tuple[str, Criterion]] = field(default_factory=list)  # those of the cohort that are items of a list
    # Limits that stand apart from any record, and so belong to the measure.
    period: Period | None = None
    period_first: bool = False  # it stood before all records
    conjoined: bool = False  # some “and” joins what it could be said of
    windows: list[Window] = field(default_factory=list)
    age_at: When | None = None
    age_day: date | None = None
    yearly_day: str = ""  # on which a prevalence is taken
    moment: Anchor | None = None  # at which a condition is present, as in "asthma at the time of their stroke"
    states: tuple[Topics, ...] = ()  # what patients are said to have or take, with no word for a record
    onsets: tuple[Topics, ...] = ()  # and those that they are said to get
    manners: tuple[tuple[Topics, str], ...] = ()  # see the cursor's context
    state_day: date | None = None
    all_along: bool = False  # "living with" it, or having it "during" a time
    ends: list[str] = field(default_factory=list)  # of time at risk, as options of that decision
    periods_as_recorded: bool = False
    washout: int | None = None
    gap: int | None = None  # after which a drug counts as stopped
    design: Design = Design()
    change: bool = False
    trend: bool = False  # asks for the measure in each year
    observed_only: bool | None = None

    def among(self, found: Population) -> None:
        self.cohort.append(found.criterion)
        self.groups += found.groups
