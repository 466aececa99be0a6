"""A definition's cohort as the JSON that ATLAS imports."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from clues_core.cohort.atlas.criteria import EDGES, MATCHES, OPEN_ENDS, OPERATORS, UNITS, names_a_set
from clues_core.cohort.atlas.reading import DATE_FIELDS, LIMITS
from clues_core.cohort.atlas.restating import inexpressible, restated
from clues_core.cohort.atlas_tables import DEMOGRAPHICS, TABLES, AtlasTable
from clues_core.cohort.sources import Binding
from clues_core.records import Concept, ConceptSet
from clues_core.records.definition import (
    Age,
    All,
    AnyOf,
    AtMost,
    Attribute,
    Criterion,
    Dating,
    Definition,
    Events,
    Exit,
    ExposureEnd,
    Fits,
    FixedTime,
    Has,
    Index,
    Not,
    Period,
    Range,
    Topic,
    Window,
    find,
)

Json = dict[str, Any]
# By id, the vocabulary's row of each concept that it holds.
ConceptRows = Callable[[Collection[int]], Mapping[int, Mapping[str, str]]]
_STANDARD = {"S": "Standard", "C": "Classification", "N": "Non-Standard"}
_VALID = {"V": "Valid", "D": "Invalid", "U": "Invalid"}


def write(definition: Definition, binding: Binding, rows: ConceptRows) -> str:
    """What ATLAS cannot express is declined by name."""
    own = restated(definition, binding, rows)
    concepts = [item.concept for s in own.concept_sets for item in s.items]
    concepts += [concept for test in find(own, Attribute) for concept in test.concepts]
    return json.dumps(_Writer(own, rows({concept.id for concept in concepts})).cohort(), indent=2)


def _key(options: Mapping[Any, Any], value: object) -> Any:
    return next(key for key, own in options.items() if own == value)


def _group(kind: str, count: int | None = None) -> Json:
    counted = {} if count is None else {"Count": count}
    return {"Type": kind, **counted, "CriteriaList": [], "DemographicCriteriaList": [], "Groups": []}


def _period(period: Period | None) -> Json:
    ends = {"StartDate": period.start, "EndDate": period.end} if period else {}
    return {key: day.isoformat() for key, day in ends.items() if day}


class _Writer:
    def __init__(self, definition: Definition, rows: Mapping[int, Mapping[str, str]]) -> None:
        self._definition, self._rows = definition, rows

    def cohort(self) -> Json:
        cohort = self._definition.cohort
        entry, exit = cohort.entry, cohort.exit or Exit()
        assert entry
        limit = {"Type": _key(LIMITS, entry.which)}
        return {
            "cdmVersionRange": ">=5.0.0",
            **({"Title": cohort.name} if cohort.name else {}),
            "PrimaryCriteria": {
                "CriteriaList": list(map(self._events, entry.events)),
                "ObservationWindow": {"PriorDays": entry.observed_before or 0, "PostDays": entry.observed_after or 0},
                "PrimaryCriteriaLimit": {"Type": "All"} if entry.having else limit,
            },
            **({"AdditionalCriteria": self._group(entry.having)} if entry.having else {}),
            "ConceptSets": [self._set(number, own) for number, own in enumerate(self._definition.concept_sets)],
            "QualifiedLimit": limit,
            "ExpressionLimit": {"Type": _key(LIMITS, cohort.keep)} if entry.which == "all" else limit,
            "InclusionRules": [
                {"name": rule.name or f"Rule {number}", "expression": self._group(rule.criterion)}
                for number, rule in enumerate(cohort.rules, 1)
            ],
            **self._strategy(exit),
            "CensoringCriteria": list(map(self._events, exit.censors)),
            "CollapseSettings": {"CollapseType": "ERA", "EraPad": exit.merge_gap},
            "CensorWindow": _period(exit.period),
        }

    def _strategy(self, exit: Exit) -> Json:
        if isinstance(end := exit.end, FixedTime):
            return {"EndStrategy": {"DateOffset": {"DateField": _key(DATE_FIELDS, end.entry_date), "Offset": end.days}}}
        if not isinstance(end, ExposureEnd):
            return {}
        (topic,), dating = end.events.topics, end.events.dating
        supply = dating and Dating(end_from="start", end_days=dating.end_days)
        if topic.atlas != "drug_exposure" or not topic.name or end.events != Events((topic,), dating=supply):
            raise inexpressible("an exit at the end of anything but all prescriptions of one concept set")
        era = {"DrugCodesetId": self._number(topic), "GapDays": end.gap, "Offset": end.days}
        return {"EndStrategy": {"CustomEra": era | ({"DaysSupplyOverride": supply.end_days} if supply else {})}}

    def _number(self, topic: Topic) -> int:
        return [(own.domain, own.name) for own in self._definition.concept_sets].index((topic.domain, topic.name))

    def _set(self, number: int, own: ConceptSet) -> Json:
        items = [
            {"concept": self._concept(item.concept), "isExcluded": item.excluded,
             "includeDescendants": item.descendants, "includeMapped": item.mapped}
            for item in own.items
        ]  # fmt: skip
        return {"id": number, "name": own.name, "expression": {"items": items}}

    def _concept(self, concept: Concept) -> Json:
        """ATLAS's editor fails on a missing field, so one that this database cannot give is marked unknown."""
        row = self._rows.get(concept.id, {})
        standard = row.get("standard_concept") or "N" * ("standard_concept" in row)
        valid = row.get("invalid_reason") or "V" * bool(row)
        return {
            "CONCEPT_ID": concept.id,
            "CONCEPT_NAME": row.get("concept_name") or concept.name,
            "STANDARD_CONCEPT": standard,
            "STANDARD_CONCEPT_CAPTION": _STANDARD.get(standard, "Unknown"),
            "INVALID_REASON": valid,
            "INVALID_REASON_CAPTION": _VALID.get(valid, "Unknown"),
            "CONCEPT_CODE": row.get("concept_code") or concept.code,
            "DOMAIN_ID": row.get("domain_id") or concept.domain.title(),
            "VOCABULARY_ID": row.get("vocabulary_id") or concept.vocabulary,
            "CONCEPT_CLASS_ID": row.get("concept_class_id", ""),
        }

    def _events(self, events: Events) -> Json:
        (topic,), dating = events.topics, events.dating or Dating()
        own = TABLES[topic.atlas]
        found: Json = {"CodesetId": self._number(topic)} if topic.name else {}
        found |= {"First": True} if events.first and topic.atlas != "death" else {}
        found |= self._attributes(events.attributes, own.keys, own)
        if dating != Dating(fixed=dating.fixed):
            found["DateAdjustment"] = {
                "StartWith": _key(EDGES, dating.start_from), "StartOffset": dating.start_days,
                "EndWith": _key(EDGES, dating.end_from), "EndOffset": dating.end_days,
            }  # fmt: skip
        found |= {"UserDefinedPeriod": _period(dating.fixed)} if dating.fixed else {}
        return {own.key: found | ({"CorrelatedCriteria": self._group(events.having)} if events.having else {})}

    def _attributes(self, tests: tuple[Attribute, ...], keys: Mapping[str, str], own: AtlasTable | None) -> Json:
        found: Json = {}
        for test in tests:
            if test.field not in keys.values():
                raise inexpressible(f"a test of “{test.field}” on {own.nouns[1] if own else 'an entry'}")
            fields = self._attribute(test, _key(keys, test.field), plain=bool(own and names_a_set(own, test.field)))
            if fields.keys() & found.keys():
                raise inexpressible(f"two tests of “{test.field}” on one record")
            found |= fields
        return found

    def _attribute(self, test: Attribute, key: str, *, plain: bool) -> Json:
        if test.field == "abnormal":
            return {key: True}
        if test.among and not (plain and test.negated):
            number = self._number(test.among)
            return {key: number} if plain else {f"{key}CS": {"CodesetId": number, "IsExclusion": test.negated}}
        if test.concepts and not plain and (test.field == "type" or not test.negated):
            return {key: list(map(self._concept, test.concepts)), **({f"{key}Exclude": True} if test.negated else {})}
        if test.test in MATCHES.values():
            return {key: {"Text": test.text, "Op": "!" * test.negated + _key(MATCHES, test.test)}}
        ends = [*(int(n) if n == int(n) else n for n in test.numbers), *(day.isoformat() for day in test.dates)]
        if not ends or (test.negated and test.test not in ("=", "between")):
            raise inexpressible(f"this test of “{test.field}”")
        if any(round(n, 4) != n for n in test.numbers):
            raise inexpressible("a limit with more than four decimals")
        operator = "!" * test.negated + _key(OPERATORS, test.test)
        return {key: {**dict(zip(("Value", "Extent"), ends, strict=False)), "Op": operator}}

    def _group(self, criterion: Criterion) -> Json:
        match criterion:
            case AnyOf(items, count):
                group = _group("ANY") if count == 1 else _group("AT_LEAST", count)
            case AtMost(items, count):
                group = _group("AT_MOST", count)
            case All(items):
                group = _group("ALL")
            case Not(inner) if not _is_absence(criterion):
                group, items = _group("AT_MOST", 0), (inner,)
            case Has(events, Range(int(low), int(high)), unit=unit) if 0 < low < high:
                group, items = (
                    _group("ALL"),
                    (Has(events, Range(low), unit=unit), Has(events, Range(None, high), unit=unit)),
                )
            case Age(ranges, Index() as at):
                group, items = _group("ANY"), tuple(Fits((_age(limits),), at) for limits in ranges)
            case _:
                group, items = _group("ALL"), (criterion,)
        for item in items:
            key, value = self._member(item)
            group[key].append(value)
        return group

    def _member(self, item: Criterion) -> tuple[str, Json]:
        match item:
            case Fits(()):
                return "Groups", _group("ALL")
            case Fits(attributes):
                return "DemographicCriteriaList", self._attributes(attributes, DEMOGRAPHICS, None)
            case Age((limits,), Index() as at):
                return self._member(Fits((_age(limits),), at))
            case Not(Has() as has) if _is_absence(item):
                return self._member(Has(has.events, Range(0, 0), unit=has.unit))
            case Has(events, Range(low, high), unit=unit) if not (low and high and low < high):
                kind = 2 if high is None else 0 if low == high else 1
                occurrence: Json = {
                    "Type": kind,
                    "Count": low if high is None else high,
                    "IsDistinct": unit != "records",
                }
                occurrence |= {} if unit == "records" else {"CountColumn": _key(UNITS, unit)}
                return "CriteriaList", {
                    "Criteria": self._events(events),
                    **_placing(events.windows),
                    "Occurrence": occurrence,
                }
        return "Groups", self._group(item)


