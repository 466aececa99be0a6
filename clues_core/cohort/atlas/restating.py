"""Any cohort in the terms that ATLAS has: one table for each criterion, and every date counted from an entry."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from itertools import count
from typing import Any

from clues_core.cohort.atlas_tables import TABLES
from clues_core.cohort.compile.cohort_table import require_one_cohort
from clues_core.cohort.compile.values import in_unit, scales_of
from clues_core.cohort.entry import simplified
from clues_core.cohort.sources import DISCHARGES, TRAITS, Binding, Scale, Selector
from clues_core.errors import Declined
from clues_core.records import Concept, ConceptItem, ConceptSet
from clues_core.records.definition import (
    INDEX,
    OUTER,
    Age,
    Alive,
    All,
    Anchor,
    AnyOf,
    AtMost,
    Attribute,
    Born,
    Cohort,
    Criterion,
    Dated,
    Dating,
    Definition,
    Enrolled,
    Entry,
    Events,
    Exit,
    ExposureEnd,
    Fits,
    Has,
    Index,
    Not,
    Observed,
    Period,
    Range,
    Rule,
    Threshold,
    Topic,
    Trait,
    Window,
    all_of,
    any_of,
    find,
)

_PERIODS = Events((Topic("observation", atlas="observation_period"),))
_DEATHS = Events((Topic("death", atlas="death"),))
_STEP = 0.0001  # the finest limit that Circe writes


def inexpressible(what: str) -> Declined:
    return Declined(f"ATLAS cannot express {what}, so this cohort has no ATLAS JSON. Its SQL can still be exported.")


def restated(
    definition: Definition, binding: Binding, rows: Callable[[Collection[int]], Mapping[int, Mapping[str, str]]]
) -> Definition:
    """ATLAS's conventions then hold: an entry lies in an observation period, and a record has ATLAS's end date."""
    require_one_cohort(definition)
    if definition.clean_only:
        raise inexpressible("a limit to clean records")
    own = _Restater(definition, binding, rows)
    cohort = own.cohort(definition.cohort)
    return definition.model_copy(update={"cohort": cohort, "concept_sets": tuple(own.sets), "cohorts": ()})


class _Restater:
    def __init__(
        self, whole: Definition, binding: Binding, rows: Callable[[Collection[int]], Mapping[int, Mapping[str, str]]]
    ) -> None:
        self._whole, self._binding, self._rows = whole, binding, rows
        imported = whole.cohort.entry is not None and whole.cohort.entry.atlas
        self._imported, self.sets = imported, list(whole.concept_sets if imported else ())

    def cohort(self, cohort: Cohort) -> Cohort:
        exit, entry = cohort.exit or Exit(), cohort.entry
        rules, keep = list(cohort.rules), cohort.keep
        if entry is None:
            entry = Entry((_PERIODS,), "all")
        else:
            events = tuple(own for events in entry.events for own in self._records(events))
            having = entry.having and self._criterion(entry.having, OUTER)
            if entry.which == "first" and not entry.observed and len(events) == 1 and entry.events[0].plain:
                events = (replace(events[0], first=True),)  # not merely the first in an observation period
            entry = replace(entry, events=events, having=having)
        entry = replace(entry, observed_before=entry.observed_before or 0, observed_after=entry.observed_after or 0)
        rules = [Rule(self._criterion(rule.criterion, INDEX), rule.name) for rule in rules]
        censors = [own for events in exit.censors for own in self._records(events)]
        if not (self._imported or self._whole.periods_as_recorded) and self._binding.observation.has_deaths:
            censors.append(_DEATHS)
        end = exit.end
        if isinstance(end, ExposureEnd) and not self._imported:
            drugs = self._records(end.events)
            if len(drugs) > 1 or end.gap < end.days:
                raise inexpressible("this end of exposure")
            end = ExposureEnd(drugs[0], end.gap - end.days, end.days)  # ATLAS bridges both together
        return Cohort(
            entry, tuple(rules), keep, replace(exit, end=end, censors=tuple(dict.fromkeys(censors))), cohort.name
        )

    # Criteria

    def _criterion(self, item: Criterion, at: Index) -> Criterion:
        match item:
            case Not(inner):
                return Not(self._criterion(inner, at))
            case All(items) | AnyOf(items) | AtMost(items):
                return replace(item, items=tuple(self._criterion(part, at) for part in items))
            case Fits() | Age(_, Index()):
                return item
            case Age(ranges, Anchor() as anchor):
                return any_of(
                    *(Has(replace(e, having=self._and(e, Age(ranges, OUTER)))) for e in self._anchors(anchor))
                )
            case Alive(int()):
                raise inexpressible("being alive in a year, which takes a year of birth")
            case Age() | Born():
                raise inexpressible("a year of birth, or an age on a fixed date")
            case Trait(trait, value):
                number = TRAITS[trait][1][value]
                concepts = self._concepts(self._binding.narrower.get(number, (number,)), value)
                return Fits((Attribute(trait, concepts=concepts),), at)
            case Alive() if not self._binding.observation.has_deaths:
                return Fits(at=at)
            case Alive():
                return Not(Has(_DEATHS))
            case Enrolled(Period(start, end), throughout):
                start, end = (end, start) if throughout else (start, end)
                tests = [Attribute("end", ">=", dates=(start,))] if start else []
                tests += [Attribute("start", "<=", dates=(end,))] if end else []
                return Has(replace(_PERIODS, attributes=tuple(tests)))
            case Observed(None, _, after):
                return Has(replace(_PERIODS, attributes=(Attribute("length", ">=", (float(after),)),)))
            case Observed(Anchor() as anchor, before, after):
                covered = _covered(OUTER, before, after)
                return any_of(*(Has(replace(e, having=self._and(e, covered))) for e in self._anchors(anchor)))
            case Observed(_, before, after):
                return _covered(at, before, after)
            case Has():
                return self._has(item, at)
        raise inexpressible("an adherence" if item.kind == "adherent" else "a least number of days of exposure")

    def _has(self, has: Has, at: Index) -> Criterion:
        if not has.count.low and not has.events.atlas:
            return self._criterion(simplified(has), at)
        events = has.events
        near = tuple(window for window in events.windows if isinstance(window.anchor, Index))
        kinds = self._records(replace(events, windows=tuple(w for w in events.windows if w not in near)))
        kinds = [replace(own, windows=tuple(self._windows(near))) for own in kinds]
        if has.count == Range(1):
            return any_of(*(replace(has, events=own) for own in kinds))
        if len(kinds) > 1:
            raise inexpressible("a count of records from several tables, concept sets or units together")
        if has.unit == "kinds" and events.topics[0].domain == "drug":
            raise inexpressible("a count of different ingredients")
        (own,) = kinds
        counted = Has(own, has.count, unit="concepts" if has.unit == "kinds" else has.unit)
        if has.within and not near:
            close = replace(counted, events=replace(own, windows=(Window(OUTER, Range(0, has.within)),)))
            return Has(replace(own, having=self._and(own, close)))
        if has.apart and not near:
            later = Has(replace(own, windows=(Window(OUTER, Range(has.apart)),)))
            return all_of(counted, Has(replace(own, having=self._and(own, later))))
        if has.within or has.apart:
            raise inexpressible("records that lie apart, or close together, inside a window")
        return counted

    @staticmethod
    def _and(events: Events, criterion: Criterion) -> Criterion:
        return all_of(events.having, criterion) if events.having else criterion

    # Records

    def _anchors(self, anchor: Anchor) -> list[Events]:
        found = self._records(anchor.events)
        if anchor.which == "any" or anchor.events.first:
            return found
        if anchor.which == "first" and len(found) == 1 and anchor.events.plain:
            return [replace(found[0], first=True)]
        beyond = Window(OUTER, Range(None, -1) if anchor.which == "first" else Range(1))
        return self._without(found, found, beyond)

    def _without(self, kinds: list[Events], others: list[Events], *windows: Window) -> list[Events]:
        none = all_of(*(Not(Has(replace(other, windows=windows))) for other in others))
        return [replace(own, having=self._and(own, none)) for own in kinds]

    def _records(self, events: Events) -> list[Events]:
        """A criterion for each table and set. The records' own windows must not refer to the index."""
        if events.stopped is not None:
            raise inexpressible("the stop of a drug")
        if events.atlas:
            (topic,) = events.topics
            own = self._topic(topic, self._whole.concept_set(topic), topic.atlas) if topic.name else topic
            attributes = tuple(self._kept(test) for test in events.attributes)
            having = events.having and self._criterion(events.having, OUTER)
            kinds = [Events((own,), first=events.first, attributes=attributes, dating=events.dating, having=having)]
        else:
            kinds = self._stored(events)
        tests = [*_dated(events.period)]
        if events.length:
            low, high = events.length.low or 0, events.length.high
            ends = (float(low),) if high is None else (float(low), float(high))
            tests.append(Attribute("length", ">=" if high is None else "between", ends))
        if events.ongoing:
            tests += [
                Attribute("start", "<=", dates=(events.ongoing,)),
                Attribute("end", ">=", dates=(events.ongoing,)),
            ]
        kinds = [replace(own, attributes=(*own.attributes, *tests)) for own in kinds]
        further: list[Criterion] = [Age(events.ages, OUTER)] if events.ages else []
        further += [_covered(OUTER, 0, 0)] * (self._whole.observed_only and kinds[0].topics[0].atlas != "death")
        further += [self._beside(window) for window in events.windows]
        return [replace(own, having=self._and(own, all_of(*further))) for own in kinds] if further else kinds

    def _stored(self, events: Events) -> list[Events]:
        if any(topic.domain == "cohort" for topic in events.topics):
            raise inexpressible("a cohort that uses another cohort")
        if any(topic.daily for topic in events.topics):
            raise inexpressible("a limit on the daily dose")
        found = (
            replace(own, attributes=(*own.attributes, *value))
            for topic, scale in zip(events.topics, scales_of(events, self._binding), strict=True)
            for own in (self._selected(topic, selector) for selector in self._binding.selectors[topic])
            for value in (self._in_each_unit(events.value, scale) if events.value else [()])
        )
        kinds = list(dict.fromkeys(found))
        if events.washout is not None:
            earlier = Window(OUTER, Range(None, -1)), Window(OUTER, Range(-events.washout), record_date="end")
            kinds = self._without(kinds, kinds, *earlier)
            return [replace(own, having=self._and(own, _covered(OUTER, events.washout, 0))) for own in kinds]
        if not events.first:
            return kinds
        if len(kinds) == 1 and all(test.field == "source" for test in kinds[0].attributes):
            return [replace(kinds[0], first=True)]
        return self._without(kinds, kinds, Window(OUTER, Range(None, -1)))

    def _in_each_unit(self, limit: Threshold, scale: Scale) -> Iterator[tuple[Attribute, ...]]:
        """ATLAS converts nothing, so each unit gets a criterion with its own limit."""
        for unit in scale.units:
            if unit.texts:
                raise inexpressible("a limit on values whose unit is recorded only as text")
            named = [Attribute("unit", concepts=self._concepts(unit.ids, "unit"))] if unit.ids else []
            yield (*_valued(in_unit(limit, unit)), *named)

    def _selected(self, topic: Topic, selector: Selector) -> Events:
        table: Any = selector.table.name
        unnamed = Topic(topic.domain if topic.domain != "code" else "observation", atlas=table)
        # ATLAS lets a record without a length of its own end on the next day.
        dating = (
            Dating("end")
            if selector.table == DISCHARGES
            else None
            if selector.table.end or table == "death"
            else Dating(end_from="start")
        )
        if not selector.column:
            return Events((unnamed,), dating=dating)
        if selector.column not in (selector.table.concept, selector.table.source_concept):
            raise inexpressible("codes that are recorded only as text")
        title = topic.name or f"{topic.system} {', '.join(low for low, _ in topic.codes)}"[:200]
        if topic.is_set and not (topic.minus or topic.strength) and self._as_listed(topic, selector):
            own = self._whole.concept_set(topic)
            own = own.replace(items=tuple(item.replace(mapped=False) for item in own.items))
        else:
            concepts = self._concepts([int(value) for value in selector.values], title)
            items = tuple(ConceptItem(concept=concept, descendants=False) for concept in concepts)
            own = ConceptSet(
                name=title + " visit" * (topic.domain == "visit"), domain=TABLES[table].domain, items=items
            )
        answers = [Attribute("answer", concepts=self._concepts(selector.answers, title))] if selector.answers else []
        if selector.column == selector.table.concept:
            return Events((self._topic(topic, own, table),), attributes=tuple(answers), dating=dating)
        source = Attribute("source", among=self._topic(topic, own, "concept"))
        return Events((unnamed,), attributes=(source, *answers), dating=dating)

    def _as_listed(self, topic: Topic, selector: Selector) -> bool:
        """Without a hierarchy, a drug's products were found by their names, and must be spelt out."""
        listed = {item.concept.id for item in self._whole.concept_set(topic).items}
        return self._binding.observation.has_hierarchy or listed.issuperset(selector.values)

    def _kept(self, test: Attribute) -> Attribute:
        return (
            replace(test, among=self._topic(test.among, self._whole.concept_set(test.among), "concept"))
            if test.among
            else test
        )

    def _topic(self, topic: Topic, own: ConceptSet, table: Any) -> Topic:
        if not topic.descendants:
            own = own.replace(items=tuple(i if i.excluded else i.replace(descendants=False) for i in own.items))
        named = (own.replace(name=own.name if n == 1 else f"{own.name} ({n})") for n in count(1))
        taken = {other.name for other in self.sets}
        found: Any = next(one for one in named if one in self.sets or one.name not in taken)
        self.sets += [found] * (found not in self.sets)
        return Topic(found.domain, found.name, atlas=table)

    def _concepts(self, ids: Collection[int], otherwise: str) -> tuple[Concept, ...]:
        rows = self._rows(ids)
        return tuple(Concept(id=i, name=rows.get(i, {}).get("concept_name", otherwise), domain="") for i in ids)

    # Windows

    def _beside(self, window: Window) -> Criterion:
        """A window on another record, seen from the record that it places."""
        if not isinstance(anchor := window.anchor, Anchor) or window.by_period:
            raise inexpressible("a record that is dated both by the entry and by another record")
        days = window.days and Range(window.days.high and -window.days.high, window.days.low and -window.days.low)
        span: Any = {"inside": "covers", "covers": "inside"}.get(str(window.span), window.span)
        turned = Window(OUTER, days, span, window.record_date, window.anchor_date)
        if any(find(anchor, Index)) and not anchor.events.atlas:
            raise inexpressible("a record that is dated by another record, which is dated by the entry")
        windows = tuple(self._windows((turned,)))
        return any_of(*(Has(replace(own, windows=windows)) for own in self._anchors(anchor)))

    def _windows(self, windows: tuple[Window, ...]) -> Iterator[Window]:
        for window in windows:
            at: Dated = window.anchor
            if window.span == "same-visit":
                yield Window(at, span="visit-id")
            elif window.span in ("inside", "covers", "overlaps"):
                if window.span == "inside":
                    yield Window(at, Range(0))
                yield Window(at, Range(None, 0), anchor_date="start" if window.span == "covers" else "end")
                if window.span != "inside":
                    yield Window(at, Range(0), record_date="end")
            else:
                yield window


def _covered(at: Index, before: int, after: int) -> Criterion:
    windows = Window(at, Range(None, -before)), Window(at, Range(after), record_date="end")
    return Has(replace(_PERIODS, windows=windows))


def _dated(period: Period | None) -> Iterator[Attribute]:
    if period:
        days = tuple(day for day in (period.start, period.end) if day)
        yield Attribute("start", "between" if days[1:] else ">=" if period.start else "<=", dates=days)


def _valued(limit: Threshold) -> Iterator[Attribute]:
    """ATLAS has one test of a value, and its range includes both ends."""
    if len(limit.limits) == 1:
        ((operator, number),) = limit.limits
        yield Attribute("value", operator, (number,))
        return
    lows = [n + _STEP * (operator == ">") for operator, n in limit.limits if operator[0] == ">"]
    highs = [n - _STEP * (operator == "<") for operator, n in limit.limits if operator[0] == "<"]
    ends = tuple(round(pick(own), 4) for pick, own in ((max, lows), (min, highs)) if own)
    yield Attribute("value", "between" if ends[1:] else ">=" if lows else "<=", ends)
