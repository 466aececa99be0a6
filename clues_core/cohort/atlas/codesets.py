"""The concept sets of an ATLAS cohort, which its criteria refer to by number."""

from itertools import count
from typing import Any

from clues_core.cohort.atlas.parts import Part
from clues_core.records import Concept, ConceptItem, ConceptSet
from clues_core.records.definition import Topic
from clues_core.records.definition.events import CLINICAL


class Codesets:
    def __init__(self, cohort: Part) -> None:
        self._sets: dict[int, ConceptSet] = {}
        self._placed: set[int] = set()
        for part in cohort.parts("ConceptSets"):
            number = part.needed("id", part.whole("id"))
            if number in self._sets:
                part.refuse(f"two concept sets have the id {number}")
            name = unique(part.take("name", str, ""), f"Concept set {number}", {s.name for s in self._sets.values()})
            expression = part.part("expression")
            items = tuple(map(_item, expression.parts("items")))
            expression.done()
            part.done("description")
            domain = next((item.concept.domain for item in items if item.concept.domain in CLINICAL), "observation")
            self._sets[number] = ConceptSet(name=name, domain=domain, items=items)

    @property
    def all(self) -> tuple[ConceptSet, ...]:
        return tuple(self._sets.values())

    def topic(self, part: Part, key: str, table: Any = "concept", domain: str = "") -> Topic | None:
        """A set takes the domain of the table in which it is first read."""
        if (number := part.whole(key)) is None:
            return None
        if number not in self._sets:
            part.refuse(f"ConceptSets has no set with the id {number}", key)
        if domain and number not in self._placed:
            self._sets[number] = self._sets[number].replace(domain=domain)
        self._placed.add(number)
        own: Any = self._sets[number]
        return Topic(own.domain, own.name, atlas=table)


def concept(part: Part) -> Concept:
    """Its other fields only describe it."""
    number = part.needed("CONCEPT_ID", part.whole("CONCEPT_ID"))
    if not 0 <= number < 2**63:
        part.refuse("it is negative or too large", "CONCEPT_ID")
    name, domain, vocabulary, code = (
        str(part.take(key, object, "")) for key in ("CONCEPT_NAME", "DOMAIN_ID", "VOCABULARY_ID", "CONCEPT_CODE")
    )
    name = one_line(name) or f"concept {number}"
    return Concept(id=number, name=name, domain=domain.lower(), vocabulary=vocabulary, code=code)


def one_line(text: str) -> str:
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def unique(name: str, otherwise: str, taken: set[str]) -> str:
    """ATLAS lets two sets, or two rules, share a name."""
    name = one_line(name)[:380].strip() or otherwise
    return next(own for number in count(1) if (own := name if number == 1 else f"{name} ({number})") not in taken)


def _item(part: Part) -> ConceptItem:
    item = ConceptItem(
        concept=concept(part.part("concept")),
        descendants=part.flag("includeDescendants"),
        excluded=part.flag("isExcluded"),
        mapped=part.flag("includeMapped"),
    )
    part.done()
    return item
