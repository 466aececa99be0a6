"""Concepts of the vocabulary, and sets of them."""

from typing import Literal

from clues_core.records.base import Record


class Concept(Record):
    """A row of the database's vocabulary."""

    id: int
    name: str
    domain: str
    vocabulary: str = ""
    code: str = ""


class ConceptItem(Record):
    """A line of a concept set, as in ATLAS."""

    concept: Concept
    descendants: bool = True
    excluded: bool = False
    mapped: bool = False  # kept for ATLAS; the source-code route finds mapped codes by itself


class ConceptSet(Record):
    """Included and excluded concepts. A saved one stands in for its name, and for a concept of that name."""

    kind: Literal["concept-set"] = "concept-set"
    name: str
    domain: str
    items: tuple[ConceptItem, ...]
