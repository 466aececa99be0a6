"""A criterion that refers to the index, where a patient can have several entries."""

from dataclasses import replace

from clues_core.cohort.compile.record_counts import counted, reaches
from clues_core.cohort.compile.records import END, NONE, Records, in_window, listed
from clues_core.cohort.compile.trees import Tree, sql, where
from clues_core.records.definition import INDEX, Has, Observed

# Two entries of one day differ only by their ends. An end that is missing must equal itself.
_END = "COALESCE({}.end_date, CAST('9999-12-31' AS DATE))"


def met_by_entry(records: Records, item: Has | Observed, entries: str, alias: str) -> Tree:
    """A condition on the row `alias` of the step `entries`. It is a join by keys, which every engine plans well."""
    windows = [window for window in item.events.windows if window.anchor == INDEX] if isinstance(item, Has) else []
    columns = END if any(window.reads_anchor_end for window in windows) else NONE

    def build() -> Tree:
        query = sql(
            f"SELECT i.person_id, i.start_date FROM (SELECT DISTINCT {listed(columns)} FROM {entries}) AS i "
            f"GROUP BY {listed(columns, 'i.')}"
        )
        query = query.select(sql(f"{_END.format('i')} AS end_date"), copy=False) if columns else query
        if isinstance(item, Observed):
            covers = sql(
                "DATE_DIFF('day', o.observation_period_start_date, i.start_date) >= :before "
                "AND DATE_DIFF('day', i.start_date, o.observation_period_end_date) >= :after",
                before=item.before,
                after=item.after,
            )
            return where(query.join("observation_period AS o", on="o.person_id = i.person_id"), covers)
        others = replace(item.events, windows=tuple(w for w in item.events.windows if w not in windows))
        ended = END if any(window.reads_record_end for window in windows) else NONE
        query = query.join(
            f"{counted(records, replace(item, events=others), ended)} AS r", on="r.person_id = i.person_id"
        )
        query = where(query, *(in_window("r", "i", window) for window in windows))
        return query if item == Has(item.events) else query.having(reaches(item, "r."), copy=False)

    step = records.steps.name((item, entries), "entries_that_meet_rule", build)
    same_end = f" AND x.end_date = {_END.format(alias)}" if columns else ""
    return sql(
        f"EXISTS (SELECT 1 FROM {step} AS x WHERE x.person_id = {alias}.person_id "
        f"AND x.start_date = {alias}.start_date{same_end})"
    )
