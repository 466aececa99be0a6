"""Named cohorts: saved from a run or a file, compared, and exported."""

from functools import partial

from clues_core.authors.planner.author import planner_of
from clues_core.authors.planner.exporting import as_select
from clues_core.cohort import named
from clues_core.cohort.atlas.reading import Document
from clues_core.cohort.describe.changes import cohort_difference
from clues_core.cohort.describe.protocol import cohort_lines
from clues_core.cohort.grammar.cohort_names import key_of
from clues_core.errors import Conflict, NotFound, Refused
from clues_core.evidence.overlap import cohort_overlap
from clues_core.files.text import tidy
from clues_core.records import Definition
from clues_core.records.named_cohorts import CohortDifference, CohortFile, NamedCohort
from clues_core.review.disclosure import Beside
from clues_core.settings import checked_text
from clues_core.store import cohorts, runs
from clues_core.workbench.cohort_files import Form, written
from clues_core.workbench.cohort_sources import Taken, of_file, of_run
from clues_core.workbench.context import Context

_LONGEST_NAME = 80


class NameTaken(Conflict):
    """The name stands for another cohort than the caller saw."""

    def __init__(self, saved: NamedCohort, new: Definition, *, seen: bool) -> None:
        news = "has changed since you looked, and is now" if seen else "is already saved, as"
        super().__init__(f"A cohort named “{saved.name}” {news} version {saved.version}.")
        self.saved, self.new = saved, new


class Cohorts:
    """An index counts from 0. Without one, a run's cohort is that of its approved, or else its first, interpretation.

    To save over a name, or to be safe in deleting one, give the `version` that you looked at.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._connect = partial(context.database, saved=False)

    def saved(self) -> list[NamedCohort]:
        return list(self._context.cohorts.shelf().cohorts)

    def definition(self, run_or_name: str, index: int | None = None, group: str | None = None) -> Definition:
        """The cohort alone, without the run's measure."""
        return self._taken(run_or_name, index, group).definition

    def words(self, run_or_name: str, index: int | None = None, group: str | None = None) -> list[str]:
        return cohort_lines(self.definition(run_or_name, index, group))

    def save(
        self, run_id: str, name: str, *, index: int | None = None, group: str | None = None, replace: str | None = None
    ) -> NamedCohort:
        """From now on, questions can use the name."""
        return self._save(of_run(self._context.review(run_id), index, group), name, replace)

    def import_json(
        self,
        document: Document | Definition,
        name: str,
        *,
        source: str = "The file",
        group: str | None = None,
        replace: str | None = None,
    ) -> NamedCohort:
        """A definition, or an ATLAS cohort. `source` is what a refusal calls the document."""
        return self._save(of_file(document, source, group), name, replace)

    def notes(self, name: str) -> list[str]:
        """What the connected database lacks of it, and whatever else limits its use here."""
        bound = planner_of(self._connect()).bound(self.definition(name))
        return [notice.message for notice in bound.notices]

    def delete(self, name: str, *, seen: str | None = None) -> NamedCohort:
        """Runs that used it keep their snapshots."""
        with self._context.store.writing() as connection:
            if (now := cohorts.get(connection, _key(name))) is None:
                raise NotFound(f"There is no cohort named {name[:_LONGEST_NAME]!r}.")
            if seen not in (None, now.version):
                raise Conflict(f"“{now.name}” has changed since you looked, and is now version {now.version}.")
            cohorts.delete(connection, _key(name))
        return now

    def restore(self, deleted: NamedCohort) -> NamedCohort:
        return self._put(deleted, self._context.cohorts.definition(deleted.version), None)

    def compare(self, old: str | Definition, new: str | Definition) -> CohortDifference:
        """Each is a name, a run's id or a definition. The patients are compared in the database, and masked."""
        sides = [self._taken(one) if isinstance(one, str) else of_file(one, "") for one in (old, new)]
        database, least = self._connect(), self._context.settings.min_cell
        with self._context.store.reading() as connection:
            masks = [Beside.run(runs.get(connection, s.run), least) if s.run else Beside((), least) for s in sides]
        left, right = (as_select(side.definition, database, side.route) for side in sides)
        found = cohort_overlap(left, right, database.warehouse, masks)
        return cohort_difference(sides[0].definition, sides[1].definition).replace(
            kept=found.both, lost=found.only_left, gained=found.only_right
        )

    def export(self, run_or_name: str, form: Form, *, index: int | None = None, group: str | None = None) -> CohortFile:
        """What ATLAS cannot express is declined by name."""
        return written(self._taken(run_or_name, index, group), form, self._connect)

    def _find(self, name: str) -> NamedCohort | None:
        with self._context.store.reading() as connection:
            return cohorts.get(connection, _key(name))

    def _taken(self, run_or_name: str, index: int | None = None, group: str | None = None) -> Taken:
        try:
            return of_run(self._context.review(run_or_name), index, group)
        except NotFound:
            if (found := self._find(run_or_name)) is None:
                raise NotFound(f"{run_or_name[:_LONGEST_NAME]!r} is neither a run nor a named cohort.") from None
        if index is not None or group is not None:
            raise Refused(f"“{found.name}” is a named cohort, so it has no interpretations or groups to choose from.")
        return Taken(self._context.cohorts.definition(found.version), unread=found.unread)

    def _save(self, taken: Taken, name: str, replace: str | None) -> NamedCohort:
        name = _checked(name)
        meant = named.as_named(taken.definition, name)
        as_select(meant, self._connect())  # what this database cannot run is refused now, not in a question
        new = NamedCohort(name=name, version=named.version_of(meant), run=taken.run, unread=taken.unread)
        return self._put(new, meant, replace)

    def _put(self, new: NamedCohort, meant: Definition, replace: str | None) -> NamedCohort:
        with self._context.store.writing() as connection:
            old = cohorts.get(connection, _key(new.name))
            if old and old.version == new.version:
                return old
            if old and old.version != replace:
                raise NameTaken(old, meant, seen=replace is not None)
            cohorts.put(connection, _key(new.name), new, meant)
        return new


def _key(name: str) -> str:
    return " ".join(key_of(tidy(checked_text(name, "cohort's name", 400))))[:200]


def _checked(name: str) -> str:
    name = checked_text(tidy(name), "cohort's name", _LONGEST_NAME)
    if not any(map(str.isalpha, name)):
        raise Refused("A cohort's name needs a letter, so that a question can use it.")
    if set(name) & set('"“”') or not name.isprintable():
        raise Refused("A cohort's name cannot hold quotation marks or control characters. Leave them out.")
    return name
