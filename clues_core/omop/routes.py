"""The ways to find a topic's records in one database, chosen from what it fills and before any answer is seen."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from sqlglot import exp

from clues_core.cohort.compile.trees import Tree, among, sql, where
from clues_core.cohort.sources import DISCHARGES, ERAS, HOMES, RECORDS, VISITS, EventTable, Selector
from clues_core.errors import Declined
from clues_core.omop.codes import find_codes
from clues_core.omop.concepts import Vocabulary
from clues_core.omop.doses import checked_doses
from clues_core.omop.doubts import unread_notices
from clues_core.omop.lab_values import LabValues
from clues_core.omop.profile import Profile
from clues_core.omop.strengths import checked_strengths, of_strength, strengths_of
from clues_core.records import Notice, Term
from clues_core.records.definition import DISCHARGE, Topic
from clues_core.sql.families import LONGEST_LIST, Family, SourceCodes

RECORD_ROUTE, ERA_ROUTE, SOURCE_ROUTE = "event records", "era tables", "source codes"
# Places of service that the standard hierarchy puts beneath these visits.
_PLACES = {"inpatient": (8717,), "discharge": (8717,), "outpatient": (8756,), "emergency": (8870,)}


@dataclass
class Located:
    """A topic's routes, the first of which stands in wherever another route is not filled."""

    routes: dict[str, tuple[Selector, ...]]
    term: Term | None = None
    notices: list[Notice] = field(default_factory=list)
    strengths: dict[int, float] = field(default_factory=dict)  # in mg, by product
    family: Family | None = None


