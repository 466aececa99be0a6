"""Which irregular rows a query can meet that the planner did not write, and that therefore mends none."""

import re
from collections.abc import Iterator

from clues_core.cohort.sources import HOMES, PERIODS, Selector
from clues_core.omop.database import Database
from clues_core.omop.irregular_notices import Messy
from clues_core.omop.lab_values import LabValues
from clues_core.records import Notice
from clues_core.sql.checks.keys import relied_on
from clues_core.sql.meaning.concepts import concept_tests
from clues_core.sql.meaning.model import Model

_TABLES = {table.name: table for table in HOMES.values()}
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def irregular_notices(model: Model, database: Database) -> Iterator[Notice]:
    messy, values = database.built(_readers)
    parts = [*model.values(), *(part for pair in model.equal for side in pair for part in side.walk())]
    read = {(part.scan, part.name) for part in parts if part.op == "column" and part.scan}
    tests = [test for test in concept_tests(model) if test.main and test.by == "id" and not test.negated]
    counted = relied_on(model, tuple(_TABLES))
    for scan in model.scans:
        if (table := _TABLES.get(scan.table)) is None or not database.profile.has(table.name, table.concept):
            continue
        ids: set[int] = set()
        for test in (test for test in tests if test.scan is scan and test.column == table.concept):
            ids.update(database.vocabulary.descendants(tuple(test.ids)) if test.descendants else test.ids)
        recorded = tuple(sorted(database.profile.usage(table).pairs.keys() & ids))
        rows = [Selector(table, table.concept, recorded) if ids else Selector(table)]
        if (scan, table.end) in read:
            yield from messy.ends(rows, mended=False)
        if table.name in counted and ids:
            yield from messy.repeats(rows)
        if (scan, "value_as_number") in read and table.name == "measurement" and ids:
            units, operators = ((scan, f"{name}_concept_id") not in read for name in ("unit", "operator"))
            yield from values.as_they_stand(recorded, units=units, operators=operators)
    if any(scan.table == PERIODS.name and name in (PERIODS.start, PERIODS.end) for scan, name in read):
        yield from messy.periods(mended=False, overlaps=True)
    yield from messy.shift(by_calendar=any(_DAY.match(part.name) for part in parts))


def _readers(database: Database) -> tuple[Messy, LabValues]:
    return Messy(database.vocabulary, database.profile), LabValues(database.vocabulary, database.profile)
