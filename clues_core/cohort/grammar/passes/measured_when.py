"""When the measure's own records were made, where the words only say who the patients are."""

from dataclasses import replace

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.cohort.grammar.passes.undated import is_acute, treats, window_of
from clues_core.cohort.plan import is_entry_event, required_records
from clues_core.records.definition import (
    CALENDAR,
    CountRecords,
    Events,
    Has,
    all_of,
    conjuncts,
)


def treated_for_it(d: Draft, choices: Choices) -> Draft:
    """A drug that is measured in those with pneumonia, or that they are followed from, is that for the pneumonia."""
    required, facts = required_records(d.cohort), choices.facts
    ill = [events for events in required if events.plain and facts and facts.course(events.topics).acute]
    ill = [events for events in ill if events.topics[0].domain == "condition" and not choices.past]
    named = d.measured if d.measured and d.measured.plain and required == ill and not d.follows else None
    drugs = (
        [named] if named else [events for events in required if treats(events, d) and d.follows and events == d.index]
    )
    if not (len(ill) == len(drugs) == 1 and all(topic.domain == "drug" and topic.name for topic in drugs[0].topics)):
        return d
    order = ("ever", "soon") if named and not choices.given_for else ("soon", "ever")
    if choices.pick("taken_when", open=True, among=order) == "ever":
        return d
    if named:
        return d.with_measure(events=replace(named, windows=(window_of("soon", ill[0], named),)))
    given = Has(replace(drugs[0], windows=(window_of("soon", ill[0], drugs[0]),)))
    return replace(d, cohort=all_of(*(given if item == Has(drugs[0]) else item for item in conjuncts(d.cohort))))


def measured_while_taken(d: Draft, choices: Choices) -> Draft:
    """The LDL of those "on a statin" is not that from before their first."""
    required = required_records(d.cohort)
    taken = [e for e in required if e.plain and e.topics[0].domain == "drug" and (e.topics, "ever") not in d.manners]
    values = d.measured if getattr(d.measure, "quantity", "") == "value" else None
    if not (choices.facts and values and len(taken) == 1 and replace(values, period=None).plain) or choices.past:
        return d
    if any(map(is_entry_event, required)) or not (taken[0].topics in d.states or choices.users):
        return d
    if choices.beside_the_rest:
        choices.notes.append("Those without the drug have no start, so values from before it count in both groups.")
        return d
    labels = {"after": "After the first prescription", "during": "During a prescription", "ever": "At any time"}
    when = choices.pick("asked_when", open=True, among=labels)
    return d if when == "ever" else d.with_measure(events=replace(values, windows=(window_of(when, taken[0], values),)))


def made_in_their_period(d: Draft, choices: Choices) -> Draft:
    """The HbA1c and the bleeds of those "on a drug in 2019" are those of 2019."""
    required, own = required_records(d.cohort), d.measured
    each = isinstance(d.measure, CountRecords) or getattr(d.measure, "quantity", "") in ("value", "duration")
    if not (choices.facts and each and own and own.plain and len(required) == 1) or choices.lifelong or d.listed:
        return d
    (state,) = required
    if not (state.topics in d.states and state.period and state.period.start) or any(
        s.by in CALENDAR for s in d.strata
    ):
        return d
    if state != Events(state.topics, period=state.period) or choices.pick("made_when", open=True) == "ever":
        return d
    return d.with_measure(events=replace(own, period=state.period))


def counted_while_taken(d: Draft, choices: Choices) -> Draft:
    """The bleeds "in patients taking warfarin" can be only those while they take it."""
    counted = d.measure.events if isinstance(d.measure, CountRecords) else None
    taken = [e for e in required_records(d.cohort) if e.plain and e.topics in d.states and e.topics[0].domain == "drug"]
    if not (counted and counted.topics[0].domain == "condition" and is_acute(counted, choices)) or counted.windows:
        return d
    if len(taken) != 1 or choices.pick("taken_when", open=True, among=("ever", "during")) == "ever":
        return d
    choices.made.pop("current_use", None)
    return d.with_measure(events=replace(counted, windows=(window_of("during", taken[0], counted),)))
