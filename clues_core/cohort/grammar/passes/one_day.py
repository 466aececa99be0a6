"""A question about one day takes what patients have, what they take and how old they are as of that day."""

from dataclasses import replace
from datetime import date
from typing import Any

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.records.definition import (
    DEATH,
    Age,
    Alive,
    Anchor,
    Criterion,
    Enrolled,
    Events,
    Has,
    Not,
    Period,
    Range,
    Share,
    Topic,
    Window,
    all_of,
    conjuncts,
    find,
    negate,
    rewrite,
)


def share_on_a_day(d: Draft, choices: Choices) -> Draft:
    """The share who had an illness on one day is its point prevalence."""
    case = d.numerator
    one_day = d.period and d.period.start == d.period.end and d.share == "patients" and not d.windows
    ill = isinstance(case, Has) and case == Has(Events(case.events.topics)) and case.events.topics in d.states
    return replace(d, share="point") if choices.facts and one_day and ill else d


def as_on_that_day(d: Draft, choices: Choices) -> Draft:
    """What has no date of its own is taken as of the day."""
    day, aged = _the_day(d), getattr(d.measure, "quantity", "") == "age"
    if not (choices.facts and day) or d.follows or d.yearly or d.listed or d.windows or d.measured:
        return d
    items = list(conjuncts(d.cohort))
    undated = [item for item in items if _is_undated(item)]
    if d.period and not (d.share or aged):
        undated = undated[:-1]  # the day goes to the record that is asked about
    items = [as_of(item, day, d, choices) if item in undated else item for item in items]
    known = any(topics[0].domain == "condition" and choices.facts.course(topics).chronic for topics in d.states)
    present = any(isinstance(item, Alive | Enrolled) or DEATH in find(item, Topic) for item in items)
    if choices.facts.observed and known and not present and d.share in ("", "patients"):
        items.append(Enrolled(Period(day, day)))  # or those who had died with it would count
    d = replace(d, cohort=all_of(*items), period=None if aged else d.period)
    dates_ages = (aged or any(find(d.cohort, Age))) and not (d.age_at or d.age_day)
    return replace(d, age_at=day.year, age_day=day) if dates_ages else d


def _the_day(d: Draft) -> date | None:
    days = {events.ongoing for events in find((d.cohort, d.numerator), Events) if events.ongoing != d.today}
    days |= {d.state_day, d.period.end if d.period and d.period.start == d.period.end else None}
    days.discard(None)
    return days.pop() if len(days) == 1 else None


def _is_undated(item: Criterion) -> bool:
    has = item.item if isinstance(item, Not) else item
    if type(has) is not Has or has.events.topics == (DEATH,):
        return False
    return has.events == Events(has.events.topics, first=has.events.first, washout=has.events.washout)


def as_of(item: Criterion, day: date, d: Draft, choices: Choices) -> Criterion:
    (has,) = find(item, Has)
    if has.events.topics in d.states and has.events.topics[0].domain == "drug":
        choices.made.pop("current_use", None)
        dated = replace(has, events=replace(has.events, ongoing=day))
    else:
        dated = replace(has, events=replace(has.events, period=Period(None, day)))
    return negate(dated) if isinstance(item, Not) else dated


def state_on_the_day(d: Draft, choices: Choices) -> Draft:
    """Where the day stood apart: "On 1 May 2019, how many had bronchitis?" asks for no record of that day."""

    def change(part: Any) -> Any:
        if not (isinstance(part, Events) and part.topics and choices.facts):
            return part
        drug, day, state = part.topics[0].domain == "drug", part.period, part.topics in d.states
        if drug and state and [window.days for window in part.windows] == [Range(0, 0)]:
            return replace(part, windows=(replace(part.windows[0], days=None, span="covers"),))
        prior = tuple(window for window in part.windows if getattr(window.anchor, "optional", False))  # "already"
        if not (day and day.start == day.end and part == Events(part.topics, period=day, windows=prior)):
            return part
        if drug and (state or choices.users):
            choices.made.pop("current_use", None)
            return Events(part.topics, ongoing=day.end)
        if part.topics[0].domain != "condition":
            return part
        course = choices.facts.course(part.topics)
        if not (state or (d.period_first and course.chronic)):
            return part
        if choices.pick("on_the_day", open=True, among=None if course.acute else ("by", "ongoing")) == "by":
            return Events(part.topics, period=Period(None, day.end))
        return Events(part.topics, ongoing=day.end)

    def same_day(part: Any) -> Any:
        return change(part) if isinstance(part, Events) and part.windows and not part.period else part

    return replace(d, cohort=rewrite(d.cohort, change), measure=rewrite(d.measure, same_day))


def value_on_the_day(d: Draft, choices: Choices) -> Draft:
    """Few are tested on the very day, so a BMI "on 1 January" is the last by then."""

    def change(part: Any) -> Any:
        if isinstance(part, Anchor) and part.which == "last" and (known := _by_then(part.events, choices)):
            return replace(part, events=known)
        valued = isinstance(part, Events) and part.value and not part.windows and isinstance(d.measure, Share)
        if valued and (known := _by_then(replace(part, value=None), choices)):
            return replace(part, period=None, windows=(Window(Anchor(known, "last"), Range(0, 0)),))
        return part

    return d.rewritten(change) if choices.facts else d


def _by_then(events: Events, choices: Choices) -> Events | None:
    day = events.period
    if not (day and day.start == day.end and events == Events(events.topics, period=day)):
        return None
    last = events.topics[0].domain == "measurement" and choices.pick("value_when", open=True) == "last"
    return replace(events, period=Period(None, day.end)) if last else None
