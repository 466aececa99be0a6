"""What a question says, with its references settled, before one of its records is made the entry."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from clues_core.cohort.rule_names import Line
from clues_core.records.definition import (
    DEATH,
    EVERYONE,
    Anchor,
    AnnualPrevalence,
    AnyOf,
    CountPatients,
    CountRecords,
    Criterion,
    Events,
    Exit,
    Figure,
    Has,
    Measure,
    Node,
    OnRecords,
    Rate,
    Stratum,
    Summary,
    Survival,
    Top,
    conjuncts,
)

CLEAN_ONLY = "ignore those that end before they start or start after death"
FIGURES: dict[Figure, str] = {"count": "the number of ", "last": "the last value of ", "any": ""}  # of a covariate


@dataclass(frozen=True)
class Plan(Node):
    """A definition in flat form: one criterion for the cohort, and every date an anchor that names its record."""

    measure: Measure = CountPatients()
    cohort: Criterion = EVERYONE
    strata: tuple[Stratum, ...] = ()
    change: bool = False
    observed_only: bool = False
    periods_as_recorded: bool = False
    # These two need an entry, and are given to the one that the measure starts at.
    exit: Exit | None = None
    qualified: bool = False
    lines: tuple[Line, ...] = field(default=(), compare=False)


def required_records(criterion: Criterion) -> list[Events]:
    """The records that every patient who meets the criterion has, in the order of the text."""
    found = []
    for item in conjuncts(criterion):
        if isinstance(item, OnRecords):
            found.append(item.events)
        elif isinstance(item, AnyOf):
            options = [o.events for o in item.items if isinstance(o, Has) and o.events.plain]
            if len(options) == len(item.items) and all(t.name or t.codes for e in options for t in e.topics):
                found.append(Events(tuple(topic for option in options for topic in option.topics)))
    return found


def takes_time(criterion: Criterion) -> bool:
    """Whether patients meet it only with a second record, or after a length of exposure."""
    return any(
        bool(getattr(item, "days", 0))
        or (isinstance(item, Has) and (item.count.low or 0) > 1 and not any(w.days for w in item.events.windows))
        for item in conjuncts(criterion)
    )


def dating_records(measure: Measure) -> Events | None:
    """The measure's own records, where a breakdown is taken at each of them."""
    apart = isinstance(measure, Summary) and (measure.at or measure.combines)
    return measure.events if isinstance(measure, CountRecords | Summary) and not apart else None


def with_outcome(measure: Measure, events: Events) -> Measure:
    """A measure of other records. One that takes none stays as it is."""
    if isinstance(measure, Survival):
        return replace(measure, outcome=events)
    return replace(measure, events=events) if isinstance(measure, Rate | AnnualPrevalence | Summary | Top) else measure


def normal(anchor: Anchor) -> Anchor:
    """One form for one meaning: a patient has a single first record and a single death."""
    events = anchor.events
    if events == Events(events.topics, events.value, first=True):
        return Anchor(replace(events, first=False))
    return Anchor(events, "first" if events.first or events.topics == (DEATH,) else anchor.which)


def is_entry_event(events: Events) -> bool:
    """What patients started, underwent, were admitted for or were newly diagnosed with."""
    domains = {topic.domain for topic in events.topics}
    stay = all(topic.domain == "visit" and topic.name in ("inpatient", "emergency") for topic in events.topics)
    return (
        stay
        or domains == {"procedure"}
        or (DEATH not in events.topics and (events.first or events.washout is not None))
    )


def index_of(required: Sequence[Events], *, follows: bool, dated: bool = False) -> Events | None:
    """The record that patients enter on, which need not be the first one named. With `dated`, a period tells."""

    def rank(events: Events) -> int:
        domain = events.topics[0].domain
        if domain == "cohort":
            return 0
        if is_entry_event(events):
            return 1 if domain == "drug" else 2 if domain != "condition" else 3
        if domain == "drug" and follows:
            return 4
        return 5 if dated and events.period and events.period.start else 6 + (domain == "observation")

    return min((events for events in required if events.topics != (DEATH,)), key=rank, default=None)
