"""What the checks know of a database. Each fact is counted once, so that clean data costs no further query."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cache

from sqlglot import exp

from clues_core.authors.planner.author import planner_of
from clues_core.cohort.compile.trees import among, sql, where
from clues_core.cohort.compile.values import converted, scales_of
from clues_core.cohort.sources import EventTable, Scale, Selector
from clues_core.omop.course import course_of
from clues_core.omop.database import Database
from clues_core.records import Definition
from clues_core.records.definition import Events, Topic


@dataclass(frozen=True)
class Spread:
    """The values of a measurement in the unit that a query takes them in."""

    lowest: float
    lower_quartile: float
    upper_quartile: float
    highest: float


class Data:
    def __init__(self, database: Database) -> None:
        self.planner, self.warehouse, self._profile = planner_of(database), database.warehouse, database.profile
        self._patients = database.vocabulary.patients
        self.has_deaths = self._profile.has("death", "death_date") and self._profile.filled("death")
        self.first_date, self.last_date = self._profile.first_date or date.min, self._profile.last_date or date.max
        self._spreads = cache(self._measure_spreads)
        self._course = cache(lambda ids: course_of(self._profile, "condition", ids))
        self._misdated = cache(self._count_misdated)

    def concepts(self, d: Definition, topics: Iterable[Topic]) -> tuple[int, ...]:
        """Those that are recorded, which are few even where a set is large."""
        terms = self.planner.bound(d).terms
        return tuple(sorted({i for t in topics if t in terms for i in self._patients.among(terms[t].concept_ids)}))

    def is_acute(self, d: Definition, topics: tuple[Topic, ...]) -> bool:
        return all(topic.acute for topic in topics) or self._course(self.concepts(d, topics)).acute

    def misdated(self, selector: Selector) -> tuple[int, int]:
        """How many of these records end before they start, and how many start after death."""
        found = self._misdated(selector.table, selector.column)
        counts = [found[value] for value in found.keys() & set(selector.values or [0])]
        return sum(count[0] for count in counts), sum(count[1] for count in counts)

    def _count_misdated(self, table: EventTable, column: str) -> dict[int | str, tuple[int, int]]:
        start = f"CAST(t.{table.start} AS DATE)"
        ends = table.end and self._profile.has(table.name, table.end)
        dies = self.has_deaths and table.name != "death"
        if not (ends or dies):
            return {}
        backwards = f"CAST(t.{table.end} AS DATE) < {start}" if ends else "1 = 0"
        late = f"CAST(d.death_date AS DATE) < {start}" if dies else "1 = 0"
        concept = f"t.{column}" if column else "0"
        query = sql(
            f"SELECT {concept} AS concept, COUNT(CASE WHEN {backwards} THEN 1 END) AS backwards, "
            f"COUNT(CASE WHEN {late} THEN 1 END) AS late FROM {table.name} AS t "
            f"{'LEFT JOIN death AS d ON d.person_id = t.person_id' if dies else ''} WHERE {backwards} OR {late}"
            + (f" GROUP BY t.{column}" if column else "")
        )
        return {row[0]: (int(row[1]), int(row[2])) for row in self.warehouse.lookup(query)}

    def spreads(self, d: Definition, events: Events) -> list[Spread]:
        scales = scales_of(events, next(iter(self.planner.bound(d).bindings.values())))
        own = zip(events.topics, scales, strict=True)
        return [spread for topic, scale in own for spread in self._spreads(self.concepts(d, [topic]), scale)]

    def _measure_spreads(self, ids: tuple[int, ...], scale: Scale) -> list[Spread]:
        query = sql(
            "SELECT MIN(:v) AS lowest, QUANTILE_CONT(:v, 0.25) AS low, QUANTILE_CONT(:v, 0.75) AS high, "
            "MAX(:v) AS highest FROM measurement WHERE :v IS NOT NULL",
            v=converted(scale),
        )
        rows = self.warehouse.lookup(where(query, among(exp.column("measurement_concept_id"), ids)))
        return [Spread(*map(float, row)) for row in rows if row[0] is not None]
