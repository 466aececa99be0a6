"""What a team has agreed on: its defaults and its concept sets."""

from collections.abc import Callable

from clues_core.errors import NotFound, Refused
from clues_core.omop.database import Database, checked_defaults
from clues_core.records import ConceptSet
from clues_core.settings import checked_text
from clues_core.store import Store, named_values

_DEFAULT, _SET = "default", "concept-set"


class Definitions:
    def __init__(self, store: Store, database: Callable[[], Database]) -> None:
        self._store, self._database = store, database

    def defaults(self) -> dict[str, str]:
        with self._store.reading() as connection:
            return named_values.of_kind(connection, _DEFAULT)

    def set_default(self, key: str, value: str | None) -> None:
        """Later questions take this option and are not asked. None forgets the default."""
        if value is not None:
            checked_defaults({key: value})
        with self._store.writing() as connection:
            named_values.put(connection, _DEFAULT, key, value)

    def concept_sets(self) -> list[ConceptSet]:
        with self._store.reading() as connection:
            return [ConceptSet.model_validate_json(body) for body in named_values.of_kind(connection, _SET).values()]

    def concept_set(self, name: str) -> ConceptSet:
        found = next((s for s in self.concept_sets() if s.name.casefold() == name.strip().casefold()), None)
        if found is None:
            raise NotFound(f"There is no concept set {name[:80]!r}.")
        return found

    def save(self, concept_set: ConceptSet, name: str, *, replace: bool = False) -> ConceptSet:
        """From now on the name means this set, in questions and in `concept_set(...)`."""
        named = concept_set.replace(name=" ".join(checked_text(name, "concept set's name", 80).split()))
        if not any(map(str.isalpha, named.name)):
            raise Refused("A concept set's name needs a letter, so that a question can use it.")
        self._database().scoped({}, [named]).vocabulary.resolve(named.domain, named.name)
        with self._store.writing() as connection:
            if not replace and named.name.casefold() in named_values.of_kind(connection, _SET):
                raise Refused(f"A concept set is already named “{named.name}”. Choose another name, or replace it.")
            named_values.put(connection, _SET, named.name.casefold(), named.model_dump_json())
        return named

    def delete(self, name: str) -> None:
        key = self.concept_set(name).name.casefold()
        with self._store.writing() as connection:
            named_values.put(connection, _SET, key, None)

    def import_atlas(self, document: bytes | str, name: str, *, replace: bool = False) -> ConceptSet:
        from clues_core.omop.atlas import from_atlas

        return self.save(from_atlas(document, name, self._database().vocabulary), name, replace=replace)

    def export_atlas(self, concept_set: ConceptSet) -> str:
        from clues_core.omop.atlas import to_atlas

        return to_atlas(concept_set)
