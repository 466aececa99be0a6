"""Which of several records a time limit is said of."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, TypeGuard

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.events import BASELINE, Reference
from clues_core.cohort.grammar.implied import READMITTED
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.cohort.grammar.visits import is_tie
from clues_core.cohort.plan import is_entry_event
from clues_core.errors import Declined
from clues_core.records.definition import (
    DEATH,
    DISCHARGE,
    AnyOf,
    Criterion,
    Events,
    Has,
    Not,
    OnRecords,
    Period,
    Range,
    Share,
    Topic,
    Window,
    all_of,
    conjuncts,
    find,
    rewrite,
)


def is_undated(item: Criterion) -> bool:
    has = item.item if isinstance(item, Not) else item
    return isinstance(has, Has) and has.events.plain


def main_last(d: Draft, choices: Choices) -> Criterion:
    """The cohort, ordered so that a loose limit goes to what happened, and not to what patients had before."""
    items = conjuncts(d.cohort)
    together = any(window.span == "overlaps" for window in find((d.windows, d.cohort), Window))
    if not (choices.facts and (d.period or d.windows)) or d.listed or together:
        return d.cohort
    anchors = {window.anchor.events.topics for window in d.windows}
    records = [item for item in items if isinstance(item, OnRecords)]
    main: list[Criterion] = [i for i in records if not (_is_background(i, d) or i.events.topics in anchors)]
    lacked: list[Criterion] = [item for item in items if isinstance(item, Not) and is_undated(item)]
    drugs = all(topic.domain == "drug" for topic in find((*main, *lacked), Topic))
    main = main or lacked
    if len(main) != 1 or any(find(main[0], Period)) or (lacked and drugs and main != lacked):
        return d.cohort
    return all_of(*(item for item in items if item != main[0]), main[0])


def _is_background(item: OnRecords, d: Draft) -> bool:
    events = item.events
    earlier = any(w.days and w.days.high in (0, -1) and w.days.low != 0 for w in events.windows)
    entered = d.index and d.index != events and is_entry_event(d.index)
    ill = events.topics[0].domain == "condition" and events.plain and events.topics in d.states
    return ill or bool(earlier and entered)


def either_then(d: Draft, choices: Choices) -> Draft:
    """In "had a stroke or died in 2020", the time is that of both."""

    def change(part: Any) -> Any:
        items = part.items if isinstance(part, AnyOf) and part.at_least == 1 else ()
        records = [item.events for item in items if isinstance(item, Has) and item == Has(item.events)]
        if not records or len(records) < len(items) or all(events.topics != (DEATH,) for events in records):
            return _each_by_then(part, items, d)
        *others, last = records
        timed = Events(last.topics, period=last.period, windows=tuple(w for w in last.windows if w.days))
        if last.plain or last != timed or not all(events.plain for events in others):
            return _each_by_then(part, items, d)
        return Has(replace(last, topics=tuple(topic for events in records for topic in events.topics)))

    return d.rewritten(change) if choices.facts else d


def _each_by_then(whole: Any, items: Sequence[Criterion], d: Draft) -> Any:
    """In "were admitted for a bleed or died within a year", the year is that of each outcome."""
    windows = [w for w in find(items[-1:], Window) if w.days and w.days.low in (0, 1) and w.days.high]
    if len(windows) == 1 and windows[0].days and READMITTED in find(items[:-1], Window):
        said = windows[0].anchor != Reference() and windows[0].anchor.events.topics != (DISCHARGE,)
        bounded = (READMITTED, windows[0]) if said else (replace(READMITTED, days=Range(1, windows[0].days.high)),)

        def change(part: Any) -> Any:
            return (
                replace(part, windows=bounded) if isinstance(part, Events) and part.windows == (READMITTED,) else part
            )

        return rewrite(whole, change)
    timeless = [
        item for item in items[:-1] if not any(w.days for w in find(item, Window)) and not any(find(item, Period))
    ]
    timeless = [item for item in timeless if all(map(is_tie, find(item, Window)))]  # "while taking it" is a time
    timeless = [item for item in timeless if any((e.topics, "did") in d.manners for e in find(item, Events))]
    timeless = [item for item in timeless if not (isinstance(item, Has) and item.events.topics in d.states)]
    if not (windows and timeless) or any((e.topics, "ever") in d.manners for e in find(tuple(timeless), Events)):
        return whole
    if len(windows) > 1 or not all(isinstance(item, Has) for item in items):
        raise Declined("It is unclear which outcomes the time is of. Ask for one at a time.")

    def timed(item: Any) -> Any:
        return replace(item, events=replace(item.events, windows=(*item.events.windows, *windows)))

    return replace(whole, items=tuple(timed(item) if item in timeless else item for item in items))


def both_before(d: Draft, choices: Choices) -> Draft:
    """New users with "a stroke and heart failure in the year before" had both then."""
    index = d.index
    if not (choices.facts and d.conjoined and index and is_entry_event(index)) or d.listed:
        return d

    def spread(criterion: Criterion) -> Criterion:
        items = list(conjuncts(criterion))
        for at in reversed(range(len(items) - 1)):
            one, last = items[at : at + 2]
            if not (isinstance(one, Has) and isinstance(last, Has) and one.events.plain and one.events != index):
                continue
            windows, topics = last.events.windows, (*one.events.topics, *last.events.topics)
            before = windows and all(_is_before_the_index(window) for window in windows)
            alike = len({topic.domain for topic in topics}) == 1 and (one.events.topics, "ever") not in d.manners
            alike = alike and ((one.events.topics, "a") in d.manners) >= ((last.events.topics, "a") in d.manners)
            if before and alike and choices.pick("scope", open=True) == "each":
                items[at] = replace(one, events=replace(one.events, windows=windows))
        return all_of(*items)

    d = replace(d, cohort=spread(d.cohort))
    return d.with_measure(numerator=spread(d.numerator)) if d.share == "patients" else d


def _is_before_the_index(window: Window) -> bool:
    at, days = window.anchor, window.days
    stated = isinstance(at, Reference) and not (at.events.topics or at.domain or at.optional or at.history)
    return bool(stated and days and days.high in (0, -1) and (days.low or at == BASELINE))


def taken_then(d: Draft, choices: Choices) -> Draft:
    """Those who got "clopidogrel but no aspirin in 2021", or "in the month after PCI", got it then."""
    if not choices.facts or d.listed or choices.lifelong:
        return d
    d = replace(d, cohort=_taken_then(d.cohort, choices))
    asked = isinstance(d.measure, Share) and d.share == "patients"
    return d.with_measure(numerator=_taken_then(d.numerator, choices)) if asked else d


def _taken_then(criterion: Criterion, choices: Choices) -> Criterion:
    items = list(conjuncts(criterion))
    for at, (used, unused) in enumerate(pairwise(items)):
        lacked = [item.item.events for item in (used, unused) if isinstance(item, Not) and _is_of_visits(item.item)]
        if len(lacked) == 2 and lacked[0].plain and not lacked[1].plain and choices.pick("scope", open=True) == "each":
            timed = tuple(window for window in lacked[1].windows if window.days)  # "no stay and no ER visit in 2020"
            items[at] = Not(Has(replace(lacked[0], period=lacked[1].period, windows=timed)))
        if not (isinstance(used, Has) and used.events.plain and isinstance(unused, Not) and type(unused.item) is Has):
            continue
        events, then = used.events, unused.item.events
        after = tuple(w for w in then.windows if w.days and w.days.low == 0 and w.days.high and _is_another(w))
        kin = any(choices.facts and choices.facts.holds(a, b) for a in events.topics for b in then.topics)
        drugs = all(topic.domain == "drug" for topic in (*events.topics, *then.topics)) and not kin
        visits = _is_of_visits(used) and _is_of_visits(unused.item) and events.topics != then.topics
        if (
            (drugs or visits)
            and (after or (then.period and then.period.start))
            and choices.pick("scope", open=True) == "each"
        ):
            choices.made.pop("current_use", None)
            items[at] = replace(used, events=replace(events, period=then.period, windows=after))
    return all_of(*items)


def _is_of_visits(item: Criterion) -> TypeGuard[Has]:
    return isinstance(item, Has) and item == Has(item.events) and item.events.topics[0].domain == "visit"


def _is_another(window: Window) -> bool:
    return any(topic.domain != "drug" for topic in window.anchor.events.topics)
