"""The decision between the concepts that one wording names."""

from collections.abc import Mapping
from dataclasses import replace

from clues_core.omop.concepts import Vocabulary
from clues_core.omop.naming import Match
from clues_core.omop.spelling import name_key, words_of
from clues_core.records import ConceptSet, Decision, Option
from clues_core.review.said_counts import CONCEPT_CHOICE


def key_of(text: str, match: Match) -> str:
    return f"{CONCEPT_CHOICE}{match.domain}:{' '.join(name_key(words_of(text)))}"


def picked(text: str, match: Match, given: Mapping[str, str]) -> Match:
    """With the meaning that the user chose in force."""
    if len(match.meanings) == 1:
        return match
    wanted = given.get(key_of(text, match))
    return replace(match, choice=next((n for n, own in enumerate(match.meanings) if _value(own) == wanted), 0))


def decision_of(key: str, typed: str, match: Match, vocabulary: Vocabulary) -> Decision:
    def label(own: ConceptSet) -> str:
        # A total beside its parts would give a masked part away.
        merged = len(own.items) > 1 and match.by != "brand name"
        patients = "" if merged else f": {vocabulary.patients.said(vocabulary.patients.of(vocabulary.members(own)))}"
        concept = own.items[0].concept
        # Namesakes differ in where they stand.
        namesake = len(own.items) == 1 and own.name != concept.name and match.by != "brand name"
        parent = vocabulary.index.parent(concept.id) if namesake else None
        return f"{match.label(own)}{f', under {parent.name}' if parent else ''}{patients}"

    options = tuple(Option(value=_value(own), label=label(own)) for own in match.meanings)
    return Decision(key=key, label=f"Which “{typed}”?", value=_value(match.chosen), options=options, open=True)


def _value(own: ConceptSet) -> str:
    return str(own.items[0].concept.id) if len(own.items) == 1 else "all"
