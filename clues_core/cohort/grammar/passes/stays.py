"""Which hospital stay or visit is meant, and what is counted from its discharge."""

from dataclasses import replace
from typing import Any

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.events import Reference
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.cohort.grammar.visits import is_tie
from clues_core.cohort.plan import required_records
from clues_core.errors import Declined
from clues_core.records.definition import (
    CALENDAR,
    DISCHARGE,
    INPATIENT,
    Age,
    Anchor,
    CountPatients,
    Events,
    Has,
    Not,
    Range,
    Rate,
    Topic,
    Window,
    all_of,
    conjuncts,
    find,
    rewrite,
)

_OF_DISCHARGE = "discharges (in|during|between|from|since) §year|§year [§condition] discharges"
_FIRST_STAY = {"ever": "The first ever", "next": "The first in that period"}


def first_such_stay(d: Draft, choices: Choices) -> Draft:
    """A "first admission for pneumonia" need not be the first admission."""

    def change(part: Any) -> Any:
        if not (isinstance(part, Events) and part.first and part.topics[0].domain == "visit"):
            return part
        if part.length:
            raise Declined(
                "A first stay of some length can be the first stay, or the first so long. Leave out “first”."
            )
        ties = tuple(filter(is_tie, part.windows))
        such = Events(part.topics, windows=ties)
        dated = d.period or part == d.measured or any(stratum.by in CALENDAR for stratum in d.strata)
        if not ties or (replace(part, first=False) == such and (d.follows or not dated)):
            return such if ties else part
        if part.period and choices.pick("first_of", open=True, among=_FIRST_STAY) == "next":
            return replace(part, first=False)
        return replace(part, first=False, windows=(*part.windows, Window(Anchor(such), Range(0, 0))))

    cohort, measure = rewrite((d.cohort, d.measure), change) if choices.facts else (d.cohort, d.measure)
    return replace(d, cohort=cohort, measure=measure, only_first=isinstance(d.measure, Rate) and d.measure.events.first)


def _admissions_for(reason: Events) -> Events:
    return Events((INPATIENT,), windows=(Window(Anchor(reason, "any"), None, "same-visit"),))


def _follows_a_discharge(events: Events) -> bool:
    return any(anchor.events.topics == (DISCHARGE,) for anchor in find(events, Anchor))


def _visits(d: Draft) -> list[Events]:
    """Those that everybody in the cohort had, readmissions aside."""
    named = (e for e in required_records(d.cohort) if all(topic.domain == "visit" and topic.name for topic in e.topics))
    return [events for events in named if not _follows_a_discharge(events)]


def require_stay(d: Draft, choices: Choices) -> Draft:
    """Those who are readmitted "after a first stay for pneumonia" enter on that stay, and leave it first."""
    anchors = list(find((d.cohort, d.measure, d.windows), Anchor))
    stays = {a.events for a in anchors if a.events.topics == (INPATIENT,) and not any(find(a.events, Reference))}
    discharged = any(anchor.events == Events((DISCHARGE,)) for anchor in anchors)
    if not (choices.facts and discharged and len(stays) == 1) or any(e.topics == (INPATIENT,) for e in _visits(d)):
        return d
    (stay,) = stays

    def others(windows: tuple[Window, ...]) -> tuple[Window, ...]:
        return tuple(w for w in windows if w.anchor.events != stay or w.days not in (Range(0), Range(1)))

    def change(part: Any) -> Any:
        again = isinstance(part, Events) and _follows_a_discharge(part)
        return replace(part, windows=others(part.windows)) if again else part

    cohort, measure = rewrite((d.cohort, d.measure), change)
    return replace(d, cohort=all_of(Has(stay), cohort), measure=measure, windows=others(d.windows))


