"""What makes a row irregular, as conditions on its table as `t`. The Data page and a run's notices count the same."""

from collections.abc import Mapping

from clues_core.cohort.sources import EventTable

_SHARE = 0.01
_ALIKE = ("visit_occurrence_id", "value_as_number", "value_as_concept_id", "unit_concept_id", "quantity", "days_supply")


def matters(count: int, whole: int) -> bool:
    """Whether so many mended rows call for a warning. Every real site has a few, which get a note."""
    return count >= _SHARE * whole


def by_dates(table: EventTable, columns: Mapping[str, str]) -> dict[str, str]:
    """They take the slots :horizon, the latest day that can be real, and :never, from which an end stands for none."""
    start, end = (f"CAST(t.{column} AS DATE)" for column in (table.start, table.end))
    found = {"undated": f"t.{table.start} IS NULL", "future": f"{start} > :horizon"}
    if table.end == table.start or table.end not in columns:
        return found
    found["reversed"] = f"{end} < {start}"
    supplied = "days_supply" in columns
    if table.name == "observation_period":
        found["open"] = f"t.{table.end} IS NULL OR {end} > :horizon"
    elif not table.name.startswith("condition"):  # a condition needs no end
        found["open"] = f"(t.{table.end} IS NULL{' AND COALESCE(t.days_supply, 0) <= 0' * supplied}) OR {end} >= :never"
    if supplied:
        found["cut"] = f"{end} = {start} AND t.days_supply > 1"
    return found


def surplus(table: EventTable, columns: Mapping[str, str], kind: str, condition: str = "1 = 1") -> str | None:
    """A query for the rows that only repeat another: as its `copy`, or because one source code was `split`."""
    if kind == "split":
        code = table.source_concept.replace("_concept_id", "_value")
        stated = {table.source_concept: f"{table.source_concept} <> 0", code: f"CAST({code} AS TEXT) <> ''"}
        keys, extra = [key for key in stated if key in columns], f"COUNT(DISTINCT {table.concept})"
        if not keys:
            return None
        condition = f"({' OR '.join(stated[key] for key in keys)}) AND {table.concept} <> 0 AND {condition}"
    else:
        timed = (column for column in columns if column.endswith("_datetime"))
        keys, extra = [table.concept, table.end, table.source_concept, *_ALIKE, *timed], "COUNT(*)"
        condition = f"{table.concept} <> 0 AND {condition}"
    listed = ", ".join(dict.fromkeys(["person_id", table.start, *(key for key in keys if key in columns)]))
    groups = f"SELECT {extra} - 1 AS extra FROM {table.name} WHERE {condition} GROUP BY {listed} HAVING {extra} > 1"
    return f"SELECT COALESCE(SUM(extra), 0) FROM ({groups}) AS repeats"
