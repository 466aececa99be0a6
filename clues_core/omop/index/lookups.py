"""What can be asked of the index."""

import json
import logging
import re
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from clues_core.errors import QueryFailed
from clues_core.omop.index import files
from clues_core.omop.index.vocabulary import MAPS
from clues_core.omop.index.wordings import USABLE, digest
from clues_core.omop.spelling import Key
from clues_core.records import Concept, Progress
from clues_core.warehouse import Warehouse
from clues_core.warehouse.protocol import Row

LISTED = "(SELECT value FROM json_each(?))"  # stands for a collection among a query's values
_COLUMNS = "c.concept_id, c.concept_name, c.domain_id, c.vocabulary_id, c.concept_code"
_SEPARATORS = re.compile(r"[^\w.,'-]")  # the index would take a word with one for a phrase
_QUIET_SECONDS = 2
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Keeping:
    """Where an index is kept between processes."""

    folder: Path
    stamp: object  # changes with the data
    trust: bool  # the same stamp may be taken for the same vocabulary, which saves reading it


@dataclass(frozen=True)
class Named:
    """A concept that has a wording."""

    concept: Concept
    is_synonym: bool
    usable: bool  # a standard concept or a class


class TermIndex:
    """It is built or opened at its first use, and is safe to share between threads. Its counts are not masked."""

    def __init__(self, warehouse: Warehouse, keeping: Callable[[], Keeping | None] = lambda: None) -> None:
        self._warehouse, self._keeping = warehouse, keeping
        self._opening, self._reading = threading.Lock(), threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._step = 0, 0, "Opening the index"

    @property
    def ready(self) -> bool:
        return self._connection is not None

    def prepare(self, progress: Progress | None = None) -> sqlite3.Connection:
        """Slow work is reported to `progress` and to the log, also while another thread does it."""
        if self._connection:
            return self._connection
        logged = started = time.monotonic()

        def report(done: int, total: int, message: str) -> None:
            nonlocal logged
            self._step = done, total, message
            if progress and time.monotonic() > started + _QUIET_SECONDS / 4:
                progress(done, total, message)
            if time.monotonic() > logged + _QUIET_SECONDS:
                logged = time.monotonic()
                _log.info("Term index: %s%s", message, f" ({min(done / total, 1):.0%})" if total else "")

        while not self._opening.acquire(timeout=0.5):
            report(*self._step)
        try:
            if self._connection is None:
                kept, warehouse = self._keeping(), self._warehouse
                self._connection = (
                    files.lasting(warehouse, kept.folder, kept.stamp, report, trust=kept.trust)
                    if kept
                    else files.passing(warehouse, report)
                )
                weakref.finalize(self, self._connection.close).atexit = False
            return self._connection
        except QueryFailed as error:
            raise type(error)(f"The term index could not be built. {self._step[2]} failed: {error}") from None
        finally:
            self._opening.release()

    def rows(self, query: str, *values: object) -> list[Row]:
        given = [v if isinstance(v, str | int) else json.dumps(list(v)) for v in values]  # type: ignore[call-overload]
        connection = self.prepare()
        with self._reading:
            return connection.execute(query, given).fetchall()

    def numbers(self, query: str, *values: object) -> list[int]:
        """The one column, named `id`, of a query with many rows. They leave SQLite as one text, which is faster."""
        return list(json.loads(self.rows(f"SELECT json_group_array(id) FROM ({query})", *values)[0][0]))

    def concepts(self, ids: Collection[int]) -> list[Concept]:
        return self.where(f"c.concept_id IN {LISTED}", ids) if ids else []

    def named(self, key: Key) -> list[Named]:
        rows = self.rows(
            f"SELECT w.is_synonym, {USABLE}, {_COLUMNS} FROM all_wording AS w CROSS JOIN concept AS c "
            "ON c.concept_id = w.concept_id WHERE w.digest = ? ORDER BY c.concept_id",
            digest(key),
        )
        return [Named(_concept(row[2:]), bool(row[0]), bool(row[1])) for row in rows]

    def holding(
        self, words: Sequence[Collection[str]], limit: int, *, recorded: bool, domain: str = ""
    ) -> list[Concept]:
        """The concepts with the shortest wordings that hold one of each of these groups of stems."""
        if not (words and all(words)):
            return []
        quoted = (" OR ".join(f'"{_SEPARATORS.sub("", word)}"' for word in group) for group in words)
        part, fits = ("recorded", "1") if recorded else ("all", USABLE)
        rows = self.rows(
            f"SELECT {_COLUMNS} FROM {part}_text AS t CROSS JOIN {part}_wording AS w ON w.place = t.rowid "
            f"CROSS JOIN concept AS c ON c.concept_id = w.concept_id WHERE {part}_text MATCH ? AND {fits} "
            "AND ? IN ('', LOWER(c.domain_id)) ORDER BY t.rowid LIMIT ?",
            " AND ".join(f"({group})" for group in quoted),
            domain,
            limit,
        )
        return [_concept(row) for row in dict.fromkeys(rows)]

    def words(self, pattern: str, shortest: int = 0, longest: int = 99) -> list[str]:
        """The stems of letters alone that fit a GLOB pattern, the shortest first."""
        query = "SELECT word FROM word WHERE word GLOB ? AND LENGTH(word) BETWEEN ? AND ? ORDER BY LENGTH(word), word"
        return [word for (word,) in self.rows(query, pattern, shortest, longest)]

    def has_any(self, words: Collection[str]) -> bool:
        return bool(self.rows(f"SELECT 1 FROM word WHERE word IN {LISTED} LIMIT 1", words))

    @cached_property
    def has_hierarchy(self) -> bool:
        return bool(self.rows("SELECT 1 FROM concept_ancestor LIMIT 1"))

    def ancestors(self, ids: Collection[int]) -> set[int]:
        query = f"SELECT ancestor_concept_id AS id FROM concept_ancestor WHERE descendant_concept_id IN {LISTED}"
        return set(self.numbers(query, ids))

    def parent(self, concept: int) -> Concept | None:
        """The ancestor that has most ancestors itself."""
        above = sorted(self.concepts(self.ancestors([concept]) - {concept}), key=lambda c: c.id)
        return max(above, key=lambda c: len(self.ancestors([c.id]) - {c.id}), default=None)

    def siblings(self, concept: int, widest: int) -> list[Concept]:
        """The recorded concepts that share an ancestor with it, of those that have at most so many descendants."""
        below = "SELECT descendant_concept_id AS id FROM concept_ancestor WHERE ancestor_concept_id = ? LIMIT ?"
        groups = (self.numbers(below, above, widest + 1) for above in self.ancestors([concept]) - {concept})
        return self.concepts(self.reach({i for group in groups if len(group) <= widest for i in group}))

    def synonyms(self, concept: int) -> list[str]:
        query = "SELECT concept_synonym_name FROM concept_synonym WHERE concept_id = ?"
        return sorted((name for (name,) in self.rows(query, concept)), key=len)

    def ingredients(self, ids: Collection[int]) -> list[Concept]:
        """Those among or above these concepts."""
        return self.where(
            f"c.concept_id IN {LISTED} AND +c.concept_class_id = 'Ingredient'", {*ids} | self.ancestors(ids)
        )

    def descendants(self, ids: Collection[int]) -> list[int]:
        """As the hierarchy lists them: a concept need not be its own descendant."""
        query = f"SELECT descendant_concept_id AS id FROM concept_ancestor WHERE ancestor_concept_id IN {LISTED}"
        return self.numbers(query, ids) if ids else []

    def pairs_below(self, ids: Collection[int]) -> list[Row]:
        """Each of these concepts with each of its descendants."""
        columns = "ancestor_concept_id, descendant_concept_id"
        return self.rows(f"SELECT {columns} FROM concept_ancestor WHERE ancestor_concept_id IN {LISTED}", ids)

    def source_codes(self, ids: Collection[int]) -> list[Row]:
        """Each of these concepts with the vocabulary and the code of each concept that maps to it."""
        return self.rows(
            "SELECT value, c.vocabulary_id, c.concept_code FROM json_each(?) CROSS JOIN concept_relationship "
            "ON concept_id_2 = value CROSS JOIN concept AS c ON c.concept_id = concept_id_1 "
            "WHERE +relationship_id = 'Maps to' ORDER BY 2, 3",
            ids,
        )

    def linked(self, ids: Collection[int], kinds: Collection[str], *, back: bool = False, limit: int = -1) -> set[int]:
        """The other end of the links that are in force from these concepts or, with `back`, to them."""
        here, there = ("concept_id_2", "concept_id_1") if back else ("concept_id_1", "concept_id_2")
        query = (
            f"SELECT DISTINCT {there} AS id FROM json_each(?) CROSS JOIN concept_relationship ON {here} = value "
            f"WHERE +relationship_id IN {LISTED} LIMIT ?"
        )
        return set(self.numbers(query, ids, kinds, limit))

    def reach(self, ids: Collection[int]) -> dict[int, int]:
        """For those with records at or beneath them: the patients of the commonest such concept."""
        return dict(self.rows(f"SELECT concept_id, patients FROM reach WHERE concept_id IN {LISTED}", ids))

    @cached_property
    def replaced(self) -> dict[int, list[int]]:
        """By concept, the other recorded concepts that map to it."""
        return self.mapped(self.numbers("SELECT DISTINCT concept_id AS id FROM use"), MAPS)

    def mapped(self, ids: Collection[int], kinds: Collection[str]) -> dict[int, list[int]]:
        """These concepts, by the concept that such a link leads them to."""
        found: dict[int, list[int]] = {}
        for new, old in self.rows(
            "SELECT DISTINCT concept_id_2, concept_id_1 FROM json_each(?) CROSS JOIN concept_relationship "
            f"ON concept_id_1 = value WHERE +relationship_id IN {LISTED}",
            ids,
            kinds,
        ):
            found.setdefault(new, []).append(old)
        return found

    def use(self) -> dict[str, dict[int, int]]:
        """By table, the patients of each concept that it records."""
        found: dict[str, dict[int, int]] = {}
        for concept, table, patients in self.rows("SELECT concept_id, home, patients FROM use"):
            found.setdefault(table, {})[concept] = patients
        return found

    def where(self, condition: str, *values: object) -> list[Concept]:
        return [_concept(row) for row in self.rows(f"SELECT {_COLUMNS} FROM concept AS c WHERE {condition}", *values)]


def _concept(row: Sequence[object]) -> Concept:
    number, name, domain, vocabulary, code = (str("" if cell is None else cell) for cell in row)
    return Concept(id=int(number), name=name, domain=domain.lower(), vocabulary=vocabulary, code=code)
