"""Copies the vocabulary out of the warehouse, a page at a time."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from clues_core.cohort.compile.trees import Tree, among, sql, where
from clues_core.omop.index.wordings import USABLE, index_wordings
from clues_core.records import Progress
from clues_core.sql.families import IN_FORCE
from clues_core.warehouse import Warehouse
from clues_core.warehouse.protocol import Row

MAPS = ("Maps to", "Concept replaced by")
BRAND_OF = ("Brand name of", "Tradename of")  # from a brand, to its ingredients and products
HAS_BRAND = ("Has brand name", "Has tradename")
CLASS_LINKS = ("SNOMED - ATC eq", "VA Class to ATC eq", "NDFRT to ATC eq")
_PAGE = 100_000  # rows
_STRIDE = 2_000  # ids that stay on one page
# A brand or an old class name is no standard concept, but a question may use it.
_NAMEABLE = (
    f"{USABLE} OR c.domain_id = 'Drug' AND LENGTH(c.concept_name) <= 50 "
    "AND (c.concept_class_id = 'Brand Name' OR c.concept_id IN (SELECT concept_id_1 FROM concept_relationship))"
)


@dataclass(frozen=True)
class _Copy:
    table: str
    numbers: tuple[str, ...]  # pages are ranges of the first
    texts: tuple[str, ...]
    key: str
    indexes: tuple[str, ...]


_COPIES = (
    _Copy(
        "concept",
        ("concept_id",),
        ("concept_name", "domain_id", "vocabulary_id", "concept_code", "concept_class_id", "standard_concept"),
        "concept_id",
        ("(vocabulary_id, UPPER(concept_code))", "(concept_class_id) WHERE concept_class_id = 'Ingredient'"),
    ),
    _Copy(
        "concept_ancestor",
        ("descendant_concept_id", "ancestor_concept_id"),
        (),
        "descendant_concept_id, ancestor_concept_id",
        ("(ancestor_concept_id)",),
    ),
    _Copy(
        "concept_relationship",
        ("concept_id_1", "concept_id_2"),
        ("relationship_id",),
        "concept_id_1, concept_id_2, relationship_id",
        ("(concept_id_2)",),
    ),
    _Copy("concept_synonym", ("concept_id",), ("concept_synonym_name",), "concept_id, concept_synonym_name", ()),
)


def sizes_of(warehouse: Warehouse) -> tuple[Row, ...]:
    """Each table's name and rows."""
    copies = (copy for copy in _COPIES if _present(warehouse, copy))
    return tuple((copy.table, warehouse.lookup(sql(f"SELECT COUNT(*) FROM {copy.table}"))[0][0]) for copy in copies)


def checksum(warehouse: Warehouse) -> tuple[Row, ...]:
    """Each table's name, rows and content. Of a large table's texts, only the lengths are seen."""
    found = []
    for copy in _COPIES:
        if not (present := _present(warehouse, copy)):
            continue
        # The product sees two links that swap their ends. Remainders keep every sum within 64 bits.
        product = " * ".join(f"(CAST({column} AS BIGINT) % 46337 + 1)" for column in copy.numbers)
        weight = f"(CAST({copy.numbers[0]} AS BIGINT) % 251 + 1)"
        texts = (f"SUM(LENGTH(CAST({column} AS TEXT)) * {weight})" for column in copy.texts if column in present)
        size, *sums = warehouse.lookup(_select(warehouse, copy, ", ".join(["COUNT(*)", f"SUM({product})", *texts])))[0]
        whole = sorted(repr(row) for page in _pages(warehouse, copy, size) for row in page) if size <= _PAGE else ()
        found.append((copy.table, size, [int(figure or 0) for figure in sums], whole))
    return tuple(found)


def copy_vocabulary(into: sqlite3.Connection, warehouse: Warehouse, sums: tuple[Row, ...], progress: Progress) -> None:
    sizes = {row[0]: row[1] for row in sums}
    # Reading the names takes about as long as copying the rows.
    done, rows = 0, sum(sizes.values())
    for copy in _COPIES:
        columns = [f"{name} INTEGER" for name in copy.numbers] + [f"{name} TEXT" for name in copy.texts]
        plain = "" if copy.table == "concept" else " WITHOUT ROWID"
        into.execute(f"CREATE TABLE {copy.table} ({', '.join(columns)}, PRIMARY KEY ({copy.key})){plain}")
        progress(done, 2 * rows, f"Reading {copy.table}")
        for page in _pages(warehouse, copy, sizes[copy.table]) if sizes.get(copy.table) else ():
            into.executemany(f"INSERT OR IGNORE INTO {copy.table} VALUES ({', '.join('?' * len(columns))})", page)
            progress(done := done + len(page), 2 * rows, f"Reading {copy.table}")
        for number, index in enumerate(copy.indexes):
            into.execute(f"CREATE INDEX {copy.table}_{number} ON {copy.table} {index}")
    names = sizes.get("concept", 0) + sizes.get("concept_synonym", 0)
    index_wordings(into, "all", _NAMEABLE, lambda n: progress(rows + n * rows // names, 2 * rows, "Indexing the names"))
    into.execute("CREATE VIRTUAL TABLE temp.words USING fts5vocab(main, all_text, row)")
    into.execute("CREATE TABLE word (word TEXT PRIMARY KEY) WITHOUT ROWID")
    into.execute("INSERT INTO word SELECT term FROM temp.words WHERE term NOT GLOB '*[0-9_]*'")


def _present(warehouse: Warehouse, copy: _Copy) -> list[str]:
    columns = warehouse.tables.get(copy.table, {})
    found = [name for name in (*copy.numbers, *copy.texts) if name in columns]
    return found if set(copy.key.split(", ")) <= set(found) else []


def _select(warehouse: Warehouse, copy: _Copy, columns: str) -> Tree:
    query = sql(f"SELECT {columns} FROM {copy.table} WHERE {copy.numbers[0]} IS NOT NULL")
    if copy.table != "concept_relationship":
        return query
    kinds = among(sql("relationship_id"), (*MAPS, "Maps to value", *BRAND_OF, *HAS_BRAND, *CLASS_LINKS))
    in_force = sql(IN_FORCE) if "invalid_reason" in warehouse.tables[copy.table] else None
    return where(query, sql("concept_id_1 <> concept_id_2"), kinds, in_force)


def _pages(warehouse: Warehouse, copy: _Copy, size: int) -> Iterator[list[Row]]:
    present, key = _present(warehouse, copy), copy.numbers[0]
    numbers = (f"CAST({name} AS BIGINT) AS {name}" for name in copy.numbers)  # some exports hold ids as decimals
    listed = ", ".join([*numbers, *(name if name in present else f"NULL AS {name}" for name in copy.texts)])
    select = partial(_select, warehouse, copy)
    if size <= _PAGE:
        yield warehouse.lookup(select(listed))
        return
    strides = warehouse.lookup(select(f"MIN({key}), MAX({key}), COUNT(*)").group_by(f"FLOOR({key} / {_STRIDE})"))
    page: list[Row] = []
    for place, stride in enumerate(sorted(strides), 1):
        page.append(stride)
        if place == len(strides) or sum(count for *_, count in page) >= _PAGE:
            span = sql(f"{key} BETWEEN :low AND :high", low=int(page[0][0]), high=int(page[-1][1]))
            yield warehouse.lookup(where(select(listed), span).order_by(*copy.numbers))
            page = []
