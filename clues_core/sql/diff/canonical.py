"""A form that is equal for queries that differ only in spelling. It is for comparing; the original is what runs."""

from functools import lru_cache

from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from clues_core.sql.catalogue import full_name, homes_of
from clues_core.sql.ctes import mark_recursion
from clues_core.sql.diff.names import rename
from clues_core.sql.diff.spelling import collapse_lists, fold, fold_names, respell
from clues_core.sql.diff.unfolding import unfold_between, unfold_steps
from clues_core.sql.diff.visibility import NotFollowed
from clues_core.sql.parsing import dialect_name, parse
from clues_core.sql.transpile import Schema

Columns = tuple[tuple[str, tuple[str, ...]], ...]

# sqlglot's generator assumes well-formed trees, which its parser does not always give.
UNWRITABLE = (SqlglotError, RecursionError, AttributeError, LookupError, TypeError, ValueError)


def canonical(sql: str, *, dialect: str, schema: Schema | None) -> str:
    """Equal texts mean equal queries. Unequal texts can still be two ways to the same rows."""
    return _canonical(sql, dialect_name(dialect), columns_of(schema))


def columns_of(schema: Schema | None) -> Columns:
    """Each table under its bare name, and under its full one where it has a home."""
    tables = dict(schema or {})
    tables |= {full_name(home): tables[table] for table, home in homes_of(schema).items()}
    return tuple((table, tuple(columns)) for table, columns in tables.items())


def normal_tree(tree: exp.Query, dialect: str, columns: Columns, beside: exp.Query | None = None) -> exp.Query:
    """A new tree in canonical form, or with the author's names where they cannot safely be replaced.

    `beside` another query, it keeps BETWEEN and WITH unless that one does without them.
    """
    light = _lightened(tree, dialect)
    other = beside and _lightened(beside, dialect)
    unfold_steps(light, None if other is None else [inner.this for inner in other.find_all(exp.Subquery)])
    if other is None or (other.find(exp.GTE) and other.find(exp.LTE) and _ranges(other) < _ranges(light)):
        unfold_between(light)
    used = {full_name(table).lower() for table in light.find_all(exp.Table)}
    stored = {
        fold(exp.Identifier(this=table), dialect): [fold(exp.Identifier(this=name), dialect) for name in names]
        for table, names in columns
        if table.lower() in used
    }
    normal = light.copy()
    try:
        rename(normal, stored)
    except (NotFollowed, RecursionError):
        normal = light
    respell(normal, dialect)
    return normal


def _ranges(tree: exp.Query) -> int:
    return len(list(tree.find_all(exp.Between)))


def _lightened(tree: exp.Query, dialect: str) -> exp.Query:
    light = tree.copy()
    mark_recursion(light, dialect)
    collapse_lists(light, dialect)
    fold_names(light, dialect)
    return light


@lru_cache(maxsize=256)
def _canonical(sql: str, dialect: str, columns: Columns) -> str:
    tree = parse(sql, dialect)
    try:
        # Raising matters: what the generator would silently drop could be the difference between two queries.
        return normal_tree(tree, dialect, columns).sql(dialect, comments=False, unsupported_level=ErrorLevel.RAISE)
    except UNWRITABLE:
        return sql.strip()
