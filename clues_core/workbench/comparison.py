"""The diff of two samples, with concept ids named where they can be."""

from sqlglot import exp

from clues_core.errors import SqlRefused
from clues_core.omop.database import Database
from clues_core.records import Change, Diff, Listing
from clues_core.sql.diff import diff
from clues_core.sql.parsing import parse

_UNREADABLE = Change(clause="Query", summary="One of the two is not a readable query, so they are shown as written.")


def compare_sql(left: str, right: str, dialect: str, database: Database | None) -> Diff:
    try:
        ids = concept_ids(parse(left, dialect)) | concept_ids(parse(right, dialect))
    except SqlRefused:
        changes = () if left == right else (_UNREADABLE,)
        return Diff(same=not changes, changes=changes, left=Listing(text=left), right=Listing(text=right))
    if database is None:
        return diff(left, right, dialect=dialect)
    return diff(left, right, dialect=dialect, schema=database.warehouse.tables, names=database.names(ids))


def concept_ids(tree: exp.Query) -> set[int]:
    """Only numbers tested against a concept column, so that an age or a year is never given a concept's name."""
    return {
        int(literal.name)
        for test in tree.find_all(exp.In, exp.EQ, exp.NEQ)
        if any(isinstance(side, exp.Column) and "concept_id" in side.name.lower() for side in test.iter_expressions())
        for literal in test.iter_expressions()
        if isinstance(literal, exp.Literal) and literal.name.isdecimal() and len(literal.name) < 19
    }
