"""Edits that make the groups of a definition, or say who is in each."""

from dataclasses import replace
from typing import Any

from clues_core.cohort.amendments import finished
from clues_core.cohort.arms import in_the_entry
from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.items import Words, unfit
from clues_core.cohort.grammar.request.parts.scanning import days_in
from clues_core.records.definition import (
    DEATH,
    INDEX,
    Anchor,
    Cohort,
    CountPatients,
    Criterion,
    Definition,
    Entry,
    Events,
    Has,
    Index,
    Not,
    Range,
    Rule,
    Summary,
    Topic,
    Trait,
    Window,
    find,
    rewrite,
)


def with_reference(definition: Definition, clause: Words) -> Definition:
    """Comparisons are against the last group."""
    named: set[object] = {token.topics[0] for token in clause if token.topics}
    named |= {Trait("sex", sex) for sex in ("female", "male") if has(f"<sex.{sex}>", clause)}
    own = [group for group in definition.groups if named & {*find(group.entry, Topic), *find(group.rules, Trait)}]
    if len(own) != 1:
        unfit(clause, "The reference is the group that is named last.")
    return definition.replace(groups=(*(group for group in definition.groups if group is not own[0]), own[0]))


def by_death(definition: Definition, clause: Words) -> Definition:
    whole, days = definition.cohort, days_in(clause)
    if definition.groups or definition.measure != CountPatients() or not (whole.entry and days) or whole.repeats:
        unfit(clause, "Name one cohort, with the record that the time is counted from.")
    died = Has(Events((DEATH,), windows=(Window(INDEX, Range(0, days)),)))
    sides: dict[str, Criterion] = {f"died within {days} days": died, "no death in that time": Not(died)}
    groups = tuple(replace(whole, name=name, rules=(*whole.rules, Rule(side))) for name, side in sides.items())
    return finished(definition, cohort=Cohort(), groups=groups)


def by_latest_status(definition: Definition, clause: Words) -> Definition:
    """Each group keeps those whose last record of any group's status is its own."""
    own = [[t for t in dict.fromkeys(find(group, Topic)) if t.domain == "observation"] for group in definition.groups]
    if [len(topics) for topics in own] != [1] * 3:
        unfit(clause, "Ask “by latest smoking status”.")
    days = Range(None, 0 if has("on or", clause) else -1)
    known = Events(tuple(topics[0] for topics in own), windows=(Window(INDEX, days),) * has("before", clause))
    last = (Window(Anchor(known, "last"), Range(0, 0)),)
    if known.windows and any(not g.entry or set(find(g.entry, Topic)) & set(known.topics) for g in definition.groups):
        unfit(
            clause, "Name the patients first, as in “lung cancer patients by latest smoking status before diagnosis”."
        )

    def latest(part: Any) -> Any:
        return replace(part, windows=last) if part in [Events((topic,)) for topic in known.topics] else part

    groups = rewrite(definition.groups, latest)
    if any(old == new for old, new in zip(definition.groups, groups, strict=True)):
        unfit(clause, "Ask “by latest smoking status”.")
    return finished(definition, groups=groups)


def by_what_was_in_it(definition: Definition, clause: Words) -> Definition:
    """Stays "with and without" an illness are told apart by their own records, and not by their patients'."""
    measure, groups, term = definition.measure, definition.groups, next(t for t in clause[::-1] if t.topics)
    lengths = measure.events if isinstance(measure, Summary) and measure.quantity == "duration" else None
    lengths = lengths if groups and not groups[-1].entry else None  # an entry would say who the patients are
    entry = groups[0].entry if groups and groups[0].repeats else None
    stays = lengths or (entry.events[0] if entry and getattr(measure, "of", "") == "entries" else None)
    own = [topic for topic in find(groups, Topic) if topic.name == term.topics[0].name][:1]
    only_that = len(groups) == 2 and len(groups[1].rules) == 1 and not definition.strata
    if not (stays and own and only_that) or any(find(stays, Index)):
        unfit(clause, "Of stays, the planner compares the length, and the share that end in death or a readmission.")
    had = Has(in_the_entry(tuple(own)))
    sides = zip(groups, (Rule(had), Rule(Not(had))), strict=True)
    groups = tuple(Cohort(Entry((stays,), "all"), (rule,), name=group.name) for group, rule in sides)
    if isinstance(measure, Summary):
        measure = replace(measure, events=in_the_entry(stays.topics))
    return finished(definition, groups=groups, measure=measure)
