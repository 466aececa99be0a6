"""When time at risk starts and ends, and whether an outcome can come again."""

from dataclasses import replace
from datetime import date
from typing import Any

from clues_core.cohort.decisions import CATALOGUE, Choices
from clues_core.cohort.edits import CLEAN_DAYS, exit_for
from clues_core.cohort.grammar.events import Reference
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.cohort.grammar.visits import is_tie
from clues_core.cohort.plan import required_records, takes_time
from clues_core.errors import Declined
from clues_core.records.definition import (
    CALENDAR,
    Age,
    Alive,
    Anchor,
    AnnualPrevalence,
    Born,
    CountPatients,
    Criterion,
    Enrolled,
    Events,
    Exit,
    ExposureEnd,
    FixedTime,
    Has,
    Not,
    Observed,
    Period,
    Range,
    Rate,
    Risk,
    Share,
    Survival,
    Topic,
    Trait,
    Window,
    all_of,
    conjuncts,
    find,
    rewrite,
)

_NO_HORIZON = (
    "With no horizon, this is the plain share over whatever time each patient is seen. For a risk that allows for "
    "that, name a time, as in “the 5-year risk”."
)


def stated_time(d: Draft, _: Choices) -> Draft:
    """A rate's window is its time at risk: "after diagnosis", "in the first year", "while taking it"."""
    if not isinstance(d.measure, Rate):
        return d
    start, ends = d.measure.start, list(d.ends)
    for window in d.windows:
        days, anchor = window.days, window.anchor
        treated = window.span == "inside" and all(topic.domain == "drug" for topic in anchor.events.topics)
        if not treated and not (
            days and days.low is not None and days.low >= 0 and days.high != 0 and window == Window(anchor, days)
        ):
            raise Declined("Time at risk starts at a record, and runs for a time, for a treatment or to the end.")
        if start and start.events.topics and anchor.events.topics not in ((), start.events.topics):
            raise Declined("The question gives two records for time at risk to start at. Keep one.")
        if not (start and start.events.topics):
            start = replace(anchor, said=True) if treated and isinstance(anchor, Reference) else anchor
        if days and days.low and days.low > 1:  # time at risk starts on the day of qualifying
            d = replace(d, cohort=all_of(d.cohort, Observed(start, after=days.low - 1)), qualified=True)
        ends[:0] = ["treatment"] if treated else [str(days.high)] if days and days.high else []
    if "treatment" in ends and isinstance(start, Anchor) and start.which == "any":
        start = replace(start, which="first")
    return replace(d.with_measure(start=start), windows=(), ends=tuple(dict.fromkeys(ends)))


def from_that_day(d: Draft, choices: Choices) -> Draft:
    """Those who are "observed on 1 January 2018" could not have died before it."""
    days = [one.period.start for one in conjuncts(d.cohort) if isinstance(one, Enrolled) and one.period.start]
    if not (choices.facts and isinstance(d.measure, Rate) and len(days) == 1):
        return d
    period, seen = d.measure.period or Period(), Enrolled(Period(days[0], days[0]))
    if period.start or seen not in conjuncts(d.cohort) or (period.end or date.max) < days[0]:
        return d
    return d.with_measure(period=replace(period, start=days[0]))


def next_such(d: Draft, choices: Choices) -> Draft:
    """Nobody with a stroke is at risk of a first one, so the incidence "after a stroke" is that of the next."""
    rate = d.measure
    if not (choices.facts and isinstance(rate, Rate) and rate.events.plain) or rate.recurrent or rate.start is None:
        return d
    if rate.start.events.topics != rate.events.topics or rate.events.topics[0].domain != "condition":
        return d
    return d.with_measure(events=replace(rate.events, windows=(Window(rate.start, Range(1)),)))


