"""Where each column of a result comes from, and how many patients stand behind each cell."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import combinations

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify

from clues_core.errors import QueryFailed
from clues_core.records import Cell, Table
from clues_core.records.results import Behind, Provenance, Role, steady
from clues_core.sql.columns.calls import may_be_nested
from clues_core.sql.columns.counts_behind import Probe, group_in_place_of_distinct
from clues_core.sql.columns.origins import Origins, Trace
from clues_core.sql.transpile import Schema

# A tree that cannot be followed must cost its columns, and not the run.
_UNFOLLOWED = (SqlglotError, RecursionError, LookupError, AttributeError, TypeError, AssertionError)
_STACKING = (exp.Union, exp.Rollup, exp.Cube, exp.GroupingSets)
_TIES = 1_000  # further rows, since a LIMIT may keep other rows of a tie the second time


def with_provenance(table: Table, tree: exp.Query, schema: Schema, dialect: str, run: Callable[[str], Table]) -> Table:
    """Unless the columns are plain counts and categories, the query runs once more with the counts added."""
    places = range(len(table.columns))
    try:
        query = _qualified(tree, schema, dialect)
        origins = Origins(query)
        if len(query.selects) != len(places) or query.is_star or query.find(exp.Pivot):
            raise LookupError
        traces = [origins.output(query, place) for place in places]
        patient_level = origins.grain(query) == "patients" or any("id" in trace.marks for trace in traces)
    except _UNFOLLOWED:
        return table.replace(provenance=Provenance(roles=("unknown",) * len(places)))
    roles = tuple(map(_role, traces))
    counts = [place for place in places if roles[place] == "count" and isinstance(query, exp.Select)]
    found = Provenance(
        roles=roles,
        stacked=bool(query.find(*_STACKING)),
        apart=tuple(
            (a, b) for a, b in combinations(counts, 2) if not may_be_nested(query.selects[a], query.selects[b])
        ),
    )
    if table.rows and not patient_level:
        measured = found.replace(unmeasured=tuple(range(len(table.rows))))
        with suppress(QueryFailed, *_UNFOLLOWED):
            measured = _measured(found, table, query, Probe(origins, schema), lambda: run(query.sql(dialect)))
        found = measured
    return table.replace(provenance=found, patient_level=patient_level)


def _qualified(tree: exp.Query, schema: Schema, dialect: str) -> exp.Query:
    used = {source.name.lower() for source in tree.find_all(exp.Table)} & set(schema)
    columns: dict[str, object] = {name: dict.fromkeys(schema[name], "UNKNOWN") for name in used}
    # With its stars spelt out, an inner query can gain a column that no other part sees.
    query = qualify(tree.copy(), schema=columns, dialect=dialect, validate_qualify_columns=False)
    group_in_place_of_distinct(query)
    return query


def _role(trace: Trace) -> Role:
    if "unknown" in trace.marks:
        return "unknown"
    if "private" in trace.marks:
        return "private"
    if trace.marks & {"counted", "tested"}:
        return "count" if trace.amount == "count" else "figure"
    return "value" if "value" in trace.marks else "category" if trace.marks else "open"


def _measured(found: Provenance, table: Table, query: exp.Query, probe: Probe, run: Callable[[], Table]) -> Provenance:
    width = len(table.columns)
    added = [
        (place, kind)
        for place, role in enumerate(found.roles)
        if role in ("count", "figure", "value")
        for kind, _ in probe.column(query, place)
    ]
    if not added:
        return found
    limit = query.args.get("limit")
    if isinstance(limit, exp.Limit) and limit.expression.is_int and not limit.args.get("limit_options"):
        limit.set("expression", exp.convert(limit.expression.to_py() + _TIES))
    again = run()
    if len(again.columns) != width + len(added):
        raise LookupError
    # A list may come in another order the second time.
    for key in (steady, _unordered):
        counts: dict[tuple[Cell, ...], list[Sequence[Cell]]] = {}
        for row in again.rows:
            counts.setdefault(key(row[:width]), []).append(row[width:])
        rows = [_next(counts.get(key(row), [])) for row in table.rows]
        if all(rows):
            break
    behind = (
        Behind(kind=kind, column=place, counts=tuple(_whole(row[at]) if row else None for row in rows))
        for at, (place, kind) in enumerate(added)
    )
    return found.replace(behind=tuple(behind), unmeasured=tuple(r for r, row in enumerate(rows) if not row))


def _next(alike: list[Sequence[Cell]]) -> Sequence[Cell]:
    """Of rows that look the same, the one with the fewest behind it comes first."""
    alike.sort(key=lambda row: min((n for cell in row if (n := _whole(cell))), default=0), reverse=True)
    return alike.pop() if alike else ()


def _whole(cell: Cell) -> int | None:
    return round(cell) if isinstance(cell, int | float) else None


def _unordered(row: Sequence[Cell]) -> tuple[Cell, ...]:
    return tuple("".join(sorted(cell)) if isinstance(cell, str) else cell for cell in steady(row))
