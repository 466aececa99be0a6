"""Records with no time of their own, beside the record that patients enter on: "admitted for an MI and had PCI"."""

from dataclasses import replace
from typing import Any

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.events import Reference
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.cohort.grammar.people import UNDATED
from clues_core.cohort.grammar.visits import is_tie
from clues_core.cohort.plan import is_entry_event, required_records
from clues_core.records.definition import (
    CALENDAR,
    DEATH,
    INPATIENT,
    Anchor,
    CountPatients,
    Criterion,
    Enrolled,
    Events,
    Exposed,
    Has,
    Not,
    Observed,
    Period,
    Range,
    Rate,
    Share,
    Window,
    all_of,
    conjuncts,
    find,
    negate,
)

_DAYS = {"before": Range(None, -1), "by": Range(None, 0), "after": Range(1)}


def beside_the_index(d: Draft, choices: Choices) -> Draft:
    """ "Ever" stays on offer, so the verdict shows whether the time matters."""
    asked = isinstance(d.measure, Share) and d.share in ("patients", "prevalence", "event")
    if not choices.facts or (d.listed and not d.follows) or d.per_entry or not (index := _moment(d, choices)):
        return d
    if getattr(d.measure, "quantity", "") == "value":
        return _values_then(d, index, choices)
    if not (asked or d.follows or d.measure == CountPatients()):
        return d
    dating = {anchor.events.topics for anchor in find((d.cohort, d.measure, d.strata), Anchor)}

    def dated(item: Criterion, *, outcome: bool) -> Criterion:
        has = item.item if isinstance(item, Not) else item
        if isinstance(has, Has | Exposed) and has.events.plain and has != Has(has.events) and has is item:
            earlier = (has.events.topics, "had") in d.manners and has.events.topics != index.topics
            if earlier and choices.pick("asked_when", open=True, among=("before", "ever")) == "before":
                return replace(has, events=replace(has.events, windows=(window_of("before", index, has.events),)))
        if type(has) is not Has or has != Has(Events(has.events.topics, has.events.value, first=has.events.first)):
            return item
        events, lacked = has.events, has is not item
        if events.topics in (*dating, index.topics) or (events.topics, "ever") in d.manners:
            return item
        mixed = len({topic.domain for topic in events.topics}) > 1 and not (lacked and d.follows)
        if _is_of_a_kind(events, index, choices) or mixed:
            return item
        options = _options(events, index, d, choices, lacked=lacked, outcome=outcome)
        key = "asked_when" if outcome else "ruled_out_when" if lacked else "taken_when"
        if not options or (when := choices.pick(key, open=True, among=options)) == "ever":
            return item
        choices.made.pop("current_use", None)
        window = window_of(when, index, events)
        window = replace(window, anchor=Anchor(index)) if when == "soon" and _is_a_series(d) else window
        has = Has(replace(events, windows=(window,)))
        return negate(has) if lacked else has

    items = conjuncts(d.cohort)
    last = items[-1] if d.measure == CountPatients() and not d.conjoined else None
    said = last and any((events.topics, "did") in d.manners for events in find(last, Events))
    cohort = all_of(*(dated(item, outcome=bool(said and item is last and items[1:])) for item in items))
    d = replace(d, cohort=cohort)
    return d.with_measure(numerator=all_of(*(dated(i, outcome=True) for i in conjuncts(d.numerator)))) if asked else d


def _values_then(d: Draft, index: Events, choices: Choices) -> Draft:
    """The creatinine of those "admitted with kidney injury" is that of the stay, and of new users the last before."""
    stay = index.topics[0].domain == "visit" and any(map(is_tie, index.windows))
    begun = (
        index.topics[0].domain != "visit"
        and is_entry_event(index)
        and not any(s.by in CALENDAR and s.at in (None, UNDATED) for s in d.strata)
    )
    if not ((stay or begun) and d.measured and d.measured.plain):
        return d
    # Dialysis goes on, where an operation is a moment.
    goes_on = choices.facts and not index.first and choices.facts.course(index.topics).records_each > 3
    order = ("during", "ever") if stay else ("after", "ever", "by") if goes_on else ("by", "ever", "after")
    when = choices.pick("asked_when", open=True, among=order)
    if when == "ever":
        return d
    values = replace(d.measured, windows=(window_of(when, index, d.measured),))
    last = replace(d.measured, windows=(Window(Anchor(values, "last"), Range(0, 0)),))
    return d.with_measure(events=last if when == "by" else values)