def stay_for_procedure(d: Draft, choices: Choices) -> Draft:
    """After an operation or an illness, "discharge" and "in hospital" are of the stay for it."""
    facts, required = choices.facts, required_records(d.cohort)
    at = getattr(d.measure, "at", None)
    windows = [window for window in find((d.cohort, d.numerator, d.windows), Window) if not is_tie(window)]
    dating = [Events(window.anchor.events.topics) for window in windows if window.anchor.events.topics]
    required = required or [events for events in dict.fromkeys(dating) if events.topics[0].domain == "condition"]
    done = _procedures(required) or list(dict.fromkeys(_procedures(dating)))
    required = [events for events in required if not _follows_a_discharge(events)] or required
    counted = d.cohort if isinstance(d.measure, CountPatients) else d.numerator
    if facts and not done:  # those with pneumonia and diabetes are in hospital for the pneumonia
        ill = [events for events in required if events.topics[0].domain == "condition" and not events.windows]
        acute_ones = [events for events in ill if facts.course(events.topics).acute]
        required = (acute_ones[:1] if ill == required else []) or required
    if facts and len(required) == 1 and required[0].topics[0].domain == "condition":
        left = Events((DISCHARGE,)) in [anchor.events for anchor in find((d.numerator, d.windows, at), Anchor)]
        acute = facts.course(required[0].topics).acute
        order = ("all", "for") if Anchor(Events((DISCHARGE,)), "any") in find(d.numerator, Anchor) else None
        done = required * (
            acute or (left and not _visits(d) and choices.pick("stays", open=True, among=order) == "for")
        )
    dates = (Events((DISCHARGE,)), Events((INPATIENT,)))
    made_there = {w.anchor for e in find(counted, Events) if done and e.topics == done[0].topics for w in e.windows}
    discharged = any(a.events in dates and a not in made_there for a in find((counted, d.windows, at), Anchor))
    if not (choices.facts and discharged and len(done) == 1) or _visits(d) or any(find(done[0], Reference)):
        return d
    stay = replace(_admissions_for(Events(done[0].topics)), period=done[0].period)

    def others(windows: tuple[Window, ...]) -> tuple[Window, ...]:
        """The stay says what "after" it did."""
        return tuple(w for w in windows if w.anchor.events.topics != done[0].topics or w.days != Range(1))

    asked = rewrite(
        d.measure, lambda p: replace(p, windows=others(p.windows)) if isinstance(p, Events) and p.windows[1:] else p
    )
    return replace(
        d,
        cohort=all_of(Has(stay), d.cohort),
        measure=asked,
        windows=others(d.windows) or d.windows * (not any(find(d.numerator, Window))),
    )


def _procedures(records: list[Events]) -> list[Events]:
    return [events for events in records if all(t.domain == "procedure" and t.name for t in events.topics)]


def own_stay(d: Draft, choices: Choices) -> Draft:
    """After a visit for asthma, "in hospital" and "their first admission" are such a visit."""
    visits = _visits(d)
    if not choices.facts or len(visits) != 1 or any(find(visits[0], Reference)):
        return d
    own, general = visits[0], (Events(visits[0].topics), Events((Topic("visit"),)))

    def change(part: Any) -> Any:
        if type(part) is Anchor and part.which == "first" and part.events in general:
            return Anchor(own)
        (window, *more) = part.windows if isinstance(part, Events) and part.windows else (None,)
        inside = window and window.span in ("same-visit", "inside") and window.anchor.events in general
        if window and inside and (own.windows or (own.period and part == d.measured)) and not more:
            return replace(part, windows=(replace(window, anchor=Anchor(own, "any")),))
        return part

    cohort, measure, windows = rewrite((d.cohort, d.measure, d.windows), change)
    if d.measured and own.period:  # what is listed "during the visits" of 2022
        windows = tuple(
            replace(w, anchor=Anchor(own, "any")) if w.span and w.anchor.events in general else w for w in windows
        )
    return replace(d, cohort=cohort, measure=measure, windows=windows)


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
    after = [w.anchor.events for w in d.windows if w.days in (Range(0), Range(1)) and w.anchor.events.topics]
    if len(d.windows) == len(after) == 1 and after[0].topics[0].domain == "condition" and not required:
        d, required = replace(d, windows=()), after  # the stay "after a stroke" is the stay for it
    own = [
        events
        for events in required
        if events.topics == stays.topics and not (events.plain or _follows_a_discharge(events))
    ]
    if len(own) == 1:
        return d.with_measure(events=own[0]) if choices.pick("stays", open=True) == "for" else d
    required = [events for events in required if events.topics[0].domain not in ("death", "drug")]
    if len(required) != 1 or not required[0].plain or required[0].topics[0].domain not in ("condition", "procedure"):
        return d
    tied = _admissions_for(required[0])
    in_all = "total" in getattr(d.measure, "statistics", ()) and choices.facts.course(required[0].topics).chronic
    order = ("all", "for") if in_all or choices.says("ever (had|diagnosed|been)") else None
    return d.with_measure(events=tied) if choices.pick("stays", open=True, among=order) == "for" else d


def readmitted_after(d: Draft, choices: Choices) -> Draft:
    """The readmissions of "patients with pneumonia" can follow all their stays, or those for pneumonia."""
    stays, required = Events((INPATIENT,)), required_records(d.cohort)
    ill = [events for events in required if events.plain and events.topics[0].domain == "condition"]
    again = isinstance(d.numerator, Has) and _follows_a_discharge(d.numerator.events) and d.share == "event"
    if not (choices.facts and again and len(ill) == 1 and set(required) == {stays, *ill}) or choices.past:
        return d
    order = ("for", "all") if choices.facts.course(ill[0].topics).acute else ("all", "for")
    if choices.pick("stays", open=True, among=order) == "all":
        return d
    tied = Has(_admissions_for(ill[0]))
    kept = (item for item in conjuncts(d.cohort) if item != Has(ill[0]))
    return replace(d, cohort=all_of(*(tied if item == Has(stays) else item for item in kept)))


