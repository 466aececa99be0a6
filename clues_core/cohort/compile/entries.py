"""A cohort as steps of a query: the entries that meet its rules, and its stays from entry to exit."""

from dataclasses import replace
from functools import partial

from sqlglot import exp

from clues_core.cohort.compile.atlas_cohort import atlas_entries, atlas_stays
from clues_core.cohort.compile.atlas_criteria import atlas_records
from clues_core.cohort.compile.per_entry import index_columns
from clues_core.cohort.compile.qualifying import qualifying_days
from clues_core.cohort.compile.records import END, NONE, Columns, Records, listed
from clues_core.cohort.compile.selection import Selection
from clues_core.cohort.compile.trees import Tree, days_after, extreme, sql
from clues_core.cohort.entry import flatten, simplified
from clues_core.cohort.plan import Plan
from clues_core.records.definition import (
    ENTRIES,
    INDEX,
    QUALIFIED,
    Age,
    Anchor,
    Cohort,
    CountEntries,
    Criterion,
    Definition,
    Entry,
    Events,
    Exit,
    ExposureEnd,
    FixedTime,
    Has,
    Period,
    Share,
    Topic,
    all_of,
    conjuncts,
    rewrite,
)

# No name in a definition holds a line break, so these cannot be taken for a cohort's.
STAYS = Events((Topic("cohort", "\nstay"),))
QUALIFYING = Anchor(Events((Topic("cohort", "\nqualifying"),)))


def lowered(definition: Definition) -> Plan:
    """The flat plan, or else a plan over the cohort's entries, which `add_cohorts` provides."""
    if (plan := flatten(definition)) is not None:
        return plan
    cohort, measure = definition.cohort, definition.measure
    index = Anchor(ENTRIES, "any" if cohort.repeats else "first")
    index = Anchor(STAYS, "any") if isinstance(measure, CountEntries) else index
    yearly = [item for item in conjuncts(cohort.criterion) if is_yearly(item)]
    # In ATLAS, an entry can be left without a stay.
    members = [Has(STAYS)] * bool(cohort.exit and cohort.entry and cohort.entry.atlas)
    members += [] if members and isinstance(measure, CountEntries) else [Has(ENTRIES)]
    plan = Plan(measure, all_of(*members, *yearly), definition.strata, definition.change, definition.observed_only)
    plan = replace(plan, periods_as_recorded=definition.periods_as_recorded)
    plan = rewrite(plan, lambda part: index if part == INDEX else QUALIFYING if part == QUALIFIED else part)
    # A numerator is tested on each entry, as a rule is.
    return simplified(replace(plan, measure=measure) if cohort.repeats and isinstance(measure, Share) else plan)


def add_cohorts(records: Records, definition: Definition) -> None:
    own = replace(definition.cohort, name="")  # it may share its name with a cohort that it uses
    records.as_in_atlas = partial(atlas_records, records)
    for cohort in definition.cohorts:
        records.derived[Topic("cohort", cohort.name)] = partial(_stays, records, cohort)
    records.derived[ENTRIES.topics[0]] = partial(_entries, records, own)
    records.derived[STAYS.topics[0]] = partial(_stays, records, own)
    records.derived[QUALIFYING.events.topics[0]] = partial(qualifying_days, records, own)


def is_yearly(item: Criterion) -> bool:
    return isinstance(item, Age) and item.at == "yearly"


def _candidates(records: Records, entry: Entry, columns: Columns) -> str:
    """The records that could let a patient in."""
    selects = [sql(f"SELECT {listed(columns)} FROM {records.of(events, columns)}") for events in entry.events]
    query = selects[0] if len(selects) == 1 else exp.union(*selects, distinct=False, copy=False)
    step = records.of(entry.events[0], columns) if len(selects) == 1 else records.steps.add("entry_records", query)
    if not entry.observed:
        return step
    observed = sql(
        f"SELECT {listed(columns, 'e.')} FROM {step} AS e WHERE EXISTS (SELECT 1 FROM {records.periods()} AS o "
        "WHERE o.person_id = e.person_id "
        "AND DATE_DIFF('day', o.observation_period_start_date, e.start_date) >= :before "
        "AND DATE_DIFF('day', e.start_date, o.observation_period_end_date) >= :after)",
        before=entry.observed_before or 0,
        after=entry.observed_after or 0,
    )
    return records.steps.add("observed_entry_records", observed)


