"""What a team has agreed on: its defaults and its concept sets."""

from collections.abc import Callable, Mapping, Sequence

from sqlalchemy import Connection

from clues_core.cohort.decisions import CATALOGUE
from clues_core.errors import Conflict, NotFound, Refused
from clues_core.omop.database import Database, checked_defaults
from clues_core.records import ConceptSet
from clues_core.settings import checked_text
from clues_core.sql.parsing import excerpt
from clues_core.store import Store, named_values

_DEFAULT, _SET = "default", "concept-set"
Seen = Sequence[ConceptSet] | None


class Definitions:
    """`seen` is what `defaults()` or `concept_sets()` gave the caller. If the item has changed since: Conflict."""

    def __init__(self, store: Store, database: Callable[[], Database]) -> None:
        self._store, self._database = store, database

    def defaults(self) -> dict[str, str]:
        with self._store.reading() as connection:
            return named_values.of_kind(connection, _DEFAULT)

    def set_default(self, key: str, value: str | None, *, seen: Mapping[str, str] | None = None) -> None:
        """Later questions take this option and are not asked. None forgets the default."""
        if value is not None:
            checked_defaults({key: value})
        with self._store.writing() as connection:
            now = named_values.get(connection, _DEFAULT, key)
            if seen is not None and now not in (seen.get(key), value):
                question, options = CATALOGUE[key]
                news = f"set the default to “{options[now]}”" if now else "removed the default"
                raise Conflict(f"“{question}” Somebody has {news} since you looked. Try again to change that.")
            named_values.put(connection, _DEFAULT, key, value)

    def concept_sets(self) -> list[ConceptSet]:
        with self._store.reading() as connection:
            return [ConceptSet.model_validate_json(body) for body in named_values.of_kind(connection, _SET).values()]

    def concept_set(self, name: str) -> ConceptSet:
        found = next((s for s in self.concept_sets() if s.name.casefold() == name.strip().casefold()), None)
        if found is None:
            raise NotFound(f"There is no concept set {name[:80]!r}.")
        return found

    def save(self, concept_set: ConceptSet, name: str, *, replace: bool = False, seen: Seen = None) -> ConceptSet:
        """From now on the name means this set, in questions and in `concept_set(...)`."""
        named = concept_set.replace(name=" ".join(checked_text(name, "concept set's name", 80).split()))
        if not any(map(str.isalpha, named.name)):
            raise Refused("A concept set's name needs a letter, so that a question can use it.")
        self._database().scoped({}, [named]).vocabulary.resolve(named.domain, named.name)
        with self._store.writing() as connection:
            _check_seen(connection, named.name, seen)
            if not replace and named.name.casefold() in named_values.of_kind(connection, _SET):
                raise Refused(f"A concept set is already named “{named.name}”. Choose another name, or replace it.")
            named_values.put(connection, _SET, named.name.casefold(), named.model_dump_json())
        return named

    def delete(self, name: str, *, seen: Seen = None) -> None:
        name = self.concept_set(name).name if seen is None else name.strip()
        with self._store.writing() as connection:
            if named_values.get(connection, _SET, name.casefold()):
                _check_seen(connection, name, seen)
                named_values.put(connection, _SET, name.casefold(), None)

    def import_atlas(self, document: bytes | str, name: str, *, replace: bool = False, seen: Seen = None) -> ConceptSet:
        from clues_core.omop.atlas import from_atlas

        return self.save(from_atlas(document, name, self._database().vocabulary), name, replace=replace, seen=seen)

    def export_atlas(self, concept_set: ConceptSet) -> str:
        from clues_core.omop.atlas import to_atlas

        return to_atlas(concept_set)


def _check_seen(connection: Connection, name: str, seen: Seen) -> None:
    body = named_values.get(connection, _SET, name.casefold())
    if seen is not None and body and (now := ConceptSet.model_validate_json(body)) not in seen:
        concepts = ", ".join(f"{'not ' * item.excluded}{item.concept.name}" for item in now.items)
        raise Conflict(
            f"Somebody has saved “{now.name}” since you looked. It now holds: {excerpt(concepts, 300)}. "
            "Look at it, then try again."
        )
