"""A cohort as ATLAS builds it: each entry belongs to one observation period as recorded, which also ends its stay."""

from dataclasses import replace

from sqlglot import exp

from clues_core.cohort.compile.atlas_criteria import PERIOD, atlas_records, columns_tested, meeting, observed
from clues_core.cohort.compile.atlas_scans import scanned
from clues_core.cohort.compile.records import END, NONE, Columns, Records, listed
from clues_core.cohort.compile.trees import Tree, days_after, sql, where
from clues_core.records.definition import (
    EVERYONE,
    Age,
    Cohort,
    Criterion,
    Events,
    Exit,
    ExposureEnd,
    FixedTime,
    Pick,
    all_of,
    conjuncts,
)

_ID = frozenset({"event_id"})


def atlas_entries(records: Records, cohort: Cohort, columns: Columns) -> str:
    step = _entered(records, cohort, columns)
    query = sql(f"SELECT DISTINCT {listed(columns)} FROM {step}")
    return records.steps.name((step, "once"), "distinct_entries", lambda: query) if cohort.repeats else step


def atlas_stays(records: Records, cohort: Cohort) -> str:
    exit = cohort.exit or Exit()
    step = records.steps.name((cohort, "exits"), "exits", lambda: _exits(records, cohort, exit))
    return _eras(records, step, exit.merge_gap, "stays") if cohort.repeats else step


def _entered(records: Records, cohort: Cohort, columns: Columns) -> str:
    """A patient's records of one day can each be a row. Each stage carries only the columns that later ones read."""
    entry, steps = cohort.entry, records.steps
    assert entry
    rules = all_of(*(i for i in conjuncts(cohort.criterion) if not (isinstance(i, Age) and i.at == "yearly")))
    kept = _ordered(columns, cohort.keep)
    tested = kept | columns_tested(rules)
    picked = _ordered(tested, entry.which)
    read = picked | (columns_tested(entry.having) if entry.having else NONE)

    def candidates() -> Tree:
        sources = list(dict.fromkeys(_records(records, events, read - PERIOD) for events in entry.events))
        selects = [sql(f"SELECT {listed(read - PERIOD)} FROM {source}") for source in sources]
        step = steps.add("entry_records", exp.union(*selects, distinct=False)) if sources[1:] else sources[0]
        return observed(records, step, read, entry.observed_before or 0, entry.observed_after or 0)

    step = steps.name((replace(entry, which="all", having=None), read), "observed_entry_records", candidates)
    step = _picked(records, _meeting(records, step, entry.having or EVERYONE, picked), entry.which, tested)
    return _picked(records, _meeting(records, step, rules, kept), cohort.keep, columns)


def _records(records: Records, events: Events, columns: Columns) -> str:
    return records.of(events, columns) if events.windows else atlas_records(records, events, columns)


def _ordered(columns: Columns, which: Pick) -> Columns:
    """Records of one day go by their ids, wherever it matters which is taken."""
    return columns | _ID if which != "all" and columns - PERIOD else columns


def _meeting(records: Records, step: str, criterion: Criterion, columns: Columns) -> str:
    if criterion == EVERYONE:
        return step
    return records.steps.name(
        (step, criterion, columns), "qualifying_entries", lambda: meeting(records, step, criterion, columns)
    )


def _picked(records: Records, step: str, which: Pick, columns: Columns) -> str:
    if which == "all":
        return step

    def build() -> Tree:
        # Of periods that do not overlap, the earlier holds the earlier record.
        if not columns - PERIOD and not (columns and records.binding.observation.periods_touch):
            ends = (
                f"{'MIN' if which == 'first' else 'MAX'}({name}) AS {name}" for name in ("start_date", *sorted(columns))
            )
            return sql(f"SELECT person_id, {', '.join(ends)} FROM {step} GROUP BY person_id")
        ties = [*_ordered(columns, which) & _ID, *sorted(columns - _ID)]
        order = ", ".join([f"start_date {'ASC' if which == 'first' else 'DESC'}", *ties])
        return sql(
            f"SELECT {listed(columns)} FROM (SELECT {listed(columns)}, ROW_NUMBER() OVER "
            f"(PARTITION BY person_id ORDER BY {order}) AS place FROM {step}) AS ranked WHERE place = 1"
        )

    return records.steps.name((step, which, columns), f"{which}_entries", build)


