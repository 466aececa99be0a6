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

    @property
    def difference(self) -> str:
        """What its name does not say, in a sentence. Empty if the name says it all."""
        included = [item for item in self.items if not item.excluded]
        own = [item for item in included if self.name.casefold() in _names_of(item.concept)]
        others, excluded = [item for item in included if item not in own], [i for i in self.items if i.excluded]
        parts = [
            "without its descendants" if own and not any(item.descendants for item in own) else "",
            f"{'with' if own else 'as'} {_names(others)}{' added' if own else ''}" if others else "",
            f"without {_names(excluded)}" if excluded else "",
        ]
        verb = "counted" if own else "defined"  # a database can lack the concepts of an imported set
        return f"“{self.name}” is {verb} {', and '.join(filter(None, parts))}." if any(parts) else ""


def _names_of(concept: Concept) -> tuple[str, str]:
    """The second tells it from a namesake."""
    return concept.name.casefold(), f"{concept.name.casefold()} (concept {concept.id})"


def _names(items: list[ConceptItem], most: int = 5) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return "; ".join(item.concept.name for item in items[:most]) + more
