"""An ATLAS cohort as a definition that means the same, with none of our defaults."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from clues_core.cohort.atlas.codesets import Codesets, one_line, unique
from clues_core.cohort.atlas.criteria import events_of, group_of, period_of
from clues_core.cohort.atlas.parts import Part
from clues_core.errors import Refused
from clues_core.files.documents import load, parsed
from clues_core.files.text import decode, unfenced
from clues_core.records.definition import (
    INDEX,
    OUTER,
    Cohort,
    CountEntries,
    Dating,
    Definition,
    Entry,
    Events,
    Exit,
    ExposureEnd,
    Fits,
    FixedTime,
    ObservationEnd,
    Pick,
    Rule,
)
from clues_core.records.definition.attributes import Edge

Document = bytes | str | Mapping[str, Any]
LIMITS: dict[str, Pick] = {"First": "first", "Last": "last", "All": "all"}
DATE_FIELDS: dict[str, Edge] = {"StartDate": "start", "EndDate": "end"}
_RESTRICTION = "Restriction of the entry events"
_GENERATED_SQL = re.compile(r"codesets\b.*\bqualified_events\b", re.IGNORECASE | re.DOTALL)


def definition_in(document: Document, name: str = "The definition") -> Definition:
    """Of JSON in the Workbench's own form, or in ATLAS's."""
    given = _json(document, name)
    marks = ("PrimaryCriteria", "ConceptSets" * ("ConceptSets" in given), "expression", "items")
    ours = "kind" in given or not any(mark in Part(given, name) for mark in marks if mark)
    return load(given, Definition, name) if ours else read(given, name)


def read(document: Document, name: str = "The cohort") -> Definition:
    """The bare expression, or WebAPI's wrapping of it. `name` is what a refusal calls the document."""
    part, title = Part(_json(document, name), name), ""
    if "expression" in part and "PrimaryCriteria" not in part:  # the other fields say who saved it, and when
        title, inner = part.take("name", str, ""), part.take("expression", object, {})
        part = Part(_json(inner, f"{name}'s expression") if isinstance(inner, str) else inner, name, "expression")
    if "items" in part:
        raise Refused(f"{name} is a concept set, not a cohort. In ATLAS, open the cohort, then Export and JSON.")
    if "PrimaryCriteria" not in part:
        raise Refused(f"{name} lacks the field PrimaryCriteria, so it is no ATLAS cohort.")
    sets, own_title = Codesets(part), part.take("Title", str, "")
    cohort = replace(_cohort(part, sets), name=one_line(title or own_title)[:400].strip())
    part.done("cdmVersionRange")
    parts = {"cohort": cohort, "measure": CountEntries(), "periods_as_recorded": True, "concept_sets": sets.all}
    return load(parts, Definition, f"{name}, as a definition")


def _json(document: Document, name: str) -> Mapping[str, Any]:
    if isinstance(document, Mapping):
        return document
    text = unfenced(decode(document, name))
    if not re.match(r'\s*[{[]\s*["{]', text) and _GENERATED_SQL.search(text):
        raise Refused(
            f"{name} is SQL that ATLAS generated. Give the cohort's JSON instead: in ATLAS, open the cohort, then "
            "Export and JSON."
        )
    given = parsed(text, name)
    if not isinstance(given, Mapping):
        raise Refused(f"{name} is not a JSON object. Give one object: a definition, or an ATLAS cohort.")
    return given


def _cohort(part: Part, sets: Codesets) -> Cohort:
    entry, rules = _entry(part.part("PrimaryCriteria"), sets), list[Rule]()
    # Circe applies the limit on qualifying events only where there is a restriction, even an empty one.
    restricted, limit = "AdditionalCriteria" in part, _limit(part.part("QualifiedLimit"))
    if restricted and entry.which == "all" and limit != "all":
        entry = replace(entry, which=limit, having=group_of(part.part("AdditionalCriteria"), sets, OUTER))
    elif restriction := group_of(part.part("AdditionalCriteria"), sets, INDEX):
        rules.append(Rule(restriction, _RESTRICTION))
    for number, rule in enumerate(part.parts("InclusionRules"), 1):
        name = unique(rule.take("name", str, ""), f"Inclusion rule {number}", {earlier.name for earlier in rules})
        rules.append(Rule(group_of(rule.part("expression"), sets, INDEX) or Fits(), name))
        rule.done("description")
    keep = _limit(part.part("ExpressionLimit"))
    return Cohort(entry, tuple(rules), keep if entry.which == "all" else "all", _exit(part, sets))


def _entry(part: Part, sets: Codesets) -> Entry:
    events = tuple(events_of(item, sets) for item in part.parts("CriteriaList"))
    if not events:
        part.refuse("the cohort has no entry event", "CriteriaList")
    window = part.part("ObservationWindow")
    entry = Entry(events, _limit(part.part("PrimaryCriteriaLimit")), window.days("PriorDays"), window.days("PostDays"))
    window.done()
    part.done()
    return entry


def _limit(part: Part) -> Pick:
    limit = part.choice("Type", LIMITS, "First")
    part.done()
    return limit


def _exit(part: Part, sets: Codesets) -> Exit:
    end = _end(part.part("EndStrategy"), sets)
    censors = tuple(events_of(item, sets) for item in part.parts("CensoringCriteria"))
    collapse = part.part("CollapseSettings")
    collapse.choice("CollapseType", {"ERA": None}, "ERA")
    gap = collapse.days("EraPad")
    collapse.done()
    return Exit(end, censors, gap, period_of(part.part("CensorWindow")))


def _end(strategy: Part, sets: Codesets) -> ObservationEnd | FixedTime | ExposureEnd:
    end: ObservationEnd | FixedTime | ExposureEnd = ObservationEnd()
    if "DateOffset" in strategy:
        part = strategy.part("DateOffset")
        end = FixedTime(part.days("Offset"), part.choice("DateField", DATE_FIELDS, "StartDate"))
        part.done()
    elif "CustomEra" in strategy:
        part = strategy.part("CustomEra")
        drugs = part.needed("DrugCodesetId", sets.topic(part, "DrugCodesetId", "drug_exposure", "drug"))
        supply = part.whole("DaysSupplyOverride")
        dating = None if supply is None else Dating(end_from="start", end_days=supply)
        end = ExposureEnd(Events((drugs,), dating=dating), part.days("GapDays"), part.days("Offset"))
        part.done()
    strategy.done()
    return end
