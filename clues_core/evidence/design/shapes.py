"""The parts of a definition that the checks look for, and the changes that several of them make."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from clues_core.cohort.entry import simplified
from clues_core.cohort.plan import required_records
from clues_core.records.definition import (
    DEATH,
    INDEX,
    All,
    Anchor,
    AnyOf,
    Criterion,
    Dated,
    Definition,
    Events,
    Has,
    Index,
    Not,
    Observed,
    Range,
    Risk,
    Rule,
    Share,
    Survival,
    Topic,
    Window,
    all_of,
    any_of,
    find,
    negate,
)


def tests(criterion: Criterion, *, present: bool = True) -> Iterator[tuple[Has, bool]]:
    """Each test of records, and whether it asks for them to be there."""
    match simplified(criterion):
        case Has() as has:
            yield has, present
        case Not(item):
            yield from tests(item, present=not present)
        case All(items) | AnyOf(items):
            yield from (found for item in items for found in tests(item, present=present))


def numerator_tests(d: Definition) -> list[tuple[Has, bool]]:
    return list(tests(d.measure.numerator)) if isinstance(d.measure, Share) else []


def ahead(window: Window) -> bool:
    return window.days is not None and window.days.low is not None and window.days.low >= 0 and window.days.high != 0


def behind(window: Window) -> bool:
    return window.days is not None and window.days.high is not None and window.days.high <= 0 and window.days.low != 0


def topics_at(d: Definition, anchor: Dated) -> set[Topic]:
    records = d.cohort.entry.events if d.cohort.entry and isinstance(anchor, Index) else (anchor.events,)
    return {topic for events in records for topic in events.topics}


def everyone_has(d: Definition, anchor: Dated) -> bool:
    entry = d.cohort.entry
    return isinstance(anchor, Index) or anchor.events in (
        *required_records(d.cohort.criterion),
        *(entry.events if entry else ()),
    )


def for_rules(anchor: Dated) -> Dated:
    """A rule cannot refer to the day of qualifying."""
    return INDEX if isinstance(anchor, Index) else anchor


def outcome_of(d: Definition) -> tuple[Events, Window] | None:
    """What a risk is of, and its time at risk."""
    if isinstance(d.measure, Risk | Survival):
        return d.measure.outcome, Window(d.measure.start, Range(1, d.measure.days))
    found = [has.events for has, present in numerator_tests(d) if present and any(map(ahead, has.events.windows))]
    if not found or any(events.windows != found[0].windows[:1] for events in found):
        return None
    topics = tuple(dict.fromkeys(topic for events in found for topic in events.topics))
    return replace(found[0], topics=topics, windows=()), found[0].windows[0]


def is_observed(d: Definition, anchor: Dated, *, before: int = 0, after: int = 0) -> bool:
    """Whether the definition already asks for that much observed time."""
    said = [
        (seen.before, seen.after) for seen in find((d.cohort, d.measure), Observed) if seen.anchor == for_rules(anchor)
    ]
    entry = d.cohort.entry
    if entry and isinstance(anchor, Index):
        said.append((entry.observed_before or 0, entry.observed_after or 0))
    records = entry.events if entry and isinstance(anchor, Index) else (anchor.events,)
    said.append((min(events.washout or 0 for events in records), 0))
    return any(earlier >= before and later >= after for earlier, later in said)


def observed(d: Definition, anchor: Dated, *, before: int = 0, after: int = 0, deaths: bool = False) -> Criterion:
    """With `deaths`, a death also completes the time after. A patient without the anchor has no such time to lack."""
    anchor = for_rules(anchor)
    ways: list[Criterion] = [Observed(anchor, before, after)]
    if deaths:
        ways.append(Has(Events((DEATH,), windows=(Window(anchor, Range(0, after)),))))
    if isinstance(anchor, Anchor) and not everyone_has(d, anchor):
        ways.append(Not(Has(anchor.events)))
    return any_of(*ways)


def requiring(d: Definition, *criteria: Criterion) -> Definition:
    rules = (*d.cohort.rules, *(Rule(criterion) for criterion in dict.fromkeys(criteria)))
    return d.replace(cohort=replace(d.cohort, rules=rules))


def failing(d: Definition, criteria: Sequence[Criterion], words: str) -> dict[str, Definition]:
    """How many of the cohort do not meet them all. With several dates each, that is no plain number of patients."""
    if d.cohort.repeats or any(anchor.which == "any" for anchor in find(tuple(criteria), Anchor)):
        return {}
    measure = Share(negate(all_of(*criteria)))
    return {words: d.replace(cohort=replace(d.cohort, exit=None), measure=measure, strata=(), change=False)}
