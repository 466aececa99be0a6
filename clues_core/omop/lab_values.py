"""The units and operators in which a test's values are recorded, and how to bring them to one scale."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from sqlglot import exp

from clues_core.cohort.compile.trees import Tree, among, sql, where
from clues_core.cohort.compile.values import FINITE, OPERATORS, meets
from clues_core.cohort.sources import RECORDS, Scale, Unit
from clues_core.errors import Declined
from clues_core.omop.concepts import Vocabulary
from clues_core.omop.irregular import matters
from clues_core.omop.profile import Profile
from clues_core.omop.units import SAME, WELL_KNOWN, Conversion, analyte_of, conversion, is_known
from clues_core.records import Notice, Term
from clues_core.records.definition import Threshold

CENSORED = f"operator_concept_id IN ({', '.join(map(str, OPERATORS.values()))})"
_ONLY_AS_TEXT = "SUBSTRING(LTRIM(CAST(value_source_value AS TEXT)), 1, 1) IN ('<', '>')"


@dataclass(frozen=True)
class _Recorded:
    """Counts of the records of some concepts."""

    concepts: tuple[int, ...]
    by_unit: Counter[int | str]  # the unit's concept, or its text where it has none; 0 is neither
    codes: dict[int | str, str]  # of the units that can be named
    analyte: str
    censored: int
    only_as_text: int
    non_finite: int

    def name(self, unit: int | str) -> str:
        return self.codes.get(unit) or f"the unit with concept {unit}"

    @property
    def units(self) -> list[int | str]:
        """The commonest first."""
        return sorted(filter(None, self.by_unit), key=lambda u: (u not in self.codes, -self.by_unit[u], str(u)))

    def into(self, target: str) -> dict[int | str, Conversion]:
        found = {unit: conversion(self.name(unit), target, self.analyte) for unit in self.units}
        return {unit: way for unit, way in found.items() if way}


class LabValues:
    def __init__(self, vocabulary: Vocabulary, profile: Profile) -> None:
        self._vocabulary, self._profile = vocabulary, profile
        self._counted = lru_cache(maxsize=256)(self._count)
        self._undecided = lru_cache(maxsize=256)(self._count_undecided)

    def scale(self, term: Term, limit: Threshold | None) -> tuple[Scale, list[Notice]]:
        """In the limit's unit, or else the commonest."""
        if not self._has_numbers:
            raise Declined("The measurement table has no numeric value_as_number, so values cannot be compared.")
        found = self._recorded(term.concept_ids)
        if not found.by_unit:
            raise Declined(
                f"No record of “{term.text}” in this database has a numeric value, so a count of 0 would be false."
            )
        units, notices = self._units(found, f"“{term.text}”", limit)
        if found.non_finite:
            units = tuple(replace(unit, finite_only=True) for unit in units)
            message = f"Values of “{term.text}” that are NaN or infinite were left out: {self._said(found.non_finite)}."
            notices.append(Notice(code="non-finite", message=message, note=True))
        name = (limit and limit.unit) or "".join(map(found.name, found.units[:1]))
        scale = Scale(units, operators=bool(found.censored), name=name)
        return scale, [*notices, *self._operator_notices(found, f"“{term.text}”", scale, limit)]

    def as_they_stand(self, ids: Collection[int], *, units: bool, operators: bool) -> Iterator[Notice]:
        """For a query that reads these concepts' values, and not their units or operators."""
        if not self._has_numbers:
            return
        found = self._recorded(ids)
        if found.non_finite:
            message = f"Some values are NaN or infinite, and may pass any lower limit: {self._said(found.non_finite)}."
            yield Notice(code="non-finite", message=message)
        if units and found.units:
            main = found.name(found.units[0])
            others = [unit for unit in found.units if conversion(found.name(unit), main, found.analyte) != SAME]
            if others:
                message = (
                    f"The query compares values as they stand. Most are in {main}, and others in "
                    f"{', '.join(map(found.name, others))}: {self._said(sum(found.by_unit[u] for u in others))}."
                )
                yield Notice(code="units", message=message)
        if operators and found.censored:
            message = f"The query ignores the operator of results such as “>60”: {self._said(found.censored)}."
            yield Notice(code="operators", message=message)

    def _units(self, found: _Recorded, name: str, limit: Threshold | None) -> tuple[tuple[Unit, ...], list[Notice]]:
        asked, known, bare = limit.unit if limit else "", found.units, found.by_unit[0]
        if not known or (len(known) == 1 and not found.codes):
            message = f"{name} is recorded without a known unit. Values were used as they stand."
            return (Unit(),), [Notice(code="units", message=message)] if asked else []
        target = asked or found.name(known[0])
        ways = found.into(target)
        if not ways:
            raise Declined(
                f"{name} is recorded in {', '.join(map(found.name, known))}, not in {asked}, and no factor between "
                "these units is known. Give the limit in that unit.",
                words=[asked],
            )
        lost = [unit for unit in known if unit not in ways]
        alike = not lost and len(set(ways.values())) == 1
        said, doubtful = [], bool(lost)
        for unit in (unit for unit, way in ways.items() if way != SAME):
            said.append(f"Converted from {found.name(unit)}: {self._said(found.by_unit[unit])}.")
        if lost:
            names, count = ", ".join(map(found.name, lost)), sum(found.by_unit[unit] for unit in lost)
            said.append(f"Left out, since no factor is known for {names}: {self._said(count)}.")
        if bare:
            fate = f"Taken to be in {found.name(known[0])}" if alike else "Left out"
            said.append(f"{fate}, since no unit is recorded: {self._said(bare)}.")
            doubtful = doubtful or not alike or matters(bare, found.by_unit.total())
        if limit and not asked and not alike:
            said.append("The limit names no unit, so the commonest was taken. Add the unit that you mean.")
            doubtful = True
        message = " ".join([f"Values of {name} are taken in {target}.", *said])
        notices = [Notice(code="units", message=message, note=not doubtful)] if said else []
        groups = {way: [] if alike else [unit for unit in ways if ways[unit] == way] for way in ways.values()}
        return tuple(_unit(own, way) for way, own in groups.items()), notices

    def _operator_notices(self, found: _Recorded, name: str, scale: Scale, limit: Threshold | None) -> Iterator[Notice]:
        if found.censored:
            lead = f"Some results of {name} have an operator, such as “>60”"
            if limit is None:
                message = f"{lead}. The number itself was used: {self._said(found.censored)}."
            elif undecided := self._undecided(found.concepts, scale, limit):
                message = (
                    f"{lead}. Not counted, since they may lie on either side of the limit: {self._said(undecided)}."
                )
            else:
                message = f"{lead}, and were read with it: {self._said(found.censored)}."
            yield Notice(code="operators", message=message, note=limit is not None and not undecided)
        if found.only_as_text:
            message = (
                f"Some results of {name} have an operator, such as “>60”, only in their source text, which is not "
                f"read: {self._said(found.only_as_text)}."
            )
            yield Notice(code="operators", message=message)

    @property
    def _has_numbers(self) -> bool:
        kind = self._profile.warehouse.tables.get("measurement", {}).get("value_as_number")
        return kind is not None and not any(word in kind.upper() for word in ("CHAR", "TEXT", "STRING"))

    def _said(self, count: int) -> str:
        return self._vocabulary.patients.said(count, "record")

    def _recorded(self, ids: Collection[int]) -> _Recorded:
        return self._counted(tuple(sorted(self._profile.usage(RECORDS["measurement"]).pairs.keys() & ids)))

    def _count(self, ids: tuple[int, ...]) -> _Recorded:
        def has(column: str) -> bool:
            return self._profile.has("measurement", column)

        unit = "COALESCE(unit_concept_id, 0)" if has("unit_concept_id") else "0"
        mapped = has("unit_concept_id") and has("unit_source_value")
        text = f"CASE WHEN {unit} = 0 THEN unit_source_value END" if mapped else "''"
        censored = f"value_as_number IS NOT NULL AND {CENSORED if has('operator_concept_id') else '1 = 0'}"
        rows = sql(
            f"SELECT {unit} AS unit_id, {text} AS unit_text, value_as_number, CASE WHEN {censored} THEN 1 WHEN "
            f"{_ONLY_AS_TEXT if has('value_source_value') else '1 = 0'} THEN 2 ELSE 0 END AS form FROM measurement"
        )
        figures = (
            f"COUNT(CASE WHEN {FINITE} THEN 1 END) AS valued",
            "COUNT(value_as_number) AS filled",
            "COUNT(*) AS records",
        )
        query = exp.select("unit_id", "unit_text", "form", *figures)
        query = query.from_(_of(rows, ids).subquery("results")).group_by("unit_id", "unit_text", "form")
        by_unit, by_form, non_finite = Counter[int | str](), Counter[int](), 0
        for concept, words, form, valued, filled, records in self._profile.warehouse.lookup(query):
            by_unit[int(concept) or (words if isinstance(words, str) and is_known(words) else 0)] += int(valued)
            by_form[int(form)] += int(records)
            non_finite += int(filled - valued)
        by_unit = +by_unit
        numbered = {unit for unit in by_unit if isinstance(unit, int) and unit}
        codes: dict[int | str, str] = {unit: unit for unit in by_unit if isinstance(unit, str)}
        codes |= {concept.id: concept.code for concept in self._vocabulary.concepts(numbered)}
        codes |= {unit: WELL_KNOWN[unit] for unit in numbered & WELL_KNOWN.keys()}
        analytes = {analyte_of(name) for name in self._vocabulary.names(ids).values()}
        analyte = analytes.pop() if len(analytes) == 1 else ""
        return _Recorded(ids, by_unit, codes, analyte, by_form[1], by_form[2], non_finite)

    def _count_undecided(self, ids: tuple[int, ...], scale: Scale, limit: Threshold) -> int:
        query = sql(
            f"SELECT COUNT(*) FROM measurement WHERE {CENSORED} AND :may AND NOT (:must)",
            may=meets(scale, limit, surely=False),
            must=meets(scale, limit),
        )
        return int(self._profile.warehouse.lookup(_of(query, ids))[0][0])


def _of(query: Tree, ids: tuple[int, ...]) -> Tree:
    return where(query, among(exp.column("measurement_concept_id"), ids))


def _unit(own: list[int | str], way: Conversion) -> Unit:
    ids, texts = sorted(u for u in own if isinstance(u, int)), sorted(u for u in own if isinstance(u, str))
    return Unit(tuple(ids), tuple(texts), factor=way.factor, offset=way.offset)
