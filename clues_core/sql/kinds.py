"""What kind of value each node of a query is, in the dialect that it was written for."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, Literal

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.qualify import qualify
from sqlglot.schema import MappingSchema

from clues_core.sql.catalogue import Schema

Kind = Literal["whole", "real", "text", "date", "time", "truth"]  # "time" is a date with a time of day
DATED = ("date", "time")
TSQL = ("tsql", "fabric")
SPARK = ("spark", "databricks")
WHOLE_AVERAGES = (*TSQL, "redshift")  # AVG of integers is an integer there

_TYPES: dict[Kind, Any] = {
    "truth": {exp.DataType.Type.BOOLEAN, exp.DataType.Type.BIT},
    "whole": exp.DataType.INTEGER_TYPES,
    "real": exp.DataType.REAL_TYPES,
    "text": exp.DataType.TEXT_TYPES,
    "date": {exp.DataType.Type.DATE},
    "time": exp.DataType.TEMPORAL_TYPES,
}
_DIFFERENCES = (exp.DateDiff, exp.DatetimeDiff, exp.TimestampDiff, exp.TsOrDsDiff)
_TEXTS = (exp.Left, exp.Right, exp.Replace, exp.Reverse, exp.Stuff, exp.National, exp.ToChar)
_AS_THEIR_ARGUMENT = (exp.Floor, exp.Ceil, exp.Round, exp.Trunc, exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue,
                      exp.AddMonths, exp.DateTrunc)  # fmt: skip


def kind_of(node: exp.Expr | None) -> Kind | None:
    """None where it is not known."""
    if isinstance(node, exp.Literal):
        return "text" if node.is_string else "whole" if node.is_int else "real"
    if isinstance(node, exp.Cast):
        return kind_named(node.to)
    if isinstance(node, exp.Paren):
        return kind_of(node.this)
    return node.meta.get("kind") if node else None


def kind_named(type_: exp.DataType | None) -> Kind | None:
    return next((kind for kind, types in _TYPES.items() if type_ and type_.this in types), None)


def note_kinds(tree: exp.Query, schema: Schema, dialect: str) -> None:
    """Leaves `kind` in each node's meta, and in a column's also the `source` that it is read from."""
    # Long lists of ids are passed over.
    nodes = [node for node in tree.walk() if not isinstance(node, exp.Literal | exp.Identifier)]
    for number, node in enumerate(nodes):
        node.meta["twin"] = number
    for twin in _typed(tree, schema, dialect).walk():
        if not isinstance(twin, exp.Literal | exp.Identifier) and "twin" in twin.meta:
            node = nodes[twin.meta["twin"]]
            node.meta["kind"] = kind_named(twin.type)
            if isinstance(twin, exp.Column):
                node.meta["source"] = twin.table.lower()
    for select in tree.find_all(exp.Select):
        aliases = {item.alias.lower(): kind_of(item.this) for item in select.expressions if isinstance(item, exp.Alias)}
        for column in select.find_all(exp.Column):
            if not (column.table or column.meta.get("source") or kind_of(column)) and column.parent_select is select:
                column.meta["kind"] = aliases.get(column.name.lower())


def _typed(tree: exp.Query, schema: Schema, dialect: str) -> exp.Expr:
    used = {table.name.lower() for table in tree.find_all(exp.Table)} & set(schema)
    columns: dict[str, object] = {
        name: {column: _type(kind).copy() for column, kind in schema[name].items()} for name in used
    }
    types, copy = MappingSchema(columns, dialect="duckdb"), tree.copy()
    with suppress(SqlglotError):  # what could not be followed stays unknown
        qualify(copy, schema=types, dialect="duckdb", validate_qualify_columns=False, quote_identifiers=False)
    return annotate_types(copy, schema=types, expression_metadata=_rules(dialect), dialect=dialect)


@cache
def _type(name: str) -> exp.DataType:
    return exp.DataType.build(name, dialect="duckdb", udt=True)


@cache
def _rules(dialect: str) -> dict[Any, Any]:
    """sqlglot's rules, corrected where a translation depends on them."""
    rules = dict(Dialect.get_or_raise(dialect).EXPRESSION_METADATA)

    def corrected(rule: dict[str, Any]) -> Callable[[Any, exp.Expr], exp.Expr]:
        def annotate(annotator: Any, node: exp.Expr) -> exp.Expr:
            if found := _correction(node, dialect):
                node.type = found
            elif "annotator" in rule:
                rule["annotator"](annotator, node)
            else:
                node.type = rule.get("returns", exp.DataType.Type.UNKNOWN)
            return node

        return annotate

    others = (exp.Add, exp.Sub, exp.Avg, exp.Sum, exp.Pow, exp.Extract, exp.Convert, exp.Year, exp.Month, exp.Day)
    for node in (*_DIFFERENCES, *_AS_THEIR_ARGUMENT, *_TEXTS, *others, exp.DateAdd, exp.TsOrDsAdd, exp.Anonymous):
        rules[node] = {"annotator": corrected(rules.get(node, {}))}
    return rules


def _correction(node: exp.Expr, dialect: str) -> exp.DataType | None:
    if isinstance(node, exp.Anonymous):
        truncates = node.name.upper() == "TRUNC" and node.expressions
        return node.expressions[0].type if truncates else None
    if isinstance(node, exp.Convert):
        return node.this if isinstance(node.this, exp.DataType) else None
    if isinstance(node, _TEXTS):
        return _type("TEXT")
    first = kind_named(node.this.type)
    if dialect == "postgres" and isinstance(node, exp.Extract | exp.Floor | exp.Ceil | exp.Round | exp.Sum):
        # These are numeric in PostgreSQL, though their values are whole.
        return _type("DECIMAL") if not isinstance(node, exp.Sum) or node.this.is_type("bigint") else None
    if dialect == "redshift" and node.args.get("date_part"):  # unlike its EXTRACT
        return _type("DOUBLE")
    if isinstance(node, (*_DIFFERENCES, exp.Year, exp.Month, exp.Day, exp.Extract)):
        return _type("INT")
    if isinstance(node, exp.Add | exp.Sub):
        second = kind_named(node.expression.type)
        if first in DATED and second in DATED:
            return _type("INT" if first == second == "date" else "DOUBLE" if dialect == "oracle" else "INTERVAL")
        if first in DATED:
            dated: exp.DataType | None = node.this.type
            return dated
        return _type("TEXT") if "text" in (first, second) and {first, second} <= {"text", None} else None
    if isinstance(node, exp.DateAdd | exp.TsOrDsAdd):
        by_days = node.text("unit").upper() in ("", "DAY", "WEEK", "MONTH", "QUARTER", "YEAR")
        return _type("DATE" if first == "date" and by_days else "TIMESTAMP")
    if isinstance(node, exp.DateTrunc) and dialect in ("duckdb", "postgres", "redshift", *SPARK):
        return _type("TIMESTAMP")
    own = (exp.Avg,) * (dialect in WHOLE_AVERAGES) + (exp.Pow,) * (dialect in TSQL)
    argument: exp.Expr = node.this
    return argument.type if isinstance(node, _AS_THEIR_ARGUMENT + own) else None
