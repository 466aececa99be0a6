"""To have an illness in a period or at an age is a state, which need not be recorded then."""

from dataclasses import replace
from datetime import date
from typing import Any

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.cohort.plan import required_records
from clues_core.records.definition import (
    Anchor,
    CountRecords,
    Enrolled,
    Events,
    Has,
    Period,
    Range,
    Top,
    Window,
    all_of,
    conjuncts,
    find,
    rewrite,
)
from clues_core.records.definition.measures import PERSONAL

_THERE = "(were|are) there|as of|age of <patients> with §condition in §year"


def known_at_that_age(d: Draft, choices: Choices) -> Draft:
    """ "Women aged 40 in 2020 who had endometriosis" had it by then."""
    years = d.age_years or ({d.age_day.year} if d.age_day else set())
    if not choices.facts or len(years) != 1 or d.follows or d.yearly or d.share not in ("", "patients"):
        return d
    day = d.age_day or date(years.pop(), 12, 31)
    items = (*conjuncts(d.cohort), *conjuncts(d.numerator))
    known = [item for item in items if isinstance(item, Has) and _is_undated_illness(item, d)]
    if d.listed or any((period.end or d.today) > day for period in find(items, Period)):
        return d
    labels = {"by": "Recorded by then", "ever": "Recorded at any time"}
    if not known or day >= d.today or choices.pick("on_the_day", open=True, among=labels) == "ever":
        return d
    cohort, measure = rewrite(
        (d.cohort, d.measure),
        lambda part: Has(Events(part.events.topics, period=Period(None, day))) if part in known else part,
    )
    return replace(d, cohort=cohort, measure=measure)


def _is_undated_illness(has: Has, d: Draft) -> bool:
    """Or a "prior" one, with no other record to be prior to."""
    topics, windows = has.events.topics, has.events.windows
    alone = all(events.topics == topics for events in required_records(d.cohort))
    prior = alone and bool(windows) and all(getattr(window.anchor, "optional", False) for window in windows)
    plain = has == Has(Events(topics, windows=windows if prior else ())) and (prior or topics in (*d.states, *d.onsets))
    dating = any(anchor.events.topics == topics for anchor in find((d.cohort, d.measure, d.strata), Anchor))
    return plain and topics[0].domain == "condition" and not dating


def history_before_each(d: Draft, choices: Choices) -> Draft:
    """For the stays or operations of "patients with a history of" an illness, each of those is the index."""
    measured, required = d.measured, required_records(d.cohort)
    if not (choices.facts and _of_each(d) and measured and measured.topics[0].domain in ("visit", "procedure")):
        return d
    if len(required) != 1 or not any(getattr(window.anchor, "history", False) for window in required[0].windows):
        return d
    (known,) = required
    plain = replace(known, windows=())
    if not plain.plain or known.windows[1:] or Has(known) not in conjuncts(d.cohort) or known.topics == measured.topics:
        return d
    d = replace(d, cohort=rewrite(d.cohort, lambda part: plain if part == known else part))
    if choices.pick("history", open=True) == "ever":
        return d
    return d.with_measure(events=replace(measured, windows=(*measured.windows, Window(Anchor(plain), Range(1)))))


def _of_each(d: Draft) -> bool:
    return isinstance(d.measure, CountRecords) or getattr(d.measure, "quantity", "") == "duration"


def prior_to_each(d: Draft, choices: Choices) -> Draft:
    """Operations "on patients with prior obesity" are those that follow it."""
    required, measured = required_records(d.cohort), d.measured
    values = getattr(d.measure, "quantity", "") == "value" and not (
        choices.beside_the_rest or any(find(measured, Window))
    )
    if not (choices.facts and (_of_each(d) or values) and measured and len(required) == 1):
        return d
    (prior,) = required
    if not prior.windows or not all(getattr(w.anchor, "optional", False) and w.days for w in prior.windows):
        return d
    if Has(prior) not in conjuncts(d.cohort) or any(w.days and w.days.high is None for w in prior.windows):
        return d
    after = Window(Anchor(replace(prior, windows=())), Range(1))
    return d.with_measure(events=replace(measured, windows=(*measured.windows, after)))


def lasting_into_period(d: Draft, choices: Choices) -> Draft:
    """Those who "had heart failure in 2019" can have been diagnosed before it."""
    by_time = any(stratum.by not in (*PERSONAL, "age") for stratum in d.strata)
    if not (facts := choices.facts) or not facts.observed or by_time or d.share not in ("", "patients", "event"):
        return d
    stated = [
        events
        for events in find((d.cohort, d.numerator), Events)
        if (events.topics in d.states or (d.share == "event" and d.numerator == Has(events)))
        and events == Events(events.topics, period=events.period)
        and events.period
        and events.period.start
        and events.period.end
        and events.topics[0].domain == "condition"
        and facts.course(events.topics).chronic
    ]
    periods = {events.period for events in stated}
    shared = any(has.events in stated or has.events.period in periods for has in find(d.numerator, Has))
    asked = any(has.events.plain and has.events.topics[0].domain != "condition" for has in find(d.numerator, Has))
    order = ("carried", "recorded") if d.all_along or shared or asked or choices.says(_THERE) else None
    if len(periods) != 1 or choices.pick("prevalent", open=True, among=order) == "recorded":
        return d
    period = periods.pop() or Period()

    def by_its_end(part: Any) -> Any:
        once = isinstance(part, Has) and part == Has(part.events) and part.events in stated
        return Has(replace(part.events, period=Period(None, period.end))) if once else part

    cohort, measure = rewrite((d.cohort, d.measure), by_its_end)
    return replace(
        d, cohort=cohort if any(find(cohort, Enrolled)) else all_of(cohort, Enrolled(period)), measure=measure
    )


def diagnosed_then(d: Draft, choices: Choices) -> Draft:
    """Who is followed from a chronic illness "diagnosed at 80" or "since 2012" was first diagnosed then."""
    index, facts = d.index, choices.facts
    since = d.listed and index and index.period and not index.period.end and index.topics in d.onsets
    follows = d.follows or since or (isinstance(d.measure, Top) and d.measure.first)
    if (
        not (facts and index and follows and ((index.period and index.period.start) or index.ages))
        or index.topics in d.states
    ):
        return d
    limited = index == Events(index.topics, period=index.period, ages=index.ages)
    if not (limited and Has(index) in conjuncts(d.cohort) and index.topics[0].domain == "condition"):
        return d
    if not facts.course(index.topics).chronic or choices.pick("diagnosed_then", open=True) == "any":
        return d
    first = replace(index, first=True)
    cohort, measure, strata = rewrite((d.cohort, d.measure, d.strata), lambda part: first if part == index else part)
    return replace(d, cohort=cohort, measure=measure, strata=strata)
