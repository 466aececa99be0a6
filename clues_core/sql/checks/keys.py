"""Tables that should have one row for each patient, and whose repeats would change a query's figures."""

from clues_core.sql.checks.fault import Fault
from clues_core.sql.meaning.model import Model
from clues_core.sql.meaning.values import Value, row_of

_ONE_ROW_EACH = ("person", "death")


def relied_on(model: Model, tables: tuple[str, ...] = _ONE_ROW_EACH) -> set[str]:
    weighing = [a for a in model.aggregates if not a.distinct and a.value.op not in ("min", "max")]
    rows = {part for aggregate in weighing for value in aggregate.rows.grain for part in _rows_in(value)}
    return {scan.table for scan in model.scans if scan.table in tables and row_of(scan) in rows}


def _rows_in(value: Value) -> list[Value]:
    """A UNION ALL keeps the rows of both its sides."""
    return [row for side in value.args for row in _rows_in(side)] if value.op == "rows" else [value]


def repeated_key(table: str) -> Fault:
    return Fault(
        "repeated-key",
        f"takes {table} to have one row for each patient, but this database has some patients in it more than once, "
        "so their rows can be counted twice. Count distinct ids, or use EXISTS.",
    )
