"""The rows that a measure is taken over: the cohort's patients, joined to the records that date them."""

from datetime import date

from sqlglot import exp

from clues_core.cohort.compile.per_entry import met_by_entry
from clues_core.cohort.compile.record_counts import enough
from clues_core.cohort.compile.records import EPISODE_GAP, NONE, Columns, Records
from clues_core.cohort.compile.trees import Tree, among, both, passes, sql, where, within, within_any
from clues_core.cohort.sources import TRAITS
from clues_core.errors import Declined
from clues_core.records.definition import (
    INDEX,
    Adherent,
    Age,
    Alive,
    All,
    Anchor,
    AnyOf,
    Born,
    Criterion,
    Dated,
    Enrolled,
    Exposed,
    Fits,
    Has,
    Index,
    Not,
    Observed,
    Range,
    Stratum,
    Trait,
    When,
    conjuncts,
    find,
)

_TITLES = {Has: "enough_records", Exposed: "exposed_long_enough", Adherent: "in_adherence_range", Age: "in_age_range"}
_GROUP_COLUMNS = {"concept": {"concept_id"}, "specialty": {"provider_id"}, "setting": {"visit_id"},
                  "duration": {"end_date"}}  # fmt: skip


class Selection:
    """One SELECT over `person AS p`, to which criteria and breakdowns add joins."""

    def __init__(self, records: Records, groups: tuple[Stratum, ...] = ()) -> None:
        self.records = records
        self.query = sql(f"SELECT 1 FROM {records.persons()} AS p")
        self.repeats = False  # a patient can have several rows
        self.year: Tree = None  # the calendar year of a row, where rows are patient-years
        self._person = "p.person_id"
        self._aliases: dict[Dated, str] = {}
        self._index: tuple[str, str] | None = None  # the step of the entries, and the alias of its row
        self._columns: dict[When | None, Columns] = {}
        for group in groups:
            self._columns[group.at] = self._columns.get(group.at, NONE) | _GROUP_COLUMNS.get(group.by, NONE)

    def join(self, source: str, alias: str, on: str | Tree = "", side: str | None = None) -> None:
        on = sql(on or f"{alias}.person_id = p.person_id") if isinstance(on, str) else on
        self.query = self.query.join(
            sql(f"SELECT 1 FROM {source} AS {alias}").args["from_"].this, on=on, join_type=side, copy=False
        )

    def at(self, anchor: Dated, columns: Columns = NONE, step: str = "") -> str:
        """The alias of the anchor's row. All that is dated by one anchor shares it."""
        if anchor not in self._aliases:
            self._aliases[anchor] = alias = f"e{len(self._aliases) + 1}" if self._aliases else "e"
            self.join(step or self.records.anchor(anchor, columns | self._columns.get(anchor, NONE)), alias)
            self.repeats = self.repeats or anchor.which == "any"
        return self._aliases[anchor]

    def enter(self, anchor: Anchor, columns: Columns) -> str:
        """Makes the anchor's row the one that the index refers to."""
        step = self.records.anchor(anchor, columns | self._columns.get(anchor, NONE))
        self._aliases[INDEX] = alias = self.at(anchor, step=step)
        self._index = step, alias
        return alias

    def beside(self, step: str, alias: str) -> None:
        """For tests that go into another query, which has `p` and the row of an entry."""
        self._aliases[INDEX], self._index = alias, (step, alias)

    def age(self, at: When | None) -> Tree:
        if isinstance(at, Anchor | Index):
            return sql(f"YEAR({self.at(at)}.start_date) - p.year_of_birth")
        year = self.year if at == "yearly" else self.records.binding.years[-1] if at == "end" else at
        return sql(":year - p.year_of_birth", year=year)

    def observation_around(self, anchor: Anchor, *, until_death: bool) -> str:
        """The observation period in which the anchor falls."""
        e, periods = self.at(anchor), self.records.person_time() if until_death else self.records.periods()
        o = f"o_{e}" if periods == self.records.periods() else f"f_{e}"
        if o not in {table.alias for table in self.query.find_all(exp.Table)}:
            self.join(
                periods,
                o,
                f"{o}.person_id = p.person_id AND {e}.start_date BETWEEN "
                f"{o}.observation_period_start_date AND {o}.observation_period_end_date",
            )
        return o

    def require(self, criterion: Criterion) -> None:
        items = conjuncts(criterion)
        conditions = {}
        for item in items:
            if isinstance(item, Age) and not (isinstance(item.at, Anchor) and item.at.which == "any"):
                conditions[item] = within_any(self.age(item.at), item.ranges)
            # Starting from the anchor spares the database an anti-join on every patient.
            for timing in item.item.events.windows if isinstance(item, Not) and isinstance(item.item, Has) else ():
                if (
                    isinstance(timing.anchor, Anchor)
                    and timing.anchor.which != "any"
                    and Has(timing.anchor.events) in items
                ):
                    self._person = f"{self.at(timing.anchor)}.person_id"
        # A record that another criterion or a join already needs is not looked up a second time.
        implied = {anchor.events for anchor in self._aliases}
        for item in items:
            if isinstance(item, Age) and isinstance(item.at, Anchor):
                implied.add(item.at.events)
            if isinstance(item, Has):
                implied |= {timing.anchor.events for timing in item.events.windows}
        needed = [item for item in items if item not in [Has(events) for events in implied]]
        self.query = where(self.query, *(conditions[i] if i in conditions else self.test(i) for i in needed))

    def select(self, *columns: Tree) -> Tree:
        return self.query.select(*columns, append=False, copy=False)

    def test(self, item: Criterion, *, negated: bool = False) -> Tree:
        """A condition on p. Negation is pushed down, because NOT over an unknown value would drop the patient."""
        match item:
            case Not(inner):
                return self.test(inner, negated=not negated)
            case AnyOf(items, at_least) if at_least > 1:
                met = [sql("CASE WHEN :c THEN 1 ELSE 0 END", c=self.test(i)) for i in items]
                total = met[0]
                for one in met[1:]:
                    total = exp.Add(this=total, expression=one)
                return sql(":total < :n" if negated else ":total >= :n", total=total, n=at_least)
            case All(items) | AnyOf(items):
                join = exp.and_ if isinstance(item, All) != negated else exp.or_
                return join(*(self.test(i, negated=negated) for i in items), copy=False)
            case Trait(kind, value):
                column = sql(f"p.{TRAITS[kind][0]}")
                ids = self.trait_ids(kind, value)
                return exp.not_(among(sql("COALESCE(:c, 0)", c=column), ids)) if negated else among(column, ids)
            case Fits():
                raise Declined("ATLAS's tests of an entry's dates and demographics serve only among a cohort's rules.")
            case Born(years):
                condition = within(sql("p.year_of_birth"), years)
            case Alive(at):
                tests = [] if at == "end" else [sql("COALESCE(p.year_of_birth, 0) <= :year", year=at)]
                if self.records.binding.observation.has_deaths:
                    died = sql("SELECT 1 FROM death AS d WHERE d.person_id = p.person_id")
                    died = died if at == "end" else where(died, sql("d.death_date < :day", day=date(at, 1, 1)))
                    tests.append(exp.not_(exp.Exists(this=died)))
                living = exp.and_(*tests or [sql("1 = 1")])
                return exp.not_(living) if negated else exp.paren(living) if tests[1:] else living
            case Age(ranges, at) if not isinstance(at, Anchor):
                condition = within_any(self.age(at), ranges)
            case Has() | Observed() if self._index and any(find(item, Index)):
                condition = met_by_entry(self.records, item, *self._index)
            case _:
                step = self._patients(item)
                if negated:
                    return sql(f"NOT EXISTS (SELECT 1 FROM {step} AS x WHERE x.person_id = {self._person})")
                return sql(f"p.person_id IN (SELECT person_id FROM {step})")
        return exp.not_(condition) if negated else condition

    def trait_ids(self, kind: str, value: str) -> tuple[int, ...]:
        concept = TRAITS[kind][1][value]
        return self.records.binding.narrower.get(concept, (concept,))

    def _patients(self, item: Criterion) -> str:
        """The step that lists the patients who meet a criterion on their records."""
        if isinstance(item, Has) and item.count == Range(1):
            return self.records.of(item.events)
        return self.records.steps.name(item, _TITLES.get(type(item), "observed"), lambda: self._build_patients(item))

    def _build_patients(self, item: Criterion) -> Tree:
        records = self.records
        match item:
            case Has():
                return enough(records, item)
            case Adherent(events, limit, days):
                step = records.steps.add("days_covered", records.adherence(events, days))
                return where(sql(f"SELECT person_id FROM {step}"), passes("amount", limit))
            case Exposed(events, days, continuous):
                step = records.episodes(events, EPISODE_GAP if continuous else 0)
                total = f"{'MAX' if continuous else 'SUM'}(DATE_DIFF('day', start_date, end_date) + 1)"
                return sql(f"SELECT person_id FROM {step} GROUP BY person_id HAVING {total} >= :n", n=days)
            case Age(ranges, Anchor() as anchor):
                query = sql(
                    f"SELECT e.person_id FROM {records.anchor(anchor)} AS e JOIN {records.persons()} AS p "
                    "ON p.person_id = e.person_id"
                )
                return where(query, within_any(sql("YEAR(e.start_date) - p.year_of_birth"), ranges))
            case Observed(Anchor() as anchor, before, after):
                return sql(
                    f"SELECT e.person_id FROM {records.anchor(anchor)} AS e JOIN {records.periods()} AS o ON "
                    "o.person_id = e.person_id "
                    "WHERE DATE_DIFF('day', o.observation_period_start_date, e.start_date) >= :before "
                    "AND DATE_DIFF('day', e.start_date, o.observation_period_end_date) >= :after",
                    before=before,
                    after=after,
                )
        some_day = isinstance(item, Enrolled) and not item.throughout
        query = sql(f"SELECT person_id FROM {records.closed_periods() if some_day else records.periods()}")
        if isinstance(item, Enrolled):
            start, end = item.period.start, item.period.end
            if item.throughout:
                start, end = end, start
            return where(
                query,
                both(
                    [
                        sql("observation_period_end_date >= :day", day=start) if start else None,
                        sql("observation_period_start_date <= :day", day=end) if end else None,
                    ]
                ),
            )
        assert isinstance(item, Observed)
        return where(
            query,
            sql("DATE_DIFF('day', observation_period_start_date, observation_period_end_date) >= :n", n=item.after),
        )