def _moment(d: Draft, choices: Choices) -> Events | None:
    """The record that patients enter on or are followed from, or else the one thing that happened to them."""
    starts = [getattr(d.measure, "start", None), *(window.anchor for window in find(d.numerator, Window))]
    named = [one.events for one in starts if d.follows and isinstance(one, Anchor) and one.events.topics]
    required = required_records(d.cohort)
    found = next((e for e in required for start in named if e.topics == start.topics), None)
    if found is None and d.index and (d.follows or (is_entry_event(d.index) and not treats(d.index, d))):
        found = d.index
    if found is None and len(happened := [events for events in required if _happened(events, d, choices)]) == 1:
        found = happened[0]
    return None if found is None or any(find(found, Reference)) else found


def _is_a_series(d: Draft) -> bool:
    return isinstance(d.measure, Share) and any(stratum.by in CALENDAR for stratum in d.strata)


def treats(events: Events, d: Draft) -> bool:
    return events.plain and (events.topics, "treated") in d.manners


def _happened(events: Events, d: Draft, choices: Choices) -> bool:
    """A death or "a stroke", where "asthma" is a state."""
    if events.topics[0].domain != "condition":
        return events.topics == (DEATH,)
    return is_acute(events, choices) or (events.topics, "a") in d.manners


def is_acute(events: Events, choices: Choices) -> bool:
    return bool(choices.facts and choices.facts.course(events.topics).acute)


def _is_of_a_kind(events: Events, index: Events, choices: Choices) -> bool:
    facts = choices.facts
    pairs = [(a, b) for a in events.topics for b in index.topics if a.is_set and b.is_set]
    return any(facts and (facts.contains(a, b) or facts.contains(b, a)) for a, b in pairs)


def _options(events: Events, index: Events, d: Draft, choices: Choices, *, lacked: bool, outcome: bool) -> list[str]:
    """When such records could be meant, the likeliest first."""
    domain, ill = events.topics[0].domain, index.topics[0].domain == "condition" and not is_entry_event(index)
    if treats(events, d) and ill:
        return ["soon", "ever"] if is_acute(index, choices) else ["ever", "soon"]
    if (events.topics, "had") in d.manners and domain != "death":  # "with an MI had received PCI" is no history
        sure = index.topics[0].domain == "drug" or (domain == "drug" and (events.topics, "been") in d.manners)
        return ["before", "ever"] if sure else ["ever", "before"]
    users = choices.users and d.follows and not (lacked or choices.beside_the_rest or d.listed)
    users = users and index.topics[0].domain == "condition" and is_acute(index, choices)
    taken = domain == "drug" and (events.topics in d.states or users) and not events.first
    if taken and ((events.topics, "was") in d.manners or (d.follows and not lacked)):
        unsure = (lacked and d.follows) or not (d.follows or _is_a_moment_of(events, index, d, choices))
        return ["ever", "covers", "after"] if unsure else ["covers", "ever"]
    if d.follows and not outcome:
        return _at_entry(domain, index, d, lacked=lacked, taken=taken)
    if not is_entry_event(index):
        yearly = domain in ("drug", "procedure") and _is_a_series(d)
        if outcome and ill and (yearly or events.topics == (INPATIENT,)) and is_acute(index, choices):
            return ["soon", "ever"]
        brief = choices.facts and choices.facts.course(index.topics).recurs_often and not choices.lifelong
        if outcome and ill and brief and domain in ("drug", "visit"):
            return ["soon", "ever"]
        if outcome and ill and domain in ("visit", "death"):
            return ["ever", "after" if domain == "visit" else "soon"]
        return ["ever", "covers"] * (lacked and domain == "drug")
    if not outcome:
        return ["ever", "by"] * (lacked and domain in ("condition", "drug", "procedure"))
    return _as_an_outcome(events, index, d, choices)


