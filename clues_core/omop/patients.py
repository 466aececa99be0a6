"""Where some concepts are recorded, and for how many patients."""

from collections.abc import Collection
from functools import cached_property, lru_cache

from sqlglot import exp

from clues_core.cohort.compile.trees import Tree, among, sql, where
from clues_core.cohort.sources import ERAS, HOMES, EventTable
from clues_core.omop.index import TermIndex
from clues_core.records import Cell
from clues_core.review.disclosure import masked_count
from clues_core.review.said_counts import patients_said
from clues_core.warehouse import Warehouse

Recorded = tuple[tuple[EventTable, tuple[int, ...]], ...]


class Patients:
    def __init__(self, warehouse: Warehouse, index: TermIndex, min_cell: int) -> None:
        self._warehouse, self._index, self._min_cell = warehouse, index, min_cell
        self._recorded = lru_cache(maxsize=256)(self._by_table)
        self.count = lru_cache(maxsize=512)(self._count)

    def recorded(self, ids: Collection[int]) -> Recorded:
        """Each table that holds any of the concepts, with those that it holds."""
        return self._recorded(tuple(ids))

    def among(self, ids: Collection[int]) -> set[int]:
        """Those that any table holds."""
        return {concept for _, own in self.recorded(ids) for concept in own}

    def of(self, ids: Collection[int]) -> int:
        """An ingredient without a hierarchy is found by its eras."""
        in_eras = tuple(sorted(self._use.get(ERAS["drug"].name, {}).keys() & ids))
        return self.count(self.recorded(ids) or ((ERAS["drug"], in_eras),) * bool(in_eras))

    def each(self, ids: Collection[int]) -> dict[int, int]:
        """The patients with a record of that very concept, for those that have any."""
        return {concept: self.count(self._by_table((concept,))) for concept in self.among(ids)}

    def masked(self, count: int) -> Cell:
        return masked_count(count, self._min_cell)

    def said(self, count: int, noun: str = "patient") -> str:
        return patients_said(count, self._min_cell, noun)

    @cached_property
    def _use(self) -> dict[str, dict[int, int]]:
        return self._index.use()

    @cached_property
    def _used(self) -> set[int]:
        return set().union(*self._use.values())

    def _by_table(self, ids: tuple[int, ...]) -> Recorded:
        used = self._used.intersection(ids)
        found = ((table, self._use.get(table.name, {}).keys() & used) for table in HOMES.values())
        return tuple((table, tuple(sorted(own))) for table, own in found if own)

    def _count(self, among_these: Recorded, without: Recorded = ()) -> int:
        """The patients with any of the first records and none of the second."""
        if not among_these:
            return 0
        (table, ids), *others = among_these
        if len(ids) == 1 and not (others or without):
            return self._use[table.name][ids[0]]
        scans = [_scan(*one, 0) for one in among_these] + [_scan(*one, 1) for one in without]
        rows = scans[0] if len(scans) == 1 else exp.union(*scans, distinct=False, copy=False)
        persons = sql("SELECT person_id FROM records GROUP BY person_id HAVING MAX(counted) = 0")
        query = exp.select("COUNT(person_id)").from_(persons.subquery("persons")).with_("records", as_=rows)
        return int(self._warehouse.lookup(query)[0][0])


def _scan(table: EventTable, ids: tuple[int, ...], counted: int) -> Tree:
    query = sql(f"SELECT person_id, {counted} AS counted FROM {table.name}")
    return where(query, among(exp.column(table.concept), ids))
