"""Recorded concepts that a set leaves out, and that its user may have meant too."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from clues_core.omop.concepts import Vocabulary
from clues_core.omop.index import TermIndex
from clues_core.omop.spelling import abbreviations, key_of_stems, related, stems_of
from clues_core.records import Concept, ConceptSet, Notice

Kind = Literal["retired", "lab", "related", "sibling", "similar"]
REASONS: dict[Kind, str] = {
    "retired": "retired or non-standard, and maps to it",
    "lab": "another code for the same test",
    "related": "often counted with it",
    "sibling": "in the same group of tests",
    "similar": "similar name",
}
_POOL = 200
_MOST_ROOTS = 20
_MOST_SYNONYMS = 10
_WIDEST_GROUP = 50  # concepts
_MOST_NAMED = 4
_BLOOD = frozenset({"blood", "serum", "plasma"})
# Not "non", since a non-small cell cancer is a cancer.
_DENIAL = re.compile(r"(?:never|no|ex|former)\b", re.IGNORECASE)
_AFTER_ANALYTE = re.compile(r" \[| in | by |/| (?:measurement|level|lab|test|serum)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Neighbour:
    concept: Concept
    kind: Kind


def neighbours(own: ConceptSet, vocabulary: Vocabulary) -> list[Neighbour]:
    """The surest first. What the set excludes was left out on purpose, and is not among them."""
    around = list(_around(own, vocabulary))
    unexcluded = own.replace(items=tuple(item.replace(excluded=False) for item in own.items))
    recorded, found = vocabulary.patients.among([c.id for _, c in around]), dict[int, Neighbour]()
    recorded -= vocabulary.patients.among(vocabulary.members(unexcluded))
    for kind, concept in around:
        if concept.id in recorded:
            found.setdefault(concept.id, Neighbour(concept, kind))
    # A wider concept is another question, not a forgotten part of this one.
    wider = vocabulary.index.ancestors([i.concept.id for i in own.items if not i.excluded]) if found else ()
    reach = vocabulary.index.reach(found) if found else {}
    kept = (near for concept, near in found.items() if concept not in wider)
    return sorted(kept, key=lambda near: (list(REASONS).index(near.kind), -reach.get(near.concept.id, 0)))


def neighbour_notices(
    own: ConceptSet, vocabulary: Vocabulary, counted: Sequence[Collection[int]] = ()
) -> Iterator[Notice]:
    """`counted` holds the concepts that the question names apart."""
    near = [n for n in neighbours(own, vocabulary) if not any(n.concept.id in ids for ids in counted)]
    patients = vocabulary.patients
    for kind, reason in REASONS.items():
        concepts = [n.concept for n in near if n.kind == kind]
        if not concepts:
            continue
        ids = [c.id for c in concepts]
        added = added_by(ids, own, vocabulary)
        names = "; ".join(f"{c.name} ({c.id})" for c in concepts[:_MOST_NAMED])
        names += f"; and {len(concepts) - _MOST_NAMED} more" * (len(concepts) > _MOST_NAMED)
        effect = f"{'They' if len(ids) > 1 else 'It'} would add {patients.said(added)} to that set"
        message = f"Recorded, but not counted as “{own.name}” ({reason}): {names}. {effect}. See Concepts."
        # Further results change a value or a date, even where they add nobody.
        sure = kind in ("lab", "retired") or (added > 0 and kind == "related")
        outnumbered = kind == "similar" and added > 0 and added > patients.of(vocabulary.members(own))
        if added or sure:
            yield Notice(code="neighbours", message=message, note=not (sure or outnumbered))


def added_by(ids: Collection[int], own: ConceptSet, vocabulary: Vocabulary) -> int:
    """The patients with a record of these concepts or their descendants, and none of the set."""
    patients = vocabulary.patients
    further = patients.recorded(vocabulary.descendants(tuple(sorted(ids))))
    return patients.count(further, patients.recorded(vocabulary.members(own)))


def _around(own: ConceptSet, vocabulary: Vocabulary) -> Iterator[tuple[Kind, Concept]]:
    index, members = vocabulary.index, vocabulary.members(own)
    retired = {old for new in index.replaced.keys() & members for old in index.replaced[new]} if index.replaced else ()
    yield from (("retired", concept) for concept in index.concepts(retired))

    for root in [item.concept for item in own.items if not item.excluded][:_MOST_ROOTS]:
        yield from _of_test(root, index) if root.domain == "measurement" else _by_name(root, index)


def _by_name(root: Concept, index: TermIndex) -> Iterator[tuple[Kind, Concept]]:
    for name in related().get(key_of_stems(stems_of(root.name)), ()):
        yield from (("related", other) for other in _holding(stems_of(name), root, index))
    # Without a hierarchy, the route finds or names the similar concepts itself.
    for name in (root.name, *index.synonyms(root.id)[:_MOST_SYNONYMS]) if index.has_hierarchy else ():
        if name == root.name or not name.isupper():  # an abbreviation means too many things
            alike = _holding(stems_of(name), root, index)
            yield from (("similar", c) for c in alike if bool(_DENIAL.match(c.name)) == bool(_DENIAL.match(root.name)))


def _of_test(root: Concept, index: TermIndex) -> Iterator[tuple[Kind, Concept]]:
    analyte, specimen = _test(root.name)
    spelt_out = (_test(name)[0] for name in abbreviations().get(key_of_stems(analyte), ()))
    for stems in (analyte, *spelt_out):
        for other in _holding(stems, root, index):
            theirs, their_specimen = _test(other.name)
            if set(theirs) == set(stems):
                yield "similar" if specimen and their_specimen and specimen != their_specimen else "lab", other
    yield from (("sibling", other) for other in index.siblings(root.id, _WIDEST_GROUP))


def _holding(stems: list[str], root: Concept, index: TermIndex) -> list[Concept]:
    return index.holding([[word] for word in stems], _POOL, recorded=True, domain=root.domain)


def _test(name: str) -> tuple[list[str], frozenset[str]]:
    """What a LOINC name measures, and in what. "Hemoglobin A1c/Hemoglobin.total in Blood" measures hemoglobin A1c."""
    place = re.search(r" in (?!.* in )(.+?)(?: by | --|$)", name.rpartition("]")[2] or name)
    specimen = frozenset(stems_of(place[1])) if place else frozenset()
    analyte = name.partition(" [")[0] if " [" in name and "/" not in name.partition(" [")[0] else ""
    return stems_of(analyte or _AFTER_ANALYTE.split(name)[0]), _BLOOD if specimen & _BLOOD else specimen