def episodes(d: Draft, choices: Choices) -> Draft:
    """An acute outcome can come again. Where it seldom does, a cohort is followed to its first."""
    rate = d.measure
    if not (choices.facts and isinstance(rate, Rate)) or rate.recurrent or d.design.first in ((), rate.events.topics):
        return d
    if d.only_first:
        return d
    if all(topic.domain == "visit" for topic in rate.events.topics) and not (rate.events.first or rate.look_back):
        labels = {"episodes": "Yes, every visit counts", "first": CATALOGUE["recurrence"][1]["first"]}
        return d.with_measure(recurrent=choices.pick("recurrence", open=True, among=labels) == "episodes")
    if not rate.events.plain:
        return d
    course = choices.facts.course(rate.events.topics)
    excluded = any(has.events.topics == rate.events.topics for has in find(tuple(find(d.cohort, Not)), Has))
    if not course.acute or course.records_each == 1 or excluded:
        return d
    first_ever = bool(rate.look_back) or (rate.start is not None and not course.recurs_often)
    labels = CATALOGUE["recurrence"][1] | {"period": "Only each patient's first in the period counts"}
    options = ["first", "episodes"] if first_ever else ["episodes", "first"]
    options += ["period"] * bool(rate.period and rate.period.start and all(s.by not in CALENDAR for s in d.strata))
    picked = choices.pick("recurrence", open=True, among={option: labels[option] for option in options})
    if picked == "period":
        return d.with_measure(events=replace(rate.events, period=rate.period))
    return d if picked == "first" else d.with_measure(recurrent=True, clean=CLEAN_DAYS)


def no_earlier_cases(d: Draft, choices: Choices) -> Draft:
    """Those who already have a chronic illness are not at risk of it."""
    share, facts = d.measure, choices.facts
    new = d.share in ("risk", "cumulative") or any(has.events.topics in d.onsets for has in find(d.numerator, Has))
    window = (share.follow_up or _endless(share)) if isinstance(share, Share) and new else None
    if not (facts and isinstance(share, Share) and isinstance(share.numerator, Has) and window and window.days):
        return d
    topics = share.numerator.events.topics
    said = {topic for events in find(d.cohort, Events) for topic in events.topics}
    if any(t.domain != "condition" or t in said for t in topics) or facts.course(topics).acute:
        return d
    if choices.pick("earlier_cases", open=True) == "in":
        return d
    landmark = max((seen.after for seen in find(d.cohort, Observed) if d.qualified), default=0)
    before = Window(Anchor(window.anchor.events), Range(None, landmark or (-1 if window.days.low == 0 else 0)))
    return replace(d, cohort=all_of(d.cohort, Not(Has(Events(topics, windows=(before,))))))


def new_cases(d: Draft, choices: Choices) -> Draft:
    """Those who "develop" a lasting illness in a year did not have it before."""
    required, facts = required_records(d.cohort), choices.facts
    if not (facts and d.measure == CountPatients() and "onset" in choices.made and len(required) == 1):
        return d
    (events,) = required
    dated = d.period or events.period or any(stratum.by in CALENDAR for stratum in d.strata)
    if (
        events.first
        or events.topics not in d.onsets
        or not (dated and events.topics[0].domain == "condition" and facts.course(events.topics).chronic)
    ):
        return d
    del choices.made["onset"]
    first = choices.pick("onset", open=True, among=("first", "any")) == "first"
    return d.rewritten(lambda part: replace(part, first=first) if part == events else part)


def develops_once(d: Draft, choices: Choices) -> Draft:
    """Nor are they counted among those who "develop" it after some record."""
    facts = choices.facts
    if not (facts and isinstance(d.measure, CountPatients) and "onset" in choices.made):
        return d

    def change(part: Any) -> Any:
        if not (isinstance(part, Has) and part == Has(part.events) and part.events.topics in d.onsets):
            return part
        events = part.events
        ahead = (w for w in events.windows if w.days and w.days.low is not None and w.days.low >= 0)
        later = any(w.anchor.events.topics != events.topics for w in ahead)
        ill = later and events.topics[0].domain == "condition"
        if events.first or not (ill and facts.course(events.topics).chronic):
            return part
        choices.made.pop("onset", None)
        return Has(replace(events, first=choices.pick("onset", open=True, among=("first", "any")) == "first"))

    return replace(d, cohort=all_of(*map(change, conjuncts(d.cohort))))


