"""The demo's concepts and source codes, as read from its data files."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files


@dataclass(frozen=True)
class Concept:
    id: int
    name: str
    domain: str
    vocabulary: str
    concept_class: str
    standard: str | None
    code: str
    parents: tuple[str, ...] = ()
    synonyms: tuple[str, ...] = ()
    brand_of: str = ""  # the ingredient of a brand name
    since: int = 1  # the version of the demo


_SOURCE_CLASSES = {"ICD10CM": "ICD10 code", "ICD9CM": "ICD9CM code", "ICD9Proc": "4-dig billing code", "CPT4": "CPT4"}


def data_rows(name: str) -> list[dict[str, str]]:
    text = (files("clues_core.omop.demo") / "data" / name).read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))


def listed(cell: str) -> tuple[str, ...]:
    return tuple(cell.split("|")) if cell else ()


@cache
def concepts() -> Mapping[str, Concept]:
    """Everything but the source codes, by name: the data files refer to each other by name to stay readable."""
    return {
        row["name"]: Concept(
            id=int(row["id"]),
            name=row["name"],
            domain=row["domain"],
            vocabulary=row["vocabulary"],
            concept_class=row["class"],
            standard=row["standard"] or None,
            code=row["code"],
            parents=listed(row["parents"]),
            synonyms=listed(row["synonyms"]),
            brand_of=row.get("brand_of", ""),
            since=version,
        )
        for version, name in enumerate(("concepts.csv", "concepts_v2.csv"), 1)
        for row in data_rows(name)
    }


@cache
def source_codes() -> Mapping[Concept, Concept]:
    """Each source code with the standard concept that it maps to."""
    mapped = {}
    for row in data_rows("source_codes.csv"):
        target, vocabulary = concepts()[row["maps_to"]], row["vocabulary"]
        kind = _SOURCE_CLASSES[vocabulary]
        mapped[Concept(int(row["id"]), row["name"], target.domain, vocabulary, kind, None, row["code"])] = target
    return mapped


def concept_id(name: str) -> int:
    return concepts()[name].id


def ancestors(concept: Concept) -> list[tuple[Concept, int]]:
    """The concept itself and everything above it, with the distance, once for each path."""
    above = [(found, level + 1) for name in concept.parents for found, level in ancestors(concepts()[name])]
    return [(concept, 0), *above]


@cache
def ingredients() -> Mapping[int, int]:
    """The ingredient of each drug. The demo has no combination products."""
    return {
        drug.id: above.id
        for drug in concepts().values()
        for above, _ in ancestors(drug)
        if above.concept_class == "Ingredient"
    }
