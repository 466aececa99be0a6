"""Tells the parts of a table from two exports of it, which would double its counts."""

import re
from pathlib import PurePosixPath

import duckdb

from clues_core.errors import Refused
from clues_core.omop.importing.notes import Notes

_DATED = re.compile(r"(?<!\d)(19|20)\d\d[-_.]?[01]\d|(?<!\d)[0-3]\d[-_.]?[0-3]\d[-_.]?(19|20)\d\d(?!\d)")
_SHARED = """
    WITH parts AS (SELECT UNNEST($starts) AS start, GENERATE_SUBSCRIPTS($starts, 1) - 1 AS part),
    repeated AS (
        SELECT MIN(rowid) AS low, MAX(rowid) AS high FROM {table} WHERE {key} IS NOT NULL GROUP BY {key}
        HAVING COUNT(*) > 1
    )
    SELECT a.part, b.part, COUNT(*) FROM repeated
    ASOF JOIN parts AS a ON low >= a.start ASOF JOIN parts AS b ON high >= b.start
    WHERE a.part < b.part GROUP BY ALL ORDER BY 3 DESC, 1, 2
"""


def _is_dated(name: str) -> bool:
    name = PurePosixPath(name).name
    return bool(_DATED.search(name)) and not name.lower().startswith("part")  # Spark's have a random id


def check_overlap(
    connection: duckdb.DuckDBPyConnection, table: str, columns: list[str], parts: list[tuple[str, int]], notes: Notes
) -> None:
    """`parts` has each file's name and number of rows, in the order in which they were appended."""
    parts = [part for part in parts if part[1]]
    if len(parts) < 2:
        return
    own = next((name for name in (f"{table}_id", "person_id" * (table == "death")) if name in columns), None)
    key, what = (own, f"values of {own}") if own else (f"HASH({table})", "rows")
    starts = [sum(rows for _, rows in parts[:place]) for place in range(len(parts))]
    found = connection.execute(_SHARED.format(table=table, key=key), {"starts": starts}).fetchall()
    for first, second, shared in found:
        (a, a_rows), (b, b_rows) = parts[first], parts[second]
        # Real tables repeat a few ids, and these can fall into different parts.
        if 2 * shared > min(a_rows, b_rows) or all(map(_is_dated, (a, b))):
            raise Refused(
                f"{a} and {b} hold the same {what}, so they are two exports of {table} and counts would double. "
                "Remove one."
            )
    if found:
        a, b = (parts[place][0] for place in found[0][:2])
        notes.add("parts-overlap", a, f"This and {b} share some {what}, which may be counted twice.", warning=True)
