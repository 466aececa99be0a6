"""A criterion that refers to the index, where a patient can have several entries."""

from dataclasses import replace

from clues_core.cohort.compile.record_counts import counted, reaches
from clues_core.cohort.compile.records import Columns, Records, listed
from clues_core.cohort.compile.trees import Tree, sql, where
from clues_core.cohort.compile.windows import columns_read, in_window
from clues_core.records.definition import INDEX, Criterion, Has, Observed, Window, find

# Two entries of one day differ only by these. One that is missing must equal itself.
_KEYS = {"end_date": "COALESCE({}.end_date, CAST('9999-12-31' AS DATE))", "visit_id": "COALESCE({}.visit_id, 0)"}


def index_columns(criterion: Criterion) -> Columns:
    return columns_read((window for window in find(criterion, Window) if window.anchor == INDEX), "anchor")


def met_by_entry(records: Records, item: Has | Observed, entries: str, alias: str) -> Tree:
    """A condition on the row `alias` of the step `entries`. It is a join by keys, which every engine plans well."""
    windows = [window for window in item.events.windows if window.anchor == INDEX] if isinstance(item, Has) else []
    columns = columns_read(windows, "anchor")

    def build() -> Tree:
        query = sql(
            f"SELECT i.person_id, i.start_date FROM (SELECT DISTINCT {listed(columns)} FROM {entries}) AS i "
            f"GROUP BY {listed(columns, 'i.')}"
        )
        query = query.select(*(sql(f"{_KEYS[name].format('i')} AS {name}") for name in sorted(columns)), copy=False)
        if isinstance(item, Observed):
            covers = sql(
                "DATE_DIFF('day', o.observation_period_start_date, i.start_date) >= :before "
                "AND DATE_DIFF('day', i.start_date, o.observation_period_end_date) >= :after",
                before=item.before,
                after=item.after,
            )
            return where(query.join(f"{records.periods()} AS o", on="o.person_id = i.person_id"), covers)
        others = replace(item.events, windows=tuple(w for w in item.events.windows if w not in windows))
        ended = columns_read(windows, "record")
        query = query.join(
            f"{counted(records, replace(item, events=others), ended)} AS r", on="r.person_id = i.person_id"
        )
        query = where(query, *(in_window("r", "i", window, item.events) for window in windows))
        return query if item == Has(item.events) else query.having(reaches(item, "r."), copy=False)

    step = records.steps.name((item, entries), "entries_that_meet_rule", build)
    same = "".join(f" AND x.{name} = {_KEYS[name].format(alias)}" for name in sorted(columns))
    return sql(
        f"EXISTS (SELECT 1 FROM {step} AS x WHERE x.person_id = {alias}.person_id "
        f"AND x.start_date = {alias}.start_date{same})"
    )
