"""The records that windows are counted from, and the patients who must have them."""

from dataclasses import replace
from typing import Any

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.events import Reference
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.cohort.grammar.passes.references import References
from clues_core.cohort.grammar.visits import is_tie
from clues_core.cohort.plan import required_records
from clues_core.errors import Declined
from clues_core.records.definition import (
    DEATH,
    Adherent,
    Age,
    Anchor,
    CountPatients,
    CountRecords,
    Events,
    Has,
    Not,
    Observed,
    OnRecords,
    Range,
    Share,
    Summary,
    Window,
    all_of,
    conjuncts,
    find,
    rewrite,
)

_TAKERS = {"users": "Those who took the drug", "all": "All of them"}


def settle_windows(d: Draft, choices: Choices) -> Draft:
    horizon, dated = Reference() in find(d.numerator, Reference), getattr(d.measure, "period", None)
    if choices.facts and ((d.age_day and d.follows and horizon) or (d.state_day and d.follows and not dated)):
        raise Declined("The planner counts a window from a record, not from a date. Give the window's own dates.")
    # Only windows may refer to the numerator's records: the denominator's ages must not depend on them.
    hung = [w for w in find(d.cohort, Window) if w.days] + [*find(d.cohort, Age), *find(d.cohort, Observed), *d.strata]
    counts = isinstance(d.measure, CountPatients) and not d.listed and len(hung) == 1
    counts = counts or all((DEATH,) in [e.topics for e in required_records(one)] for one in (d.cohort, d.numerator))
    references = References(required_records(d.cohort) + required_records(d.numerator), choices, d.index, counts=counts)
    # In "what share of those with prior B had A?", B is not before A, or all of them would have A.
    loose = list(find(tuple(required_records(d.cohort)), Reference))
    apart = d.share in ("prevalence", "point", "lifetime") or (loose and all(one.optional for one in loose))
    own = References(required_records(d.cohort), choices, d.index) if choices.facts and apart else references
    d = replace(d, cohort=own.windows(d.cohort))
    if each := d.each_stay:
        first = Anchor(each.events)
        d = replace(d, cohort=rewrite(d.cohort, lambda part: each if part == first else part))
    if isinstance(d.measure, Share):
        return d.with_measure(numerator=references.windows(d.numerator))
    if isinstance(d.measure, CountRecords) and not required_records(d.cohort):
        references = References([d.measure.events], choices, counts=True)
    if isinstance(d.measure, Summary) and d.measure.since:
        d = d.with_measure(since=references.windows(Has(d.measure.since)).events)  # type: ignore[union-attr]
    return d if d.measured is None else d.with_measure(events=references.windows(Has(d.measured)).events)  # type: ignore[union-attr]


def own_last_value(d: Draft, choices: Choices) -> Draft:
    """In "HbA1c above 8 and eGFR below 60 at baseline", each test has its own last value."""

    def change(part: Any) -> Any:
        lab = isinstance(part, Events) and part.topics and part.topics[0].domain == "measurement"
        last = part.windows[0].anchor if lab and [window.days for window in part.windows] == [Range(0, 0)] else None
        if not (
            last and last.which == "last" and last.events.windows and last.events.topics[0].domain == "measurement"
        ):
            return part
        own = replace(last, events=replace(last.events, topics=part.topics))
        return replace(part, windows=(replace(part.windows[0], anchor=own),))

    return d.rewritten(change) if choices.facts else d


def none_at_all(d: Draft, choices: Choices) -> Draft:
    """Those with "no baseline HbA1c" have no last one to date anything."""

    def change(part: Any) -> Any:
        events = part.item.events if isinstance(part, Not) and isinstance(part.item, Has) else None
        last = next((w.anchor for w in events.windows if w.days == Range(0, 0)), None) if events else None
        if not (events and isinstance(last, Anchor) and last.which == "last" and last.events.topics == events.topics):
            return part
        return Not(Has(last.events)) if part == Not(Has(Events(events.topics, windows=events.windows[:1]))) else part

    return d.rewritten(change) if choices.facts else d


def presuppose(d: Draft, choices: Choices) -> Draft:
    """ "Never took aspirin before their stroke" is said of patients who had a stroke."""
    cohort, numerator = d.cohort, d.numerator
    entered = {events.topics for events in required_records(cohort)}
    known = entered | {events.topics for events in required_records(numerator)}
    needed = []
    for part in (cohort, *([] if d.share == "stated" else [numerator])):
        for item in conjuncts(part):
            inner = item.item if isinstance(item, Not) else item
            each = list(find(inner, Has)) if choices.facts and item is not inner else []  # "not both … after it"
            inner = each[0] if each[1:] and len({has.events.windows for has in each}) == 1 else inner
            own = inner.events if isinstance(inner, OnRecords) else Events(())
            picked = [w for t in own.windows if t.anchor.events.topics == own.topics for w in t.anchor.events.windows]
            for timing in (*own.windows, *picked * bool(choices.facts)):  # "the last value before their stroke"
                events = timing.anchor.events
                earlier = choices.facts and part is numerator and _is_an_earlier_one(timing, own)
                if events.topics in (entered if earlier else known) or is_tie(timing):
                    continue
                if part is cohort and (item is inner or d.listed):  # an exclusion in a list requires nothing
                    continue
                if part is numerator and own.topics == (DEATH,) and (DEATH,) in entered:
                    continue  # a share of deaths is out of all of them
                if part is numerator and d.share == "patients":
                    # where their illness was found, or when their drug was started
                    where = own.topics in entered and (own.first or events.topics[0].domain == "visit")
                    of_all = item is inner and (where or not choices.facts)
                    order = ("all", "anchored") if of_all else ("anchored", "all")
                    if choices.pick("denominator", open=True, among=order) == "all":
                        continue
                needed.append(Has(events))
    of_all = choices.of_everyone or choices.says("out of all|<verb.started> §drug and")
    if choices.facts and d.share == "patients" and not of_all:  # only those who take it can keep to it
        taken = [one.events for one in conjuncts(numerator) if isinstance(one, Adherent)]
        if "switch" in choices.made:
            taken += [events for events in required_records(numerator) if events.plain][:1]
        for events in (Events(one.topics) for one in taken if one.topics not in entered):
            if choices.pick("denominator", open=True, among=_TAKERS) == "users":
                needed.append(Has(events))
                d = d.with_measure(numerator=all_of(*(one for one in conjuncts(numerator) if one != Has(events))))
    if choices.facts and d.measured and getattr(d.measure, "quantity", "") == "records":  # or all others count as 0
        dates = (timing.anchor.events for timing in d.measured.windows if timing.days)
        needed += [Has(events) for events in dates if events.topics not in entered]
    return replace(d, cohort=all_of(*needed, cohort))


def _is_an_earlier_one(timing: Window, own: Events) -> bool:
    """The first of "a second stroke", or the stay that a further one follows. A share is out of those with it."""
    events = timing.anchor.events
    stay = events.topics[0].domain == "visit" and bool(events.windows)
    return stay or (
        events == Events(own.topics, None if own.value else events.value)
        and bool(timing.days and (timing.days.low or 0) > 0)
    )