def _endless(share: Share) -> Window | None:
    """The one window of "go on to develop"."""
    windows = share.numerator.events.windows if isinstance(share.numerator, Has) else ()
    return next(
        (w for w in windows if len(windows) == 1 and w.days in (Range(0), Range(1)) and w.anchor.which == "first"), None
    )


def risk_once_qualified(d: Draft, choices: Choices) -> Draft:
    """A horizon that names no start runs from the second diagnosis or illness, or from the end of years on a drug."""
    unsaid = len(d.windows) == 1 and d.windows[0].anchor == Reference() and d.share in ("risk", "cumulative")
    required = required_records(d.cohort)
    both = len(required) > 1 and all(e.plain and e.topics[0].domain == "condition" for e in required)
    acute = [e for e in required if both and choices.facts and choices.facts.course(e.topics).acute]
    if unsaid and len(acute) == 1:  # "diabetics with MI" are followed from the MI
        return replace(d, windows=(replace(d.windows[0], anchor=Reference(acute[0])),))
    later = takes_time(d.cohort) or (both and not acute)
    return replace(d, share="cumulative", qualified=True) if choices.facts and unsaid and later else d


def again_by_a_horizon(d: Draft, _: Choices) -> Draft:
    """ "Another within two years" has two windows from one record, and a risk needs them as one."""
    case = d.numerator
    if not (isinstance(case, Has) and d.share in ("risk", "cumulative") and len(case.events.windows) == 2):
        return d
    again, within = case.events.windows
    if again != Window(within.anchor, Range(1)) or not (within.days and within.days.low == 0 and within.days.high):
        return d
    window = replace(within, days=Range(1, within.days.high))
    return d.with_measure(numerator=replace(case, events=replace(case.events, windows=(window,))))


def horizon(share: Share) -> Window | None:
    """What a stay was for is no limit of time."""

    def untied(part: Any) -> Any:
        visit = isinstance(part, Has) and part.events.topics[0].domain == "visit"
        kept = tuple(window for window in part.events.windows if not is_tie(window)) if visit else ()
        return replace(part, events=replace(part.events, windows=kept)) if visit else part

    return replace(share, numerator=untied(share.numerator)).follow_up


def risk_estimate(d: Draft, choices: Choices) -> Draft:
    """A risk by a horizon is a plain share, or is estimated with those who leave early censored."""
    share = d.measure
    window = horizon(share) if isinstance(share, Share) and d.share in ("risk", "cumulative") else None
    if isinstance(share, Share) and d.share in ("risk", "cumulative") and _endless(share):
        choices.notes.append(_NO_HORIZON)
    if not (choices.facts and choices.facts.observed and isinstance(share, Share) and window and window.days):
        return d
    case = share.numerator.events if isinstance(share.numerator, Has) else None
    outcome = case and replace(case, windows=tuple(filter(is_tie, case.windows)))
    plain = share.per == 100 and share.of == "patients" and all(s.by != "years-since" for s in d.strata)
    if not (outcome and plain and window.days.high and (window.days.low or 0) <= 1) or outcome.period or d.change:
        return d
    if any(isinstance(stratum.at, Anchor) and stratum.at.which == "any" for stratum in d.strata):
        return d
    order = ("cumulative", "share") if d.share == "cumulative" else None
    if choices.pick("risk_estimate", open=True, among=order[:1] if order and d.qualified else order) == "share":
        return d
    return replace(d, measure=Risk(window.anchor, outcome, window.days.high), start_said=True)


