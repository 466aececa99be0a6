"""The definition of saved work. Version 1 of the store held only words, whose meaning is recovered on reading."""

from contextlib import suppress
from functools import lru_cache
from typing import TypeVar

from clues_core.errors import Declined
from clues_core.records import Decision, Definition, Draft, Interpretation, Run, Term

Work = TypeVar("Work", Run, Draft)


def definition_of(interpretation: Interpretation) -> Definition:
    saved = interpretation
    return saved.definition or _recovered(saved.text, saved.terms, saved.source, saved.decisions)


def with_definitions(work: Work) -> Work:
    """Where a meaning cannot be recovered, the work still opens, and whatever needs the definition says why not."""

    def completed(interpretation: Interpretation) -> Interpretation:
        with suppress(Declined):
            return interpretation.replace(definition=definition_of(interpretation))
        return interpretation

    if not work.traits.planned or all(interpretation.definition for interpretation in work.interpretations):
        return work
    return work.replace(interpretations=tuple(map(completed, work.interpretations)))


@lru_cache(maxsize=256)
def _recovered(text: str, terms: tuple[Term, ...], source: str, decisions: tuple[Decision, ...]) -> Definition:
    # Most commands never meet such work, and need not wait for these imports.
    from clues_core.cohort.version1 import recover
    from clues_core.cohort.version1.meaning import as_version_1

    return as_version_1(*recover(text, terms, source, decisions))
