"""Washouts, periods and windows that stand apart from any record, and the records that they go to."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.events import Reference
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.cohort.grammar.passes.references import limited
from clues_core.cohort.grammar.passes.scope import is_undated, main_last
from clues_core.cohort.grammar.unread import Undated
from clues_core.cohort.plan import required_records
from clues_core.errors import Declined
from clues_core.records.definition import (
    CALENDAR,
    DEATH,
    Adherent,
    Age,
    AnnualPrevalence,
    CountRecords,
    Criterion,
    Enrolled,
    Events,
    Has,
    Not,
    OnRecords,
    Period,
    Range,
    Rate,
    Share,
    Survival,
    Top,
    Topic,
    Window,
    all_of,
    conjuncts,
    find,
    negate,
    rewrite,
)


def place_washout(d: Draft, choices: Choices) -> Draft:
    """A washout is that of the new users. Without any, it delays the time at risk of an incidence."""
    new = [events for events in required_records(d.cohort) if events.first or events.washout is not None]
    days = d.washout
    if days is not None and not new and d.follows and d.index and d.index.topics[0].domain == "drug":
        drug = d.index
        parts = rewrite((d.cohort, d.measure, d.windows), lambda p: replace(p, washout=days) if p == drug else p)
        return replace(d, cohort=parts[0], measure=parts[1], windows=parts[2], washout=None)
    if isinstance(d.measure, Rate) and not d.measure.recurrent:
        d = replace(d, measure=_with_look_back(d.measure, None if new else days, choices))
        days = days if new else None
    if days is None:
        return replace(d, washout=None)
    if len(new) != 1:
        raise Declined("It is unclear what the washout applies to. Say “new users of … with a 365-day washout”.")
    cohort = rewrite(d.cohort, lambda part: replace(part, first=False, washout=days) if part == new[0] else part)
    return replace(d, cohort=cohort, washout=None)


def washout_as_ruled_out(d: Draft, choices: Choices) -> Draft:
    """New users "with no A or B in the prior 180 days" have that washout, and not the usual one too."""
    new = [events for events in required_records(d.cohort) if events.washout is not None]
    if not (choices.facts and len(new) == 1 and "washout" in choices.made) or "washout" in choices.given:
        return d
    lacked = [item.item.events for item in conjuncts(d.cohort) if isinstance(item, Not) and isinstance(item.item, Has)]
    lacked = [events for events in lacked if all(topic.is_set and topic.domain == "drug" for topic in events.topics)]
    facts, drugs = choices.facts, new[0].topics
    held = [e for e in lacked if all(t in e.topics or any(facts.contains(k, t) for k in e.topics) for t in drugs)]
    own = [events.windows[0].days for events in held if len(events.windows) == 1]
    days = next((-span.low for span in own if span and span.low and span.high in (0, -1)), None)
    if days is None:
        return d
    del choices.made["washout"]
    parts = rewrite((d.cohort, d.measure, d.windows), lambda p: replace(p, washout=days) if p == new[0] else p)
    return replace(d, cohort=parts[0], measure=parts[1], windows=parts[2])


def _with_look_back(rate: Rate, stated: int | None, choices: Choices) -> Rate:
    days = next((d for d in (rate.events.washout, stated) if d is not None), None)
    days = (rate.look_back or int(choices.pick("look_back"))) if days is None else days
    first = rate.events.first and not days  # after a look-back it goes without saying
    return replace(rate, events=replace(rate.events, first=first, washout=None), look_back=days)


def rate_in_its_year(d: Draft, choices: Choices) -> Draft:
    """The death rate "of men aged 70 in 2016" is that of 2016."""
    years = d.age_years
    rate = isinstance(d.measure, Rate) and not d.measure.period
    listed = isinstance(d.measure, Top | CountRecords) and d.measure.events.plain
    died = d.numerator == Has(Events((DEATH,)))
    if not (choices.facts and len(years) == 1 and (rate or listed or died)) or d.period:
        return d
    year = years.pop()
    if d.age_day or d.windows or any(stratum.by == "year" for stratum in d.strata):
        return d
    cohort = rewrite(d.cohort, lambda part: replace(part, at="yearly") if rate and isinstance(part, Age) else part)
    return replace(d, cohort=cohort, period=Period(date(year, 1, 1), date(year, 12, 31)))


def ages_at_risk(d: Draft, choices: Choices) -> Draft:
    """The incidence "at ages 20 to 44" is over the time lived at those ages."""
    rate = d.measure
    if not (choices.facts and isinstance(rate, Rate) and rate.events.ages):
        return d
    d = replace(d, cohort=all_of(d.cohort, Age(rate.events.ages, "yearly")))
    return d.with_measure(events=replace(rate.events, ages=()))


def limit_rate(d: Draft, choices: Choices) -> Draft:
    if not isinstance(d.measure, Rate | AnnualPrevalence):
        return d
    if d.period and d.measure.period:
        raise Declined("The question gives two periods. Keep one.")
    seen = [item.period for item in conjuncts(d.cohort) if isinstance(item, Enrolled) and not item.throughout]
    then = choices.facts and len(seen) == 1 and (not d.index or any(stratum.by in CALENDAR for stratum in d.strata))
    period = d.period or d.measure.period or (seen[0] if then else None)
    if choices.facts and not (d.index or (period and period.start)) and (free := _free_on(d)):
        period = Period(free, period.end if period else None)
    d = d.with_measure(period=period)
    if len(d.windows) == 1 and d.windows[0] in (Window(d.windows[0].anchor, Range(n)) for n in (0, 1)):
        d = d.with_measure(start=d.windows[0].anchor)
    elif d.windows:
        raise Declined("An annual prevalence can start at a record (“after diagnosis”), but takes no other window.")
    return replace(d, period=None, windows=())


def _free_on(d: Draft) -> date | None:
    """Those who lack the outcome on a day are at risk from then on."""
    lacked = [one.item.events for one in conjuncts(d.cohort) if isinstance(one, Not) and isinstance(one.item, Has)]
    periods = [events.period for events in lacked if d.measured and events.topics == d.measured.topics]
    return next((period.end for period in periods if period and not period.start), None)


def limit_measure(d: Draft, choices: Choices) -> Draft:
    if isinstance(d.measure, Survival) and any(window.anchor_date == "end" for window in d.windows):
        raise Declined("Survival is counted from the start of a record. For a hospital stay, say “after discharge”.")
    if isinstance(d.measure, Survival) and d.windows and d.measure.start == Reference():
        (window, *others) = d.windows
        if not others and window in (Window(window.anchor, Range(n)) for n in (0, 1)):
            return replace(d.with_measure(start=window.anchor), windows=())
    if isinstance(d.measure, Survival) and d.windows:
        raise Undated("Survival is counted from one record. Name it, as in “survival after their first stroke”.")
    if d.measured is not None:
        d = d.with_measure(events=limited(d.measured, d.period, d.windows))
    elif isinstance(d.measure, Share):
        started = [window for window in d.windows if window.anchor.events.topics or d.index]
        if d.period and choices.facts and any(w.days and w.days.high for w in (*find(d.numerator, Window), *started)):
            raise Undated("It is unclear which record the period is of. Put it right after that record.")
        *asked, last = conjuncts(d.numerator) or (d.numerator,)
        counted_from = {window.anchor.events.topics for window in d.windows}
        if whom := [i for i in asked if choices.facts and is_undated(i) and tuple(find(i, Topic)) in counted_from]:
            # Those who switch "within a year of starting A" are among those who started it.
            d, asked = replace(d, cohort=all_of(*whom, d.cohort)), [item for item in asked if item not in whom]
        if choices.facts and d.period:  # it says when, of all that is asked
            asked = [_limit_last(item, d.period, ()) if is_undated(item) else item for item in asked]
        if choices.facts and d.windows and len({t.domain for t in find((*asked, last), Topic)}) == 1:
            asked = [_limit_last(item, None, d.windows) if is_undated(item) else item for item in asked]
        d = d.with_measure(numerator=_limit_last(all_of(*asked, last), d.period, d.windows))
    else:
        return d
    return replace(d, period=None, windows=())


def limit_cohort(d: Draft, choices: Choices) -> Draft:
    items = conjuncts(d.cohort)
    dated = [item for item in items if isinstance(item, Has) and item.events.plain]
    used = [item for item in items if is_undated(item) and all(t.domain == "drug" for t in find(item, Topic))]
    died = Has(Events((DEATH,)))

    def limited(others: Sequence[Criterion], last: Period | None) -> Draft:
        each = (_limit_last(item, d.period, ()) if item in others else item for item in items)
        cohort = all_of(*each) if others else main_last(d, choices)
        return replace(d, cohort=_limit_last(cohort, last, d.windows), period=None, windows=())

    if choices.facts and d.period and died in items:  # a period belongs to the main verb
        return limited([died], None)
    if choices.facts and d.period and d.period_first and len(used) > 1 and items[-1] in used:  # what was taken then
        return limited(used[:-1], d.period)
    domains = {item.events.topics[0].domain for item in dated}
    alike = choices.facts and d.period_first and d.conjoined and (len(domains) == 1 or "condition" not in domains)
    order = ("each", "last") if alike else ("last", "each")
    if d.period and len(dated) > 1 and choices.pick("scope", open=True, among=order) == "each":
        return limited(dated[:-1], d.period)
    return limited((), d.period)


def _limit_last(criterion: Criterion, period: Period | None, windows: tuple[Window, ...]) -> Criterion:
    """Gives loose limits to the last record that the criterion names."""
    if period is None and not windows:
        return criterion
    items = list(conjuncts(criterion))
    for at in reversed(range(len(items))):
        item = items[at]
        inner = item.item if isinstance(item, Not) else item
        # On "no record in this window" a further limit would let more patients in, not fewer.
        if isinstance(inner, Adherent) or (isinstance(item, Not) and any(find(item, Window))):
            break
        if isinstance(inner, OnRecords):
            inner = replace(inner, events=limited(inner.events, period, windows))
            items[at] = negate(inner) if isinstance(item, Not) else inner
            return all_of(*items)
        if any(find(item, Has)):
            break
    raise Undated("It is unclear what the time limit applies to. Put it right after the record that it limits.")
