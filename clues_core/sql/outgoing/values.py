"""Numbers, aggregates, truth values and text."""

import re

from sqlglot import exp

from clues_core.sql.kinds import SPARK, TSQL, kind_of
from clues_core.sql.rewriting import Untranslatable, call, form

_NO_TRUTH_VALUES = (*TSQL, "oracle")
_TRUNCATING = (*TSQL, *SPARK, "sqlite")  # CAST(2.7 AS INT) is 2
_WHOLE_DIVISION = (*TSQL, "redshift", "sqlite")
_ORACLE_LIST = 1_000
_TSQL_SPREADS: dict[type[exp.Expr], str] = {
                 exp.Stddev: "STDEV", exp.StddevSamp: "STDEV", exp.StddevPop: "STDEVP", exp.Variance: "VAR",
                 exp.VariancePop: "VARP"}  # fmt: skip


def _portable_aggregate(node: exp.Expr, target: str) -> exp.Expr | None:
    if target not in (*_NO_TRUTH_VALUES, "redshift"):
        return None
    if isinstance(node, exp.CountIf):
        return form("COUNT(CASE WHEN $test THEN 1 END)", test=node.this)
    if isinstance(node, exp.Filter) and isinstance(node.this, exp.Count | exp.Sum | exp.Avg | exp.Min | exp.Max):
        value = _argument(node.this)
        kept = exp.Literal.number(1) if value.is_star else value
        chosen = form("CASE WHEN $test THEN $x END", test=node.expression.this, x=kept)
        chosen.meta["kind"] = kind_of(kept)
        value.replace(chosen)
        return node.this.copy()
    return None


def _argument(aggregate: exp.Expr) -> exp.Expr:
    inner: exp.Expr = aggregate.this or exp.Star()
    aggregate.set("this", inner)
    return inner.expressions[0] if isinstance(inner, exp.Distinct) else inner


def _aggregate(node: exp.Expr, target: str) -> exp.Expr | None:
    if isinstance(node, exp.Avg):
        # The mean of integers is whole on SQL Server and Redshift. That of `days * 1.0` keeps five places on Spark.
        decimal = any(literal.is_number and "." in literal.name for literal in node.find_all(exp.Literal))
        if target in (*TSQL, "redshift", "snowflake") or (target in SPARK and decimal):
            (value := _argument(node)).replace(exp.cast(value, "DOUBLE"))
    elif isinstance(node, exp.Sum) and target in TSQL:
        if kind_of(value := _argument(node)) == "whole":  # the days of a million patients overflow an INT
            value.replace(exp.cast(value, "BIGINT"))
    elif isinstance(node, exp.PercentileCont | exp.PercentileDisc) and node.expression:
        if target in (*SPARK, "oracle"):
            order = exp.Order(expressions=[exp.Ordered(this=node.this, nulls_first=target in SPARK)])
            return exp.WithinGroup(this=type(node)(this=node.expression), expression=order)
    elif type(node) in _TSQL_SPREADS:
        return _spread(node, target)
    return None


def _spread(node: exp.Expr, target: str) -> exp.Expr | None:
    name = _TSQL_SPREADS[type(node)]
    if target in TSQL:
        return call(name, node.this)
    if target == "oracle" and name in ("STDEV", "VAR"):  # its STDDEV of one value is 0
        return call("STDDEV_SAMP" if name == "STDEV" else "VAR_SAMP", node.this)
    if target != "sqlite" or isinstance(node.parent, exp.Window | exp.Filter):
        return None
    squares = form("ABS(SUM($x * $x) - SUM($x) * AVG($x))", x=exp.cast(node.this, "DOUBLE"))
    variance = form("$squares / NULLIF(COUNT($x) - $lost, 0)", squares=squares, x=node.this, lost=int(name[-1] != "P"))
    return exp.Sqrt(this=variance) if name.startswith("STDEV") else variance