def _exits(records: Records, cohort: Cohort, exit: Exit) -> Tree:
    """The earliest end from the entry on. An entry that has none, as its record ends before it starts, is dropped."""
    end = exit.end
    columns = frozenset({"period_end"}) | (END if isinstance(end, FixedTime) and end.entry_date == "end" else NONE)
    entries = _entered(records, cohort, columns)
    query, last = sql(f"SELECT e.person_id, e.start_date FROM {entries} AS e"), sql("e.period_end")
    if isinstance(end, FixedTime):
        last = _earlier(days_after(sql(f"e.{end.entry_date}_date"), end.days))
    if isinstance(end, ExposureEnd):
        on = sql("x.person_id = e.person_id AND e.start_date BETWEEN x.start_date AND :end", end=_extended(end))
        query = query.join(f"{_exposure(records, end, entries)} AS x", on=on, join_type="left", copy=False)
        last = sql("COALESCE(:day, e.period_end)", day=_earlier(_extended(end)))
    may_lack = sql(":last >= e.start_date", last=last) if "end_date" in columns else None
    if not exit.censors:
        return where(query.select(last.as_("end_date"), copy=False), may_lack)
    selects = [sql(f"SELECT person_id, start_date FROM {records.of(events)}") for events in exit.censors]
    censors = records.steps.add("censoring_records", exp.union(*selects, distinct=False) if selects[1:] else selects[0])
    query = query.select(
        sql("CASE WHEN :c THEN :d END", c=may_lack, d=last).as_("due") if may_lack else last.as_("due")
    )
    due = records.steps.add("ends_due", query.select("e.period_end"))
    query = sql(
        "SELECT e.person_id, e.start_date, CASE WHEN MIN(c.start_date) < e.due OR e.due IS NULL "
        f"THEN MIN(c.start_date) ELSE e.due END AS end_date FROM {due} AS e "
        f"LEFT JOIN {censors} AS c ON c.person_id = e.person_id AND c.start_date BETWEEN e.start_date AND e.period_end "
        "GROUP BY e.person_id, e.start_date, e.period_end, e.due"
    )
    return query.having("e.due IS NOT NULL OR MIN(c.start_date) IS NOT NULL", copy=False) if may_lack else query


def _earlier(day: Tree) -> Tree:
    """Unknown where the day is. Engines differ on the least of a value and a null."""
    return sql("CASE WHEN :day > e.period_end THEN e.period_end ELSE :day END", day=day)


def _extended(end: ExposureEnd) -> Tree:
    return days_after(sql("x.end_date"), end.days)


def _exposure(records: Records, end: ExposureEnd, entries: str) -> str:
    """ATLAS adds the days after an episode to the gap that it bridges."""
    plain = end.events.atlas and not (end.events.having or end.events.windows)
    step = scanned(records, end.events, END, or_source=True) if plain else records.of(end.events, END)
    own = sql(f"SELECT {listed(END)} FROM {step} WHERE person_id IN (SELECT person_id FROM {entries})")
    return _eras(records, records.steps.add("exposures", own), end.gap + end.days, "exposure_episodes")


def _eras(records: Records, step: str, gap: int, title: str) -> str:
    """An era ends where the rows before the next one's start had reached, so only starts are sorted a second time."""

    def build() -> Tree:
        reach = sql(
            "SELECT person_id, start_date, MAX(end_date) OVER (PARTITION BY person_id ORDER BY start_date, end_date "
            "ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS reached, MAX(end_date) OVER (PARTITION BY person_id "
            "ORDER BY start_date, end_date ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) AS last_date "
            f"FROM {step}"
        )
        reached = records.steps.add(f"{title}_reach", reach)
        return sql(
            "SELECT person_id, start_date, COALESCE(LEAD(reached) OVER (PARTITION BY person_id "
            f"ORDER BY start_date, reached NULLS FIRST), last_date) AS end_date FROM {reached} "
            "WHERE reached IS NULL OR DATE_DIFF('day', reached, start_date) > :gap",
            gap=gap,
        )

    return records.steps.name((step, "eras", gap), title, build)
