"""What a database actually holds. Each fact costs one scan, on first use."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from typing import Any

from clues_core.cohort.compile.trees import sql
from clues_core.cohort.sources import PERIODS, PERSONAL_COLUMNS, RECORDS, TRAITS, EventTable, Selector
from clues_core.omop.irregular import by_dates
from clues_core.warehouse import Warehouse

OLDEST_BIRTH = 1880
_LAST_SHIFTED_DAY = date(2399, 12, 31)
_LONGEST_AHEAD = 10  # years; an end that is later still, such as 2099-12-31, stands for none
_ByValue = Callable[[EventTable, str], dict[object, Counter[str]]]  # counts of rows, by their value in a column


@dataclass(frozen=True)
class Usage:
    """Record counts for each pair of a standard concept and a source concept; 0 is unmapped."""

    pairs: dict[int, dict[int, int]]

    def records(self, ids: tuple[int, ...]) -> int:
        return sum(sum(self.pairs[concept].values()) for concept in self.pairs.keys() & ids)

    def sources(self, ids: tuple[int, ...]) -> set[int]:
        return {source for concept in self.pairs.keys() & ids for source in self.pairs[concept]}

    def mapped_from(self, sources: set[int]) -> set[int]:
        return {concept for concept, seen in self.pairs.items() if sources & seen.keys()}


@dataclass(frozen=True)
class Repeats:
    """Of a table that should have one row for each patient."""

    patients: int = 0
    conflicting: int = 0  # those of them whose rows differ


class Profile:
    def __init__(self, warehouse: Warehouse) -> None:
        self.warehouse = warehouse
        self.usage = cache(self._usage)
        self.filled = cache(self._filled)
        self.repeats = cache(self._repeats)
        self._irregular = cache(self._count_irregular)
        self._before_birth = cache(self._count_before_birth)

    def has(self, table: str, *columns: str) -> bool:
        return table in self.warehouse.tables and all(column in self.warehouse.tables[table] for column in columns)

    @property
    def last_date(self) -> date | None:
        """What "now" means: the last observed day, or failing that the last record."""
        return self._dates[1] if self._dates else None

    @property
    def first_date(self) -> date | None:
        return self._dates[0] if self._dates else None

    @cached_property
    def shifted(self) -> int:
        """How many periods, or failing those records, start after today, if most do. De-identification does that."""
        for tables in self._dated:
            figures = "COUNT(CASE WHEN CAST({0} AS DATE) > :today THEN 1 END), COUNT({0})"
            rows = [self._row(f"SELECT {figures.format(t.start)} FROM {t.name}", today=date.today()) for t in tables]
            ahead, dated = (sum(int(row[place]) for row in rows) for place in (0, 1))
            if dated:
                return ahead if 2 * ahead > dated else 0
        return 0

    @property
    def horizon(self) -> date:
        """The latest day on which anything can have been recorded."""
        return _LAST_SHIFTED_DAY if self.shifted else date.today()

    @property
    def never(self) -> date:
        return date(self.horizon.year + _LONGEST_AHEAD, 1, 1)

    def has_repeats(self, table: str) -> bool:
        return bool(self.repeats(table).patients)

    def has_unsound_ends(self, table: EventTable) -> bool:
        found = self.irregular(table)
        return bool(found["reversed"] or found["open"] or (table == PERIODS and found["undated"]))

    def irregular(self, table: EventTable, selectors: Sequence[Selector] = ()) -> Counter[str]:
        """The rows of each kind in `by_dates`, and "all", among those that the selectors take."""
        return self._among(self._irregular, table, selectors)

    def before_birth(self, table: EventTable, selectors: Sequence[Selector] = ()) -> int:
        """Rows that start before the year of birth, as with a placeholder such as 1900-01-01."""
        return self._among(self._before_birth, table, selectors)["all"]

    @cached_property
    def impossible_births(self) -> tuple[int, int]:
        """With the number of all persons."""
        wrong = f"COALESCE(year_of_birth, 0) NOT BETWEEN {OLDEST_BIRTH} AND {self.horizon.year}"
        count, everyone = self._row(f"SELECT COUNT(CASE WHEN {wrong} THEN 1 END), COUNT(*) FROM person")
        return int(count), int(everyone)

    @property
    def has_deaths(self) -> bool:
        return self.has("death", "person_id", "death_date") and self.filled("death")

    @property
    def has_hierarchy(self) -> bool:
        return self.filled("concept_ancestor")

    @cached_property
    def periods_repeat(self) -> bool:
        """Whether a patient has several observation periods."""
        query = "SELECT COUNT(*) - COUNT(DISTINCT person_id) FROM observation_period"
        return bool(self.warehouse.lookup(sql(query))[0][0])

    @property
    def periods_touch(self) -> bool:
        return any(self.touching_periods)

    @cached_property
    def touching_periods(self) -> tuple[int, int]:
        """How many observation periods overlap an earlier one of the patient, and how many adjoin one."""
        start, end = f"CAST({PERIODS.start} AS DATE)", f"COALESCE(CAST({PERIODS.end} AS DATE), :never)"
        order = f"ORDER BY {PERIODS.start}, {PERIODS.end} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING"
        overlapping, adjoining = self._row(
            "SELECT COUNT(CASE WHEN start_date <= reached THEN 1 END), "
            "COUNT(CASE WHEN DATE_DIFF('day', reached, start_date) = 1 THEN 1 END) "
            f"FROM (SELECT {start} AS start_date, MAX({end}) OVER (PARTITION BY person_id {order}) AS reached "
            f"FROM {PERIODS.name}) AS o",
            never=self.never,
        )
        return int(overlapping), int(adjoining)

    @cached_property
    def periods_pass_death(self) -> bool:
        return self.has_deaths and self._any(
            "observation_period AS o JOIN death AS d ON d.person_id = o.person_id "
            "WHERE DATE_DIFF('day', d.death_date, o.observation_period_end_date) > 0 "
            "OR o.observation_period_end_date IS NULL"
        )

    @cached_property
    def both_sexes(self) -> bool:
        """Whether a tenth of the patients, at least, are of each."""
        counts = ", ".join(f"COUNT(CASE WHEN gender_concept_id = {i} THEN 1 END)" for i in TRAITS["sex"][1].values())
        everyone, *sexes = self._row(f"SELECT COUNT(*), {counts} FROM person")
        return bool(10 * min(sexes) >= everyone)

    @property
    def _dated(self) -> tuple[list[EventTable], list[EventTable]]:
        """The observation periods, and the records."""
        periods = [PERIODS] if self.has(PERIODS.name, PERIODS.start, PERIODS.end) else []
        return periods, [table for table in RECORDS.values() if self.has(table.name, table.start)]

    @cached_property
    def _dates(self) -> tuple[date, date] | None:
        def span(table: EventTable, end: str) -> tuple[Any, ...]:
            # Open-ended periods are often closed with a date such as 2099-12-31.
            last = f"CASE WHEN CAST({end} AS DATE) <= :horizon THEN CAST({end} AS DATE) END"
            figures = f"MIN(CAST({table.start} AS DATE)), MAX({last}), COUNT(*) - COUNT({last})"
            return self._row(f"SELECT {figures} FROM {table.name}", horizon=self.horizon)

        periods, records = self._dated
        spans = [span(table, table.end) for table in periods]
        if not any(first and last and not still_open for first, last, still_open in spans):
            spans += [span(table, table.start) for table in records]
        firsts, lasts = ([found[place] for found in spans if found[place]] for place in (0, 1))
        return (min(firsts), max(lasts)) if firsts and lasts else None

    def _repeats(self, table: str) -> Repeats:
        if not self.has(table, "person_id"):
            return Repeats()
        if not self._row(f"SELECT COUNT(person_id) - COUNT(DISTINCT person_id) FROM {table}")[0]:
            return Repeats()
        stated = [f"NULLIF({column}, 0)" for column in PERSONAL_COLUMNS if self.has(table, column)]
        stated += ["CAST(death_date AS DATE)"] * self.has(table, "death_date")
        differ = " OR ".join(f"MIN({value}) <> MAX({value})" for value in stated) or "1 = 0"
        groups = f"SELECT CASE WHEN {differ} THEN 1 END AS differs FROM {table} GROUP BY person_id HAVING COUNT(*) > 1"
        return Repeats(*map(int, self._row(f"SELECT COUNT(*), COUNT(differs) FROM ({groups}) AS repeated")))

    def _among(self, count: _ByValue, table: EventTable, selectors: Sequence[Selector]) -> Counter[str]:
        if not selectors or not all(selector.column for selector in selectors):
            column = table.concept if self.has(table.name, table.concept) else ""
            return sum(count(table, column).values(), Counter())
        found = Counter[str]()
        for column, value in {(selector.column, value) for selector in selectors for value in selector.values}:
            found.update(count(table, column).get(value, ()))
        return found

    def _count_before_birth(self, table: EventTable, column: str) -> dict[object, Counter[str]]:
        if not (self.has(table.name, "person_id", table.start) and self.has("person", "year_of_birth")):
            return {}
        # A baby's cover can start with the pregnancy.
        born = "p.year_of_birth" + " - 1" * (table == PERIODS)
        query = (
            f"SELECT {f't.{column}' if column else 0} AS found, COUNT(*) AS early FROM {table.name} AS t "
            f"JOIN person AS p ON p.person_id = t.person_id WHERE YEAR(CAST(t.{table.start} AS DATE)) < {born} "
            f"AND p.year_of_birth <= {self.horizon.year}" + f" GROUP BY t.{column}" * bool(column)
        )
        return {value: Counter(all=int(count)) for value, count in self.warehouse.lookup(sql(query))}

    def _count_irregular(self, table: EventTable, column: str) -> dict[object, Counter[str]]:
        if not self.has(table.name, table.start):
            return {}
        kinds = {"all": "1 = 1", **by_dates(table, self.warehouse.tables[table.name])}
        figures = ", ".join(f"COUNT(CASE WHEN {test} THEN 1 END) AS rows_{kind}" for kind, test in kinds.items())
        query = f"SELECT {column or 0} AS found, {figures} FROM {table.name} AS t" + f" GROUP BY {column}" * bool(
            column
        )
        rows = self.warehouse.lookup(sql(query, horizon=self.horizon, never=self.never))
        return {value: Counter(dict(zip(kinds, map(int, counts), strict=True))) for value, *counts in rows}

    def _filled(self, table: str) -> bool:
        return self.has(table) and self._any(table)

    def _any(self, rows: str) -> bool:
        return bool(self.warehouse.lookup(sql(f"SELECT 1 FROM {rows} LIMIT 1")))

    def _usage(self, table: EventTable) -> Usage:
        pairs: dict[int, dict[int, int]] = {}
        if self.has(table.name, table.concept):
            source = table.source_concept if self.has(table.name, table.source_concept) else "NULL"
            keys = table.concept if source == "NULL" else f"{table.concept}, {source}"
            query = sql(f"SELECT {table.concept}, {source}, COUNT(*) FROM {table.name} GROUP BY {keys}")
            for concept, source_concept, count in self.warehouse.lookup(query):
                seen = pairs.setdefault(int(concept or 0), {})
                seen[int(source_concept or 0)] = seen.get(int(source_concept or 0), 0) + count
        return Usage(pairs)

    def _row(self, template: str, **slots: object) -> tuple[Any, ...]:
        return self.warehouse.lookup(sql(template, **slots))[0]
