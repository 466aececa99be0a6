"""The record that patients enter on, and what hangs from it: their history, and their discharge."""

from dataclasses import replace
from typing import Any

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.events import BASELINE, Reference
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.cohort.grammar.visits import is_tie
from clues_core.cohort.plan import is_entry_event, required_records
from clues_core.errors import Declined
from clues_core.records.definition import (
    DISCHARGE,
    INPATIENT,
    Age,
    Anchor,
    Events,
    Has,
    Range,
    Share,
    Summary,
    Top,
    Topic,
    Window,
    all_of,
    conjuncts,
    find,
    rewrite,
)


def first_such_stay(d: Draft, choices: Choices) -> Draft:
    """A "first admission for pneumonia" need not be the first admission."""

    def change(part: Any) -> Any:
        if not (isinstance(part, Events) and part.first and part.topics[0].domain == "visit"):
            return part
        ties = tuple(filter(is_tie, part.windows))
        such = Events(part.topics, windows=ties)
        if not ties or replace(part, first=False) == such:
            return such if ties else part
        return replace(part, first=False, windows=(*part.windows, Window(Anchor(such), Range(0, 0))))

    cohort, measure = rewrite((d.cohort, d.measure), change) if choices.facts else (d.cohort, d.measure)
    return replace(d, cohort=cohort, measure=measure)


def require_stay(d: Draft, choices: Choices) -> Draft:
    """Those who are readmitted "after a first stay for pneumonia" enter on that stay, and leave it first."""
    anchors = list(find((d.cohort, d.measure, d.windows), Anchor))
    stays = {a.events for a in anchors if a.events.topics == (INPATIENT,) and not any(find(a.events, Reference))}
    discharged = any(anchor.events == Events((DISCHARGE,)) for anchor in anchors)
    if not (choices.facts and discharged and len(stays) == 1) or (stay := stays.pop()) in required_records(d.cohort):
        return d
    if any(
        e.topics == (INPATIENT,) and not any(a.events.topics == (DISCHARGE,) for a in find(e, Anchor))
        for e in required_records(d.cohort)
    ):
        return d

    def loose(window: Window) -> bool:
        return window.anchor.events == stay and window.days in (Range(0), Range(1))

    def change(part: Any) -> Any:
        again = isinstance(part, Events) and any(w.anchor.events.topics == (DISCHARGE,) for w in part.windows)
        return replace(part, windows=tuple(w for w in part.windows if not loose(w))) if again else part

    cohort, measure = rewrite((d.cohort, d.measure), change)
    return replace(
        d, cohort=all_of(Has(stay), cohort), measure=measure, windows=tuple(w for w in d.windows if not loose(w))
    )


def own_stay(d: Draft, choices: Choices) -> Draft:
    """After a visit for asthma, "the visit" and "their first admission" are such a visit."""
    visits = [
        events for events in required_records(d.cohort) if all(t.domain == "visit" and t.name for t in events.topics)
    ]
    visits = [events for events in visits if not any(a.events.topics[:1] == (DISCHARGE,) for a in find(events, Anchor))]
    if not choices.facts or len(visits) != 1 or any(find(visits[0], Reference)):
        return d
    general = (Events(visits[0].topics), Events((Topic("visit"),)))

    def change(part: Any) -> Any:
        definite = isinstance(part, Anchor) and part.which == "first" and not getattr(part, "indefinite", False)
        if isinstance(part, Window) and part.span in ("same-visit", "inside") and part.anchor.events in general:
            return replace(part, anchor=Anchor(visits[0], "any")) if visits[0].windows else part
        return replace(part, events=visits[0]) if definite and part.events in general and type(part) is Anchor else part

    cohort, measure, windows = rewrite((d.cohort, d.measure, d.windows), change)
    return replace(d, cohort=cohort, measure=measure, windows=windows)


