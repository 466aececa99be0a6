"""The planner as an `Author`."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from clues_core.authors.in_turn import in_turn
from clues_core.authors.protocol import Author, ExecuteIn, Means, Written
from clues_core.errors import Refused
from clues_core.omop.database import Database
from clues_core.records import ConceptSet, Draft, Interpretation

if TYPE_CHECKING:
    from clues_core.authors.planner.planner import Planner


class PlannerAuthor(Author):
    def __init__(self, means: Means) -> None:
        self._means = means

    def propose(self, draft: Draft) -> Draft:
        limit = self._means.settings.interpretations
        return draft.replace(interpretations=self._planner.interpret(draft.question, limit))

    def read(self, text: str) -> Interpretation:
        return self._planner.read(text)

    def reword(self, interpretation: Interpretation, text: str) -> Interpretation:
        return self._planner.reword(interpretation, text)

    def decide(self, interpretation: Interpretation, key: str, value: str) -> Interpretation:
        return self._planner.decide(interpretation, key, value)

    def reread(self, interpretation: Interpretation, sets: Sequence[ConceptSet]) -> Interpretation:
        return self._planner.reread(interpretation, sets)

    def write(self, draft: Draft, execute_in: ExecuteIn) -> Written:
        database, limit = self._means.database, draft.samples or self._means.settings.samples
        routes = [self._planner.write(interpretation, limit) for interpretation in draft.interpretations]
        return Written(in_turn(routes, execute_in(database.warehouse.dialect, database.resolve), self._means.progress))

    def differences(self, a: Interpretation, b: Interpretation) -> int | None:
        return self._planner.differences(a, b)

    @property
    def _planner(self) -> "Planner":
        return planner_of(self._means.database)


def text_differences(database: Database, a: Interpretation, b: Interpretation) -> int | None:
    """For the other authors. The planner's reading only serves to compare their texts, and is not saved."""
    read = database.built(_reader)
    left, right = read(a.text), read(b.text)
    return planner_of(database).differences(left, right) if left and right else None


def planner_of(database: Database) -> "Planner":
    return database.built(_planner)


def _planner(database: Database) -> "Planner":
    from clues_core.authors.planner.planner import Planner  # the grammar is slow to import

    return Planner(database.vocabulary, database.profile, database.team, database.shelf)


def _reader(database: Database) -> Callable[[str], Interpretation | None]:
    @lru_cache(256)
    def read(text: str) -> Interpretation | None:
        try:
            return planner_of(database).read(text) if database.is_omop else None
        except Refused:
            return None

    return read