class Router:
    def __init__(self, vocabulary: Vocabulary, profile: Profile) -> None:
        self._vocabulary, self._profile = vocabulary, profile
        self.values = LabValues(vocabulary, profile)
        self._codes_in_use = cache(self._by_target)

    def require(self, table: str, purpose: str) -> None:
        if not self._profile.filled(table):
            state = "is empty" if self._profile.has(table) else "is missing"
            raise Declined(
                f"The table {table} {state} in this database, so {purpose} cannot be found. A count of 0 "
                "would be false."
            )

    def locate(self, topic: Topic, term: Term | None, *, eras_serve: bool, minus: Sequence[Term] = ()) -> Located:
        """`minus` holds what was taken out of the term."""
        if topic.codes:
            coded, selectors, notices = find_codes(topic, self._vocabulary, self._profile)
            return Located({RECORD_ROUTE: selectors}, coded, notices)
        table = RECORDS[topic.domain]
        if term is None:
            self.require(table.name, f"{topic.domain} records")
            ids, notices = self.visits(topic.name) if topic.name else ((), [])
            if ids and not self._profile.usage(table).records(ids):
                raise Declined(f"This database has no {topic.name} visit at all, so a count of 0 would be false.")
            if topic == DISCHARGE:
                table = DISCHARGES
                if not self._profile.has(table.name, table.start):
                    raise Declined(f"The table {table.name} has no column {table.start}, so discharges have no date.")
            return Located({RECORD_ROUTE: (Selector(table, table.concept if ids else "", ids),)}, notices=notices)
        found = Located({}, term, family=self._vocabulary.family(term, minus))
        own, tables = RECORDS[topic.domain], self._tables(topic, term)
        others = [table for table in tables if table != own]
        if own in tables and (not others or self._profile.filled(own.name)):
            self._concept_routes(topic, found, eras_serve and not others, recorded_elsewhere=bool(others))
            tables = others
        elif not any(self._profile.filled(table.name) for table in tables):
            self.require(tables[0].name, f"records of {topic.name}")
        further = tuple(Selector(table, table.concept, term.concept_ids, family=found.family) for table in tables)
        found.routes = {route: (*own, *further) for route, own in (found.routes or {RECORD_ROUTE: ()}).items()}
        if others:
            names = dict.fromkeys(selector.table.name for selector in found.routes[RECORD_ROUTE])
            message = f"“{topic.name}” is counted in {' and '.join(names)}."
            found.notices.append(Notice(code="other-tables", message=message, note=True))
        return found

    def by_strength(self, topic: Topic, term: Term) -> Located:
        """The products that state a strength, or those of the topic's. An era mixes strengths, so it is no route."""
        whole = self.locate(replace(topic, table=""), term, eras_serve=False)
        term, table = whole.term or term, RECORDS["drug"]
        recorded = [i for i in term.concept_ids if i in self._profile.usage(table).pairs]
        known = strengths_of(term, recorded, self._vocabulary, self._profile)
        names = self._vocabulary.names([i for i in recorded if i not in known])
        notices = whole.notices + checked_strengths(term, known, names)
        ids = of_strength(term, known, topic.strength) if topic.strength else term.concept_ids
        family = None if topic.strength else whole.family
        selector = Selector(table, table.concept, ids, family=family)
        return Located({RECORD_ROUTE: (selector,)}, term.replace(concept_ids=ids), notices, known, family)

    def by_dose(self, topic: Topic, term: Term) -> Located:
        """As `by_strength`, for records whose daily dose is limited or measured."""
        plain = replace(topic, table="", strength=None)
        whole = self.locate(plain, term, eras_serve=False)
        term, table = whole.term or term, RECORDS["drug"]
        recorded = [i for i in term.concept_ids if i in self._profile.usage(table).pairs]
        known = strengths_of(term, recorded, self._vocabulary, self._profile)
        notices = whole.notices + checked_doses(term, recorded, known, self._vocabulary, self._profile)
        found = self.by_strength(topic, term) if topic.strength and not topic.daily else whole
        selector = replace(found.routes[RECORD_ROUTE][0], strengths=tuple(sorted(known.items())), daily=topic.daily)
        return Located({RECORD_ROUTE: (selector,)}, found.term, notices, known, found.family)

    def unread(self, found: Located) -> list[Notice]:
        """For the records of a set that lie in a table which its routes do not read."""
        read = {selector.table.name for own in found.routes.values() for selector in own}
        read |= {RECORDS[domain].name for domain, era in ERAS.items() if era.name in read}
        return list(unread_notices(found.term, read, self._vocabulary)) if found.term else []

    def _tables(self, topic: Topic, term: Term) -> list[EventTable]:
        if topic.table != "any":
            return [HOMES[topic.table or topic.domain]]
        homes = {table for table, _ in self._vocabulary.patients.recorded(term.concept_ids)}
        homes |= {HOMES[concept.domain] for concept in term.concepts if concept.domain in HOMES}
        present = [t for t in HOMES.values() if t in homes and self._profile.has(t.name, t.concept, t.start)]
        return present or [HOMES[topic.domain]]

    def visits(self, kind: str) -> tuple[tuple[int, ...], list[Notice]]:
        """Without a hierarchy of visits, the well-known places of service still count, and the others are named."""
        vocabulary, table = self._vocabulary, RECORDS["visit"]
        recorded = self._profile.usage(table).pairs
        ids = vocabulary.descendants(VISITS[kind])
        ids = tuple(sorted({*ids, *(recorded.keys() & _PLACES[kind])}))
        word = "inpatient" if kind == "discharge" else kind
        named = vocabulary.concepts(recorded.keys() - {*ids, *(i for own in VISITS.values() for i in own)})
        like = [c for c in named if word in c.name.lower() and not vocabulary.index.ancestors([c.id]) - {c.id}]
        if not like:
            return ids, []
        patients = vocabulary.patients
        added = patients.count(patients.recorded([c.id for c in like]), patients.recorded(ids))
        message = (
            f"Recorded, but not counted as {word} visits, since no hierarchy places them: "
            f"{'; '.join(f'{c.name} ({c.id})' for c in like[:8])}. They would add {patients.said(added)}."
        )
        return ids, [Notice(code="neighbours", message=message)]

    def _concept_routes(self, topic: Topic, found: Located, eras_serve: bool, *, recorded_elsewhere: bool) -> None:
        term = found.term
        assert term is not None
        table, ids, profile = RECORDS[topic.domain], term.concept_ids, self._profile
        era = ERAS.get(topic.domain)
        in_eras = era is not None and profile.usage(era).records(ids) > 0
        wide = any(i.descendants for i in term.concept_set.items) if term.concept_set else True
        flat = topic.descendants and wide and not profile.filled("concept_ancestor")
        # An era of an ingredient would also hold the products that a set leaves out.
        eras_serve = eras_serve and not (term.concept_set and topic.domain == "drug")
        if era and in_eras and eras_serve:
            # Drug eras are kept by ingredient, so the products beneath it need not be listed.
            used = tuple(sorted(profile.usage(era).pairs.keys() & ids)) if topic.domain == "drug" else ids
            family = found.family if topic.domain != "drug" or len(used) > LONGEST_LIST else None
            found.routes[ERA_ROUTE] = (Selector(era, era.concept, used, family=family),)
        if found.routes and (not profile.filled(table.name) or (flat and topic.domain == "drug")):
            return
        self.require(table.name, f"records of {topic.name}")
        if flat:
            ids = self._without_hierarchy(topic, found)
        found.routes = {RECORD_ROUTE: (Selector(table, table.concept, ids, family=found.family),), **found.routes}
        seen = profile.usage(table).sources(ids)
        if 0 not in seen and (codes := self._source_codes(table, ids, seen, found.family)):
            found.routes[SOURCE_ROUTE] = (codes,)
        if not (seen or in_eras or recorded_elsewhere):
            message = f"“{topic.name}” is in the vocabulary, but no record in {table.name} has it."
            found.notices.append(Notice(code="no-records", message=message))

    def _source_codes(
        self, table: EventTable, ids: tuple[int, ...], seen: set[int], family: Family | None
    ) -> Selector | None:
        """`seen` holds the source concepts of the set's records."""
        index, own = self._vocabulary.index, seen.intersection(ids)
        if seen == own:
            return None
        if family:  # of its thousands of codes, as of a drug's ingredients in the eras, only those in use are listed
            by_target = self._codes_in_use(table)
            codes = {code for concept in by_target.keys() & ids for code in by_target[concept]}
        else:
            codes = index.linked(ids, ["Maps to"], back=True, limit=LONGEST_LIST + 1)
        if len(codes) > LONGEST_LIST:
            dated = self._profile.has("concept_relationship", "invalid_reason")
            return Selector(table, table.source_concept, family=SourceCodes(family or ids, dated, tuple(sorted(own))))
        codes.difference_update(ids)
        return Selector(table, table.source_concept, tuple(sorted(codes | own))) if codes else None

    def _by_target(self, table: EventTable) -> dict[int, list[int]]:
        usage = self._profile.usage(table)
        return self._vocabulary.index.mapped(usage.sources(tuple(usage.pairs)), ["Maps to"])

    def _without_hierarchy(self, topic: Topic, found: Located) -> tuple[int, ...]:
        assert found.term is not None
        term, usage = found.term, self._profile.usage(RECORDS[topic.domain])
        similar = [
            c for c in self._vocabulary.containing(topic.name, 2000, topic.domain) if c.id not in term.concept_ids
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

    def _records_of(self, term: Term, domain: str) -> Tree:
        """For a query of our own on today's data. It lists the recorded concepts, which are few in any set."""
        table = RECORDS[domain]
        return among(exp.column(table.concept), sorted(self._profile.usage(table).pairs.keys() & term.concept_ids))

    def require_ingredients(self) -> None:
        self.require("concept_ancestor", "the ingredients of drugs")
        if not self._vocabulary.select(sql("c.concept_class_id = 'Ingredient'"), limit=1):
            raise Declined(
                "This database's vocabulary marks no drug ingredients, so different drugs cannot be counted."
            )

    def check_lengths(self, term: Term) -> list[Notice]:
        """Where prescriptions have no length, everybody seems to stop on the day on which they start."""
        end, supply = (
            column if self._profile.has("drug_exposure", column) else "NULL"
            for column in ("drug_exposure_end_date", "days_supply")
        )
        lasts = f"{end} > drug_exposure_start_date OR ({end} IS NULL AND {supply} > 1)"
        query = sql(f"SELECT AVG(CASE WHEN {lasts} THEN 1.0 ELSE 0 END) FROM drug_exposure")
        ((share,),) = self._vocabulary.warehouse.lookup(where(query, self._records_of(term, "drug")))
        message = f"Most records of {term.text} end on the day on which they start, so it seems to be stopped at once."
        return [Notice(code="no-length", message=message)] if share is not None and share < 0.5 else []
