"""A record that is named twice, once with its limits and once without, is one record."""

from dataclasses import replace
from typing import Any

from clues_core.cohort.decisions import Choices
from clues_core.cohort.facts import Facts
from clues_core.cohort.grammar.events import Reference
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.cohort.grammar.visits import is_tie
from clues_core.cohort.plan import required_records
from clues_core.records.definition import Age, Anchor, Events, Has, Window, all_of, conjuncts, find, rewrite

_WHICH = {"such": "Among the records that were named", "ever": "Among all of their kind"}


def these_stays(d: Draft, choices: Choices) -> Draft:
    """After "their first stay for pneumonia", "the hospitalised patients" are those with such a stay."""
    windows = [
        w for w in find((d.windows, d.numerator), Window) if w.days and not any(find(w.anchor.events, Reference))
    ]
    named = {w.anchor.events for w in windows if w.anchor.events.topics and w.anchor.events.topics[0].domain == "visit"}
    tied = [events for events in named if events.windows and all(map(is_tie, events.windows))]
    if not (choices.facts and len(tied) == 1):
        return d
    bare = Has(Events(tied[0].topics))
    return replace(d, cohort=all_of(*(Has(tied[0]) if item == bare else item for item in conjuncts(d.cohort))))


def that_long(d: Draft, choices: Choices) -> Draft:
    """Those "admitted in 2020 with a stay of over a week" had one such stay."""
    once = [item.events for item in conjuncts(d.cohort) if isinstance(item, Has) and item == Has(item.events)]
    once = once if choices.facts and not choices.lifelong else []
    for long in (e for e in once if e.length and e == Events(e.topics, length=e.length)):
        for stay in [e for e in once if e.topics == long.topics and not e.length and all(map(is_tie, e.windows))][:1]:
            items = (Has(replace(stay, length=long.length)) if i == Has(stay) else i for i in conjuncts(d.cohort))
            return replace(d, cohort=all_of(*(item for item in items if item != Has(long))))
    return d


def that_value(d: Draft, choices: Choices) -> Draft:
    """Of those with a BMI in 2023, the share with "a value of 30 or more" had it then."""
    case = d.numerator
    if not (choices.facts and isinstance(case, Has) and case.events.value) or choices.lifelong or d.period or d.windows:
        return d
    dated = [e for e in required_records(d.cohort) if e.period and e == Events(case.events.topics, period=e.period)]
    if len(dated) != 1 or case.events != Events(case.events.topics, case.events.value):
        return d
    return d.with_measure(numerator=replace(case, events=replace(case.events, period=dated[0].period)))


def such_a_record(d: Draft, choices: Choices) -> Draft:
    """For those with bronchitis in 2017, "their first diagnosis" that a short window hangs from is the first then."""
    facts, required = choices.facts, required_records(d.cohort)
    for own in (events for events in required if facts and _recurs(events, facts)):
        others = [events for events in required if events.topics == own.topics and events != own]
        if not own.first and all(is_tie(w) for w in own.windows) and all(_widens(events, own) for events in others):
            hung = _hung_from(d, own)
            order = ("ever", "such") if (choices.lifelong or own.value) and not choices.such else ("such", "ever")
            labels = {option: _WHICH[option] for option in order}
            d = hung if hung != d and choices.pick("first_of", open=True, among=labels) == "such" else d
    return d


def _recurs(events: Events, facts: Facts) -> bool:
    domain = events.topics[0].domain
    return domain in ("visit", "procedure", "measurement") or (
        domain == "condition" and facts.course(events.topics).acute
    )


def _widens(wider: Events, own: Events) -> bool:
    """Whether it is the same records, with fewer of their limits."""
    same = (
        wider.period in (None, own.period) and wider.value in (None, own.value) and wider.windows in ((), own.windows)
    )
    return same and wider != own and replace(wider, period=own.period, value=own.value, windows=own.windows) == own


def _hung_from(d: Draft, own: Events) -> Draft:
    moved: set[Events] = set()

    def dated(anchor: Any) -> Any:
        if not (isinstance(anchor, Anchor) and anchor.which != "last" and _widens(anchor.events, own)):
            return anchor
        moved.add(anchor.events)
        return Anchor(own, anchor.which)

    def change(part: Any) -> Any:
        if isinstance(part, Age) and own.topics[0].domain == "visit":
            return replace(part, at=dated(part.at))
        if not isinstance(part, Events) or (part.topics == own.topics and own.topics[0].domain != "visit"):
            return part
        short = [w for w in part.windows if w.days and None not in (w.days.low, w.days.high)]
        windows = tuple(replace(w, anchor=dated(w.anchor)) if w in short else w for w in part.windows)
        period = None if windows != part.windows and part.period == own.period else part.period
        return replace(part, windows=windows, period=period)

    cohort, measure = rewrite((d.cohort, d.measure), change)
    kept = (item for item in conjuncts(cohort) if item not in [Has(events) for events in moved])
    return replace(d, cohort=all_of(*kept), measure=measure)
