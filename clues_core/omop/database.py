"""The connected clinical database, with everything that is read from it once."""

from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

from sqlglot import exp

from clues_core.cohort.decisions import CATALOGUE
from clues_core.errors import Refused
from clues_core.omop.demo_versions import demo_file
from clues_core.omop.index import Keeping, TermIndex
from clues_core.omop.version import data_version
from clues_core.omop.watch import FileWatch, ServerWatch, Watch
from clues_core.records import ConceptSet, DataVersion, Interpretation
from clues_core.records.named_cohorts import Shelf
from clues_core.settings import Settings
from clues_core.sql.families import Family
from clues_core.warehouse import DuckWarehouse, open_warehouse
from clues_core.warehouse.limits import Room

if TYPE_CHECKING:
    from clues_core.omop.concepts import Vocabulary
    from clues_core.omop.profile import Profile

Part = TypeVar("Part")
_SCOPES = 16
_WORTH_KEEPING = 50_000  # rows; fewer are indexed anew by each process


class Database:
    """Any database can run SQL written elsewhere. The planner and the vocabulary need the OMOP tables."""

    def __init__(self, settings: Settings, *, recheck: bool = False) -> None:
        """With `recheck`, the vocabulary is read for edits that the data's version does not show."""
        self.team = checked_defaults(settings.defaults)
        self.shelf: Shelf | None = None
        self._filled: dict[str, bool] = {}
        location = settings.database or demo_file(settings)
        address = str(location).strip()
        files = None if "://" in address else FileWatch(address)
        self.warehouse = open_warehouse(
            location,
            cdm_schema=settings.cdm_schema if settings.database else None,
            vocabulary_schema=settings.vocabulary_schema if settings.database else None,
            seconds=settings.query_seconds,
            max_rows=settings.max_rows,
            result_mb=settings.max_result_mb,
            room=Room(settings.memory_mb, settings.home / "spill"),
        )
        self.given_name = self.warehouse.name.removesuffix(".duckdb") if settings.database else ""
        self._min_cell = settings.min_cell
        self._watch: Watch = files or ServerWatch(address, self.warehouse)
        place = self._watch.place, settings.cdm_schema, settings.vocabulary_schema
        self.index = TermIndex(self.warehouse, partial(self._keeping, settings.home / "terms", place, recheck))
        self._scopes: dict[object, Database] = {}
        self._built: dict[object, object] = {}
        self._missing = [table for table in ("person", "concept") if table not in self.warehouse.tables]

    def scoped(self, team: Mapping[str, str], sets: Sequence[ConceptSet], shelf: Shelf | None = None) -> "Database":
        """The same database, read with further defaults, concept sets and named cohorts."""
        shelf = shelf if shelf and shelf.cohorts else self.shelf
        if not (team or sets or shelf) or not self.is_omop:
            return self
        key = tuple(team.items()), tuple(sets), shelf
        if (view := self._scopes.get(key)) is None:
            vocabulary = self.vocabulary.with_sets(sets)
            _ = self.profile, self.version  # read first, so that the copy shares them
            view = copy(self)
            view.team, view.vocabulary, view._built = self.team | dict(team), vocabulary, {}
            view.shelf = shelf
            self._scopes = dict([*self._scopes.items(), (key, view)][-_SCOPES:])
        return view

    @property
    def is_omop(self) -> bool:
        return not self._missing

    @cached_property
    def version(self) -> DataVersion:
        found = data_version(self.warehouse, self.profile.last_date if self.is_omop else None)
        return found.replace(stamp=self._watch.stamp)

    @property
    def is_remote(self) -> bool:
        return not isinstance(self.warehouse, DuckWarehouse)

    def changed(self) -> bool:
        """Whether the data has been written since, so that this is to be opened anew."""
        return self._watch.changed(self.__dict__.get("version"))

    def built(self, make: Callable[["Database"], Part]) -> Part:
        """What an author makes of this database, such as its planner. It is made once for each scope."""
        if make not in self._built:
            self._built[make] = make(self)
        return cast(Part, self._built[make])

    def filled(self, table: str) -> bool:
        if table not in self._filled:
            query = exp.select("1").from_(exp.table_(table, quoted=True)).limit(1)
            self._filled[table] = bool(self.warehouse.lookup(query))
        return self._filled[table]

    def resolve(self, domain: str, text: str) -> Sequence[int] | Family:
        return self.vocabulary.in_sql(self.vocabulary.resolve(domain, text))

    def names(self, ids: Collection[int]) -> dict[int, str]:
        return self.vocabulary.names(ids) if ids and self.is_omop else {}

    @cached_property
    def vocabulary(self) -> "Vocabulary":
        if self._missing:
            raise Refused(
                f"The database has no {' or '.join(self._missing)} table, so clinical terms cannot be looked up. "
                "Set CLUES_DATABASE to an OMOP database, or assess SQL that needs no vocabulary."
            )
        from clues_core.omop.concepts import Vocabulary

        return Vocabulary(self.warehouse, self.index, self._min_cell)

    @cached_property
    def profile(self) -> "Profile":
        from clues_core.omop.profile import Profile

        return Profile(self.warehouse)

    @property
    def has_large_vocabulary(self) -> bool:
        return self._rows("concept") >= _WORTH_KEEPING

    def _rows(self, *tables: str) -> int:
        return sum(size for table, size in self.version.sizes if table in tables and isinstance(size, int))

    def _keeping(self, folder: Path, place: object, recheck: bool) -> Keeping | None:
        if self._rows(*self.warehouse.tables) < _WORTH_KEEPING:
            return None
        # A file's time shows every edit. A server's small vocabulary is cheap to read again.
        trust = not self.is_remote or (self.has_large_vocabulary and not recheck)
        return Keeping(folder, (place, self.version.fingerprint), trust)


def sets_of(interpretations: Sequence[Interpretation]) -> tuple[ConceptSet, ...]:
    """The concept sets as they were when these interpretations were read."""
    return tuple(
        dict.fromkeys(
            term.concept_set for interpretation in interpretations for term in interpretation.terms if term.concept_set
        )
    )


def checked_defaults(team: dict[str, str]) -> dict[str, str]:
    for key, value in team.items():
        known = CATALOGUE[key][1] if key in CATALOGUE else CATALOGUE
        if key not in CATALOGUE or value not in known:
            raise Refused(f"The default {key[:40]!r} cannot be {value[:40]!r}. Use one of: {', '.join(known)}.")
    return team
