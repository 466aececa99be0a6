"""The concepts behind a term, with the patients and source codes of each."""

from collections.abc import Collection

from clues_core.evidence.impact import Mask
from clues_core.omop.concepts import Vocabulary
from clues_core.omop.neighbours import REASONS, added_by, neighbours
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
    patients = vocabulary.patients.each(reach)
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
    """Concepts whose names hold the words, or failing that are near them. Recorded ones of other domains follow."""
    found = vocabulary.containing(text, limit, domain) or vocabulary.near(text, limit, domain)
    elsewhere = [c for c in vocabulary.containing(text, limit) if c.domain != domain]
    patients = vocabulary.patients.each([c.id for c in (*found, *elsewhere)])
    found += [c for c in elsewhere if c.id in patients]
    return tuple(ConceptUse(concept=c, role="found", patients=_masked(patients.get(c.id, 0), mask)) for c in found)


def left_out(concept_set: ConceptSet, vocabulary: Vocabulary, mask: Mask, limit: int = 15) -> tuple[ConceptUse, ...]:
    """The set's recorded neighbours. Each has the reason as its role, and the patients whom it would add."""
    return tuple(
        ConceptUse(
            concept=near.concept,
            role=REASONS[near.kind],
            patients=_masked(added_by([near.concept.id], concept_set, vocabulary), mask),
        )
        for near in neighbours(concept_set, vocabulary)[:limit]
    )


def _masked(count: int, mask: Mask) -> Cell:
    return mask(Table(columns=("patients",), rows=((count,),), kinds=("count",))).rows[0][0]


def _source_codes(ids: Collection[int], vocabulary: Vocabulary) -> dict[int, list[str]]:
    codes: dict[int, list[str]] = {}
    for concept, system, code in vocabulary.index.source_codes(ids):
        codes.setdefault(concept, []).append(f"{system} {code}")
    return codes
