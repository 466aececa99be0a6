"""The tables that do not depend on the persons: vocabulary, providers and the label of the source."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

from clues_core.omop.demo.vocabulary import Concept, ancestors, concept_id, concepts, ingredients, source_codes
from clues_core.settings import DEMO_LABEL

PROVIDERS_PER_SPECIALTY = 8

Row = dict[str, object]

_VALID = {"valid_start_date": date(1970, 1, 1), "valid_end_date": date(2099, 12, 31)}
_REVERSE = {
    "Is a": "Subsumes", "Maps to": "Mapped from", "Has brand name": "Brand name of", "Tradename of": "Has tradename"
}  # fmt: skip
_REVERSE |= {back: name for name, back in _REVERSE.items()}
_STRENGTH = re.compile(r"([\d.]+) (MG|UNT)(/ML)?")


def specialties() -> list[Concept]:
    return [concept for concept in concepts().values() if concept.domain == "Provider"]


def reference_tables(version: int) -> dict[str, list[Row]]:
    own = [concept for concept in concepts().values() if concept.since <= version]
    every, links = [*own, *source_codes()], list(_relationships(own))
    strengths = {"drug_strength": list(_strengths(own))} if version > 1 else {}
    return strengths | {
        "concept": [_concept(concept) for concept in every],
        "concept_ancestor": list(_ancestry(own)),
        "concept_relationship": links,
        "concept_synonym": [
            {"concept_id": concept.id, "concept_synonym_name": synonym, "language_concept_id": 0}
            for concept in every
            for synonym in concept.synonyms
        ],
        "vocabulary": [
            row | {"vocabulary_version": DEMO_LABEL.format(version)}
            for row in _names("vocabulary", {c.vocabulary for c in every})
        ],
        "domain": _names("domain", {concept.domain for concept in every}),
        "concept_class": _names("concept_class", {concept.concept_class for concept in every}),
        "relationship": [
            row | _relationship(str(row["relationship_id"]))
            for row in _names("relationship", {str(link["relationship_id"]) for link in links})
        ],
        "provider": list(_providers()),
        "cdm_source": [_source(version)],
    }


def _concept(concept: Concept) -> Row:
    return {
        "concept_id": concept.id,
        "concept_name": concept.name,
        "domain_id": concept.domain,
        "vocabulary_id": concept.vocabulary,
        "concept_class_id": concept.concept_class,
        "standard_concept": concept.standard,
        "concept_code": concept.code,
        **_VALID,
    }


def _ancestry(own: Sequence[Concept]) -> Iterator[Row]:
    for concept in own:
        if not concept.standard:
            continue
        levels = defaultdict(list)
        for above, level in ancestors(concept):
            levels[above.id].append(level)
        for ancestor, found in levels.items():
            yield {
                "ancestor_concept_id": ancestor,
                "descendant_concept_id": concept.id,
                "min_levels_of_separation": min(found),
                "max_levels_of_separation": max(found),
            }


def _relationships(own: Sequence[Concept]) -> Iterator[Row]:
    links = [(child, "Is a", concepts()[parent]) for child in own for parent in child.parents]
    links += [(concept, "Maps to", concept) for concept in own if concept.standard == "S"]
    links += [(code, "Maps to", target) for code, target in source_codes().items()]
    for brand in (concept for concept in own if concept.brand_of):
        products = [concept for concept in own if concept.name.endswith(f"[{brand.name}]")]
        links += [(drug, "Has brand name", brand) for drug in (concepts()[brand.brand_of], *products)]
        links += [(product, "Tradename of", concepts()[product.parents[0]]) for product in products]
    for first, name, second in links:
        yield {"concept_id_1": first.id, "concept_id_2": second.id, "relationship_id": name, **_VALID}
        yield {"concept_id_1": second.id, "concept_id_2": first.id, "relationship_id": _REVERSE[name], **_VALID}


def _strengths(own: Sequence[Concept]) -> Iterator[Row]:
    for product in own:
        if found := _STRENGTH.search(product.name):
            amount, unit = float(found[1]), concept_id("milligram" if found[2] == "MG" else "unit")
            solid, liquid = (None, amount) if found[3] else (amount, None)
            yield {
                "drug_concept_id": product.id,
                "ingredient_concept_id": ingredients()[product.id],
                "amount_value": solid,
                "amount_unit_concept_id": unit if solid else None,
                "numerator_value": liquid,
                "numerator_unit_concept_id": unit if liquid else None,
                "denominator_unit_concept_id": concept_id("milliliter") if liquid else None,
                **_VALID,
            }


def _relationship(name: str) -> Row:
    return {
        "is_hierarchical": "1" if name in ("Is a", "Subsumes") else "0",
        "defines_ancestry": "1" if name == "Subsumes" else "0",
        "reverse_relationship_id": _REVERSE[name],
    }


def _names(table: str, names: set[str]) -> list[Row]:
    return [{f"{table}_id": name, f"{table}_name": name, f"{table}_concept_id": 0} for name in sorted(names)]


def _providers() -> Iterator[Row]:
    for position, specialty in enumerate(specialties()):
        for number in range(1, PROVIDERS_PER_SPECIALTY + 1):
            yield {
                "provider_id": position * PROVIDERS_PER_SPECIALTY + number,
                "provider_name": f"{specialty.name} {number}",
                "specialty_concept_id": specialty.id,
                "specialty_source_value": specialty.name,
            }


def _source(version: int) -> Row:
    return {
        "cdm_source_name": "CLUES synthetic demo",
        "cdm_source_abbreviation": "CLUES demo",
        "cdm_holder": "CLUES Workbench",
        "source_description": "Synthetic persons from a seeded generator. The numbers describe no real population.",
        "source_release_date": date(2024, 12, 31),
        "cdm_release_date": date(2024, 12, 31),
        "cdm_version": "5.4",
        "cdm_version_concept_id": 0,
        "vocabulary_version": DEMO_LABEL.format(version),
    }
