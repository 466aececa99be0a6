"""The one gate for all SQL: a single read-only query on known tables."""

import re
from dataclasses import dataclass
from difflib import get_close_matches

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect

from clues_core.errors import SqlRefused
from clues_core.sql.catalogue import homes_of, is_at_home, locate
from clues_core.sql.ctes import cte_of, mark_recursion
from clues_core.sql.functions import check_function, makes_rows
from clues_core.sql.parsing import TOO_DEEP, dialect_name, excerpt, parse, read
from clues_core.sql.placeholders import Resolve, bind
from clues_core.sql.sqlrender import no_value
from clues_core.sql.transpile import Schema, transpile

__all__ = ["Guarded", "Schema", "guard", "parse"]

_CATALOGUES = frozenset({"information_schema", "sys", "system", "temp", "performance_schema", "mysql", "snowflake"})
# Spark reads csv.`path` as a file.
_FILE_FORMATS = frozenset({"csv", "json", "parquet", "orc", "text", "avro", "delta", "binaryfile", "jdbc", "xml"})
_OHDSI_SCHEMA = r"@(cdm|vocab|vocabulary)_?(database)?_?(schema)?"
_SESSION_WORDS = frozenset(
    {"user", "current_user", "session_user", "current_role", "current_schema", "current_catalog"}
)
_FORBIDDEN: tuple[tuple[tuple[type[exp.Expr], ...], str], ...] = (
    ((exp.Into,), "writes its result with INTO. Remove that clause"),
    ((exp.Lock,), "locks rows. Remove FOR UPDATE or FOR SHARE"),
    ((exp.Placeholder, exp.Parameter, exp.SessionParameter), "has a parameter or variable. Write its value instead"),
    (
        (exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Create, exp.Drop, exp.Alter, exp.Copy, exp.TruncateTable),
        "changes data. Give a query that only reads",
    ),
    (
        (exp.Command, exp.Describe, exp.Show, exp.Summarize, exp.Pragma, exp.Set, exp.Use, exp.QueryTransform),
        "holds a command. Give a query that only reads tables",
    ),
    ((exp.ObjectIdentifier,), "reads the system catalogue through a cast. Remove the cast"),
)
_ANY_FORBIDDEN = tuple(kind for kinds, _ in _FORBIDDEN for kind in kinds)


@dataclass(frozen=True)
class Guarded:
    sql: str  # the exact text to run
    tree: exp.Query  # that text, parsed in the target dialect


def guard(sql: str, schema: Schema, *, dialect: str, target: str, resolve: Resolve | None = None) -> Guarded:
    """The query as it may run on the target, or SqlRefused.

    A table loses its qualifier, and one that has a home in the schema is given its full name.
    """
    dialect, target = dialect_name(dialect), dialect_name(target)
    tree, as_written = read(sql, dialect)
    _check_parameters(tree)
    try:
        bound = resolve is not None and bind(tree, resolve)
        mark_recursion(tree, dialect)
        moved = _drop_qualifiers(tree, schema)
        _check(tree, schema, dialect)
        if dialect == target and as_written and not (bound or moved or locate(tree, schema)):
            return Guarded(sql.removeprefix("\ufeff"), tree)
        pretty = "\n" in sql and (bool(homes_of(schema)) or dialect != target or not as_written)
        text = transpile(tree, schema, dialect=dialect, target=target, pretty=pretty)
    except RecursionError:
        raise SqlRefused(TOO_DEEP) from None
    # What is harmless in one dialect can be written out as something else in another.
    tree, as_written = read(text, target)
    if not as_written:
        raise SqlRefused(f"The SQL would not be one query in {target}. Write it in {target}.")
    mark_recursion(tree, target)
    _check(tree, schema, target)
    return Guarded(text, tree)


def _check_parameters(tree: exp.Query) -> None:
    """SqlRender also fills in '@name' between quotes. Left as it is, that text would match nothing."""
    templated = any(table.db.startswith("@") for table in tree.find_all(exp.Table))
    for node in tree.find_all(exp.Parameter, exp.Literal) if templated else tree.find_all(exp.Parameter):
        if re.fullmatch(r"[A-Za-z]\w*" if isinstance(node, exp.Parameter) else r"%?@\w+%?", node.name):
            raise no_value(node.name)


def _qualifier(table: exp.Table) -> list[str]:
    return [part.name.lower() for part in table.parts[:-1]]


