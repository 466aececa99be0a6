"""Criteria as ATLAS tests them: on each row of a step, within the observation period that the row starts in."""

from dataclasses import replace
from functools import reduce

from sqlglot import exp

from clues_core.cohort.atlas_tables import TABLES
from clues_core.cohort.compile.atlas_scans import passes, scanned, with_patient
from clues_core.cohort.compile.per_entry import index_columns
from clues_core.cohort.compile.record_counts import COUNTED, tally
from clues_core.cohort.compile.records import NONE, Columns, Records, listed, start_of
from clues_core.cohort.compile.selection import Selection
from clues_core.cohort.compile.trees import Tree, both, sql, where, within, within_any
from clues_core.cohort.compile.windows import columns_read, in_period, in_window
from clues_core.records.definition import (
    Age,
    All,
    AnyOf,
    AtMost,
    Criterion,
    Events,
    Fits,
    Has,
    Index,
    Not,
    Range,
    Window,
    conjuncts,
)

PERIOD = frozenset({"period_start", "period_end"})


def atlas_records(records: Records, events: Events, columns: Columns) -> str:
    """The step of these records, before any window."""
    if (having := events.having) is None:
        return scanned(records, events, columns)

    def build() -> Tree:
        read = columns | columns_tested(having) | {"event_id"}
        rows = records.steps.add("observed_records", observed(records, scanned(records, events, read - PERIOD), read))
        query = meeting(records, rows, having, columns | {"event_id"})
        # Where observation periods overlap, a record has a row for each.
        return query.distinct(copy=False) if records.binding.observation.periods_touch else query

    return records.steps.name(("having", replace(events, windows=()), columns), "records_that_qualify", build)


def observed(records: Records, step: str, columns: Columns, before: int = 0, after: int = 0) -> Tree:
    """A row for each observation period in which a record starts, with that many days of it on either side."""
    table, present = TABLES["observation_period"].table, records.binding.columns["observation_period"]
    first, last = (start_of(replace(table, start=column), present) for column in (table.start, table.end))
    query = sql(
        f"SELECT {listed(columns - PERIOD, 'e.')} FROM {step} AS e "
        "JOIN observation_period AS o ON o.person_id = e.person_id"
    )
    ends = {"period_start": first, "period_end": last}
    return where(
        query.select(*(ends[name].copy().as_(name) for name in sorted(columns & PERIOD)), copy=False),
        sql(
            "DATE_DIFF('day', :first, e.start_date) >= :n" if before else "e.start_date >= :first",
            first=first,
            n=before,
        ),
        sql("DATE_DIFF('day', e.start_date, :last) >= :n" if after else "e.start_date <= :last", last=last, n=after),
    )


def columns_tested(item: Criterion) -> Columns:
    """What a criterion reads of the row that it is tested on."""
    match item:
        case Not(inner):
            return columns_tested(inner)
        case All(items) | AnyOf(items) | AtMost(items):
            return NONE.union(*map(columns_tested, items))
        case Has(events) if _is_correlated(item):
            return columns_read(events.windows, "anchor") | (
                PERIOD if any(w.by_period for w in events.windows) else NONE
            )
        case Fits(attributes):
            return frozenset("end_date" for test in attributes if test.field == "end")
    return index_columns(item)


def meeting(records: Records, step: str, criterion: Criterion, columns: Columns) -> Tree:
    """The rows of a step that meet the criterion."""
    rows = _Rows(records, step, columns)
    conditions = [rows.test(item) for item in conjuncts(criterion)]
    return with_patient(where(rows.query, *conditions))


def _is_correlated(has: Has) -> bool:
    """Whether ATLAS could say it. A user may have added other rules since."""
    plain = not (has.apart or has.within or has.unit == "kinds")
    return plain and has.events.atlas and all(isinstance(w.anchor, Index) for w in has.events.windows)


class _Rows:
    def __init__(self, records: Records, step: str, columns: Columns) -> None:
        self._records, self._step = records, step
        self.query = sql(f"SELECT {listed(columns, 'e.')} FROM {step} AS e")
        self._ordinary = Selection(records)
        self._ordinary.beside(step, "e")
        self._aliases: dict[str, str] = {}

    def test(self, item: Criterion, *, negated: bool = False) -> Tree:
        match item:
            case Not(inner):
                return self.test(inner, negated=not negated)
            case All(items) | AnyOf(items, 1):
                join = exp.and_ if isinstance(item, All) != negated else exp.or_
                return join(*(self.test(part, negated=negated) for part in items), copy=False)
            case AnyOf(items, count) | AtMost(items, count):
                met = [sql("CASE WHEN :c THEN 1 ELSE 0 END", c=self.test(part)) for part in items]
                total = reduce(lambda a, b: exp.Add(this=a, expression=b), met)
                condition = within(total, Range(count) if isinstance(item, AnyOf) else Range(None, count))
            case Has() if _is_correlated(item):
                condition = within(self._count(item), item.count)
            case Age(ranges, Index()):
                condition = within_any(sql("YEAR(e.start_date) - p.year_of_birth"), ranges)
            case Fits(attributes):
                condition = both(passes(self._records.binding, test) for test in attributes) or sql("1 = 1")
            case Has(_, Range(None | 0, int(most))):
                return self._ordinary.test(replace(item, count=Range(most + 1)), negated=not negated)
            case _:
                return self._ordinary.test(item, negated=negated)
        return sql("CASE WHEN :c THEN 1 ELSE 0 END = 0", c=condition) if negated else condition

    def _count(self, has: Has) -> Tree:
        """Rows that agree in all that the criterion reads have one count. Every engine plans such a join well."""
        keys, exists = (
            columns_tested(has),
            has.count in (Range(1), Range(None, 0), Range(0, 0)) and has.unit == "records",
        )
        names = listed(keys).split(", ")

        def build() -> Tree:
            rows = self._step if exists else f"(SELECT DISTINCT {listed(keys)} FROM {self._step})"
            query = sql(
                f"SELECT {listed(keys, 'i.')}, {'1' if exists else tally(has, 'r.')} AS found FROM {rows} AS i "
                f"JOIN {self._counted(has)} AS r ON r.person_id = i.person_id GROUP BY {listed(keys, 'i.')}"
            )
            return where(query, *(_placed(window, has.events, "i") for window in has.events.windows))

        step = self._records.steps.name((self._step, has.events, has.unit, exists), "records_found", build)
        if step not in self._aliases:
            self._aliases[step] = alias = f"n{len(self._aliases) + 1}"
            on = " AND ".join(f"{alias}.{name} = e.{name}" for name in names)
            self.query = self.query.join(f"{step} AS {alias}", on=on, join_type="left", copy=False)
        return sql(f"COALESCE({self._aliases[step]}.found, 0)")

    def _counted(self, has: Has) -> str:
        told_by = {COUNTED[has.unit]} if has.unit in ("concepts", "visits") else set()
        return atlas_records(self._records, has.events, columns_read(has.events.windows, "record") | told_by)


def _placed(window: Window, events: Events, row: str) -> Tree:
    if window.by_period:
        return in_period("r", window, f"{row}.period_start", f"{row}.period_end")
    if window.days is None:
        return in_window("r", row, window, events)
    # A visit or an era without an end date fails a window by its end.
    return within(sql(f"DATE_DIFF('day', {row}.{window.anchor_date}_date, r.{window.record_date}_date)"), window.days)
