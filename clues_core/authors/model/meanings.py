"""Terms that the vocabulary lacks, settled once for all samples before any SQL is written."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from clues_core.errors import Declined
from clues_core.llm.conversation import object_schema
from clues_core.llm.responses import storable
from clues_core.omop.concepts import DOMAINS
from clues_core.omop.database import Database
from clues_core.omop.spelling import words_of
from clues_core.records import ConceptItem, ConceptSet, Notice, Term
from clues_core.records.models import Meaning
from clues_core.settings import MAX_NAME

CODE = "term-by-model"
_MOST = 40
_TEXT = {"type": "string"}
_TERM = object_schema("term", {"words": _TEXT, "domain": _TEXT, "names": {"type": "array", "items": _TEXT}})
TERMS = {"terms": {"type": "array", "items": _TERM}}


def meanings_in(reply: Any) -> tuple[Meaning, ...]:
    """A term that is malformed is left to the samples, as is one that the model did not name."""

    def fits(text: object) -> bool:
        return isinstance(text, str) and len(text) <= MAX_NAME and any(map(str.isalnum, text))

    def clean(text: str) -> str:
        return " ".join(storable(text).split())

    items = reply.get("terms")
    return tuple(
        Meaning(
            words=clean(item["words"]),
            domain=clean(str(item.get("domain")).lower()[:MAX_NAME]),
            names=tuple(clean(name) for name in item["names"][:_MOST] if fits(name)),
        )
        for item in (items[:_MOST] if isinstance(items, list) else ())
        if isinstance(item, dict) and fits(item.get("words")) and isinstance(item.get("names"), list)
    )


class Settled:
    """The vocabulary goes first. A model's meaning counts only for words that were asked and that it lacks."""

    def __init__(self, database: Database, meanings: Sequence[Meaning], asked: str) -> None:
        self.meanings: list[Meaning] = []  # with the names that were found
        self.notices: list[Notice] = []
        sets, said = [], f" {' '.join(words_of(asked))} "
        for words, meaning in {tuple(words_of(m.words)): m for m in meanings if database.is_omop}.items():
            if f" {' '.join(words)} " not in said or any(not m.guessed for m in database.vocabulary.matches(words)):
                continue
            found = _found(database, meaning)
            concepts = list(dict.fromkeys(concept for term in found.values() for concept in term.concepts))
            self.meanings.append(meaning.replace(names=tuple(concept.name for concept in concepts)))
            if concepts:
                items = dict.fromkeys(item for term in found.values() for item in _items(term))
                sets.append(ConceptSet(name=meaning.words, domain=meaning.domain, items=tuple(items)))
                missing = ", ".join(name for name in meaning.names if name not in found)
                message = (
                    f"The vocabulary has no one concept for “{meaning.words}”. The model takes it as: "
                    f"{'; '.join(concept.name for concept in concepts)}.{missing and f' Not found: {missing}.'}"
                )
                self.notices.append(Notice(code=CODE, message=message))
        self.database = database.scoped({}, sets)


def _found(database: Database, meaning: Meaning) -> dict[str, Term]:
    found = {}
    for name in meaning.names if meaning.domain in DOMAINS else ():
        with suppress(Declined):
            found[name] = database.vocabulary.resolve(meaning.domain, name)
    return found


def _items(term: Term) -> Sequence[ConceptItem]:
    return term.concept_set.items if term.concept_set else [ConceptItem(concept=c) for c in term.concepts]
