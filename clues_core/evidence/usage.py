"""The concepts behind a term, with the patients and source codes of each."""

from collections.abc import Collection

from sqlglot import exp

from clues_core.cohort.compile.trees import among, sql, where
from clues_core.cohort.sources import RECORDS
from clues_core.evidence.impact import Mask
from clues_core.omop.concepts import Vocabulary
from clues_core.records import Cell, Concept, ConceptSet, Table
from clues_core.records.evidence import ConceptUse

MOST_LISTED = 500


def uses(concept_set: ConceptSet, vocabulary: Vocabulary, mask: Mask) -> tuple[ConceptUse, ...]:
    """The named concepts, then the descendants that most patients have. An exclusion does not move a line."""
    counted = set(vocabulary.members(concept_set))
    included = tuple(item for item in concept_set.items if not item.excluded)
    named = {item.concept.id for item in included}
    own = {item.concept.id: item.concept for item in concept_set.items}
    reach = {*vocabulary.members(concept_set.replace(items=included)), *own}
    patients = _patients(concept_set.domain, reach, vocabulary)
    ranked = sorted(reach, key=lambda i: (i not in named, -patients.get(i, 0), i))
    listed = [i for place, i in enumerate(ranked) if place < MOST_LISTED or i in own][: 2 * MOST_LISTED]
    known, codes = own | {c.id: c for c in vocabulary.concepts(listed)}, _source_codes(listed, vocabulary)
    return tuple(
        ConceptUse(
            concept=known.get(i) or Concept(id=i, name="(not in the concept table)", domain=concept_set.domain),
            role="excluded" if i not in counted else "named" if i in named else "descendant",
            patients=_masked(patients.get(i, 0), mask),
            source_codes=tuple(codes.get(i, ())),
        )
        for i in listed
        if i in known or i in patients
    )


def search(text: str, domain: str, vocabulary: Vocabulary, mask: Mask, limit: int = 25) -> tuple[ConceptUse, ...]:
    """Concepts whose names hold the words, or failing that are near them."""
    found = [c for c in vocabulary.containing(text) or vocabulary.near(text) if c.domain == domain][:limit]
    patients = _patients(domain, [c.id for c in found], vocabulary)
    return tuple(ConceptUse(concept=c, role="found", patients=_masked(patients.get(c.id, 0), mask)) for c in found)


def _masked(count: int, mask: Mask) -> Cell:
    return mask(Table(columns=("patients",), rows=((count,),), kinds=("count",))).rows[0][0]


def _patients(domain: str, ids: Collection[int], vocabulary: Vocabulary) -> dict[int, int]:
    table = RECORDS[domain]
    if not vocabulary.has(table.name):
        return {}
    query = sql(f"SELECT {table.concept}, COUNT(DISTINCT person_id) FROM {table.name} GROUP BY {table.concept}")
    return dict(vocabulary.warehouse.lookup(where(query, among(exp.column(table.concept), sorted(ids)))))


def _source_codes(ids: Collection[int], vocabulary: Vocabulary) -> dict[int, list[str]]:
    if not vocabulary.has("concept_relationship"):
        return {}
    query = sql(
        "SELECT r.concept_id_2, c.vocabulary_id, c.concept_code FROM concept_relationship AS r JOIN concept AS c "
        "ON c.concept_id = r.concept_id_1 WHERE r.relationship_id = 'Maps to' AND r.concept_id_1 <> r.concept_id_2 "
        "ORDER BY 2, 3"
    )
    codes: dict[int, list[str]] = {}
    for concept, system, code in vocabulary.warehouse.lookup(where(query, among(sql("r.concept_id_2"), sorted(ids)))):
        codes.setdefault(concept, []).append(f"{system} {code}")
    return codes
