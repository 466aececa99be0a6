"""Definitions of single groups: put side by side, or made from one for those with and without a record."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from clues_core.cohort.entry import checked
from clues_core.errors import Declined
from clues_core.records.definition import (
    DEATH,
    INDEX,
    INPATIENT,
    QUALIFIED,
    Age,
    Alive,
    Anchor,
    Born,
    Cohort,
    CountEntries,
    Definition,
    Entry,
    Events,
    Exit,
    Has,
    Index,
    Not,
    Period,
    Range,
    Rate,
    Risk,
    Rule,
    Stratum,
    Summary,
    Survival,
    Topic,
    Trait,
    Window,
    find,
    rewrite,
)
from clues_core.records.definition.measures import stopping, stops

_NO_INDEX = (
    "Those without it have no date to count from. Compare two groups that each have one, such as new users of two "
    "drugs, or ask for the incidence over all follow-up."
)


class Unlike(Declined):
    """Each group can be read, but they cannot stand side by side."""


def side_by_side(arms: Sequence[Definition]) -> Definition | None:
    """The definition of which these are the arms. None unless they measure the same thing in the same way."""
    lead = next((arm for arm in arms if arm.cohort.entry), arms[0])
    measure, groups = lead.measure, [arm.cohort for arm in arms]
    untils = [getattr(arm.measure, "until", ()) for arm in arms]
    if isinstance(measure, Rate) and len(set(untils)) > 1:
        measure = replace(measure, until=())
        groups = [replace(group, until=until) for group, until in zip(groups, untils, strict=True)]
    drugs = [outcome.topics for arm in arms if (outcome := stops(arm.measure))]
    if stops(measure) and len(set(drugs)) > 1:
        if drugs != [group.entry and group.entry.events[0].topics for group in groups]:
            return None
        every = tuple(dict.fromkeys(topic for own in drugs for topic in own))
        measure = stopping(measure, every, own_drug=True)
    whole = lead.model_copy(update={"cohort": Cohort(), "groups": tuple(groups), "measure": measure})
    return whole.replace() if whole.arms() == tuple(arms) else None


def in_the_entry(topics: tuple[Topic, ...]) -> Events:
    """The records of the visit that patients enter on."""
    return Events(topics, windows=(Window(INDEX, None, "same-visit"),))


def by_their_stays(arms: list[Definition]) -> list[Definition]:
    """Groups share a measure, so to compare the lengths of two kinds of stay, each group enters on its own."""

    def entered(arm: Definition) -> Definition | None:
        m = arm.measure
        if not (isinstance(m, Summary) and m.quantity == "duration" and (stays := m.events)):
            return None
        if stays.topics != (INPATIENT,) or arm.cohort.entry or arm.strata:
            return None
        own = in_the_entry(stays.topics)
        return _changed(arm, cohort=replace(arm.cohort, entry=Entry((stays,), "all")), measure=replace(m, events=own))

    found = [one for one in map(entered, arms) if one]
    return found if len(found) == len(arms) and len({arm.measure for arm in arms}) > 1 else arms


def with_and_without(d: Definition, topics: Sequence[Topic], *, later: bool = False) -> tuple[Definition, Definition]:
    """`d` is of those who have a record of the topics. Groups are set at the entry.

    With `later`, an illness's treatment counts whenever it comes, and the check for immortal time has to judge that.
    """
    names = {(topic.domain, topic.name) for topic in topics}

    def about(events: Events) -> bool:
        return all((topic.domain, topic.name) in names for topic in events.topics)

    if any(about(events) for events in (anchor.events for anchor in find(d.measure, Anchor)) if events.topics):
        raise Unlike("The measure would depend on what sets the groups apart. Name the outcome, and its start.")
    entry = d.cohort.entry
    rules = [rule for rule in d.cohort.rules if any(map(about, find(rule, Events)))]
    if entry and len(entry.events) == 1 and about(entry.events[0]) and not rules:
        return _by_history_of_each_stay(d, entry.events[0]) or _by_entry(d, entry.events[0])
    if len(rules) == 1 and not (entry and any(map(about, entry.events))):
        has = rules[0].criterion
        if isinstance(has, Has) and has == Has(has.events) and about(has.events) and has.events.washout is None:
            return _by_rule(d, rules[0], has.events, later=later)
    raise Unlike("It is unclear who the others are. Name both groups, as in “users of warfarin versus apixaban”.")


def _by_history_of_each_stay(d: Definition, history: Events) -> tuple[Definition, Definition] | None:
    """The stays of those with an earlier illness stand beside the stays that no record of it comes before."""
    m, since = d.measure, Window(INDEX, Range(1))
    stays = m.events if isinstance(m, Summary) and m.quantity == "duration" else None
    if not (isinstance(m, Summary) and stays and stays.topics == (INPATIENT,) and since in stays.windows) or d.strata:
        return None
    each = replace(stays, windows=tuple(window for window in stays.windows if window != since))
    if any(find((each, d.cohort.rules), Index)):
        return None
    had = Has(replace(history, windows=(Window(INDEX, Range(None, -1)),)))
    own = replace(m, events=in_the_entry(stays.topics))
    cohorts = (Cohort(Entry((each,), "all"), (*d.cohort.rules, Rule(side))) for side in (had, Not(had)))
    first, second = (d.replace(cohort=cohort, measure=own) for cohort in cohorts)
    return first, second


def _by_rule(d: Definition, rule: Rule, events: Events, *, later: bool) -> tuple[Definition, Definition]:
    measure = d.measure
    follows = isinstance(measure, Rate | Risk | Survival) or any(w.anchor == INDEX for w in find(measure, Window))
    if follows and d.cohort.entry is None:
        raise Unlike(_NO_INDEX)
    ill = d.cohort.entry and d.cohort.entry.events[0].topics[0].domain == "condition"
    later = later and bool(ill) and events.topics[0].domain in ("drug", "procedure")
    if follows and not (events.windows or later):
        events = replace(events, windows=(Window(INDEX, Range(None, 0)),))
        settled = all(other is rule or isinstance(other.criterion, Trait | Age | Born) for other in d.cohort.rules)
        if settled and isinstance(measure, Rate | Risk | Survival) and measure.start == QUALIFIED:
            measure = replace(measure, start=INDEX)

    def arm(criterion: Has | Not) -> Definition:
        rules = tuple(Rule(criterion) if other is rule else other for other in d.cohort.rules)
        return _changed(d, cohort=replace(d.cohort, rules=rules), measure=measure)

    never = Events(events.topics) if later and events.first else events
    return arm(Has(events)), arm(Not(Has(never)))


def _by_entry(d: Definition, events: Events) -> tuple[Definition, Definition]:
    """In a rate, a patient is without it until the first record, and with it from then on."""
    d = _undated_ages(d)
    d = _changed(d, measure=rewrite(d.measure, _death_in_its_period))
    measure, rules = d.measure, d.cohort.rules
    ever = Events(events.topics) if events.first or events.washout is not None else events
    rest = replace(measure, start=None) if isinstance(measure, Rate) else measure
    if any(find((rest, rules, d.strata), Index)) or isinstance(measure, CountEntries):
        raise Unlike(_NO_INDEX)
    if not isinstance(measure, Rate):
        return d, _changed(d, cohort=Cohort(rules=(*rules, Rule(Not(Has(ever))))))
    known, followed = ever.period or Period(), measure.period or Period()
    if known.end and followed.start and not known.start and known.end <= followed.start:  # groups are set by then
        others = Cohort(rules=(*rules, Rule(Not(Has(ever)))))
        return _changed(d, cohort=replace(d.cohort, exit=None)), _changed(d, cohort=others, measure=rest)
    on_records = [rule for rule in rules if any(find(rule, Events))]
    if d.cohort.exit not in (None, Exit()) or not ever.plain or not isinstance(measure.start, Index):
        raise Unlike(_NO_INDEX)
    others = Cohort(rules=rules)
    if on_records:  # what both groups have is then the entry of those without
        has = on_records[0].criterion
        if on_records[1:] or not isinstance(has, Has) or has != Has(has.events) or measure.start != QUALIFIED:
            raise Unlike(_NO_INDEX)
        others = Cohort(
            Entry((has.events,)), tuple(rule for rule in rules if rule not in on_records), exit=d.cohort.exit
        )
    elif all(topic.domain == "condition" for topic in events.topics):
        measure = replace(measure, same_day=True)  # or else two diagnoses of one day would count in neither group
    before = replace(measure, start=measure.start if on_records else None, until=(*measure.until, ever))
    # Those without are followed through all their observation periods, so those with it must be too.
    having = d if on_records else _changed(d, cohort=replace(d.cohort, exit=None), measure=measure)
    return having, _changed(d, cohort=others, measure=before)


def _death_in_its_period(part: Any) -> Any:
    """A death follows the entry anyway, so in a calendar period it needs no date that one group lacks."""
    dated = isinstance(part, Events) and part.topics == (DEATH,) and part.period and part.period.start
    return replace(part, windows=()) if dated and part.windows == (Window(INDEX, Range(0, None)),) else part


def _undated_ages(d: Definition) -> Definition:
    """An age at the entry, which one group lacks, is taken in each year of a rate, or else at the end of the data."""
    rate = isinstance(d.measure, Rate)

    def change(part: Any) -> Any:
        age = isinstance(part, Age) or (isinstance(part, Stratum) and part.by == "age")
        return replace(part, at="yearly" if rate else "end") if age and part.at == INDEX else part

    try:
        found = d.rewritten(change)
    except ValueError:
        raise Unlike(_NO_INDEX) from None
    living = Rule(Alive("end"))
    if found == d or rate or living in found.cohort.rules:
        return found
    if any(topic.domain == "death" for topic in find(d.measure, Topic)):
        raise Unlike(_NO_INDEX)
    return _changed(found, cohort=replace(found.cohort, rules=(*found.cohort.rules, living)))


def _changed(d: Definition, **parts: Any) -> Definition:
    return checked(**dict(d) | parts)
