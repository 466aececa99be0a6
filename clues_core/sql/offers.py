"""SQL to copy into an engine that it has not run on. What is not known to be valid there is refused."""

import sqlite3
from contextlib import closing
from itertools import pairwise

from sqlglot import Dialect, exp
from sqlglot.tokens import TokenType

from clues_core.errors import SqlRefused
from clues_core.sql.catalogue import Schema
from clues_core.sql.kinds import note_kinds
from clues_core.sql.outgoing.subqueries import is_misplaced
from clues_core.sql.parsing import excerpt, parse
from clues_core.sql.proposal import TITLES
from clues_core.sql.transpile import transpile

OFFERED = tuple(dialect for dialect in TITLES if dialect not in ("mysql", "trino"))

_EVERYWHERE = """ABS AVG CAST COALESCE COUNT CUME_DIST DENSE_RANK EXP FIRST_VALUE FLOOR LAG LAST_VALUE LEAD LOWER
    LTRIM MAX MIN NTILE NULLIF PERCENT_RANK POWER RANK REPLACE ROUND ROW_NUMBER RTRIM SIGN SQRT SUM TRIM UPPER"""
_STANDARD = "CEIL EXTRACT GREATEST LEAST LENGTH LN MOD STDDEV STDDEV_POP STDDEV_SAMP TRUNC VAR_POP VAR_SAMP VARIANCE"
_PERCENTILES = "PERCENTILE_CONT PERCENTILE_DISC"
_SPARK = f"""{_STANDARD} {_PERCENTILES} BOOL_AND BOOL_OR CONCAT CORR COUNT_IF DATE_ADD DATE_FORMAT DATE_TRUNC
    DATEDIFF DAY IF LAST_DAY LEFT MAKE_DATE MAX_BY MEDIAN MIN_BY MONTH QUARTER RIGHT SUBSTRING TIMESTAMPDIFF TO_DATE
    TRY_CAST YEAR"""
# sqlglot passes on a function that it has no translation for, so only those in the engine's manual are let through.
_FUNCTIONS = {
    "tsql": """CEILING CHARINDEX CONCAT CONVERT COUNT_BIG DATEADD DATEDIFF DATEFROMPARTS DATEPART DAY EOMONTH FORMAT
        GETDATE IIF LEFT LEN LOG MONTH RIGHT STDEV STDEVP SUBSTRING TRY_CAST VAR VARP YEAR""",
    "postgres": f"""{_STANDARD} {_PERCENTILES} AGE BOOL_AND BOOL_OR CONCAT CORR DATE_TRUNC DIV GENERATE_SERIES LEFT
        MAKE_DATE POSITION RIGHT STRING_AGG SUBSTRING TO_CHAR TO_DATE""",
    "redshift": f"""{_STANDARD} BOOL_AND BOOL_OR DATE_TRUNC DATEADD DATEDIFF GETDATE LAST_DAY LEFT POSITION RIGHT
        SUBSTRING TO_CHAR TO_DATE""",
    "snowflake": f"""{_STANDARD} {_PERCENTILES} BOOLAND_AGG BOOLOR_AGG CHARINDEX CONCAT CORR COUNT_IF
        DATE_FROM_PARTS DATE_PART DATE_TRUNC DATEADD DATEDIFF DAY GREATEST_IGNORE_NULLS IFF LAST_DAY
        LEAST_IGNORE_NULLS LEFT MAX_BY MEDIAN MIN_BY MONTH QUARTER REGEXP_INSTR RIGHT SUBSTRING TO_CHAR TO_DATE
        YEAR""",
    "bigquery": f"""{_STANDARD} CONCAT CORR COUNTIF DATE DATE_ADD DATE_DIFF DATE_TRUNC DATETIME_ADD DATETIME_DIFF
        DIV FORMAT_DATE IF LAST_DAY LEFT LOGICAL_AND LOGICAL_OR MAX_BY MIN_BY REGEXP_CONTAINS RIGHT SAFE_CAST STRUCT
        SUBSTRING UNNEST""",
    "oracle": f"{_STANDARD} {_PERCENTILES} ADD_MONTHS CORR INSTR LAST_DAY MEDIAN REGEXP_LIKE SUBSTR TO_CHAR TO_DATE",
    "spark": _SPARK,
    "databricks": _SPARK,
}
_SYNTAX = (exp.Lambda, exp.Bracket, exp.Pivot, exp.Lateral, exp.Columns)


def offered(sql: str, schema: Schema, *, dialect: str, target: str) -> str:
    tree = parse(sql, dialect)
    if target == "sqlite":  # which has no schemas
        for table in tree.find_all(exp.Table):
            table.set("db", None)
            table.set("catalog", None)
    text = transpile(tree, schema, dialect=dialect, target=target, pretty=True)
    if lacking := _sqlite_objection(text, schema) if target == "sqlite" else _objection(text, schema, target):
        title = TITLES.get(target, target)
        raise SqlRefused(f"This query is not offered for {title}: {lacking}. Copy it as it was approved, and adapt it.")
    return text


def _sqlite_objection(text: str, schema: Schema) -> str:
    """SQLite is at hand, so it is asked. EXPLAIN runs nothing."""
    with closing(sqlite3.connect(":memory:")) as empty:
        for table, columns in schema.items():
            empty.execute(f"CREATE TABLE {table} ({', '.join(f'[{column}]' for column in columns)})")
        try:
            empty.execute(f"EXPLAIN {text}")
        except sqlite3.Error as error:
            return f"SQLite says '{excerpt(str(error), 120)}'"
    return ""


def _objection(text: str, schema: Schema, target: str) -> str:
    if target == "duckdb":
        return ""
    tree, rules = parse(text, target), Dialect.get_or_raise(target)
    known = set(f"{_EVERYWHERE} {_FUNCTIONS.get(target, '')}".split())
    steps = {alias.name.upper() for alias in tree.find_all(exp.TableAlias)}
    callable_ = {*rules.parser_class.FUNCTIONS, *rules.parser_class.FUNCTION_PARSERS} - {
        "AND",
        "OR",
        "EXISTS",
        "CASE",
        "LIKE",
    }
    for token, following in pairwise(rules.tokenize(text)):
        name = token.text.upper()
        called = following.token_type == TokenType.L_PAREN and following.start == token.end + 1
        is_name = token.token_type == TokenType.VAR or name in callable_
        if called and is_name and name not in known | steps:
            return f"it needs the function {excerpt(name)}, which is not known to work there"
    note_kinds(tree, schema, target)
    for node in tree.walk():
        if is_misplaced(node, target):
            return "it has a subquery in a place where the engine may not take one"
        if isinstance(node, _SYNTAX) or (isinstance(node, exp.Join) and node.method == "ASOF"):
            return f"its {node.key} is not known to work there"
        if isinstance(node, exp.Array) and not isinstance(node.parent, exp.Unnest):
            return "its list is not known to work there"
        if isinstance(node, exp.With) and node.recursive and target in ("oracle", "spark"):
            return "its recursive step is not known to work there"
    return ""
