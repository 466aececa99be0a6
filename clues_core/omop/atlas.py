"""Concept sets in the JSON of OHDSI ATLAS."""

import json
from collections import Counter
from collections.abc import Mapping
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, model_validator

from clues_core.cohort.sources import HOMES
from clues_core.errors import Refused
from clues_core.files.documents import load
from clues_core.omop.concepts import DOMAINS, Vocabulary
from clues_core.records import Concept, ConceptItem, ConceptSet


class _Concept(BaseModel):
    id: int = Field(validation_alias=AliasChoices("CONCEPT_ID", "conceptId", "concept_id"), ge=0, lt=2**63)
    name: str | None = Field(default="", validation_alias="CONCEPT_NAME")
    domain: str | None = Field(default="", validation_alias="DOMAIN_ID")
    vocabulary: str | None = Field(default="", validation_alias="VOCABULARY_ID")
    code: str | int | None = Field(default="", validation_alias="CONCEPT_CODE")


class _Item(BaseModel, extra="forbid"):  # a misspelt flag must not pass for false
    concept: _Concept
    excluded: bool | None = Field(default=False, validation_alias="isExcluded")
    descendants: bool | None = Field(default=False, validation_alias="includeDescendants")
    mapped: bool | None = Field(default=False, validation_alias="includeMapped")


class _Expression(BaseModel):
    items: list[_Item] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def unwrap(cls, data: Any) -> Any:
        """Inside a cohort definition, the expression stands under a name."""
        return data.get("expression", data) if isinstance(data, Mapping) else data


def from_atlas(document: bytes | str, name: str, vocabulary: Vocabulary) -> ConceptSet:
    items = load(document, _Expression, "The concept set").items
    known = {concept.id: concept for concept in vocabulary.concepts({item.concept.id for item in items})}
    lines = []
    for item in items:
        given = item.concept
        # A concept that this database lacks is kept, so that the set is whole when it is exported again.
        concept = known.get(given.id) or Concept(
            id=given.id,
            name=given.name or f"concept {given.id}",
            domain=(given.domain or "").lower(),
            vocabulary=given.vocabulary or "",
            code=str(given.code or ""),
        )
        flags = {flag: bool(getattr(item, flag)) for flag in ("descendants", "excluded", "mapped")}
        lines.append(ConceptItem(concept=concept, **flags))
    domains = Counter(line.concept.domain for line in lines if not line.excluded and line.concept.id in known)
    if not domains:
        raise Refused("None of the concepts that this set includes is in the database's vocabulary.")
    if not domains.keys() & HOMES.keys():
        found = ", ".join(f"{count} {domain}" for domain, count in domains.items())
        raise Refused(f"A set needs a concept of one of the domains {', '.join(HOMES)}, but this has {found}.")
    # The domain only says which wordings can name it, and "had" names an observation.
    domain = next((domain for domain, _ in domains.most_common() if domain in DOMAINS), "observation")
    return ConceptSet(name=name, domain=domain, items=tuple(lines))


def to_atlas(concept_set: ConceptSet) -> str:
    items = [
        {
            "concept": {
                "CONCEPT_ID": item.concept.id,
                "CONCEPT_NAME": item.concept.name,
                "DOMAIN_ID": item.concept.domain.title(),
                "VOCABULARY_ID": item.concept.vocabulary,
                "CONCEPT_CODE": item.concept.code,
            },
            "isExcluded": item.excluded,
            "includeDescendants": item.descendants,
            "includeMapped": item.mapped,
        }
        for item in concept_set.items
    ]
    return json.dumps({"items": items}, indent=2)