def _entries(records: Records, cohort: Cohort, columns: Columns) -> str:
    entry = cohort.entry
    assert entry
    if entry.atlas:
        return atlas_entries(records, cohort, columns)
    topic = Topic("cohort", f"{cohort.name}\ncandidate")
    records.derived[topic] = partial(_candidates, records, entry)
    index = Anchor(Events((topic,)), "any" if entry.which == "all" else entry.which)
    rules = simplified(all_of(*(item for item in conjuncts(cohort.criterion) if not is_yearly(item))))

    def build() -> Tree:
        rows = Selection(records)
        alias = rows.enter(index, columns | index_columns(rules))
        rows.require(rules if entry.which == "all" else rewrite(rules, lambda part: index if part == INDEX else part))
        query = rows.select(*listed(columns, f"{alias}.").split(", "))
        if cohort.keep == "all":
            return query.distinct(copy=False) if entry.which == "all" else query
        return records.picked(records.steps.add("qualifying_entries", query), cohort.keep, columns)

    return records.steps.name((cohort, columns), f"{cohort.name} entries", build)


def _stays(records: Records, cohort: Cohort, columns: Columns) -> str:
    """From entry to exit, merged where they meet. A stay has no concept, value or provider of its own."""
    exit = cohort.exit or Exit()
    if cohort.entry and cohort.entry.atlas:
        merged = atlas_stays(records, cohort)
    else:
        step = records.steps.name((cohort, "exits"), f"{cohort.name} exits", lambda: _exits(records, cohort, exit))
        merged = records.merged(step, exit.merge_gap, f"{cohort.name} stay")
    merged = _cut(records, merged, exit.period) if exit.period else merged
    if not columns - END:
        return merged
    blanks = (sql(f"CAST(NULL AS BIGINT) AS {name}") for name in sorted(columns - END))
    return records.steps.add("stays", sql(f"SELECT {listed(END)} FROM {merged}").select(*blanks))


def _cut(records: Records, stays: str, period: Period) -> str:
    start, end = (
        extreme(function, [sql(column), *([sql(":day", day=day)] if day else [])])
        for function, column, day in ((exp.Greatest, "start_date", period.start), (exp.Least, "end_date", period.end))
    )
    cut = f"SELECT person_id, :start AS start_date, :end AS end_date FROM {stays} WHERE :start <= :end"
    return records.steps.name((stays, period), "stays_in_the_period", lambda: sql(cut, start=start, end=end))


def _exits(records: Records, cohort: Cohort, exit: Exit) -> Tree:
    end = exit.end
    columns = END if isinstance(end, FixedTime) and end.entry_date == "end" else NONE
    query = sql(
        f"SELECT e.person_id, e.start_date FROM {_entries(records, cohort, columns)} AS e "
        f"LEFT JOIN {records.person_time()} AS o ON o.person_id = e.person_id "
        "AND e.start_date BETWEEN o.observation_period_start_date AND o.observation_period_end_date "
        f"GROUP BY {listed(columns, 'e.')}"
    )
    # An entry outside any observation period has no time in which anything could be seen.
    observed = sql("COALESCE(CAST(MAX(o.observation_period_end_date) AS DATE), e.start_date)")
    ends = [observed]
    if isinstance(end, FixedTime):
        ends.append(days_after(sql("COALESCE(e.end_date, e.start_date)" if columns else "e.start_date"), end.days))
    if isinstance(end, ExposureEnd):
        on = "x.person_id = e.person_id AND e.start_date BETWEEN x.start_date AND x.end_date"
        query = query.join(f"{records.episodes(end.events, end.gap)} AS x", on=on, join_type="left", copy=False)
        ends.append(
            sql("COALESCE(:day, :observed)", day=days_after(sql("MAX(x.end_date)"), end.days), observed=observed)
        )
    for number, events in enumerate(exit.censors, 1):
        on = f"c{number}.person_id = e.person_id AND c{number}.start_date >= e.start_date"
        query = query.join(f"{records.of(events)} AS c{number}", on=on, join_type="left", copy=False)
        ends.append(sql(f"COALESCE(MIN(c{number}.start_date), :observed)", observed=observed))
    last = extreme(exp.Greatest, [sql("e.start_date"), extreme(exp.Least, ends)])
    return query.select(last.as_("end_date"), copy=False)
