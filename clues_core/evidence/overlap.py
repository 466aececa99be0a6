"""How many patients two queries share. The ids are compared in the database and never leave it."""

from collections.abc import Sequence

from sqlglot import exp

from clues_core.cohort.compile.trees import sql
from clues_core.errors import QueryFailed, Refused, Unreachable
from clues_core.records import Sample, Table
from clues_core.records.sql_evidence import Overlap
from clues_core.review.disclosure import WITHHELD, Beside
from clues_core.sql.guard import guard
from clues_core.sql.meaning.members import members_of
from clues_core.sql.parsing import parse
from clues_core.sql.transpile import transpile
from clues_core.warehouse import Warehouse

_COUNTS = (
    "SELECT SUM(in_left * in_right) AS in_both, SUM(in_left) AS in_left, SUM(in_right) AS in_right FROM ("
    "SELECT member, MAX(in_left) AS in_left, MAX(in_right) AS in_right FROM ("
    "SELECT member, 1 AS in_left, 0 AS in_right FROM (:first) AS l UNION ALL "
    "SELECT member, 0 AS in_left, 1 AS in_right FROM (:second) AS r"
    ") AS sides WHERE member IS NOT NULL GROUP BY member) AS members"
)


def obstacle(left: Sample, right: Sample, warehouse: Warehouse) -> str:
    """Why there can be no overlap, as far as that shows without a query."""
    for side, sample in (("left", left), ("right", right)):
        try:
            _members(sample, warehouse)
        except Refused as error:
            return f"The {side} query {error}"
    return ""


def overlap(left: Sample, right: Sample, warehouse: Warehouse, beside: Beside) -> Overlap:
    """The samples hold their true results, against which the derived patients are checked."""
    if reason := obstacle(left, right, warehouse):
        return Overlap(reason=reason)
    (first, a), (second, b) = _members(left, warehouse), _members(right, warehouse)
    tables, dialect = warehouse.tables, warehouse.dialect
    try:
        text = transpile(sql(_COUNTS, first=first, second=second), tables, dialect=dialect, target=dialect)
        guarded = guard(text, tables, dialect=dialect, target=dialect)
        both, in_left, in_right = (int(cell or 0) for cell in warehouse.run(guarded.sql).rows[0])
    except (Refused, QueryFailed):
        # The database's own message could quote a patient's data.
        return Overlap(reason="The database could not compare the two lists of patients.")
    if (in_left, in_right) != (_cell(left, a) or 0, _cell(right, b) or 0):
        return Overlap(reason="The patients derived from the SQL do not add up to its answer, so none are shown.")
    return _masked(both, in_left, in_right, beside)


def cohort_overlap(left: exp.Query, right: exp.Query, warehouse: Warehouse, masks: Sequence[Beside]) -> Overlap:
    """Of two cohort tables."""
    first, second = (sql("SELECT subject_id AS member FROM (:rows) AS stays", rows=rows) for rows in (left, right))
    try:
        both, in_left, in_right = (int(n or 0) for n in warehouse.lookup(sql(_COUNTS, first=first, second=second))[0])
    except QueryFailed:  # its message could quote a patient's data
        raise Unreachable("The database could not compare the patients of the two cohorts.") from None
    return _masked(both, in_left, in_right, *masks)


def _masked(both: int, in_left: int, in_right: int, *masks: Beside) -> Overlap:
    cells = (both, in_left - both, in_right - both)
    counts = (Table(columns=("patients",), rows=((n,),), kinds=("count",)) for n in (*cells, in_left, in_right))
    if any(beside(count).rows != count.rows for count in counts for beside in masks):
        # Beside the two answers, any one cell gives the other two. Even "<5" can: 180 against 176 leaves only 4.
        return Overlap(both=WITHHELD, only_left=WITHHELD, only_right=WITHHELD)
    return Overlap(both=cells[0], only_left=cells[1], only_right=cells[2])


def _members(sample: Sample, warehouse: Warehouse) -> tuple[exp.Query, int]:
    if sample.result is None:
        raise Refused("failed, so it counts nobody.")
    if len(sample.result.rows) != 1:
        raise Refused("does not give one count of patients.")
    return members_of(parse(sample.sql, warehouse.dialect), warehouse.tables)


def _cell(sample: Sample, column: int) -> object:
    return sample.result.rows[0][column] if sample.result and sample.result.rows else None
