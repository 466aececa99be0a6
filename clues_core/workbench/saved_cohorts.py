"""The saved cohorts, as questions and finished runs meet them."""

from collections.abc import Iterator
from functools import lru_cache

from clues_core.records import Definition, Run
from clues_core.records.named_cohorts import Shelf
from clues_core.store import Store, cohorts


class SavedCohorts:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.definition = lru_cache(64)(self._definition)

    def shelf(self) -> Shelf:
        with self._store.reading() as connection:
            return Shelf(tuple(cohorts.every(connection)), self.definition)

    def changes_since(self, run: Run) -> tuple[str, ...]:
        users = [one.definition for one in run.interpretations if one.definition and one.definition.cohorts]
        return tuple(dict.fromkeys(self._changes(run, users))) if users else ()

    def _changes(self, run: Run, users: list[Definition]) -> Iterator[str]:
        from clues_core.cohort import named  # few runs need it

        saved = {one.name.casefold(): one for one in self.shelf().cohorts}
        for user in users:
            for cohort in (cohort for cohort in user.cohorts if cohort.name in named.used_by(user)):
                now = saved.get(cohort.name.casefold())
                if now and named.meaning(self.definition(now.version)) != named.meaning(named.alone(user, cohort)):
                    yield (
                        f"The cohort “{now.name}” has changed since this run, which keeps the version that it used."
                        if now.saved > run.created
                        else f"This run's cohort “{now.name}” is not the one that is now saved under that name."
                    )

    def _definition(self, version: str) -> Definition:
        with self._store.reading() as connection:
            return cohorts.definition(connection, version)
