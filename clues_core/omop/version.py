"""Says which data a run saw."""

import hashlib
from datetime import date

from sqlglot import exp

from clues_core.records import DataVersion
from clues_core.warehouse import Warehouse

_SOURCE_COLUMNS = ("cdm_source_name", "source_description", "vocabulary_version", "cdm_release_date")


def data_version(warehouse: Warehouse, last_date: date | None) -> DataVersion:
    """The fingerprint covers the release, columns and row counts. It does not see a value edited in place."""
    source = source_of(warehouse)
    tables = sorted(warehouse.tables)
    counted = zip(tables, _sizes(warehouse, tables), strict=True)
    sizes = [(table, warehouse.tables[table], size) for table, size in counted]
    name = source.get("cdm_source_name") or warehouse.name
    return DataVersion(
        name=name,
        synthetic="synthetic" in source.get("cdm_source_name", "").lower() or "synthea" in name.lower().split(),
        last_date=last_date,
        vocabulary=source.get("vocabulary_version", ""),
        fingerprint=hashlib.sha256(repr((source, sizes)).encode()).hexdigest()[:16],
        sizes=tuple((table, size) for table, _, size in sizes),
    )


def source_of(warehouse: Warehouse) -> dict[str, str]:
    columns = [column for column in _SOURCE_COLUMNS if column in warehouse.tables.get("cdm_source", {})]
    rows = warehouse.lookup(exp.select(*columns).from_("cdm_source").order_by(*columns).limit(1)) if columns else []
    return {column: str(value) for row in rows for column, value in zip(columns, row, strict=True) if value}


def _sizes(warehouse: Warehouse, tables: list[str]) -> list[int]:
    """On a server a count can be a long scan, so there each has the time limit to itself."""
    counts = [
        exp.select(exp.Count(this=exp.Star())).from_(exp.table_(table, quoted=True), copy=False) for table in tables
    ]
    if warehouse.dialect == "duckdb" and counts:
        counts = [exp.select(*(count.subquery(copy=False) for count in counts), copy=False)]
    return [int(size) for count in counts for size in warehouse.lookup(count)[0]]
