"""Named sets of thresholds, and the one that places new runs."""

import math

from clues_core.errors import NotFound, Refused
from clues_core.records import Convention, Thresholds
from clues_core.settings import checked_text
from clues_core.store import Store, named_values

_SET, _ACTIVE = "thresholds", "active-thresholds"


class ThresholdSets:
    """A name never changes its values, since runs cite it. Each convention has its own active set."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def active(self, convention: Convention = "normalised") -> Thresholds:
        with self._store.reading() as connection:
            body = named_values.get(connection, _ACTIVE, convention)
        return Thresholds.model_validate_json(body) if body else Thresholds()

    def saved(self) -> list[Thresholds]:
        with self._store.reading() as connection:
            return [Thresholds(), *map(Thresholds.model_validate_json, named_values.of_kind(connection, _SET).values())]

    def save(self, thresholds: Thresholds, name: str) -> Thresholds:
        """Saves the set, and places later runs with it."""
        named = thresholds.replace(name=" ".join(checked_text(name, "name of the thresholds", 60).split()))
        if not all(0 <= value < math.inf for value in (named.ambiguity, named.instability)):
            raise Refused("A threshold is negative or not finite. Give two numbers from 0 up.")
        key = named.name.casefold()
        with self._store.writing() as connection:
            if key == Thresholds().name or named_values.get(connection, _SET, key):
                raise Refused(f"A set of thresholds is already named “{named.name}”. Choose another name.")
            named_values.put(connection, _SET, key, named.model_dump_json())
            named_values.put(connection, _ACTIVE, named.convention, named.model_dump_json())
        return named

    def use(self, name: str) -> Thresholds:
        sets = {one.name.casefold(): one for one in self.saved()}
        if (found := sets.get(" ".join(name.casefold().split()))) is None:
            known = ", ".join(one.name for one in sets.values())
            raise NotFound(f"There is no set of thresholds named {name[:60]!r}. Choose one of: {known}.")
        with self._store.writing() as connection:
            named_values.put(connection, _ACTIVE, found.convention, found.model_dump_json())
        return found
