"""The drugs that are akin to one: its classes in the vocabulary, and those used in its place."""

from collections.abc import Sequence

from clues_core.cohort.facts import Kin
from clues_core.cohort.sources import ERAS, RECORDS
from clues_core.omop.concepts import Vocabulary
from clues_core.omop.index.lookups import LISTED
from clues_core.omop.profile import Profile
from clues_core.omop.spelling import Key, name_key, therapies, words_of
from clues_core.records import Concept, Term
from clues_core.records.definition import Topic

_MOST_CLASSES = 2
_INGREDIENT = "c.concept_class_id = 'Ingredient' AND c.standard_concept = 'S'"


def classes_of(vocabulary: Vocabulary, profile: Profile, term: Term) -> tuple[Topic, ...]:
    """The narrowest classes that hold an ingredient beside the drug's own, other than those of combinations."""
    own = [concept.id for concept in term.concepts]
    if len(own) != 1 or not profile.filled("concept_ancestor"):
        return ()
    rows = vocabulary.index.rows(
        "SELECT k.concept_name, COUNT(DISTINCT c.concept_id) FROM concept_ancestor AS up "
        "CROSS JOIN concept AS k ON k.concept_id = up.ancestor_concept_id AND k.standard_concept = 'C' "
        "CROSS JOIN concept_ancestor AS down ON down.ancestor_concept_id = k.concept_id "
        f"CROSS JOIN concept AS c ON c.concept_id = down.descendant_concept_id AND {_INGREDIENT} "
        "WHERE up.descendant_concept_id = ? AND k.concept_id <> up.descendant_concept_id AND k.domain_id = 'Drug' "
        "AND k.concept_class_id NOT IN ('ATC 1st', 'ATC 5th') AND LOWER(k.concept_name) NOT LIKE '%combination%' "
        "GROUP BY k.concept_id, k.concept_name HAVING COUNT(DISTINCT c.concept_id) > 1 ORDER BY 2, 1",
        own[0],
    )
    return tuple(dict.fromkeys(Topic("drug", str(name)) for name, _ in rows))[:_MOST_CLASSES]


def kin_of(vocabulary: Vocabulary, profile: Profile, term: Term) -> Kin:
    classes = classes_of(vocabulary, profile, term)
    own = ingredients(vocabulary, term.concept_ids)
    keys = {name_key(words_of(concept.name)) for concept in own}
    group = set[Key]().union(*(one.ingredients for one in therapies() if one.ingredients & keys))
    if group:
        named = (one for key in group for one in vocabulary.index.named(key) if not one.is_synonym)
        others = ingredients(vocabulary, [one.concept.id for one in named])
    else:
        others = ingredients(vocabulary, vocabulary.resolve("drug", classes[0].name).concept_ids) if classes else []
    usages = [profile.usage(table) for table in (RECORDS["drug"], ERAS["drug"])]
    used = {c.name for c in others if c not in own and any(u.records(vocabulary.descendants((c.id,))) for u in usages)}
    alternatives = tuple(Topic("drug", name) for name in sorted(used, key=str.lower))
    return Kin(classes, alternatives if own else (), single=len(own) == 1)


def ingredients(vocabulary: Vocabulary, ids: Sequence[int]) -> list[Concept]:
    return vocabulary.index.where(f"{_INGREDIENT} AND c.concept_id IN {LISTED}", ids)