def require_start(d: Draft, _: Choices) -> Draft:
    """Those who are followed "after their first celecoxib" are celecoxib users, whose history hangs from it."""
    starts = [window.anchor for window in d.windows] + [getattr(d.measure, name, None) for name in ("start", "at")]
    known = {events.topics for events in required_records(d.cohort)}
    named = [a.events for a in starts if isinstance(a, Anchor) and a.events.topics and a.events.topics not in known]
    stays = any(topics == (INPATIENT,) for topics in known)
    named = [events for events in named if not (stays and events.topics == (DISCHARGE,))]
    return replace(d, cohort=all_of(*map(Has, named), d.cohort)) if d.follows and d.share != "patients" else d


def require_dated_age(d: Draft, choices: Choices) -> Draft:
    """Those "aged 40 at their first statin" took a statin, and their history hangs from it."""
    known = {events.topics for events in required_records(d.cohort)}
    dates = [item.at for item in conjuncts(d.cohort) if isinstance(item, Age) and isinstance(item.at, Anchor)]
    if (at := _age_measured(d)) and any(isinstance(w.anchor, Reference) for w in find(d.cohort, Window)):
        dates.append(at)
    if d.measured and d.measured.topics[0].domain == "visit":  # "the visit" is the one that is measured
        known |= {d.measured.topics, (Topic("visit"),)}
    named = [at.events for at in dates if at.events.topics and at.events.topics not in known]
    return replace(d, cohort=all_of(*map(Has, named), d.cohort)) if choices.facts else d


def _age_measured(d: Draft) -> Anchor | None:
    at = d.measure.at if isinstance(d.measure, Summary) and d.measure.quantity == "age" else None
    return at if isinstance(at, Anchor) else None


def stays_for(d: Draft, choices: Choices) -> Draft:
    """The length of stay of patients with pneumonia can be that of all their stays, or of those for pneumonia."""
    stays, required = Events((INPATIENT,)), required_records(d.cohort)
    if not (choices.facts and getattr(d.measure, "quantity", "") == "duration" and d.measured == stays):
        return d
    if any(
        not w.days or w.days.high is None
        for w in d.windows
        if w.anchor.events.topics[:1] and w.anchor.events.topics[0].domain == "procedure"
    ):
        raise Declined("The planner gives the length of whole stays. Ask for the length of stay “for” the procedure.")
    own = [events for events in required if events.topics == stays.topics and not events.plain]
    if len(own) == 1:
        return d.with_measure(events=own[0]) if choices.pick("stays", open=True) == "for" else d
    if len(required) != 1 or not required[0].plain or required[0].topics[0].domain not in ("condition", "procedure"):
        return d
    tied = replace(stays, windows=(Window(Anchor(required[0], "any"), None, "same-visit"),))
    return d.with_measure(events=tied) if choices.pick("stays", open=True) == "for" else d


def first_use_listed(d: Draft, _: Choices) -> Draft:
    """In a list of starting strengths, "pre-existing" and "prior" are before that start."""
    start = d.measured if isinstance(d.measure, Top) and d.measured and d.measured.first else None
    return replace(d, cohort=all_of(Has(start), d.cohort)) if start and any(find(d.cohort, Reference)) else d


