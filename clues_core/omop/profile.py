"""What a database actually holds. Each fact costs one scan, on first use."""

from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from typing import Any

from clues_core.cohort.compile.trees import sql
from clues_core.cohort.sources import RECORDS, TRAITS, EventTable
from clues_core.warehouse import Warehouse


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


class Profile:
    def __init__(self, warehouse: Warehouse) -> None:
        self.warehouse = warehouse
        self.usage = cache(self._usage)
        self.filled = cache(self._filled)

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
    def repeated_persons(self) -> int:
        return int(self._row("SELECT COUNT(*) - COUNT(DISTINCT person_id) FROM person")[0])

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

    @cached_property
    def periods_touch(self) -> bool:
        """Whether two observation periods of a patient overlap or adjoin."""
        start, end = "observation_period_start_date", "observation_period_end_date"
        return self._any(
            f"(SELECT {start} AS start_date, LAG({end}) OVER (PARTITION BY person_id ORDER BY {start}, {end}) AS "
            "reached FROM observation_period) AS o WHERE DATE_DIFF('day', reached, start_date) <= 1"
        )

    @cached_property
    def periods_pass_death(self) -> bool:
        return self.has_deaths and self._any(
            "observation_period AS o JOIN death AS d ON d.person_id = o.person_id "
            "WHERE DATE_DIFF('day', d.death_date, o.observation_period_end_date) > 0"
        )

    @cached_property
    def both_sexes(self) -> bool:
        """Whether a tenth of the patients, at least, are of each."""
        counts = ", ".join(f"COUNT(CASE WHEN gender_concept_id = {i} THEN 1 END)" for i in TRAITS["sex"][1].values())
        everyone, *sexes = self._row(f"SELECT COUNT(*), {counts} FROM person")
        return bool(10 * min(sexes) >= everyone)

    @cached_property
    def _dates(self) -> tuple[date, date] | None:
        observed = [("observation_period", "observation_period_start_date", "observation_period_end_date")]
        for candidates in (observed, [(t.name, t.start, t.start) for t in RECORDS.values()]):
            spans = [
                # Open-ended periods are often closed with a date such as 2099-12-31.
                self._row(
                    f"SELECT MIN(CAST({start} AS DATE)), MAX(CASE WHEN CAST({end} AS DATE) <= :today "
                    f"THEN CAST({end} AS DATE) END) FROM {table}",
                    today=date.today(),
                )
                for table, start, end in candidates
                if self.has(table, start, end)
            ]
            if spans := [span for span in spans if all(span)]:
                return min(span[0] for span in spans), max(span[1] for span in spans)
        return None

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
