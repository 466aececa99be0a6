"""The concept set behind a term, and what ticking and unticking do to it."""

from collections.abc import Collection

from clues_core.omop.concepts import Vocabulary
from clues_core.records import ConceptItem, ConceptSet, Term


def named_set(term: Term) -> ConceptSet:
    """The set that the term's words stand for, before any "other than"."""
    items = tuple(ConceptItem(concept=concept) for concept in term.concepts)
    return term.concept_set or ConceptSet(name=term.concepts[0].name, domain=term.domain, items=items)


def counted_set(term: Term, vocabulary: Vocabulary) -> ConceptSet:
    """The set that counts just what the term counts."""
    own = named_set(term)
    if not term.descendants:
        own = own.replace(items=tuple(i if i.excluded else i.replace(descendants=False) for i in own.items))
    left_out = set(vocabulary.members(own)) - set(term.concept_ids)
    return own.replace(items=(*own.items, *_exclusions(left_out, set(term.concept_ids), vocabulary)))


def edited(concept_set: ConceptSet, vocabulary: Vocabulary, drop: Collection[int], add: Collection[int]) -> ConceptSet:
    """An added concept brings its descendants and a dropped one takes them along, since records name a drug's products.

    A concept goes alone where nothing else would be left, or where `drop` chooses among its descendants.
    """
    items = _added(concept_set, set(add), vocabulary) if add else concept_set.items
    rest = set(vocabulary.members(concept_set.replace(items=items))) - set(drop) if drop else set()
    for concept in vocabulary.concepts(set(drop)):
        below = set(vocabulary.descendants((concept.id,))) - {concept.id}
        whole = bool(below & rest) and not rest <= below and below.isdisjoint({*drop, *add})
        items += (ConceptItem(concept=concept, descendants=whole, excluded=True),)
    return concept_set.replace(items=items)


def carried_over(before: ConceptSet, after: ConceptSet, own: ConceptSet) -> ConceptSet:
    """Another reading's set, with the lines that were taken out of `before` and put into `after`."""
    gone = {(item.concept.id, item.excluded) for item in before.items if item not in after.items}
    kept = (item for item in own.items if (item.concept.id, item.excluded) not in gone)
    return own.replace(items=tuple(dict.fromkeys((*kept, *(i for i in after.items if i not in before.items)))))


def _added(concept_set: ConceptSet, add: set[int], vocabulary: Vocabulary) -> tuple[ConceptItem, ...]:
    included = concept_set.replace(items=tuple(item for item in concept_set.items if not item.excluded))
    reach, counted = set(vocabulary.members(included)), set(vocabulary.members(concept_set))
    alone = add & {item.concept.id for item in concept_set.items if item.excluded and not item.descendants}
    back = add | set(vocabulary.descendants(tuple(sorted(add - alone))) if add - alone else ())
    items = []
    for item in concept_set.items:
        hidden = set(vocabulary.descendants((item.concept.id,))) if item.excluded and item.descendants else set()
        if not item.excluded or back.isdisjoint({item.concept.id, *hidden}):
            items.append(item)
        else:  # an exclusion always wins, so it is split into those that still hold
            items += _exclusions((hidden & reach) - back, counted | back, vocabulary)
    return (*items, *(ConceptItem(concept=concept) for concept in vocabulary.concepts(add - reach)))


def _exclusions(ids: set[int], kept: set[int], vocabulary: Vocabulary) -> list[ConceptItem]:
    """Few lines that leave out `ids` and none of `kept`: a drug stands for its products."""
    below: dict[int, set[int]] = {}
    for above, under in vocabulary.index.pairs_below(ids):
        below.setdefault(above, set()).update({under} - {above})
    wide = {i for i, under in below.items() if under and under.isdisjoint(kept)}
    lines = ids.difference(*(below[i] for i in wide))
    return [ConceptItem(concept=c, descendants=c.id in wide, excluded=True) for c in vocabulary.concepts(lines)]
