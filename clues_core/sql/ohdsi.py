"""One of the program's own trees in OHDSI SQL: the part of SQL Server's dialect that SqlRender translates."""

import re
from datetime import date

from sqlglot import exp

from clues_core.errors import SqlRefused
from clues_core.sql.catalogue import Catalogue, Schema
from clues_core.sql.parsing import excerpt, parse
from clues_core.sql.rewriting import call
from clues_core.sql.transpile import transpile

_VOCABULARY = ("concept", "vocabulary", "relationship", "domain", "drug_strength", "source_to_concept_map")
_MARKUP = re.compile(r"[@{}]")


def ohdsi_sql(tree: exp.Query, schema: Schema) -> str:
    """With the parameters `cdm_database_schema` and `vocabulary_database_schema`."""
    if text := next((one.name for one in tree.find_all(exp.Literal) if _MARKUP.search(one.name)), None):
        raise SqlRefused(f"SqlRender would take the text “{excerpt(text)}” for its own markup. Export plain SQL.")
    homes = {name: exp.table_(name, db=_home_of(name)) for name in schema}
    tables = Catalogue({name: dict(columns) for name, columns in schema.items()}, homes)
    written = parse(transpile(tree.copy(), tables, dialect="duckdb", target="tsql"), "tsql")
    stored = {*schema, *(column for columns in schema.values() for column in columns)}
    for name in (one for one in written.find_all(exp.Identifier) if one.quoted):  # SqlRender translates no quotes
        name.set("quoted", False)
        name.set("this", name.name + "_" * (name.name not in stored))
    for node in reversed(list(written.dfs())):
        if (plain := _plain(node)) is not None:
            node.replace(plain)
    return re.sub(r"\b(?=(?:cdm|vocabulary)_database_schema\.)", "@", written.sql("tsql", pretty=True))


def _home_of(table: str) -> str:
    return f"{'vocabulary' if table.startswith(_VOCABULARY) else 'cdm'}_database_schema"


def _plain(node: exp.Expr) -> exp.Expr | None:
    if isinstance(node, exp.TimeStrToTime | exp.TsOrDsToDate):  # casts that sqlglot implies inside date functions
        return node.unnest_operands()[0] if not node.this.is_string else _day(node.this.name)
    # SqlRender reads a text that is cast to a date as yyyymmdd.
    if isinstance(node, exp.Cast) and node.this.is_string and node.to.is_type(*exp.DataType.TEMPORAL_TYPES):
        return _day(node.this.name)
    if isinstance(node, exp.Greatest | exp.Least):
        return _extreme(node)
    return None


def _day(text: str) -> exp.Expr:
    day = date.fromisoformat(text[:10])
    return call("DATEFROMPARTS", *map(exp.Literal.number, (day.year, day.month, day.day)))


def _extreme(node: exp.Greatest | exp.Least) -> exp.Expr:
    """As a CASE, since SQL Server had neither function before 2022. Nulls are passed over, as in DuckDB."""
    beats, values = exp.GTE if isinstance(node, exp.Greatest) else exp.LTE, [node.this, *node.expressions]
    case = exp.Case()
    for at, value in enumerate(values[:-1], 1):
        tests = (
            exp.or_(beats(this=value.copy(), expression=other.copy()), other.is_(exp.null())) for other in values[at:]
        )
        case = case.when(exp.and_(value.is_(exp.null()).not_(), *tests), value)
    return case.else_(values[-1])
