"""Many counts of patients in one pass: each patient's records are summed up once, and every cohort tests those sums.

It serves the cohorts that need no more of their records than how many there are, the first and the last.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from clues_core.cohort.compile.records import Records, matching, start_of
from clues_core.cohort.compile.selection import Selection
from clues_core.cohort.compile.trees import Steps, Tree, both, during, sql, where, within, within_any
from clues_core.cohort.plan import Plan
from clues_core.cohort.sources import PERIODS, Binding, EventTable, Selector
from clues_core.records.definition import (
    Adherent,
    Age,
    Alive,
    Anchor,
    CountPatients,
    Criterion,
    Enrolled,
    Events,
    Exposed,
    Has,
    Observed,
    Range,
    conjuncts,
    find,
)


def fits_single_pass(plan: Plan, binding: Binding) -> bool:
    def simple(events: Events) -> bool:
        selectors = _selectors(events, binding)
        one_table = len({s.table for s in selectors}) == 1 and all(s.is_list for s in selectors)
        stored = all(topic.domain != "cohort" and not topic.atlas for topic in events.topics)
        return stored and one_table and events == Events(events.topics, period=events.period)

    def counted(has: Has) -> bool:
        # Overlapping observation periods would repeat a record, which only a count notices.
        return has == Has(has.events, has.count) and (has.count == Range(1) or not plan.observed_only)

    def dated(age: Age) -> bool:
        at_any = isinstance(age.at, Anchor) and age.at.which == "any"
        return not at_any or all(r.low is None or r.high is None for r in age.ranges)

    return (
        plan == Plan(CountPatients(), plan.cohort, observed_only=plan.observed_only)
        and not binding.clean_only
        and not binding.observation.has_repeats("person")
        and not (plan.observed_only and binding.observation.has_unsound_ends(PERIODS))
        and not any(any(find(plan, kind)) for kind in (Alive, Exposed, Adherent, Observed, Enrolled))
        and all(map(simple, find(plan, Events)))
        and all(map(counted, find(plan, Has)))
        and all(map(dated, find(plan, Age)))
    )


def compile_single_pass(plans: Sequence[tuple[Plan, Binding]]) -> exp.Query:
    """One row, with a count for each plan."""
    sums: dict[tuple[EventTable, bool], _Sums] = {}
    counts, required = [], []
    for number, (plan, binding) in enumerate(plans):
        cohort = _Summed(Records(binding, observed_only=plan.observed_only), sums)
        met = both(cohort.test(item) for item in conjuncts(plan.cohort)) or sql("1 = 1")
        counts.append(sql("COUNT(CASE WHEN :met THEN 1 END)", met=met).as_(f"patients_{number}"))
        required.append({_selectors(c.events, binding)[0].table for c in conjuncts(plan.cohort) if isinstance(c, Has)})
    steps, query = Steps(), exp.select(*counts).from_("person AS p")
    for (table, observed), own in sums.items():
        wanted = [s for (other, _), theirs in sums.items() if other == table for s in theirs.selectors]
        source = steps.name(table, f"{table.name}_rows", lambda: _rows(table, wanted, plans[0][1]))  # noqa: B023
        step = sql(f"SELECT r.person_id FROM {source} AS r GROUP BY r.person_id").select(*own.columns(), copy=False)
        if observed:
            inside = "r.start_date BETWEEN o.observation_period_start_date AND o.observation_period_end_date"
            step = step.join("observation_period AS o", on=f"o.person_id = r.person_id AND {inside}", copy=False)
        needed = not observed and all(table in tables for tables in required)
        name = f"{steps.add(f'{table.name}_sums', step)} AS {own.alias}"
        query = query.join(name, on=f"{own.alias}.person_id = p.person_id", join_type=None if needed else "left")
    finished: exp.Query = steps.finish(query)
    return finished


def _selectors(events: Events, binding: Binding) -> list[Selector]:
    return [selector for topic in events.topics for selector in binding.selectors.get(topic, ())]


def _rows(table: EventTable, selectors: Sequence[Selector], binding: Binding) -> Tree:
    start = start_of(table, binding.columns[table.name])
    query = sql(f"SELECT person_id, :start AS start_date FROM {table.name}", start=start)
    return where(query.select(*sorted({s.column for s in selectors})), matching(selectors))


@dataclass
class _Sums:
    """What is taken from one table for each patient."""

    alias: str
    selectors: list[Selector] = field(default_factory=list)
    figures: list[Tree] = field(default_factory=list)

    def column(self, figure: Tree) -> Tree:
        if figure not in self.figures:
            self.figures.append(figure)
        return exp.column(f"figure_{self.figures.index(figure)}", self.alias)

    def columns(self) -> list[Tree]:
        return [figure.as_(f"figure_{number}") for number, figure in enumerate(self.figures)]


class _Summed(Selection):
    def __init__(self, records: Records, sums: dict[tuple[EventTable, bool], _Sums]) -> None:
        super().__init__(records)
        self._sums = sums

    def test(self, item: Criterion, *, negated: bool = False) -> Tree:
        match item:
            case Has(events, count):  # a record without a date counts too
                met = within(self._figure("COUNT(:of)", events, "1"), Range(max(count.low or 1, 1), count.high))
            case Age(ranges, Anchor(events, which)):
                # Some record is at an age over a limit if the last one is, and under it if the first one is.
                late = [which == "last" or (which == "any" and r.high is None) for r in ranges]
                days = (self._figure("MAX(:of)" if last else "MIN(:of)", events) for last in late)
                ages = (sql("YEAR(:day) - p.year_of_birth", day=day) for day in days)
                met = exp.or_(*(within_any(age, [r]) for age, r in zip(ages, ranges, strict=True)))
            case _:
                return super().test(item, negated=negated)
        return sql("CASE WHEN :met THEN 1 ELSE 0 END = 0", met=met) if negated else met

    def _figure(self, function: str, events: Events, value: str = "r.start_date") -> Tree:
        selectors = _selectors(events, self.records.binding)
        key = selectors[0].table, self.records.observed_only
        sums = self._sums.setdefault(key, _Sums(f"s{len(self._sums) + 1}"))
        sums.selectors += selectors
        fits = [matching(selectors), *during(sql("r.start_date"), events.period)]
        return sums.column(sql(function, of=sql(f"CASE WHEN :fits THEN {value} END", fits=both(fits))))
