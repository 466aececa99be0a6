"""ATLAS's criteria and their groups, as records and criteria of a definition."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, get_args

from clues_core.cohort.atlas.codesets import Codesets, concept
from clues_core.cohort.atlas.parts import Part
from clues_core.cohort.atlas_tables import DEMOGRAPHICS, PERIODS, TABLES, AtlasTable
from clues_core.cohort.sources import TRAITS
from clues_core.records.definition import (
    OUTER,
    Age,
    All,
    AnyOf,
    AtMost,
    Attribute,
    Criterion,
    Dating,
    Events,
    Fits,
    Has,
    Index,
    Not,
    Period,
    Range,
    Topic,
    Trait,
    Window,
)
from clues_core.records.definition.attributes import Edge, NumberField, TextField

OPERATORS = {"lt": "<", "lte": "<=", "eq": "=", "gte": ">=", "gt": ">", "bt": "between"}
MATCHES = {"startsWith": "starts", "endsWith": "ends", "contains": "contains"}
UNITS = {"DOMAIN_CONCEPT": "concepts", "START_DATE": "days", "VISIT_ID": "visits"}
EDGES: dict[str, Edge] = {"START_DATE": "start", "END_DATE": "end"}
# What a window's open start or end means, by its side of the index.
OPEN_ENDS = {
    ("Start", -1): "from-period-start", ("Start", 1): "from-period-end",
    ("End", -1): "to-period-start", ("End", 1): "to-period-end",
}  # fmt: skip
WHOLE_NUMBERS = ("age", "age_at_end", "length", "refills", "days_supply", "records")
_MOST_NESTED = 8


def names_a_set(own: AtlasTable, attribute: str) -> bool:
    """Whether the attribute's key holds the id of a set, and not a list of concepts."""
    return attribute == "source" or (own.table.name == "payer_plan_period" and attribute != "sex")


def events_of(wrapper: Part, sets: Codesets) -> Events:
    own = next((own for own in TABLES.values() if own.key in wrapper), None)
    part = wrapper.part(own.key) if own else wrapper
    wrapper.done()
    if own is None:
        wrapper.refuse("it names no kind of record")
    table: Any = own.table.name
    unnamed: Any = "death" if table == "death" else "visit" if table.startswith("visit") else own.domain
    topic = None if table in PERIODS else sets.topic(part, "CodesetId", table, own.domain)
    events = Events(
        (topic or Topic(unnamed, atlas=table),),
        first=table != "death" and part.flag("First"),
        attributes=tuple(_attributes(part, own.keys, sets, own)),
        dating=_dating(part, table),
        having=group_of(part.part("CorrelatedCriteria"), sets, OUTER),
    )
    part.done()
    return events


def group_of(part: Part, sets: Codesets, at: Index) -> Criterion | None:
    """None for an empty group, which holds for everybody whatever its type."""
    if part.path.count("Groups") + part.path.count("CorrelatedCriteria") > _MOST_NESTED:
        part.refuse(f"criteria are nested more than {_MOST_NESTED} levels deep")
    items = [_correlated(item, sets, at) for item in part.parts("CriteriaList")]
    items += [_demographic(item, sets, at) for item in part.parts("DemographicCriteriaList")]
    items += [group_of(item, sets, at) or Fits(at=at) for item in part.parts("Groups")]
    kind = part.choice("Type", {name: name for name in ("ALL", "ANY", "AT_LEAST", "AT_MOST")}, "ALL" * (not items))
    said = part.whole("Count")
    part.done()
    if not items:
        return None
    count = {"ALL": len(items), "ANY": 1}.get(kind) or part.needed("Count", said)
    if kind == "AT_MOST":
        return AtMost(tuple(items), count) if 0 <= count < len(items) else _settled(items, at, holds=count >= 0)
    if not 0 < count <= len(items):
        return _settled(items, at, holds=count <= 0)
    return items[0] if len(items) == 1 else All(tuple(items)) if count == len(items) else AnyOf(tuple(items), count)


def period_of(part: Part) -> Period | None:
    start, end = part.day("StartDate"), part.day("EndDate")
    part.done()
    return Period(start, end) if start or end else None


def _settled(items: list[Criterion], at: Index, *, holds: bool) -> Criterion:
    """A count that everybody meets, or nobody. Its criteria stay in sight."""
    return AnyOf((Fits(at=at), *items)) if holds else All((Not(Fits(at=at)), *items))


def _correlated(part: Part, sets: Codesets, at: Index) -> Criterion:
    events = events_of(part.part("Criteria"), sets)
    observed = not part.flag("IgnoreObservationPeriod")
    windows = [w for key in ("StartWindow", "EndWindow") if key in part for w in _windows(part, key, at, observed)]
    windows += [Window(at, span="visit-id")] * part.flag("RestrictVisit")
    windows += [Window(at, span="same-period")] * observed
    events = replace(events, windows=tuple(dict.fromkeys(windows)))
    occurrence = part.part("Occurrence")
    kind, count = (occurrence.needed(key, occurrence.whole(key)) for key in ("Type", "Count"))
    if kind not in (0, 1, 2) or count < 0:
        occurrence.refuse("its Type is 0, 1 or 2, and its Count 0 or more")
    unit: Any = (
        occurrence.choice("CountColumn", UNITS, "DOMAIN_CONCEPT") if occurrence.flag("IsDistinct") else "records"
    )
    occurrence.done("CountColumn")
    part.done()
    if kind == 2 and count == 0:
        return _settled([Has(events)], at, holds=True)
    # Having none needs no unit, unless a record can lack what is counted.
    if count == 0 and unit != "visits":
        return Not(Has(events))
    return Has(events, Range(count if kind != 1 else None, count if kind != 2 else None), unit=unit)


