"""The controls of the entry, the rules and the exit, for one cohort or for groups side by side."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from clues_core.cohort.edits import exit_for
from clues_core.cohort.form.controls import Control, Part, Place, said
from clues_core.cohort.form.records import WASHOUT, in_words, record_controls, records_of
from clues_core.cohort.form.rules import adders, rule_part
from clues_core.records import Definition
from clues_core.records.definition import (
    INDEX,
    AnnualPrevalence,
    Cohort,
    Entry,
    Events,
    Exit,
    ExposureEnd,
    FixedTime,
    Rate,
    Topic,
    rewrite,
)

_PICKS = {
    ("first", "all"): "Their earliest record",
    ("last", "all"): "Their latest record",
    ("all", "all"): "Every record",
    ("all", "first"): "The earliest that meets the rules",
    ("all", "last"): "The latest that meets the rules",
}
_ENDS = {
    "all": "Never",
    "observation-end": "At the end of observation",
    "fixed-time": "A fixed time after entry",
    "exposure-end": "When treatment stops",
}


def cohorts_of(d: Definition) -> Place:
    return Place(d, tuple(("groups", at) for at in range(len(d.groups))) or (("cohort",),))


def cohort_parts(d: Definition) -> Iterator[Part]:
    everyone = cohorts_of(d)
    if not d.groups:
        yield Part("entry", "Entry", "" if d.cohort.entry else "Without one, everyone counts.", (*_entry(everyone),))
        yield Part("rules", "Rules", "", (*_rules(everyone, ()), *adders(everyone)))
        yield from [Part("exit", "Exit", "", (_exit(everyone),))] if d.cohort.entry else ()
        return
    shared = [rule for rule in dict.fromkeys(d.groups[0].rules) if all(rule in group.rules for group in d.groups)]
    entered = all(group.entry for group in d.groups)
    one_exit = entered and len({_without_drug(group.exit) for group in d.groups}) == 1
    for number, group in enumerate(Place(d).each("groups"), 1):
        items = [group.field("name", "Name", "text"), _group_remover(group), *_entry(group), *_rules(group, shared)]
        items += [replace(adder, folded=True) for adder in adders(group)]
        items += [_exit(group)] if group.node.entry and not one_exit else []
        items += [own.part("Until", in_words(own.node), [own.json(), own.remover()]) for own in group.each("until")]
        yield group.part(f"Group {number}", "", items)
    rules = []
    for number, rule in enumerate(shared, 1):
        paths = tuple(("groups", at, "rules", group.rules.index(rule)) for at, group in enumerate(d.groups))
        rules.append(rule_part(Place(d, paths), f"Shared rule {number}", timed=entered))
    yield Part("rules", "Rules of every group", "", (*rules, *adders(everyone)))
    yield from [Part("exit", "Exit of every group", "", (_exit(everyone),))] if one_exit else ()


def _rules(cohort: Place, shared: Any) -> Iterator[Part]:
    for number, own in enumerate(cohort.each("rules"), 1):
        if own.node not in shared:
            yield rule_part(own, f"Rule {number}", timed=cohort.node.entry is not None)


def _entry(cohort: Place) -> Iterator[Control | Part]:
    def entered(old: Cohort, new: tuple[str, Topic]) -> Cohort:
        events = replace(records_of(new[1]), washout=WASHOUT if new[0] == "new" else None)
        entry = replace(old.entry, events=(*old.entry.events, events)) if old.entry else Entry((events,))
        return replace(old, entry=entry)

    def picked(old: Any, new: str) -> Any:
        which, keep = new.split()
        return replace(old, entry=replace(old.entry, which=which), keep=keep)

    def removed(old: Cohort, _: None) -> Cohort:
        return replace(old, entry=None, keep="all", exit=None if old.exit == Exit() else old.exit)

    entry, place = cohort.node.entry, cohort.at("entry")
    verbs = {"new": "New users", "first": "First record"}
    label = "Or they enter on" if entry else "Patients enter on"
    search = cohort.control("enter", label, "search", None, entered, options=verbs, for_drugs=("new",))
    if entry is None:
        yield replace(search, change=lambda new: _at_risk_from_entry(search.change(new)))
        return
    items: list[Control | Part] = []
    for own in place.each("events"):
        controls = record_controls(own, entering=True)
        items += [own.part("", in_words(own.node), [*controls, own.remover()])] if entry.events[1:] else controls
    picks = {" ".join(pick): label for pick, label in _PICKS.items()}
    items += [
        cohort.control("pick", "Enter on", "choice", f"{entry.which} {cohort.node.keep}", picked, options=picks),
        place.field("observed_before", "Observed days before", folded=True, hint="any"),
        place.field("observed_after", "Observed days after", folded=True, hint="any"),
        replace(search, folded=True),
        place.json(),
        cohort.control("no-entry", "Remove", "remove", None, removed),
    ]
    yield place.part("", said(cohort=Cohort(entry, keep=cohort.node.keep)), items)


def _at_risk_from_entry(d: Definition) -> Definition:
    """A rate that was chosen before the entry would otherwise count the time before it too."""
    if not isinstance(d.measure, Rate | AnnualPrevalence) or d.measure.start:
        return d
    return d.model_copy(update={"measure": replace(d.measure, start=INDEX)})


def _without_drug(exit: Exit | None) -> Any:
    """Each group stays for as long as it takes its own drug."""
    if exit and isinstance(exit.end, ExposureEnd):
        return replace(exit, end=FixedTime(exit.end.days)), exit.end.gap
    return exit


def _entry_topics(cohort: Cohort) -> tuple[Topic, ...]:
    return tuple(dict.fromkeys(t for events in (cohort.entry.events if cohort.entry else ()) for t in events.topics))


def _exit(cohorts: Place) -> Part:
    exit, place = cohorts.node.exit, cohorts.at("exit")
    now = exit.end.kind if exit else "all"

    def ended(old: Cohort, new: str) -> Cohort:
        if new == now:
            return old
        if new == "exposure-end" and any(topic.domain != "drug" for topic in _entry_topics(old)):
            raise ValueError("only patients who enter on a drug can leave when treatment stops")
        if new == "all" and old.exit and old.exit != Exit(old.exit.end):
            raise ValueError("the exit has more to it, such as censoring. Remove that first, or the whole exit")
        fresh = exit_for({"fixed-time": "365", "exposure-end": "treatment"}.get(new, new), _entry_topics(old))
        return replace(old, exit=replace(old.exit, end=fresh.end) if old.exit and fresh else fresh)

    def censored(old: Exit | None, new: tuple[str, Topic]) -> Exit:
        return replace(old or Exit(), censors=(*(old.censors if old else ()), records_of(new[1])))

    items: list[Control | Part] = [cohorts.control("end", "Patients leave", "choice", now, ended, options=_ENDS)]
    if now == "fixed-time":
        items.append(place.at("end").field("days", "After days"))
    if now == "exposure-end":
        items += [place.at("end").field("gap", "Gaps, days"), place.at("end").field("days", "Days added", blank=0)]
    items.append(place.control("censor", "Censor at", "search", None, censored, options={"add": "Censor"}, folded=True))
    if exit is None:
        return place.part("", "All their observed time is followed.", items)
    items += [
        own.part("Censor", in_words(own.node), [*record_controls(own), own.remover()]) for own in place.each("censors")
    ]
    items += [place.field("merge_gap", "Merge stays, days", blank=0, folded=True), place.remover()]
    exits = dict.fromkeys(Place(place.whole, (path,)).node for path in place.paths)
    items += [place.json()] * (len(exits) == 1)
    lines = (said(cohort=Cohort(exit=own)) for own in exits)
    return place.part("", "\n".join(line[:1].upper() + line[1:] for line in lines), items)


def group_adders(d: Definition) -> Iterator[Control]:
    """A new group starts as a copy of the first."""
    groups = d.groups or (replace(d.cohort, name=d.cohort.name or _name(d.cohort) or "Group 1"),)
    lead = groups[0]

    def beside(group: Cohort) -> Definition:
        name = _name(group)
        taken = [own.name for own in groups]
        name = next(n for n in (name, *(f"Group {at}" for at in range(len(groups) + 1, 30))) if n and n not in taken)
        return d.model_copy(update={"cohort": Cohort(), "groups": (*groups, replace(group, name=name))})

    def entering_on(new: tuple[str, Topic]) -> Definition:
        def change(part: Any) -> Any:
            own = isinstance(part, Events) and set(part.topics) <= set(_entry_topics(lead))
            return replace(part, topics=(new[1],)) if own else part

        entry, exit = rewrite((lead.entry, lead.exit), change)
        return beside(
            replace(lead, entry=entry and replace(entry, events=tuple(dict.fromkeys(entry.events))), exit=exit)
        )

    if lead.entry:
        yield Control("compare", "Compare with those who enter on", "search", None, entering_on, {"add": "Compare"})
    yield Control("copy-group", "Add a copy as a group", "action", None, lambda _: beside(lead))


def _name(cohort: Cohort) -> str:
    return " or ".join(topic.name or topic.domain for topic in _entry_topics(cohort))[:80]


def renamed(before: Definition, after: Definition) -> Definition:
    """A group's name labels its row of the answer. Where their entries set groups apart, it follows the entry."""
    if not len(before.groups) == len(after.groups) == len({_name(group) for group in before.groups}):
        return after

    def named(number: int, old: Cohort, new: Cohort) -> Cohort:
        stale = new.name == old.name and _name(old) != _name(new)
        free = _name(new) not in ("", *(group.name for group in after.groups))
        return replace(new, name=_name(new) if free else f"Group {number}") if stale else new

    pairs = enumerate(zip(before.groups, after.groups, strict=True), 1)
    return after.model_copy(update={"groups": tuple(named(number, *pair) for number, pair in pairs)})


def _group_remover(group: Place) -> Control:
    def change(_: None) -> Definition:
        left = group.changed(lambda _: None)
        if left.groups[1:]:
            return left
        (alone,) = left.arms()
        return alone.model_copy(update={"cohort": replace(alone.cohort, name="")})

    return Control(f"{group.key}-remove", "Remove the group", "remove", None, change)