def _number(node: exp.Expr, target: str) -> exp.Expr | None:
    if isinstance(node, exp.Div) and not node.args.get("typed"):
        # Spark's and Snowflake's decimals would keep six places.
        node.set("this", exp.cast(node.this.unnest(), "DOUBLE", copy=False))
    elif isinstance(node, exp.IntDiv):
        kinds = {kind_of(node.this), kind_of(node.expression)}
        if target in _WHOLE_DIVISION or (target == "postgres" and node.meta.get("unsure")):
            return exp.Div(this=node.this, expression=node.expression, typed=True)
        if node.meta.get("unsure"):
            raise Untranslatable("a division may or may not be between integers. CAST one side")
        if "real" in kinds:
            return form("CAST($a AS DOUBLE) / $b", a=node.this, b=node.expression)
    elif isinstance(node, exp.Round) and target == "postgres":
        # Its doubles round to the even neighbour, and take no places.
        node.set("this", exp.cast(node.this, "DECIMAL", copy=False))
        return exp.cast(node.copy(), "DOUBLE")
    elif isinstance(node, exp.Trunc) and target in _TRUNCATING and not node.args.get("decimals"):
        return form("CASE WHEN $x < 0 THEN CEIL($x) ELSE FLOOR($x) END", x=node.this)
    elif isinstance(node, exp.Cast) and kind_of(node) == "whole" and target in _TRUNCATING:
        if kind_of(node.this) == "real" and not isinstance(node.this, exp.Floor | exp.Ceil):
            node.set("this", form("ROUND($x, 0)", x=node.this))
    elif isinstance(node, exp.Pow) and target in TSQL:  # it has the type of its base
        node.set("this", exp.cast(node.this, "DOUBLE"))
    elif isinstance(node, exp.Greatest | exp.Least) and node.args.get("ignore_nulls"):
        return _extreme(node) if target in (*_NO_TRUTH_VALUES, "bigquery") else None
    return None


def _extreme(node: exp.Expr) -> exp.Expr:
    """GREATEST of a NULL is NULL on BigQuery and Oracle, and SQL Server has the function only from 2022."""
    beats = "$a >= $b OR $b IS NULL" if isinstance(node, exp.Greatest) else "$a <= $b OR $b IS NULL"
    values, case = [node.this, *node.expressions], exp.Case()
    for place, value in enumerate(values[:-1]):
        tests = [form(beats, a=value, b=other) for other in values[place + 1 :]]
        case = case.when(exp.and_(*tests), value.copy(), copy=False)
    return case.else_(values[-1], copy=False) if len(values) > 1 else node.this


def _truth(node: exp.Expr, target: str) -> exp.Expr | None:
    tests = isinstance(node.unnest(), exp.Predicate | exp.Connector | exp.Not)
    holders = (exp.Alias, exp.Select, exp.Group, exp.Ordered, exp.Cast, exp.Sum, exp.Min, exp.Max, exp.Avg, exp.Window)
    if target in _NO_TRUTH_VALUES and tests and isinstance(node.parent, holders):
        return form("CASE WHEN $test THEN 1 WHEN NOT $test THEN 0 END", test=node.unnest())
    if target == "oracle" and isinstance(node, exp.Boolean):
        return (
            form("1 = $n", n=int(node.this)) if isinstance(node.parent, exp.Where | exp.Join | exp.Connector) else None
        )
    if target == "oracle" and isinstance(node, exp.In) and len(items := node.expressions) > _ORACLE_LIST:
        lists = (items[first : first + _ORACLE_LIST] for first in range(0, len(items), _ORACLE_LIST))
        return exp.paren(exp.or_(*(exp.In(this=node.this.copy(), expressions=part) for part in lists), copy=False))
    return None


def _text(node: exp.Expr, target: str) -> exp.Expr | None:
    if isinstance(node, exp.Escape) and node.expression.name == "\\" and target in (*SPARK, "bigquery"):
        like: exp.Expr = node.this  # the backslash escapes there anyway
        return like
    if isinstance(node, exp.ILike) and target in (*_NO_TRUTH_VALUES, "bigquery"):
        node = exp.Like(**node.args | {side: exp.Lower(this=node.args[side]) for side in ("this", "expression")})
    if isinstance(node, exp.Like):
        return _like(node, target)
    if isinstance(node, exp.RegexpLike) and target == "snowflake" and not node.args.get("full_match"):
        # Its REGEXP_LIKE must match the whole text.
        flags = [*map(exp.Literal.number, (1, 1, 0)), node.args["flag"]] if node.args.get("flag") else []
        return form("$place > 0", place=call("REGEXP_INSTR", node.this, node.expression, *flags))
    if isinstance(node, exp.DPipe) and target in (*TSQL, "bigquery"):
        for side in (node.this, node.expression):
            if kind_of(side) in ("whole", "real", "date"):
                side.replace(exp.cast(side, "TEXT"))
    if isinstance(node, exp.Substring) and target in TSQL and not node.args.get("length"):
        node.set("length", exp.Literal.number(8_000))
    return None


def _like(node: exp.Like, target: str) -> exp.Expr:
    if target in TSQL:
        for part in list(node.expression.find_all(exp.Literal)):
            part.set("this", part.name.replace("[", "[[]"))
    elif target == "sqlite" and node.expression.is_string and not isinstance(node.parent, exp.Escape):
        # Its LIKE ignores case.
        pattern = re.sub(r"([*?[])", r"[\1]", node.expression.name).replace("%", "*").replace("_", "?")
        test = exp.Glob(this=node.this, expression=exp.Literal.string(pattern))
        return exp.Not(this=test) if node.args.get("negate") else test
    return node


RULES = (_portable_aggregate, _truth, _aggregate, _number, _text)