def end_of_time(d: Draft, choices: Choices) -> Draft:
    start = d.measure.start if isinstance(d.measure, Rate | Risk | Survival) else None
    if start is None or not (d.ends or (choices.facts and choices.facts.observed)):
        if d.ends and set(d.ends) != {"period"}:
            raise Declined("Time at risk needs a record to start at, as in “among new users of warfarin”.")
        return d
    drug = all(topic.domain == "drug" for topic in start.events.topics)
    if "treatment" in d.ends and not drug:
        raise Declined("Time on treatment starts with a drug. Name it, as in “among new users of warfarin”.")
    returns = bool(choices.facts and choices.facts.returns)
    days = [int(end) for end in d.ends if end.isdigit()]
    if len(days) == 1 and set(d.ends) == {str(days[0]), "treatment"} and not d.design.each_time:  # whichever is first
        stop = Events(start.events.topics, stopped=int(choices.pick("gap", open=True)) if d.gap is None else d.gap)
        return replace(d, exit=Exit(FixedTime(days[0]), censors=(stop,)))
    if d.ends:
        labels = {end: f"The first {end} days" for end in d.ends if end.isdigit()}
        labels |= {"period": "All follow-up", "treatment": "On treatment"}
        end = choices.pick("time_at_risk", open=True, among={e: labels[e] for e in d.ends}) if d.ends[1:] else d.ends[0]
        end = "all" if end == "period" and returns else end
    else:
        rate, treated = isinstance(d.measure, Rate), drug and not d.design.as_assigned
        # A patient can qualify in a later observation period than the entry's.
        whole = ["all", "period"] if d.qualified else ["period", "all"]
        options = [*whole[: 1 + returns], *["365"] * (rate and not d.qualified), *["treatment"] * treated, *whole]
        end = choices.pick("time_at_risk", open=rate and (treated or returns), among=list(dict.fromkeys(options)))
    exit = Exit(FixedTime(int(end))) if end.isdigit() else exit_for(end, start.events.topics)
    if exit and isinstance(exit.end, ExposureEnd):
        exit = Exit(replace(exit.end, gap=exit.end.gap if d.gap is None else d.gap, days=d.design.grace))
    return replace(d, exit=exit)


def start_when_qualified(d: Draft, choices: Choices) -> Draft:
    """Nobody could have had the outcome on the way to a second diagnosis, or they might not be in the cohort."""
    if not (choices.facts and isinstance(d.measure, Rate | Risk | Survival) and d.measure.start) or d.start_said:
        return d
    start = d.measure.start
    return replace(d, qualified=d.qualified or any(met_later(item, start.events) for item in conjuncts(d.cohort)))


def met_later(item: Criterion, index: Events) -> bool:
    if isinstance(item, Trait | Age | Born | Alive | Enrolled):
        return False
    if isinstance(item, Observed):
        return item.anchor is not None and item.after > 0
    if isinstance(item, Not):
        return isinstance(item.item, Has) and any(w.days and (w.days.high or 0) > 0 for w in item.item.events.windows)
    if not isinstance(item, Has):
        return True
    before = any(w.days and w.days.high is not None and w.days.high <= 0 for w in item.events.windows)
    again = item.events != index and any(w.days and (w.days.low or 0) > 0 for w in item.events.windows)
    return not before and (again or item.count != Range(1) or item.events.topics != index.topics)


def lasting(d: Draft, choices: Choices) -> Draft:
    """A condition without an end date is over the next day if it is acute, and otherwise goes on."""
    parts = (d.cohort, d.measure, d.strata)
    read = [e for e in find(parts, Events) if e.ongoing or any(w.span in ("covers", "overlaps") for w in e.windows)]
    read += [w.anchor.events for w in find(parts, Window) if w.span in ("inside", "overlaps")]
    if isinstance(d.measure, AnnualPrevalence) and d.measure.day and not d.measure.carried:
        read.append(d.measure.events)
    facts = choices.facts
    conditions = {t for events in read for t in events.topics if t.is_set and t.domain == "condition" and not t.acute}
    acute = {t for t in conditions if facts and facts.course((t,)).acute and facts.course((t,)).open_ended}
    if not acute or choices.pick("no_end", open=True) == "goes-on":
        return d

    def marked(part: Any) -> Any:
        return replace(part, acute=True) if isinstance(part, Topic) and part in acute else part

    cohort, measure, strata = rewrite(parts, marked)
    return replace(d, cohort=cohort, measure=measure, strata=strata)


def no_present_tense(d: Draft, choices: Choices) -> Draft:
    """Nobody who asks for a rate among those "taking" a drug means those who take it on the last day of the data."""
    if d.follows and (made := choices.made.get("current_use")):
        choices.made["current_use"] = made.replace(open=False)
    return d
