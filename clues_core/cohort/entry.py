"""Between a flat plan, in which every date names its record, and a definition, in which one record is the entry."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from pydantic import ValidationError

from clues_core.cohort.plan import Plan, index_of, is_entry_event, normal, required_records
from clues_core.cohort.rule_names import with_names
from clues_core.errors import Declined
from clues_core.records import ConceptSet
from clues_core.records.definition import (
    INDEX,
    QUALIFIED,
    Age,
    Anchor,
    AnyOf,
    AtMost,
    Cohort,
    CountEntries,
    Criterion,
    Definition,
    Entry,
    Events,
    Has,
    Index,
    Not,
    Observed,
    Range,
    Rate,
    Risk,
    Rule,
    Share,
    Survival,
    Topic,
    Trait,
    Unsound,
    Window,
    all_of,
    conjuncts,
    find,
    negate,
    rewrite,
)

T = TypeVar("T")


def define(
    plan: Plan, sets: Sequence[ConceptSet], *, exact: bool = False, cohorts: Sequence[Cohort] = (), same: bool = False
) -> Definition:
    """The record that most dates hang from becomes the entry, and criteria on any such record share the same one.

    With `exact`, there is an entry only where the definition flattens to this very plan. A record that others only fall
    in, such as a stay, is shared only with `same`.
    """
    found = _define(plan, sets, cohorts, exact=exact, same=same)
    return found.replace(cohort=with_names(found.cohort, plan.lines)) if plan.lines else found


def _define(
    plan: Plan, sets: Sequence[ConceptSet], cohorts: Sequence[Cohort], *, exact: bool, same: bool
) -> Definition:
    used = sorted({(topic.domain, topic.name) for topic in find(plan, Topic) if topic.is_set})
    named = {(own.domain, own.name): own for own in sets}
    rest = {"change": plan.change, "observed_only": plan.observed_only, "concept_sets": [named[key] for key in used]}
    rest |= {"periods_as_recorded": plan.periods_as_recorded, "cohorts": cohorts}
    each = getattr(plan.measure, "of", "") == "entries" and not any(find(plan, Anchor))  # nothing picks one visit
    for candidate in _candidates(plan, exact=exact):
        if not (exact or same) and _only_a_place(plan, candidate):
            continue
        anchor = replace(candidate, which="any") if each else candidate
        events = next((e for e in required_records(plan.cohort) if normal(Anchor(e, anchor.which)) == anchor), None)
        entry = Entry((events or anchor.events,), "all" if anchor.which == "any" else anchor.which)
        items = [item for item in conjuncts(plan.cohort) if item != Has(entry.events[0])]
        rules, measure, strata = _swapped((tuple(map(Rule, items)), plan.measure, plan.strata), anchor, INDEX)
        if entry.events[0].first and not exact:  # "their first X" is then the entry, whatever limits that has
            first = Anchor(Events(anchor.events.topics, anchor.events.value))
            rules, measure, strata = _swapped((rules, measure, strata), first, INDEX)
        try:
            found = Definition(cohort=Cohort(entry, rules), measure=measure, strata=strata, **rest)
        except ValidationError:
            continue
        flat = flatten(found)
        if flat == plan if exact else flat or _required_uses(found) == _uses(found):
            return _followed(found, plan)
    if plan.exit or plan.qualified:
        checked(
            cohort=Cohort(rules=tuple(map(Rule, conjuncts(plan.cohort)))),
            measure=plan.measure,
            strata=plan.strata,
            **rest,
        )
        raise Declined("Time at risk needs a record that every patient of the cohort has. Name it.")
    cohort = Cohort(rules=tuple(map(Rule, conjuncts(plan.cohort))))
    return checked(cohort=cohort, measure=plan.measure, strata=plan.strata, **rest)


def _followed(definition: Definition, plan: Plan) -> Definition:
    measure = definition.measure
    if plan.qualified and isinstance(measure, Rate | Risk | Survival) and measure.start == INDEX:
        measure = replace(measure, start=QUALIFIED)
    if measure == definition.measure and plan.exit is None:
        return definition
    return checked(**dict(definition) | {"cohort": replace(definition.cohort, exit=plan.exit), "measure": measure})


def checked(**parts: Any) -> Definition:
    """A definition that was put together from words, so its fault is given without a place in JSON."""
    try:
        return Definition(**parts)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault.get("ctx", {}).get("error")
        reason = cause.reason if isinstance(cause, Unsound) else str(cause or f"{fault['loc'][-1]}: {fault['msg']}")
        raise Declined(f"{reason[0].upper()}{reason[1:]}.") from None


def flatten(definition: Definition) -> Plan | None:
    """The plan that means the same, where there is one."""
    cohort, entry = definition.cohort, definition.cohort.entry
    if definition.groups or QUALIFIED in find((definition.measure, definition.strata), Index):
        return None
    plan = Plan(definition.measure, cohort.criterion, definition.strata, definition.change, definition.observed_only)
    plan = replace(plan, periods_as_recorded=definition.periods_as_recorded)
    if entry is None:
        return simplified(plan)
    if cohort.exit or cohort.keep != "all" or entry.observed or len(entry.events) > 1:
        return None
    if isinstance(plan.measure, CountEntries) or getattr(plan.measure, "of", "") == "entries":
        return None
    if cohort.repeats and not _separable(definition):
        return None
    (events,) = entry.events
    plan = simplified(index_as_anchor(plan, definition))
    items = list(conjuncts(plan.cohort))
    if events not in required_records(plan.cohort):
        items.insert(leading_traits(items), Has(events))
    return replace(plan, cohort=all_of(*items))


def index_as_anchor(node: T, definition: Definition) -> T:
    """For a definition that can be flattened."""
    if (entry := definition.cohort.entry) is None:
        return node
    return _swapped(node, INDEX, normal(Anchor(entry.events[0], "any" if entry.which == "all" else entry.which)))


def leading_traits(items: Sequence[Criterion]) -> int:
    """The entry's place among the criteria: "women who have asthma", not "who have asthma and are women"."""
    return next((at for at, item in enumerate(items) if not isinstance(item, Trait)), len(items))


