"""A tree as text in another dialect, with the meaning that it had in its own."""

from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from clues_core.errors import SqlRefused
from clues_core.sql.catalogue import Schema, homes_of, locate
from clues_core.sql.ctes import mark_recursion
from clues_core.sql.incoming import spell_out
from clues_core.sql.kinds import note_kinds
from clues_core.sql.outgoing import suit
from clues_core.sql.outgoing.clauses import name_steps_apart, quote_reserved
from clues_core.sql.parsing import excerpt
from clues_core.sql.rewriting import Untranslatable


def transpile(tree: exp.Query, schema: Schema, *, dialect: str, target: str, pretty: bool = False) -> str:
    """Changes the tree, and refuses what the target cannot say."""
    refusal = f"The SQL cannot be translated from {dialect} to {target}"
    try:
        if dialect != target:
            mark_recursion(tree, dialect)
            if dialect != "duckdb":
                note_kinds(tree, schema, dialect)
                spell_out(tree, dialect)
                _widen_types(tree, dialect)
            if target != "duckdb":
                if target != "postgres":  # which reads dates and casts as DuckDB does
                    note_kinds(tree, schema, "duckdb")
                tree = suit(tree, target)
                quote_reserved(tree, target)
        locate(tree, schema)
        name_steps_apart(tree, target)
        # Comments are dropped because dialects disagree on where one ends.
        return tree.sql(target, pretty=pretty, comments=False, unsupported_level=ErrorLevel.RAISE)
    except Untranslatable as error:
        raise SqlRefused(f"{refusal}: {error}.") from None
    except (SqlglotError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise SqlRefused(f"{refusal}: {excerpt(str(error), 160)}. Write that part in {target}.") from None


def translated(tree: exp.Query, schema: Schema, target: str, *, pretty: bool = False) -> str:
    """One of the program's own trees, which are DuckDB SQL on bare table names, as the target must be sent it."""
    if target == "duckdb" and not homes_of(schema):
        return tree.sql(target, pretty=pretty)
    return transpile(tree.copy(), schema, dialect="duckdb", target=target, pretty=pretty)


def _widen_types(tree: exp.Query, dialect: str) -> None:
    for kind in tree.find_all(exp.DataType):
        # A bare NUMERIC is exact in PostgreSQL, but keeps three decimals in DuckDB; its FLOAT has seven digits.
        unbounded = kind.is_type("decimal") and dialect in ("postgres", "bigquery", "oracle", "sqlite")
        if not kind.expressions and (unbounded or (kind.is_type("float") and dialect in ("tsql", "sqlite", "oracle"))):
            kind.set("this", exp.DataType.Type.DOUBLE)