def _is_absence(item: Criterion) -> bool:
    return isinstance(item, Not) and isinstance(item.item, Has) and item.item.count == Range(1)


def _age(limits: Range) -> Attribute:
    ends = tuple(float(end) for end in (limits.low, limits.high) if end is not None)
    return Attribute("age", "between" if ends[1:] else ">=" if limits.high is None else "<=", ends)


def _placing(windows: tuple[Window, ...]) -> Json:
    """A criterion has two windows. An open end stops at the observation period, unless that is ignored."""
    observed = any(window.span == "same-period" and window.record_date == "start" for window in windows)
    found: list[Json] = []
    for record, anchor, side, bound in sorted(_bounds(windows), key=lambda own: (own[0] == "end", own[1] is None)):
        free = (w for w in found if w["UseEventEnd"] == (record == "end") and side not in w)
        window = next((w for w in free if anchor is None or w["UseIndexEnd"] == (anchor == "end")), None)
        if window is None:
            found.append(window := {"UseIndexEnd": anchor == "end", "UseEventEnd": record == "end"})
        window[side] = bound
    stated = {(w.span, w.record_date) for w in windows if w.by_period}
    if not found or (found[0]["UseEventEnd"] and len(found) == 1):
        found.insert(0, {"UseIndexEnd": False, "UseEventEnd": False})
    for window in found:
        for side, sign in (("Start", -1), ("End", 1)):
            if (
                side not in window
                and observed
                and window["UseEventEnd"]
                and (OPEN_ENDS[side, sign], "end") not in stated
            ):
                raise inexpressible("an open window on a record's end that may lie outside the observation period")
            window.setdefault(side, {"Coeff": sign})
    if len(found) > 2 or (stated and not observed):
        raise inexpressible("more than two windows on one record")
    placed: Json = dict(zip(("StartWindow", "EndWindow"), found, strict=False))
    return placed | {
        "RestrictVisit": any(w.span == "visit-id" for w in windows),
        "IgnoreObservationPeriod": not observed,
    }


def _bounds(windows: tuple[Window, ...]) -> Iterator[tuple[str, str | None, str, Json]]:
    """The record's date, the index's date where one is read, the side of the window, and its bound."""
    for window in windows:
        if window.days:
            for side, days in (("Start", window.days.low), ("End", window.days.high)):
                if days is not None:
                    sign = -1 if days < 0 or (days == 0 and side == "Start") else 1
                    yield window.record_date, window.anchor_date, side, {"Days": abs(days), "Coeff": sign}
        elif window.by_period and (window.span, window.record_date) != ("same-period", "start"):
            for (side, sign), span in OPEN_ENDS.items():
                if window.span == span or (window.span == "same-period" and (side == "Start") == (sign < 0)):
                    yield window.record_date, None, side, {"Coeff": sign}
