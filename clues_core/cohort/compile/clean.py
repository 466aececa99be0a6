"""The conditions that a record must meet where a definition takes clean records only."""

from collections.abc import Iterator

from clues_core.cohort.compile.members import in_concepts
from clues_core.cohort.compile.trees import Tree, sql
from clues_core.cohort.sources import Binding, EventTable
from clues_core.records.definition import Events


def clean(table: EventTable, events: Events, binding: Binding) -> Iterator[Tree]:
    start = f"CAST({table.name}.{table.start} AS DATE)"
    if table.end != table.start and table.end in binding.columns[table.name]:
        yield sql(f"COALESCE(DATE_DIFF('day', {start}, CAST({table.end} AS DATE)), 0) >= 0")
    if table.name != "death" and "death_date" in binding.columns.get("death", ()):
        yield sql(
            f"NOT EXISTS (SELECT 1 FROM death AS d WHERE d.person_id = {table.name}.person_id "
            f"AND CAST(d.death_date AS DATE) < {start})"
        )
    for topic in events.topics if table.name == "measurement" else ():
        if unit := binding.units.get(topic):
            own = in_concepts(table.concept, binding, [topic])
            yield sql("COALESCE(unit_concept_id, 0) IN (0, :unit) OR NOT :own", unit=unit, own=own)
