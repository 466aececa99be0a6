"""The conditions that a record must meet where a definition takes clean records only."""

from collections.abc import Iterator

from clues_core.cohort.compile.trees import Tree, sql
from clues_core.cohort.sources import Binding, EventTable


def clean(table: EventTable, binding: Binding) -> Iterator[Tree]:
    start = f"CAST({table.name}.{table.start} AS DATE)"
    if table.end != table.start and table.end in binding.columns[table.name]:
        yield sql(f"COALESCE(DATE_DIFF('day', {start}, CAST({table.end} AS DATE)), 0) >= 0")
    if table.name != "death" and "death_date" in binding.columns.get("death", ()):
        yield sql(
            f"NOT EXISTS (SELECT 1 FROM death AS d WHERE d.person_id = {table.name}.person_id "
            f"AND CAST(d.death_date AS DATE) < {start})"
        )