def _windows(criterion: Part, key: str, at: Index, observed: bool) -> Iterator[Window]:
    part = criterion.part(key)
    record: Edge = "end" if part.flag("UseEventEnd", default=key == "EndWindow") else "start"
    anchor: Edge = "end" if part.flag("UseIndexEnd") else "start"
    days: list[int | None] = []
    for side in ("Start", "End"):
        bound = part.part(side)
        sign, length = bound.needed("Coeff", bound.whole("Coeff")), bound.whole("Days")
        if sign not in (-1, 1):
            bound.refuse("it should be -1 or 1", "Coeff")
        bound.done()
        days.append(None if length is None else sign * length)
        span: Any = OPEN_ENDS[side, sign]
        implied = record == "start" and span in ("from-period-start", "to-period-end")
        if length is None and observed and not implied:
            yield Window(at, span=span, record_date=record)
    part.done()
    low, high = days
    backwards = low is not None and high is not None and low > high
    for limits in (Range(low), Range(None, high)) if backwards else (Range(low, high),):
        if limits != Range():
            yield Window(at, limits, anchor_date=anchor, record_date=record)


def _demographic(part: Part, sets: Codesets, at: Index) -> Criterion:
    items = [_ordinary(test, at) or Fits((test,), at) for test in _attributes(part, DEMOGRAPHICS, sets, None)]
    part.done()
    return All(tuple(items)) if items[1:] else items[0] if items else Fits(at=at)


def _ordinary(test: Attribute, at: Index) -> Criterion | None:
    """The definition's own way to say it, where that means the same."""
    sexes = [name for name, number in TRAITS["sex"][1].items() if [number] == [c.id for c in test.concepts]]
    if test.field == "sex" and sexes:
        return Trait("sex", sexes[0])
    if test.field != "age" or test.negated or sorted(test.numbers) != list(test.numbers) or test.numbers[0] < 1:
        return None
    low, high = int(test.numbers[0]), int(test.numbers[-1])
    ranges = {
        "<": Range(None, high - 1, True),
        "<=": Range(None, high),
        ">=": Range(low),
        ">": Range(low + 1, None, True),
    }
    return Age((ranges.get(test.test, Range(low, high)),), at)


def _attributes(part: Part, keys: Mapping[str, Any], sets: Codesets, own: AtlasTable | None) -> Iterator[Attribute]:
    for key, field in keys.items():
        if field == "abnormal":
            yield from [Attribute(field)] * part.flag(key)
        elif field in (*get_args(NumberField), *get_args(Edge), *get_args(TextField)):
            yield from [_compared(part.part(key), field)] if key in part else []
        elif own and names_a_set(own, field):
            yield from (Attribute(field, among=topic) for topic in [sets.topic(part, key)] if topic)
        else:
            negated = field == "type" and part.flag(f"{key}Exclude")
            if concepts := tuple(map(concept, part.parts(key))):
                yield Attribute(field, concepts=concepts, negated=negated)
            selection = part.part(f"{key}CS")
            topic, negated = sets.topic(selection, "CodesetId"), selection.flag("IsExclusion")
            selection.done()
            yield from [Attribute(field, among=topic, negated=negated)] if topic else []


def _compared(part: Part, field: Any) -> Attribute:
    textual = field in get_args(TextField)
    tests: dict[str, Any] = MATCHES if textual else OPERATORS
    negations = {f"!{key}": (test, True) for key, test in tests.items() if textual or key in ("eq", "bt")}
    test, negated = part.choice("Op", {key: (test, False) for key, test in tests.items()} | negations)
    keys, found = ("Value", "Extent")[: 1 + (test == "between")], Attribute(field, test, negated=negated)
    if textual:
        found = replace(found, text=part.take("Text", str, ""))
    elif field in get_args(Edge):
        found = replace(found, dates=tuple(part.needed(key, part.day(key)) for key in keys))
    else:
        # Circe cuts a whole number's fraction off, and writes any other number with four decimals.
        numbers = (part.needed(key, part.number(key)) for key in keys)
        found = replace(found, numbers=tuple(float(int(n) if field in WHOLE_NUMBERS else f"{n:.4f}") for n in numbers))
    part.done("Extent")
    return found


def _dating(criterion: Part, table: str) -> Dating | None:
    part = criterion.part("DateAdjustment")
    dating = Dating(
        part.choice("StartWith", EDGES, "START_DATE"),
        part.whole("StartOffset") or 0,
        part.choice("EndWith", EDGES, "END_DATE"),
        part.whole("EndOffset") or 0,
        period_of(criterion.part("UserDefinedPeriod")) if table in PERIODS else None,
    )
    part.done()
    if table == "death" and (dating.start_from, dating.end_from) != ("start", "end"):
        part.refuse("Circe ignores StartWith and EndWith for a death. Give the offsets alone")
    return None if dating == Dating() else dating
