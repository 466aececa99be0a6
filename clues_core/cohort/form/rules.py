"""The controls of a rule, and those that add one."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from typing import Any

from clues_core.cohort.describe import Describer
from clues_core.cohort.form.controls import Control, Part, Place, folded
from clues_core.cohort.form.records import BEFORE, record_controls, records_of
from clues_core.records import Definition
from clues_core.records.definition import (
    INDEX,
    Adherent,
    Age,
    Alive,
    All,
    AnnualPrevalence,
    AnyOf,
    AtMost,
    Born,
    Cohort,
    Criterion,
    Enrolled,
    Exposed,
    Has,
    Not,
    Observed,
    OnRecords,
    Period,
    Range,
    Rate,
    Rule,
    Threshold,
    Topic,
    Trait,
    When,
    any_of,
    negate,
)
from clues_core.records.definition.criteria import TRAIT_VALUES

_ON_THE_PERSON = {
    "age": "Age",
    "female": "Women",
    "male": "Men",
    "observed": "Prior observation",
    "enrolled": "Under observation in a period",
    "race": "Race",
    "ethnicity": "Ethnicity",
    "born": "Year of birth",
    "alive": "Alive",
}
_USES = {"has": "Prescriptions", "exposed": "Days of use", "adherent": "Adherence"}
_UNITS = {"records": "Records", "days": "Different days", "kinds": "Different concepts"}


def age_moment(d: Definition, *, entered: bool) -> When:
    return INDEX if entered else "yearly" if isinstance(d.measure, Rate | AnnualPrevalence) else "end"


def adders(cohorts: Place) -> Iterator[Control]:
    """Where there is an entry, a new rule looks at the time before it."""

    def with_rules(old: Cohort, *items: Criterion) -> Cohort:
        new = [Rule(item) for item in items if item not in [rule.criterion for rule in old.rules]]
        return replace(old, rules=(*old.rules, *new))

    def on_records(old: Cohort, new: tuple[str, Topic]) -> Cohort:
        has = Has(records_of(new[1], BEFORE if old.entry else None))
        return with_rules(old, has if new[0] == "require" else Not(has))

    def on_the_person(old: Cohort, new: str) -> Cohort:
        at = age_moment(cohorts.whole, entered=old.entry is not None)
        items: dict[str, list[Criterion]] = {
            "age": [Age((Range(18),), at), *[Alive("end")] * (at == "end")],  # only the living have an age today
            "observed": [Observed(INDEX, 365) if old.entry else Observed(None, after=365)],
            "enrolled": [Enrolled(Period(date(2015, 1, 1)))],
            "race": [Trait("race", TRAIT_VALUES["race"][0])],
            "ethnicity": [Trait("ethnicity", TRAIT_VALUES["ethnicity"][0])],
            "born": [Born(Range(1950))],
            "alive": [Alive("end")],
        }
        return with_rules(old, *items.get(new, [Trait("sex", new)]))

    verbs = {"require": "Require", "exclude": "Exclude"}
    yield cohorts.control("rule", "Require or exclude", "search", None, on_records, options=verbs)
    yield cohorts.control(
        "person", "Or add a rule on", "menu", None, on_the_person, options=_ON_THE_PERSON, hint="Age, sex, observation…"
    )


def rule_part(place: Place, title: str, *, timed: bool) -> Part:
    rule: Rule = place.node
    inner = place.at("criterion").part("", "", criterion_controls(place.at("criterion"), timed=timed))
    name = place.field("name", "Name", "text", folded=True, hint="Cleared when the rule changes")
    items = [*(_unnaming(item, place) for item in inner.items), name, place.json(), place.remover()]
    return place.part(f"{title} “{rule.name}”" if rule.name else title, Describer().criterion(rule.criterion), items)


def _unnaming(item: Control | Part, rule: Place) -> Control | Part:
    """The name labels a step of the attrition, and would no longer be true."""
    if isinstance(item, Part):
        return replace(item, items=tuple(_unnaming(own, rule) for own in item.items))

    def change(new: Any) -> Definition:
        after = Place(item.change(new), rule.paths)
        return after.whole if after.node == rule.node else after.changed(lambda old: replace(old, name=""))

    return replace(item, change=change)


def criterion_controls(place: Place, *, timed: bool) -> Iterator[Control | Part]:
    negated = isinstance(place.node, Not)
    own = place.at("item") if negated else place
    item = own.node
    verb = "have" if isinstance(item, OnRecords) else "meet it"
    yield place.control(
        "sense",
        "Patients",
        "choice",
        "no" if negated else "yes",
        lambda old, new: old if (new == "no") == negated else negate(old),
        options={"yes": f"Must {verb}", "no": f"Must not {verb}"},
        folded=not isinstance(item, OnRecords),
    )
    if isinstance(item, OnRecords):
        yield from _amount(own)
        yield from record_controls(own.at("events"), timed=timed)
    elif isinstance(item, All | AnyOf | AtMost):
        yield from _group(own, timed=timed)
    else:
        yield from _personal(own, timed=timed)

    def alternative(old: Criterion, new: tuple[str, Topic]) -> Criterion:
        windows = item.events.windows if isinstance(item, OnRecords) else ()
        return any_of(old, Has(replace(records_of(new[1]), windows=windows)))

    if not negated:
        yield place.control("or", "Or else they have", "search", None, alternative, options={"or": "Add"}, folded=True)


def _group(place: Place, *, timed: bool) -> Iterator[Control | Part]:
    group = place.node
    if isinstance(group, AnyOf):
        yield place.field("at_least", "At least", blank=1)
    if isinstance(group, AtMost):
        yield place.field("count", "At most", blank=0)
    for own in place.each("items"):
        items = [*criterion_controls(own, timed=timed), *[own.remover()] * (len(group.items) > 1)]
        yield own.part("", Describer().criterion(own.node), items)


def _amount(place: Place) -> Iterator[Control]:
    item = place.node

    def used(old: OnRecords, new: str) -> Criterion:
        adherent = Adherent(old.events, Threshold(((">=", 80.0),), "%"))
        kinds: dict[str, Criterion] = {"exposed": Exposed(old.events, 90, False), "adherent": adherent}
        return old if new == old.kind else kinds.get(new, Has(old.events))

    if all(topic.domain == "drug" for topic in item.events.topics):
        yield place.control("use", "Judged by", "choice", item.kind, used, options=_USES, folded=True)
    if isinstance(item, Has):
        counts = place.at("count").ends("At least", "At most", hint="any")
        yield from folded(counts) if item.count == Range(1) else counts
        if (item.count.low or 0) > 1 or item.unit != "records":
            yield place.one_of("unit", "Counting", _UNITS, folded=True)
            yield place.field("apart", "Days apart", blank=0, folded=True)
            yield place.field("within", "Within days", blank=0, folded=True)
    elif isinstance(item, Exposed):
        yield place.field("days", "Days of use")
        yield place.field("continuous", "Without a break", "flag")
    else:
        (operator, percent), *others = item.limit.limits

        def limited(old: Threshold, new: Any) -> Threshold:
            if new is None:
                raise ValueError("an adherence needs a percentage")
            return replace(old, limits=((operator, float(new)), *others))

        yield place.at("limit").control("percent", "Days covered, %", "decimal", percent, limited)
        yield place.field("days", "In the first days", hint="all")


def _personal(place: Place, *, timed: bool) -> Iterator[Control]:
    match place.node:
        case Age(_, at):
            for own in place.each("ranges"):
                yield from own.ends("From age", "To age", hint="any")
            moments: dict[Any, str] = {INDEX: "At entry"} if timed else {}
            moments |= {"yearly": "In each year"} if age_moment(place.whole, entered=False) == "yearly" else {}
            moments |= {at: f"In {at}"} if isinstance(at, int) else {}
            yield place.one_of("at", "Taken", moments | {"end": "At the end of the data"})
        case Trait(trait):
            names = {value: value.replace("_", " ").capitalize() for value in TRAIT_VALUES[trait]}
            yield place.one_of("value", trait.capitalize(), names)
        case Born():
            yield from place.at("years").ends("Born from", "Born to", hint="any")
        case Observed(anchor):
            yield from [place.field("before", "Days before", blank=0)] if anchor else ()
            yield place.field("after", "Days after" if anchor else "Days", blank=0)
        case Enrolled():
            yield from place.at("period").ends("From date", "To date", dates=True)
            yield place.field("throughout", "Throughout", "flag")
        case Alive(at):
            year = at if isinstance(at, int) else None
            yield place.control("at", "At the start of", "number", year, lambda _, new: Alive(new or "end"), hint="end")
