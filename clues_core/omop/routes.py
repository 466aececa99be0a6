"""The ways to find a topic's records in one database, chosen from what it fills and before any answer is seen."""

import re
from dataclasses import dataclass, field

from sqlglot import exp

from clues_core.cohort.compile.trees import among, sql, where
from clues_core.cohort.sources import DISCHARGES, ERAS, RECORDS, VISITS, Selector
from clues_core.errors import Declined
from clues_core.omop.codes import find_codes, mapped
from clues_core.omop.concepts import Vocabulary
from clues_core.omop.profile import Profile
from clues_core.omop.strengths import checked_strengths, of_strength, strengths_of
from clues_core.records import Notice, Term
from clues_core.records.definition import DISCHARGE, Threshold, Topic

RECORD_ROUTE, ERA_ROUTE, SOURCE_ROUTE = "event records", "era tables", "source codes"


@dataclass
class Located:
    """A topic's routes, the first of which stands in wherever another route is not filled."""

    routes: dict[str, tuple[Selector, ...]]
    term: Term | None = None
    notices: list[Notice] = field(default_factory=list)
    strengths: dict[int, float] = field(default_factory=dict)  # in mg, by product


class Router:
    def __init__(self, vocabulary: Vocabulary, profile: Profile) -> None:
        self._vocabulary, self._profile = vocabulary, profile

    def require(self, table: str, purpose: str) -> None:
        if not self._profile.filled(table):
            state = "is empty" if self._profile.has(table) else "is missing"
            raise Declined(
                f"The table {table} {state} in this database, so {purpose} cannot be found. A count of 0 "
                "would be false."
            )

    def locate(self, topic: Topic, term: Term | None, *, eras_serve: bool) -> Located:
        if topic.codes:
            coded, selectors, notices = find_codes(topic, self._vocabulary, self._profile)
            return Located({RECORD_ROUTE: selectors}, coded, notices)
        table = RECORDS[topic.domain]
        if term is None:
            self.require(table.name, f"{topic.domain} records")
            ids = self._vocabulary.descendants(VISITS[topic.name]) if topic.name else ()
            if ids and not self._profile.usage(table).records(ids):
                raise Declined(f"This database has no {topic.name} visit at all, so a count of 0 would be false.")
            if topic == DISCHARGE:
                table = DISCHARGES
                if not self._profile.has(table.name, table.start):
                    raise Declined(f"The table {table.name} has no column {table.start}, so discharges have no date.")
            return Located({RECORD_ROUTE: (Selector(table, table.concept if ids else "", ids),)})
        return self._concept_routes(topic, term, eras_serve)

    def by_strength(self, topic: Topic, term: Term) -> Located:
        """The products that state a strength, or those of the topic's. An era mixes strengths, so it is no route."""
        whole = self._concept_routes(topic, term, False)
        term, table = whole.term or term, RECORDS["drug"]
        recorded = [i for i in term.concept_ids if i in self._profile.usage(table).pairs]
        known = strengths_of(term, recorded, self._vocabulary, self._profile)
        names = self._vocabulary.names([i for i in recorded if i not in known])
        notices = whole.notices + checked_strengths(term, known, names)
        ids = of_strength(term, known, topic.strength) if topic.strength else term.concept_ids
        routes = {RECORD_ROUTE: (Selector(table, table.concept, ids),)}
        return Located(routes, term.replace(concept_ids=ids), notices, known)

    def _concept_routes(self, topic: Topic, term: Term, eras_serve: bool) -> Located:
        table, ids, profile = RECORDS[topic.domain], term.concept_ids, self._profile
        found = Located({}, term)
        era = ERAS.get(topic.domain)
        in_eras = era is not None and profile.usage(era).records(ids) > 0
        wide = any(i.descendants for i in term.concept_set.items) if term.concept_set else True
        flat = topic.descendants and wide and not profile.filled("concept_ancestor")
        # An era of an ingredient would also hold the products that a set leaves out.
        eras_serve = eras_serve and not (term.concept_set and topic.domain == "drug")
        if era and in_eras and eras_serve:
            # Drug eras are kept by ingredient, so the products beneath it need not be listed.
            used = tuple(i for i in ids if i in profile.usage(era).pairs) if topic.domain == "drug" else ids
            found.routes[ERA_ROUTE] = (Selector(era, era.concept, used),)
        if found.routes and (not profile.filled(table.name) or (flat and topic.domain == "drug")):
            return found
        self.require(table.name, f"records of {topic.name}")
        if flat:
            ids = self._without_hierarchy(topic, found)
        found.routes = {RECORD_ROUTE: (Selector(table, table.concept, ids),), **found.routes}
        seen = profile.usage(table).sources(ids)
        if (
            seen - set(ids)
            and 0 not in seen
            and (codes := mapped(self._vocabulary, set(ids), "concept_id_2", "concept_id_1") - set(ids))
        ):
            found.routes[SOURCE_ROUTE] = (
                Selector(table, table.source_concept, tuple(sorted(codes | (seen & set(ids))))),
            )
        if not seen and not in_eras:
            message = f"“{topic.name}” is in the vocabulary, but no record in {table.name} has it."
            found.notices.append(Notice(code="no-records", message=message))
        return found

    def _without_hierarchy(self, topic: Topic, found: Located) -> tuple[int, ...]:
        assert found.term is not None
        term, usage = found.term, self._profile.usage(RECORDS[topic.domain])
        similar = [
            c
            for c in self._vocabulary.containing(topic.name)
            if c.domain == topic.domain and c.id not in term.concept_ids
        ]
        recorded = [c for c in similar if c.id in usage.pairs]
        if topic.domain == "drug":
            # "ethinyl estradiol" is another ingredient than "estradiol", and so are its products.
            longer = [c.name.lower() for c in similar if c.id in self._profile.usage(ERAS["drug"]).pairs]
            word = re.compile(rf"\b{re.escape(topic.name.lower())}\b")
            others = re.compile("|".join(map(re.escape, longer)) or "$^")
            recorded = [c for c in recorded if word.search(others.sub("", c.name.lower()))]
            ids = tuple(sorted({*term.concept_ids, *(c.id for c in recorded)}))
            if not usage.records(ids):
                raise Declined(
                    "This database has no concept hierarchy (concept_ancestor), so the products of "
                    f"{topic.name} cannot be found."
                )
            found.term = term.replace(concept_ids=ids)
            message = (
                f"This database has no concept hierarchy. The products of {topic.name} were found by their names; "
                "some may be missed."
            )
        elif recorded:
            message = (f"This database has no concept hierarchy, so only “{topic.name}” itself counts. Not counted, "
                       f"though they may be kinds of it: {'; '.join(c.name for c in recorded[:8])}.")  # fmt: skip
        else:
            message = f"This database has no concept hierarchy, so only “{topic.name}” itself counts."
        found.notices.append(Notice(code="no-hierarchy", message=message, note=not recorded))
        return found.term.concept_ids

    def require_ingredients(self) -> None:
        self.require("concept_ancestor", "the ingredients of drugs")
        if not self._vocabulary.select(sql("c.concept_class_id = 'Ingredient'"), limit=1):
            raise Declined(
                "This database's vocabulary marks no drug ingredients, so different drugs cannot be counted."
            )

    def main_unit(self, term: Term, asked: str) -> int | None:
        """Where values come in several units: the one that was asked for, or else the commonest."""
        if not self._profile.has("measurement", "value_as_number", "unit_concept_id"):
            return None
        query = sql(
            "SELECT unit_concept_id FROM measurement WHERE value_as_number IS NOT NULL AND unit_concept_id <> 0 "
            "GROUP BY unit_concept_id ORDER BY COUNT(*) DESC, unit_concept_id"
        )
        rows = self._vocabulary.warehouse.lookup(
            where(query, among(exp.column("measurement_concept_id"), term.concept_ids))
        )
        if len(units := [int(row[0]) for row in rows]) < 2:
            return None
        return next(
            (c.id for c in self._vocabulary.concepts(set(units)) if asked and _same_unit(asked, c.code)), units[0]
        )

    def check_lengths(self, term: Term) -> list[Notice]:
        """Where prescriptions have no length, everybody seems to stop on the day on which they start."""
        end, supply = (
            column if self._profile.has("drug_exposure", column) else "NULL"
            for column in ("drug_exposure_end_date", "days_supply")
        )
        lasts = f"{end} > drug_exposure_start_date OR ({end} IS NULL AND {supply} > 0)"
        query = sql(f"SELECT AVG(CASE WHEN {lasts} THEN 1.0 ELSE 0 END) FROM drug_exposure")
        ((share,),) = self._vocabulary.warehouse.lookup(
            where(query, among(exp.column("drug_concept_id"), term.concept_ids))
        )
        message = (
            f"Most records of {term.text} end on the day on which they start, so it seems to be "
            "stopped at once."
        )
        return [Notice(code="no-length", message=message)] if share is not None and share < 0.5 else []

    def check_values(self, term: Term, limit: Threshold | None) -> list[Notice]:
        """Values must exist, and a limit must be in the unit that they were recorded in."""
        if not self._profile.has("measurement", "value_as_number"):
            raise Declined("The measurement table has no value_as_number column, so values cannot be compared.")
        unit = "unit_concept_id" if self._profile.has("measurement", "unit_concept_id") else "0"
        query = sql(f"SELECT DISTINCT {unit} FROM measurement WHERE value_as_number IS NOT NULL")
        rows = self._vocabulary.warehouse.lookup(
            where(query, among(exp.column("measurement_concept_id"), term.concept_ids))
        )
        if not rows:
            raise Declined(
                f"No record of “{term.text}” in this database has a numeric value, so a count of 0 would be false."
            )
        units = [concept.code for concept in self._vocabulary.concepts({int(row[0]) for row in rows if row[0]})]
        asked = limit.unit if limit else ""
        if asked and units and not any(_same_unit(asked, unit) for unit in units):
            raise Declined(
                f"“{term.text}” is recorded in {', '.join(units)}, not in {asked}. Give the limit in that unit.",
                words=[asked],
            )
        if len(units) > 1 or (asked and not units):
            known = f"in several units ({', '.join(units)})" if units else "without a known unit"
            return [Notice(code="units", message=f"“{term.text}” is recorded {known}. Values were used as they stand.")]
        return []


def _same_unit(typed: str, code: str) -> bool:
    typed, code = (
        re.sub(r"[^a-z0-9%]", "", unit.lower().replace("μ", "u").replace("µ", "u")) for unit in (typed, code)
    )
    return typed == code or (typed.startswith("mlmin") and code.startswith("mlmin"))
