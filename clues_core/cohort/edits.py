"""Decisions about design, each an edit from definition to definition. So a definition from any source has rivals."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Literal

from pydantic import ValidationError

from clues_core.cohort.arms import side_by_side
from clues_core.cohort.decisions import CATALOGUE, OF_ATLAS
from clues_core.cohort.entry import leading_traits
from clues_core.records import Decision, Option
from clues_core.records.definition import (
    DEATH,
    DISCHARGE,
    INDEX,
    OUTER,
    Age,
    Alive,
    Anchor,
    AnnualPrevalence,
    Cohort,
    CountEntries,
    Definition,
    Entry,
    Events,
    Exit,
    Exposed,
    ExposureEnd,
    FixedTime,
    Has,
    Index,
    Node,
    Range,
    Rate,
    Risk,
    Rule,
    Summary,
    Survival,
    Topic,
    Window,
    find,
    rewrite,
)

CLEAN_DAYS = 30
_TREATMENT_GAP = 30
_DECISIONS = CATALOGUE | OF_ATLAS
AS_STATED = Option(value="stated", label="As the definition says")


def _observation(d: Definition, value: str) -> Definition:
    applies = any(find(d, Events)) and not isinstance(d.measure, Rate)
    return d.replace(observed_only=value == "yes") if applies else d


def _descendants(d: Definition, value: str) -> Definition:
    def change(part: Any) -> Any:
        if not isinstance(part, Events):
            return part
        # An ingredient is rarely recorded itself, so leaving out its products would only give a false zero.
        topics = (
            replace(t, descendants=value == "yes") if t.is_set and t.domain != "drug" and not t.minus else t
            for t in part.topics
        )
        return replace(part, topics=tuple(topics))

    return d.rewritten(change)


def _is_diagnosis(events: Events) -> bool:
    return all(t.domain == "condition" and t.name for t in events.topics) and not (events.first or events.windows)


def _case_definition(d: Definition, value: str) -> Definition:
    def change(part: Any) -> Any:
        fits = isinstance(part, Has) and part in (Has(part.events), Has(part.events, Range(2)))
        return Has(part.events, Range(2 if value == "two" else 1)) if fits and _is_diagnosis(part.events) else part

    changed, entry = d.rewritten(change), d.cohort.entry
    if not (entry and len(entry.events) == 1 and _is_diagnosis(events := entry.events[0])):
        return changed
    rules = [rule for rule in changed.cohort.rules if rule != Rule(Has(events))]
    if value == "two" and not any(isinstance(r.criterion, Has) and r.criterion.events == events for r in rules):
        rules.insert(leading_traits([rule.criterion for rule in rules]), Rule(Has(events, Range(2))))
    return changed.replace(cohort=replace(changed.cohort, rules=tuple(rules)))


def _day_zero(d: Definition, value: str, *, bounded: bool) -> Definition:
    edge, entry = int(value == "out"), d.cohort.entry

    def moved(window: Window, events: Events) -> Window:
        days = window.days
        if window.anchor == OUTER:  # it may be the very record that is tested
            return window
        anchors = entry.events if entry and window.anchor == INDEX else (window.anchor.events,)
        # On day 0 a record would follow itself, and a stay its own discharge.
        repeat = any({*events.topics, DISCHARGE} & set(anchor.topics) for anchor in anchors)
        if days is None or repeat or (None not in (days.low, days.high)) != bounded:
            return window
        if days.low in (0, 1) and days.high != 0:
            return replace(window, days=Range(edge, days.high))
        return replace(window, days=Range(days.low, -edge)) if days.high in (0, -1) and days.low != 0 else window

    def change(part: Any) -> Any:
        if isinstance(part, Events):
            return replace(part, windows=tuple(moved(window, part) for window in part.windows))
        timed = isinstance(part, Summary) and part.quantity == "time-to" and not bounded
        return replace(part, same_day=not edge) if timed else part

    return d.rewritten(change)


def _entering(d: Definition, which: Literal["first", "all"], **changes: Any) -> dict[str, Any]:
    assert d.cohort.entry
    return dict(d) | {"cohort": replace(d.cohort, entry=replace(d.cohort.entry, which=which), keep="all"), **changes}


def _has_several(entry: Entry) -> bool:
    return len(entry.events) > 1 or not (entry.events[0].first or entry.events[0].topics == (DEATH,))


def _is_age(part: Any) -> bool:
    return isinstance(part, Age) or getattr(part, "by", None) == "age" or getattr(part, "quantity", None) == "age"


def _index(d: Definition, value: str) -> Definition:
    entry = d.cohort.entry
    timed = any(window.anchor == INDEX for window in find((d.cohort, d.measure), Window))
    if not (entry and _has_several(entry) and (timed or isinstance(d.measure, CountEntries))):
        return d
    if value == "any" and entry.which == "all":
        return d
    return Definition(**_entering(d, "all" if value == "any" else "first"))


def _age_at(d: Definition, value: str) -> Definition | None:
    """Only the living have an age at the end of the data."""
    found = _age_dated(d, value)
    if found is None or found == d:
        return found
    rules = tuple(rule for rule in found.cohort.rules if rule != Rule(Alive("end")))
    alive = value == "end" and DEATH not in find((found.cohort.entry, found.measure), Topic)
    return found.replace(cohort=replace(found.cohort, rules=(*rules, *[Rule(Alive("end"))] * alive)))


def _age_dated(d: Definition, value: str) -> Definition | None:
    entry = d.cohort.entry
    if entry is None:
        return None

    def dated(at: object) -> Callable[[Any], Any]:
        def change(part: Any) -> Any:
            own = _is_age(part) and (part.at in (INDEX, "end") or (getattr(part.at, "events", None),) == entry.events)
            return replace(part, at=at) if own else part

        return change

    at_end = d.rewritten(dated("end"))
    if at_end == d and not any(_is_age(part) and vars(part)["at"] == "end" for part in find(d, Node)):
        return None
    # A patient has one age in a breakdown or a mean.
    if value == "record" or (value == "any" and (not _has_several(entry) or any(map(_is_age, (d.measure, *d.strata))))):
        return None
    which: Literal["first", "all"] = "all" if value == "any" else "first"
    if not (any(find(at_end, Index)) or d.cohort.exit or isinstance(d.measure, CountEntries)):
        return Definition(**_entering(at_end, which)).rewritten(dated("end" if value == "end" else INDEX))
    # Other dates hang from the entry, so it stays as it is.
    if value == "end" or entry.which == which:
        return at_end if value == "end" else d.rewritten(dated(INDEX))
    simple = len(entry.events) == 1 and not entry.observed
    return d.rewritten(dated(Anchor(entry.events[0], "any" if value == "any" else "first"))) if simple else None


def _washout(d: Definition, value: str) -> Definition:
    def change(part: Any) -> Any:
        if not isinstance(part, Events) or part.washout is None:
            return part
        return replace(part, first=value == "first", washout=None if value == "first" else int(value))

    return d.replace(cohort=rewrite(d.cohort, change))


def _look_back(d: Definition, value: str) -> Definition:
    rate = d.measure
    if not isinstance(rate, Rate) or rate.recurrent:
        return d
    return d.replace(measure=replace(rate, look_back=int(value)))


def exit_for(end: str, topics: tuple[Topic, ...]) -> Exit | None:
    """The exit for an option of `time_at_risk`, after an index on these topics."""
    if end == "treatment":
        return Exit(ExposureEnd(Events(topics), _TREATMENT_GAP))
    return None if end == "all" else Exit(FixedTime(int(end))) if end.isdigit() else Exit()


def _time_at_risk(d: Definition, value: str) -> Definition | None:
    entry, old = d.cohort.entry, d.cohort.exit
    if not (entry and isinstance(d.measure, Rate | Risk | Survival) and isinstance(d.measure.start, Index)):
        return None
    topics = tuple(dict.fromkeys(topic for events in entry.events for topic in events.topics))
    if value == "treatment" and any(topic.domain != "drug" for topic in topics):
        return None
    if (value == "365" and not isinstance(d.measure, Rate)) or (value == "all" and old and (old.censors or old.period)):
        return None
    new = exit_for(value, topics)
    return d.replace(cohort=replace(d.cohort, exit=replace(old, end=new.end) if old and new else new))


def _recurrence(d: Definition, value: str) -> Definition | None:
    rate = d.measure
    if not isinstance(rate, Rate) or not _is_diagnosis(rate.events):
        return None
    again = value == "episodes"
    return d.replace(measure=replace(rate, recurrent=again, clean=CLEAN_DAYS * again))


def _in_atlas(edit: Callable[[Cohort, Entry, str], Cohort]) -> Callable[[Definition, str], Definition | None]:
    """A setting that every ATLAS cohort has. A question states its own."""

    def applied(d: Definition, value: str) -> Definition | None:
        entry = d.cohort.entry
        return d.replace(cohort=edit(d.cohort, entry, value)) if entry and entry.atlas else None

    return applied


def _prior_observation(cohort: Cohort, entry: Entry, value: str) -> Cohort:
    return replace(cohort, entry=replace(entry, observed_before=int(value)))


def _merge_gap(cohort: Cohort, _: Entry, value: str) -> Cohort:
    return (
        replace(cohort, exit=replace(cohort.exit, merge_gap=int(value))) if cohort.exit and cohort.repeats else cohort
    )


def _own_period(cohort: Cohort, _: Entry, __: str) -> Cohort:
    def change(part: Any) -> Any:
        if not (isinstance(part, Events) and part.windows):
            return part
        return replace(part, windows=tuple(window for window in part.windows if not window.by_period))

    return rewrite(cohort, change)


def _setting(kind: type[Any], field: str, values: dict[str, object]) -> Callable[[Definition, str], Definition]:
    def edit(d: Definition, value: str) -> Definition:
        return d.rewritten(lambda part: replace(part, **{field: values[value]}) if part.__class__ is kind else part)

    return edit


def _prevalent(d: Definition, value: str) -> Definition | None:
    """Its options speak of a period, and would misname those of a day. A tally carries nothing."""
    edit = _setting(AnnualPrevalence, "carried", {"recorded": False, "carried": True})
    return None if isinstance(d.measure, AnnualPrevalence) and (d.measure.day or d.measure.tally) else edit(d, value)


def _age_width(d: Definition, value: str) -> Definition:
    return d.replace(strata=tuple(replace(s, width=int(value)) if s.by == "age" else s for s in d.strata))


EDITS: dict[str, Callable[[Definition, str], Definition | None]] = {
    "age_at": _age_at,
    "index": _index,
    "descendants": _descendants,
    "case_definition": _case_definition,
    "window_edge": lambda d, value: _day_zero(d, value, bounded=True),
    "same_day": lambda d, value: _day_zero(d, value, bounded=False),
    "washout": _washout,
    "exposure": _setting(Exposed, "continuous", {"total": False, "continuous": True}),
    "prevalent": _prevalent,
    "time_at_risk": _time_at_risk,
    "recurrence": _recurrence,
    "look_back": _look_back,
    "age_width": _age_width,
    "observation": _observation,
    "prior_observation": _in_atlas(_prior_observation),
    "merge_gap": _in_atlas(_merge_gap),
    "own_period": _in_atlas(_own_period),
}


def edited(definition: Definition, key: str, value: str) -> Definition | None:
    """None where the decision is none of design, or where this definition cannot take that option."""
    if key not in EDITS or value not in _DECISIONS[key][1]:
        return None
    try:
        if not definition.groups:
            return EDITS[key](definition, value)
        arms = [arm for arm in (EDITS[key](arm, value) for arm in definition.arms()) if arm]
        return side_by_side(arms) if len(arms) == len(definition.groups) else None
    except ValidationError:
        return None


def design_decisions(definition: Definition) -> Iterator[Decision]:
    """Those for which some option gives another definition."""
    for key in EDITS:
        label, labels = _DECISIONS[key]
        found = {value: other for value in labels if (other := edited(definition, key, value))}
        if any(other != definition for other in found.values()):
            options = [Option(value=value, label=labels[value]) for value in found]
            chosen = next((option for option in options if found[option.value] == definition), AS_STATED)
            yield Decision(key=key, label=label, value=chosen.value, options=tuple(dict.fromkeys([*options, chosen])))