def _drop_qualifiers(tree: exp.Query, schema: Schema) -> bool:
    """Points `cdm.person` at the connected database, and says whether anything changed."""
    known = {name.lower() for name in schema}
    dropped: dict[str, set[str]] = {}
    for table in list(tree.find_all(exp.Table)):
        qualifier, name = _qualifier(table), table.name.lower()
        if not qualifier or name not in known or is_at_home(table, schema):
            continue
        if any(part in _CATALOGUES or part in _FILE_FORMATS or part.startswith("pg_") for part in qualifier):
            continue
        dropped.setdefault(name, set()).add(qualifier[-1])
        # OHDSI's names for the CDM and its vocabulary stand for one database.
        if len({"@" if re.fullmatch(_OHDSI_SCHEMA, part) else part for part in dropped[name]}) > 1:
            raise SqlRefused(
                f"The SQL reads {name} from two schemas, but the database has one such table. Use one schema."
            )
        table.set("catalog", None)
        table.set("db", None)
        while (shadow := cte_of(table)) is not None:
            _rename(shadow, tree, known, spare=table)
    for column in tree.find_all(exp.Column):
        if column.db and column.db.lower() in dropped.get(column.table.lower(), ()):
            column.set("db", None)
            column.set("catalog", None)
    return bool(dropped)


def _rename(cte: exp.CTE, tree: exp.Query, known: set[str], spare: exp.Table) -> None:
    """Without its qualifier, a stored table would be mistaken for the CTE of the same name."""
    taken = known | {identifier.name.lower() for identifier in tree.find_all(exp.Identifier)}
    name = cte.alias.lower()
    while name in taken:
        name += "_cte"
    for table in [table for table in tree.find_all(exp.Table) if table is not spare and cte_of(table) is cte]:
        if not table.alias:
            table.set("alias", exp.TableAlias(this=table.this.copy()))
        table.set("this", exp.to_identifier(name))
    cte.args["alias"].set("this", exp.to_identifier(name))


def _check(tree: exp.Query, schema: Schema, dialect: str) -> None:
    known = {name.lower() for name in schema}
    rules = Dialect.get_or_raise(dialect)
    for node in tree.walk():
        if isinstance(node, exp.Literal | exp.Identifier):
            continue
        if isinstance(node, _ANY_FORBIDDEN):
            raise SqlRefused(f"The SQL {next(reason for kinds, reason in _FORBIDDEN if isinstance(node, kinds))}.")
        if isinstance(node, exp.Func):
            check_function(node)
        elif isinstance(node, exp.Table):
            if not is_at_home(node, schema):
                _check_table(node, known, rules)
        elif isinstance(node, exp.CTE) and not isinstance(node.this, exp.Query | exp.Values):
            raise SqlRefused("A WITH clause changes data or is not a query. Give a query that only reads.")
        elif isinstance(node, exp.Column) and not node.table and node.name.lower() in _SESSION_WORDS:
            names = {alias.alias.lower() for alias in tree.find_all(exp.Alias)}.union(*schema.values())
            if node.name.lower() not in names:
                raise SqlRefused(f"The SQL reads {node.name.lower()}, which is not in the tables. Remove it.")


def _check_table(table: exp.Table, known: set[str], rules: Dialect) -> None:
    qualifier, name = _qualifier(table), table.name.lower()
    if not isinstance(table.this, exp.Identifier):
        if qualifier or table.this is None or not makes_rows(table.this):
            raise SqlRefused(f"The SQL reads from {excerpt(table.sql())}, which is not a table. Name a table.")
    elif table.this.args.get("temporary") or table.this.args.get("global_"):
        raise SqlRefused(
            f"The SQL reads the temporary table #{excerpt(name)}, but does not make it. Paste the whole script."
        )
    elif any(part in _CATALOGUES or part.startswith("pg_") for part in qualifier):
        raise SqlRefused("The SQL reads a system catalogue. Query only the tables of the clinical database.")
    elif name in known and not qualifier:
        return
    elif cte_of(table, fold=lambda identifier: rules.normalize_identifier(identifier.copy()).name) is None:
        near = get_close_matches(name[:80], sorted(known))
        remedy = f"Did you mean {' or '.join(near)}?" if near else f"It has: {excerpt(', '.join(sorted(known)), 300)}."
        raise SqlRefused(f"The database has no table {excerpt('.'.join([*qualifier, name]))}. {remedy}")