def discharge_of_index(d: Draft, choices: Choices) -> Draft:
    """Among those who were admitted, a readmission or a death "after discharge" follows that very stay."""
    index = d.index
    if not (choices.facts and index and index.topics == (INPATIENT,)) or any(find(index, Reference)):
        return d
    if _follows_a_discharge(index):
        return d

    own = Anchor(Events((DISCHARGE,), windows=(Window(Anchor(index), Range(0, 0), anchor_date="end"),)))

    def tied(part: Any) -> Any:
        if d.per_entry and isinstance(part, Age) and getattr(part.at, "events", None) == Events((DISCHARGE,)):
            choices.notes.append("The age is that in the year of the admission.")
            return replace(part, at=Anchor(index, "any"))
        if not (isinstance(part, Window) and part.anchor.events == Events((DISCHARGE,))):
            return part
        if not part.days:
            return replace(part, anchor=own) if part.span == "covers" else part
        every = d.per_entry or (d.design.first is None and choices.pick("index", open=True) == "any")
        return replace(part, anchor=Anchor(index, "any" if every else "first"), anchor_date="end")

    cohort, measure = rewrite((d.cohort, d.measure), tied)
    for name in ("at", "start"):
        if isinstance(at := getattr(measure, name, None), Anchor) and at.events == Events((DISCHARGE,)):
            measure = replace(measure, **{name: own})  # type: ignore[arg-type]
    return replace(d, cohort=cohort, measure=measure)


def before_discharge(d: Draft, choices: Choices) -> Draft:
    """What patients had "before discharge" is of that stay, and not of all their past."""

    def change(part: Any) -> Any:
        ended = isinstance(part, Window) and part.anchor_date == "end" and part.anchor.events.topics == (INPATIENT,)
        return Window(part.anchor, None, "inside") if ended and part.days in (Range(None, 0), Range(None, -1)) else part

    return d.rewritten(change) if choices.facts else d


def return_after_discharge(d: Draft, choices: Choices) -> Draft:
    """The ER visit that led to a stay, an operation or a diagnosis is no visit after it."""
    lacked = [item.item for item in (d.numerator, *conjuncts(d.cohort)) if isinstance(item, Not)]
    cases = [item for item in (d.numerator, *conjuncts(d.cohort), *lacked) if isinstance(item, Has)]
    visits = [case.events for case in cases if all(topic.domain == "visit" for topic in case.events.topics)]

    def after(window: Window, events: Events) -> Window:
        days, topics = window.days, window.anchor.events.topics
        if days and days.low and days.high == 0 and topics[0].domain == "procedure" and not d.design.same_day:
            return replace(window, days=Range(days.low, -1))  # nor is the stay for an operation one before it
        if not (days and days.low == 0 and days.high):
            return window
        if topics == (INPATIENT,):
            return replace(window, days=Range(1, days.high), anchor_date="end")
        admitted = topics[0].domain == "condition" and INPATIENT in events.topics  # often on the day itself
        admitted = admitted and (Has(events) not in lacked or days.high < 90)  # to stay out for long is later
        same_day = d.design.same_day or admitted or days.high == 1 or topics[0].domain == "visit"
        return window if same_day else replace(window, days=Range(1, days.high))

    later = {events: replace(events, windows=tuple(after(w, events) for w in events.windows)) for events in visits}
    cohort, measure = rewrite((d.cohort, d.measure), lambda p: later.get(p, p) if isinstance(p, Events) else p)
    return replace(d, cohort=cohort, measure=measure) if choices.facts else d


def dated_by_discharge(d: Draft, choices: Choices) -> Draft:
    """A stay over New Year is one of the later year's discharges."""
    stays = {events for events in find((d.cohort, d.measure), Events) if events.topics == (INPATIENT,)}
    dated = {events for events in stays if events.period}
    if not (choices.facts and dated and choices.says(_OF_DISCHARGE)):
        return d
    if len(dated) > 1 or any(stratum.by in CALENDAR for stratum in d.strata):
        choices.notes.append("Each stay is dated by its admission, and not by its discharge.")
        return d
    (stay,) = dated
    then = Window(Anchor(Events((DISCHARGE,), period=stay.period), "any"), Range(0, 0), record_date="end")
    ended = replace(stay, period=None, windows=(*stay.windows, then))
    cohort, measure, strata = rewrite((d.cohort, d.measure, d.strata), lambda part: ended if part == stay else part)
    return replace(d, cohort=cohort, measure=measure, strata=strata)
