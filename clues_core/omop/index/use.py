"""Counts the patients of each concept that the data records."""

import sqlite3

from clues_core.cohort.compile.trees import sql
from clues_core.cohort.sources import ERAS, HOMES
from clues_core.omop.index.wordings import index_wordings
from clues_core.records import Progress
from clues_core.warehouse import Warehouse


def count_use(into: sqlite3.Connection, warehouse: Warehouse, progress: Progress) -> None:
    """The vocabulary's tables must be in reach of the connection."""
    into.execute("CREATE TABLE use (concept_id INTEGER, home TEXT, patients INTEGER, PRIMARY KEY (concept_id, home))")
    # Without a hierarchy, only its eras show that an ingredient is used.
    tables = [*HOMES.values(), ERAS["drug"]]
    for done, table in enumerate(tables):
        if {table.concept, "person_id"} <= warehouse.tables.get(table.name, {}).keys():
            progress(done, len(tables), f"Counting the patients of each concept in {table.name}")
            query = sql(
                f"SELECT CAST({table.concept} AS BIGINT), '{table.name}', COUNT(DISTINCT person_id) FROM {table.name} "
                f"WHERE {table.concept} <> 0 GROUP BY {table.concept}"
            )
            into.executemany("INSERT INTO use VALUES (?, ?, ?)", warehouse.lookup(query))
    # For ranking only: the patients of the commonest concept at or beneath each one.
    into.execute("CREATE TABLE reach (concept_id INTEGER PRIMARY KEY, patients INTEGER)")
    into.execute(
        "INSERT INTO reach SELECT concept_id, MAX(patients) FROM (SELECT concept_id, patients FROM use UNION ALL "
        "SELECT a.ancestor_concept_id, u.patients FROM use AS u CROSS JOIN concept_ancestor AS a "
        "ON a.descendant_concept_id = u.concept_id) GROUP BY concept_id"
    )
    index_wordings(into, "recorded", "c.concept_id IN (SELECT concept_id FROM reach)", lambda _: None)