def _is_a_moment_of(drug: Events, index: Events, d: Draft, choices: Choices) -> bool:
    """ "Had a stroke and were on it" is about that day. "With a DVT" and "newly diagnosed" are about its treatment."""
    records = required_records(d.cohort)
    if drug in records and records.index(drug) < records.index(index):
        return False
    if index.topics[0].domain != "condition":
        return True
    return _happened(index, d, choices) and (index.first or (index.topics, "did") in d.manners)


def _as_an_outcome(events: Events, index: Events, d: Draft, choices: Choices) -> list[str]:
    """Of what is asked about those who started a drug, had an operation or were admitted."""
    domain, entry = events.topics[0].domain, index.topics[0].domain
    stay = entry == "visit" and any(map(is_tie, index.windows))
    state = domain == "observation" or (domain == "condition" and not _happened(events, d, choices))
    if domain == "death":
        return ["ever", "during"] * stay
    if state and d.share == "prevalence":
        return ["by", "ever"]
    if state or (events.topics, "did") not in d.manners:
        return ["ever", "by"]
    acute = domain == "condition" and is_acute(events, choices)
    if (stay and domain != "visit") or (acute and index.topics == (INPATIENT,) and index.period):
        return ["during", "ever"]
    if domain == "measurement":
        return ["ever", "by", "after"]
    return ["after", "ever"] if entry == "drug" and domain in ("condition", "visit") else ["ever", "after"]


def _at_entry(domain: str, index: Events, d: Draft, *, lacked: bool, taken: bool) -> list[str]:
    """To leave out of a followed cohort those who fall ill later would look into their future."""
    if any(seen.after for seen in find(d.cohort, Observed)):
        return []  # a landmark, and not the index, is when they qualify
    if lacked and domain in ("drug", "procedure") and index.topics[0].domain == "drug":
        return ["covers" if taken else "by", "ever"]
    if domain == "measurement" and not (lacked or isinstance(d.measure, Rate)):  # a rate waits for the value
        return ["by", "ever"] * (index.topics[0].domain in ("drug", "procedure"))
    if lacked:
        return ["by", "ever"] if domain == "condition" else ["ever", "by"] * (domain == "drug")
    from_an_illness = isinstance(d.measure, Share) and index.topics[0].domain == "condition" and not d.qualified
    return ["ever", "by"] * (domain == "condition" and from_an_illness)


def window_of(when: str, index: Events, events: Events) -> Window:
    if when == "during":
        return Window(Anchor(index, "any"), None, "inside")
    if when == "soon":
        return Window(Anchor(index, "any"), Range(0, 30))
    if when == "covers":
        return Window(Anchor(index), None, "covers")
    given = when == "after" and events.topics[0].domain in ("drug", "procedure")  # often on the day itself
    return Window(Anchor(index), Range(0) if given else _DAYS[when])


def since_they_entered(d: Draft, choices: Choices) -> Draft:
    """Of those who started a drug in 2015, an MI "by 2020" is one after the start."""
    days = [
        one.period for one in conjuncts(d.cohort) if isinstance(one, Enrolled) and one.period.start == one.period.end
    ]
    began = d.index.period if d.index and d.index.period and d.index.period.start else next(iter(days), None)
    if not (choices.facts and began and began.start and began.end) or d.listed or choices.past:
        return d
    start, end, asked = began.start, began.end, [*required_records(d.cohort), *find(d.numerator, Events)]

    def change(part: Any) -> Any:
        until = part.period.end if isinstance(part, Events) and part.period and not part.period.start else None
        if (
            part not in asked
            or (part.topics, "ever") in d.manners
            or not (until and until > end and part == Events(part.topics, period=part.period))
        ):
            return part
        happened = part.topics[0].domain == "visit" or (_happened(part, d, choices) and part.topics != (DEATH,))
        if not happened or choices.pick("asked_when", open=True, among=("after", "ever")) == "ever":
            return part
        if d.index and began is d.index.period:
            return replace(part, windows=(window_of("after", d.index, part),))
        return replace(part, period=Period(start, until))

    return d.rewritten(change)
