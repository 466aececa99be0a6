"""The day of qualifying: the first, from the entry on, by which a patient has met every rule."""

from collections.abc import Iterator
from datetime import date

from sqlglot import exp

from clues_core.cohort.compile.record_counts import COUNTED, close_together, counted
from clues_core.cohort.compile.records import END, EPISODE_GAP, Columns, Records
from clues_core.cohort.compile.selection import Selection
from clues_core.cohort.compile.trees import Tree, days_after, extreme, sql, where
from clues_core.cohort.compile.windows import columns_read
from clues_core.cohort.entry import simplified
from clues_core.records.definition import (
    ENTRIES,
    INDEX,
    Adherent,
    Alive,
    All,
    Anchor,
    AnyOf,
    Cohort,
    Criterion,
    Dated,
    Enrolled,
    Events,
    Exposed,
    Has,
    Not,
    Observed,
    OnRecords,
    conjuncts,
    negate,
    rewrite,
)

_ENTRY = Anchor(ENTRIES)


def qualifying_days(records: Records, cohort: Cohort, columns: Columns) -> str:
    """Each is a record of one day, whose other columns are the entry's."""

    def build() -> Tree:
        rules = simplified(rewrite(cohort.criterion, lambda part: _ENTRY if part == INDEX else part))
        rows = Selection(records)
        e = rows.at(_ENTRY, columns - END)
        day = _met_on(rows, conjuncts(rules))
        rest = (day.copy().as_(name) if name in END else sql(f"{e}.{name}") for name in sorted(columns))
        return rows.select(sql("p.person_id"), day.as_("start_date"), *rest)

    return records.steps.name(("qualifying", columns), "qualifying_days", build)


def _met_on(rows: Selection, items: tuple[Criterion, ...]) -> Tree:
    """For a patient who meets them all."""
    entered = sql(f"{rows.at(_ENTRY)}.start_date")
    # Engines differ on the greatest of a value and a null.
    later = [sql("COALESCE(:day, :entered)", day=day, entered=entered) for item in items for day in _days(rows, item)]
    return extreme(exp.Greatest, [entered, *later])


def _days(rows: Selection, item: Criterion) -> Iterator[Tree]:
    """The days that a patient who meets the criterion had to reach for it."""
    records = rows.records
    match item:
        case Not(Not(inner)):
            yield from _days(rows, inner)
        case All(items):
            yield from (day for inner in items for day in _days(rows, inner))
        case Not(All(items)):
            yield from _days(rows, AnyOf(tuple(map(negate, items))))
        case Not(AnyOf(items, at_least)):
            yield from _days(rows, AnyOf(tuple(map(negate, items)), len(items) - at_least + 1))
        case AnyOf():
            yield _joined(rows, _enough_of(records, item))
        case Not(inner) if isinstance(inner, OnRecords):
            yield from _closing(rows, inner.events)
        case Has(events, count):
            yield _joined(rows, _enough_records(records, item))
            yield from (_date(rows, w.anchor) for w in events.windows if _single(w.anchor) and w.anchor != _ENTRY)
            yield from _closing(rows, events) if count.high is not None else ()
        case Exposed():
            yield _joined(rows, _long_enough(records, item))
        case Adherent(events, _, days):
            day = days_after(sql("MIN(start_date)"), days) if days else sql("MAX(end_date)")
            yield _joined(rows, _per_patient(day, records.of(events, END)))
        case Observed(anchor, before, after) if after:
            start, end = "CAST(o.observation_period_start_date AS DATE)", "o.observation_period_end_date"
            since = "a.start_date" if anchor else start
            query = sql(
                f"SELECT o.person_id, :day AS met_date FROM {records.periods()} AS o "
                f"WHERE DATE_DIFF('day', {start}, {since}) >= :before AND DATE_DIFF('day', {since}, {end}) >= :after "
                "GROUP BY o.person_id",
                day=days_after(sql(f"MIN({since})"), after),
                before=before,
                after=after,
            )
            if anchor:
                query = query.join(f"{records.anchor(anchor)} AS a", on="a.person_id = o.person_id")
            yield _joined(rows, query)
        case Enrolled(period, throughout) if day := period.end if throughout else period.start:
            yield sql(":day", day=day)
        case Alive(int(year)):
            yield sql(":day", day=date(year, 1, 1))


def _single(anchor: Dated) -> bool:
    return anchor.which != "any"