def simplified(node: T) -> T:
    """With "at most" as the negation of "more than", so that every other criterion on records needs a record."""

    def change(part: Any) -> Any:
        if isinstance(part, AtMost):
            return negate(AnyOf(part.items, part.count + 1))
        if isinstance(part, Has) and not part.count.low:
            return negate(replace(part, count=Range((part.count.high or 0) + 1)))
        return part

    return rewrite(node, change)


def _swapped(node: T, old: object, new: object) -> T:
    return rewrite(node, lambda part: new if part == old else part)


def _candidates(plan: Plan, *, exact: bool) -> Iterator[Anchor]:
    """Records that every patient of the cohort has, the likeliest entry first."""
    required = required_records(plan.cohort)
    sure = {anchor for item in conjuncts(plan.cohort) for anchor in _needs(item)}
    uses = Counter(find((plan.measure, plan.cohort, plan.strata), Anchor))
    own = [getattr(plan.measure, name, None) for name in ("start", "at")]
    found = [a for a in uses if a in sure or any(normal(Anchor(events, a.which)) == a for events in required)]
    index = None if exact else index_of(required, follows=False)
    index = index if index and is_entry_event(index) else None
    found += [normal(Anchor(events)) for events in (index, *required[:1]) if events]

    def rank(anchor: Anchor) -> tuple[bool, bool, bool, int]:
        shared = anchor.which == "any" and uses[anchor] > 1
        entered = index is not None and normal(Anchor(index, anchor.which)) == anchor
        return anchor not in own, not shared, not entered, -uses[anchor]

    return iter(sorted(dict.fromkeys(found), key=rank))


def _only_a_place(plan: Plan, anchor: Anchor) -> bool:
    """ "An ER visit for asthma and a stay for asthma" each have their own diagnosis, which an entry would make one."""
    if anchor != Anchor(Events(anchor.events.topics), "any"):
        return False
    parts = (plan.measure, plan.cohort, plan.strata)
    ties = {Window(anchor, None, "same-visit"), Window(anchor, None, "inside")}
    tied = [events for events in find(parts, Events) if not ties.isdisjoint(events.windows)]
    uses = sum(other == anchor for other in find(parts, Anchor))
    return len(tied) == uses and len(set(tied)) > 1


def _needs(item: Criterion) -> list[object]:
    """The dates without which the criterion cannot be met, and of which it takes only one."""
    if isinstance(item, Has) and item == Has(item.events):
        return [window.anchor for window in item.events.windows]
    return [item.at] if isinstance(item, Age) else [item.anchor] if isinstance(item, Observed) else []


def _uses(definition: Definition) -> int:
    return sum(1 for _ in find((definition.cohort, definition.measure, definition.strata), Index))


def _required_uses(definition: Definition) -> int:
    measure = definition.measure
    numerator = conjuncts(measure.numerator) if isinstance(measure, Share) else ()
    items, rows = (*conjuncts(definition.cohort.criterion), *numerator), 0
    if getattr(measure, "of", "") == "entries":  # each is tested apart, so what it must lack is its own too
        rows = sum(stratum.at == INDEX for stratum in definition.strata)
        items = tuple(item.item if isinstance(item, Not) else item for item in items)
    return rows + sum(_needs(item).count(INDEX) for item in items)


def _separable(definition: Definition) -> bool:
    """Whether "the same entry" says no more than "any record": one criterion refers to it, or only the strata do."""
    uses = _uses(definition)
    return uses == _required_uses(definition) <= 1 or uses == sum(s.at == INDEX for s in definition.strata)