def settle_history(d: Draft, choices: Choices) -> Draft:
    """ "A history of" is before the index. With no index it is ever."""
    index = d.index

    def holds_before() -> bool:
        if index is None:
            return False
        if d.follows or is_entry_event(index) or index.topics[0].domain == "cohort":
            return True
        if choices.facts and (at := _age_measured(d)) and at.events.topics == index.topics:
            return True
        dated = index.topics[0].domain == "drug" or (d.listed and index.period is not None)
        return choices.pick("history", open=dated, among=None if dated else ("ever", "before")) == "before"

    def naive_before() -> bool:
        sure = index and (d.follows or is_entry_event(index) or index.topics[0].domain in ("drug", "cohort"))
        return bool(sure or (index and choices.pick("history", open=True) == "before"))

    def settle(part: Any) -> Any:
        if not isinstance(part, Events):
            return part
        others = tuple(w for w in part.windows if not (isinstance(w.anchor, Reference) and w.anchor.history))
        if others == part.windows:
            return part
        naive = any(reference.naive for reference in find(part.windows, Reference))
        if index and any(window.anchor.events.topics == part.topics for window in index.windows):
            return replace(part, windows=others)  # the index hangs from it, and says when
        dated = others or part.period or part.ages or (index and part.topics == index.topics and not naive)
        if dated or not (naive_before() if naive else holds_before()):
            return replace(part, windows=others)
        return replace(part, windows=tuple(replace(window, anchor=BASELINE) for window in part.windows))

    cohort, measure, strata, windows = rewrite((d.cohort, d.measure, d.strata, d.windows), settle)
    return replace(d, cohort=cohort, measure=measure, strata=strata, windows=windows)


def return_after_discharge(d: Draft, choices: Choices) -> Draft:
    """The ER visit that led to a stay is no visit after it."""
    case = d.numerator
    if not (choices.facts and isinstance(case, Has) and all(topic.domain == "visit" for topic in case.events.topics)):
        return d

    def after(window: Window) -> Window:
        days = window.days
        if not (days and days.low == 0 and days.high and window.anchor.events.topics == (INPATIENT,)):
            return window
        return replace(window, days=Range(1, days.high), anchor_date="end")

    events = replace(case.events, windows=tuple(map(after, case.events.windows)))
    return d.with_measure(numerator=replace(case, events=events))


def known_by_index(d: Draft, choices: Choices) -> Draft:
    """ "Patients with X who started Y" had X at some time, or by the day on which they started."""
    index = d.index
    if not (choices.facts and index and is_entry_event(index) and index.topics[0].domain != "condition"):
        return d
    dating = {anchor.events.topics for anchor in find((d.cohort, d.measure, d.strata, d.windows), Anchor)}

    def undated(item: object) -> bool:
        if not isinstance(item, Has) or item != Has(Events(item.events.topics)) or item.events.topics in dating:
            return False
        return all(topic.domain == "condition" for topic in item.events.topics)

    items = conjuncts(d.cohort)
    if not any(map(undated, items)) or any(find(index, Reference)) or choices.pick("known_by", open=True) == "ever":
        return d
    by_then = (Window(BASELINE, Range(None, 0)),)
    dated = (Has(replace(i.events, windows=by_then)) if isinstance(i, Has) and undated(i) else i for i in items)
    return replace(d, cohort=all_of(*dated))


def discharge_of_index(d: Draft, choices: Choices) -> Draft:
    """Among those who were admitted, a readmission or a death "after discharge" follows that very stay."""
    index = d.index
    if not (choices.facts and index and index.topics == (INPATIENT,)) or any(find(index, Reference)):
        return d
    if any(anchor.events.topics == (DISCHARGE,) for anchor in find(index, Anchor)):
        return d
    each = isinstance(d.measure, Share) and d.measure.of == "entries"

    def tied(part: Any) -> Any:
        if not (isinstance(part, Window) and part.days and part.anchor.events == Events((DISCHARGE,))):
            return part
        every = each or (d.design.first is None and choices.pick("index", open=True) == "any")
        return replace(part, anchor=Anchor(index, "any" if every else "first"), anchor_date="end")

    cohort, measure = rewrite((d.cohort, d.measure), tied)
    for name in ("at", "start"):
        if isinstance(at := getattr(measure, name, None), Anchor) and at.events == Events((DISCHARGE,)):
            own = replace(at.events, windows=(Window(Anchor(index), Range(0, 0), anchor_date="end"),))
            measure = replace(measure, **{name: Anchor(own)})  # type: ignore[arg-type]
    return replace(d, cohort=cohort, measure=measure)
