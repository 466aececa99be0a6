"""A date or a period that the whole question is about, and what else is counted from it."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.events import Reference
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.cohort.grammar.passes.one_day import as_of
from clues_core.cohort.grammar.passes.scope import is_undated
from clues_core.cohort.grammar.soundness import is_one_year
from clues_core.cohort.grammar.unread import Undated
from clues_core.cohort.grammar.visits import is_tie
from clues_core.cohort.plan import is_entry_event, required_records
from clues_core.records.definition import (
    CALENDAR,
    DEATH,
    DISCHARGE,
    CountPatients,
    Enrolled,
    Events,
    Has,
    Not,
    Period,
    Range,
    Rate,
    Share,
    Topic,
    Window,
    all_of,
    conjuncts,
    find,
    rewrite,
)

_COUNTED_BACK = {"date": "From the stated date", "index": "From the index date"}


def period_of_entry(d: Draft, choices: Choices) -> Draft:
    """Those who "died within 30 days in 2019" entered in 2019, or the entrants of earlier years would dilute them."""
    case, facts = d.numerator, choices.facts
    if not (facts and isinstance(d.measure, Share) and d.share != "stated" and isinstance(case, Has)) or d.listed:
        return d
    ahead = [w for w in (*case.events.windows, *d.windows) if w.days and w.days.low in (0, 1) and w.days.high]
    period, required = case.events.period or d.period, required_records(d.cohort)
    if not (len(ahead) == 1 and period and period.start) or (case.events.period and d.period):
        return d
    sudden = [e for e in required if is_entry_event(e) or facts.course(e.topics).acute]
    known = [e for e in required if e not in sudden and e.plain and e.topics[0].domain == "condition"]
    readmitted = ahead[0].anchor.events.topics == (DISCHARGE,)
    starts = sudden if readmitted or required[1:] else required
    if len(starts) != 1 or not (readmitted or ahead[0].anchor == Reference()) or any(find(d.cohort, Enrolled)):
        return d
    (start,) = starts
    if (
        start.period
        or not all(map(is_tie, start.windows))
        or set(required) - {start, *known}
        or (readmitted and start.topics[0].domain == "drug")
    ):
        return d
    if choices.pick("period_of", open=True, among=("anchor", "outer")[: 1 + (not d.period)]) == "outer":
        return d
    dated = {e: replace(e, period=Period(None, period.end)) for e in known if period.end}
    dated[start] = replace(start, period=period)
    cohort = rewrite(d.cohort, lambda part: dated.get(part, part) if isinstance(part, Events) else part)
    d = d.with_measure(numerator=replace(case, events=replace(case.events, period=None)))
    return replace(d, cohort=cohort, period=None)


def ill_by_then(d: Draft, choices: Choices) -> Draft:
    """The share of diabetics who had been treated by a day is not out of those diagnosed years later."""
    case, items = d.numerator, conjuncts(d.cohort)
    if not (choices.facts and d.share == "patients" and isinstance(case, Has)) or d.listed:
        return d
    period, topics = case.events.period, case.events.topics
    if not (period and period.end and not period.start and case == Has(Events(topics, period=period))):
        return d
    ill = [i for i in items if is_undated(i) and isinstance(i, Has) and i.events.topics[0].domain == "condition"]
    if not ill or topics[0].domain == "condition" or any(find(d.cohort, Period)):
        return d
    labels = {"index": "By that date", "ever": "At any time"}
    order = reversed(labels) if choices.lifelong else labels
    if choices.pick("known_by", open=True, among={key: labels[key] for key in order}) == "ever":
        return d
    return replace(d, cohort=all_of(*(as_of(i, period.end, d, choices) if i in ill else i for i in items)))


def counted_back(d: Draft, choices: Choices) -> Draft:
    """With no record to enter on, "prior" and "in the previous year" end where the question's own time begins."""
    period = _period(d) if choices.facts and not d.listed and not d.windows else None
    if not (period and period.start) or (d.index and not _is_a_state(d.index, d, period, choices)):
        return d
    if any(stratum.by in CALENDAR for stratum in d.strata):  # each interval would need its own
        return d
    day = period.start if period.start == period.end else None
    last = day or period.start - timedelta(days=1)
    outcomes = {e.topics for e in (*required_records(all_of(d.cohort, d.numerator)), d.measured) if e}

    def change(part: Any) -> Any:
        if not isinstance(part, Events) or part.period or len(part.windows) != 1 or not _looks_back(part.windows[0]):
            return part
        if d.index and choices.pick("lately", open=True, among=_COUNTED_BACK) == "index":
            return part
        low = (part.windows[0].days or Range()).low
        first = None if low is None else last + timedelta(days=low + (not day))
        return replace(part, windows=(), period=Period(first, last))

    def free_by_then(item: Any) -> Any:
        lacked = item.item.events if isinstance(item, Not) and isinstance(item.item, Has) else None
        own = lacked and item == Not(Has(Events(lacked.topics))) and lacked.topics in outcomes and not day
        return Not(Has(Events(lacked.topics, period=Period(None, last)))) if lacked and own else item

    cohort = all_of(*map(free_by_then, conjuncts(rewrite(d.cohort, change))))
    measure = rewrite(d.measure, change) if day else d.measure
    if day and d.period and (cohort, measure) != (d.cohort, d.measure) and d.share in ("", "patients"):
        if DEATH in find((cohort, measure), Topic):
            raise Undated("It is unclear whom the deaths are out of. Give their own dates.")
        known = all_of(*(as_of(item, day, d, choices) if is_undated(item) else item for item in conjuncts(cohort)))
        cohort, d = all_of(known, Enrolled(d.period)), replace(d, period=None)  # the day has served
    return replace(d, cohort=cohort, measure=measure)


def _period(d: Draft) -> Period | None:
    if isinstance(d.measure, Rate):
        return d.period or d.measure.period
    day = d.state_day or d.age_day
    if d.measure == CountPatients():
        return Period(day, day) if day else d.period if d.period and d.period.start == d.period.end else None
    if not isinstance(d.measure, Share) or d.share == "stated":
        return None
    own = {
        events.period
        for events in required_records(d.numerator)
        if not any(w.days for w in events.windows if not _is_unsaid(w))
    }
    return d.period or (own.pop() if len(own) == 1 else None) or (Period(day, day) if day else None)


def _is_a_state(index: Events, d: Draft, period: Period, choices: Choices) -> bool:
    """What patients have on a day, or a lasting illness that they have in one year, whenever it began."""
    if period.start == period.end:
        return index.plain or (index.topics in d.states and index.period in (period, Period(None, period.end)))
    lasts = index.topics[0].domain == "condition" and not (choices.facts and choices.facts.course(index.topics).acute)
    return index.plain and lasts and index.topics in d.states and is_one_year(period)


def _is_unsaid(window: Window) -> bool:
    at = window.anchor
    return isinstance(at, Reference) and not (at.events.topics or at.domain or at.said or at.index)


def _looks_back(window: Window) -> bool:
    return _is_unsaid(window) and bool(window.days and window.days.high in (0, -1) and window.days.low != 0)
