"""How one query differs from another, spelling aside."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import chain

from sqlglot import exp

from clues_core.records import Change, Diff, Listing
from clues_core.sql.diff.canonical import UNWRITABLE, canonical, columns_of, normal_tree
from clues_core.sql.diff.changes import Comparison
from clues_core.sql.diff.listing import listing
from clues_core.sql.diff.spelling import constant_text
from clues_core.sql.diff.wording import Wording
from clues_core.sql.meaning.rewording import meaning_of, reworded
from clues_core.sql.parsing import dialect_name, parse
from clues_core.sql.transpile import Schema

_UNPLACED = Change(clause="SELECT", summary="The queries differ in how they are built. Read the two side by side.")


def diff(
    left: str,
    right: str,
    *,
    dialect: str,
    schema: Schema | None = None,
    names: Mapping[int, str] | None = None,
    left_name: str = "",
) -> Diff:
    """The changes that lead from left to right. `names` names concepts by id, and `left_name` the left query."""
    dialect = dialect_name(dialect)
    trees = [parse(left, dialect), parse(right, dialect)]
    same = canonical(left, dialect=dialect, schema=schema) == canonical(right, dialect=dialect, schema=schema)
    changes: tuple[Change, ...] = ()
    marks: dict[int, bool] = {}
    places: list[set[int]] = []
    meaning = [] if same else meaning_of(trees, schema or {}, names or {}, dialect, left_name)
    if not same:
        # Copies keep this number, which leads from a canonical node back to what the author wrote.
        for origin, node in enumerate(chain(*(tree.walk() for tree in trees))):
            node.meta.update(origin=origin, written=node.key)
        with suppress(*UNWRITABLE):
            changes, places, marks = _compare(trees, dialect, schema, names or {})
        changes = reworded(changes or (_UNPLACED,), places or [set()], meaning)
    return Diff(
        same=same,
        changes=changes,
        meaning=tuple(contrast.text for contrast in meaning),
        left=_listing(left, trees[0], dialect, marks),
        right=_listing(right, trees[1], dialect, marks),
    )


def _compare(
    trees: list[exp.Query], dialect: str, schema: Schema | None, names: Mapping[int, str]
) -> tuple[tuple[Change, ...], list[set[int]], dict[int, bool]]:
    normal = [normal_tree(tree, dialect, columns_of(schema), other) for tree, other in (trees, trees[::-1])]
    comparison = Comparison(Wording(normal, dialect, names), dialect)
    comparison.query(*normal)
    marks = comparison.marks
    for test in chain(*(tree.find_all(exp.In, exp.EQ) for tree in trees)):
        if changed := comparison.values.get(test.meta["origin"]):
            for item in test.iter_expressions():
                if isinstance(item, exp.Literal) and constant_text(item, dialect) in changed:
                    marks[item.meta["origin"]] = True
    return tuple(comparison.changes), comparison.places, marks


def _listing(sql: str, tree: exp.Query, dialect: str, marks: Mapping[int, bool]) -> Listing:
    try:
        return listing(tree, dialect, marks)
    except UNWRITABLE:
        return Listing(text=sql)