def _closing(rows: Selection, events: Events) -> Iterator[Tree]:
    """The last day on which one more such record would count. Where there is none, nobody waits for it."""
    ends = [sql(":day", day=events.period.end)] if events.period and events.period.end else []
    for window in events.windows:
        if _single(window.anchor) and window.days and window.days.high is not None:
            step = rows.records.anchor(window.anchor, columns_read([window], "anchor"))
            origin = "COALESCE(end_date, start_date)" if window.anchor_date == "end" else "start_date"
            query = sql(
                f"SELECT person_id, :day AS met_date FROM {step}", day=days_after(sql(origin), window.days.high)
            )
            entered = sql(f"{rows.at(_ENTRY)}.start_date")
            ends.append(sql("COALESCE(:day, :entered)", day=_joined(rows, query), entered=entered))
    if ends:
        yield extreme(exp.Least, ends)


def _date(rows: Selection, anchor: Dated) -> Tree:
    return _joined(rows, sql(f"SELECT person_id, start_date AS met_date FROM {rows.records.anchor(anchor)}"))


def _joined(rows: Selection, query: Tree) -> Tree:
    alias = f"m{len(rows.query.args['joins'])}"
    rows.join(rows.records.steps.add("rule_met", query), alias, side="left")
    return sql(f"{alias}.met_date")


def _per_patient(day: Tree, source: str) -> Tree:
    return sql(f"SELECT person_id, :day AS met_date FROM {source} GROUP BY person_id", day=day)


def _nth(records: Records, source: str, place: int, apart: int = 0) -> Tree:
    """The first day by which a patient has so many rows, and at least `apart` days after their first."""
    ranked = sql(
        "SELECT person_id, start_date, ROW_NUMBER() OVER (PARTITION BY person_id ORDER BY start_date) AS place "
        f"FROM {source} WHERE start_date IS NOT NULL"
    )
    if apart:
        ranked = ranked.select("MIN(start_date) OVER (PARTITION BY person_id) AS first_date")
    return where(
        _per_patient(sql("MIN(start_date)"), records.steps.add("in_order", ranked)),
        sql("place >= :n", n=place),
        sql("DATE_DIFF('day', first_date, start_date) >= :n", n=apart) if apart else None,
    )


def _enough_records(records: Records, has: Has) -> Tree:
    steps, needed = records.steps, has.count.low or 1
    if has.within:
        return _per_patient(sql("MIN(last_date)"), steps.add("close_records", close_together(records, has)))
    source = counted(records, has)
    if needed == 1:
        return _per_patient(sql("MIN(start_date)"), source)
    if has.unit == "days":
        source = steps.add("record_days", sql(f"SELECT DISTINCT person_id, start_date FROM {source}"))
    if has.unit in ("records", "days"):
        return _nth(records, source, needed, has.apart)
    each = COUNTED[has.unit]
    known = f"{source} WHERE {each} IS NOT NULL"
    firsts = sql(f"SELECT person_id, MIN(start_date) AS start_date FROM {known} GROUP BY person_id, {each}")
    kinds = _nth(records, steps.add("first_of_each_kind", firsts), needed)
    if not has.apart:
        return kinds
    spread = _nth(records, source, 2, has.apart)
    return _per_patient(sql("MAX(met_date)"), steps.add("kinds_apart", kinds.union(spread, distinct=False)))


def _long_enough(records: Records, exposed: Exposed) -> Tree:
    """The day after the last of the days that are needed."""
    episodes = records.episodes(exposed.events, EPISODE_GAP if exposed.continuous else 0)
    length = "DATE_DIFF('day', start_date, end_date) + 1"
    total = length if exposed.continuous else f"SUM({length}) OVER (PARTITION BY person_id ORDER BY start_date)"
    spare = sql(f"SELECT person_id, end_date, {total} - :n AS spare_days FROM {episodes}", n=exposed.days)
    day = sql("MIN(CAST(DATE_ADD(end_date, INTERVAL (CAST(1 - spare_days AS INT)) DAY) AS DATE))")
    return where(_per_patient(day, records.steps.add("days_exposed", spare)), sql("spare_days >= 0"))


def _enough_of(records: Records, group: AnyOf) -> Tree:
    met = []
    for item in group.items:
        rows = Selection(records)
        day = _met_on(rows, (item,))
        met.append(where(rows.select(sql("p.person_id"), day.as_("start_date")), rows.test(item)))
    query = met[0] if len(met) == 1 else exp.union(*met, distinct=False, copy=False)
    return _nth(records, records.steps.add("criteria_met", query), group.at_least)
