"""Arithmetic that stays whole, and functions that share a name but not a meaning."""

from sqlglot import exp

from clues_core.sql.kinds import SPARK, TSQL, WHOLE_AVERAGES, kind_of
from clues_core.sql.rewriting import Untranslatable, form

_SPREADS = {"VAR": exp.Variance, "VARP": exp.VariancePop, "STDEVP": exp.StddevPop}
_UNMATCHED = ("ISNUMERIC", "ISDATE", "PATINDEX")


def _whole(node: exp.Expr, dialect: str) -> exp.Expr | None:
    """7 / 2 is 3 in PostgreSQL and SQL Server. Left to sqlglot it becomes 3.5, or 4."""
    if isinstance(node, exp.Div) and node.args.get("typed"):
        kinds = {kind_of(node.this), kind_of(node.expression)}
        divisor = form("NULLIF($x, 0)", x=node.expression) if node.args.get("safe") else node.expression
        if "real" in kinds:
            return exp.Div(this=node.this, expression=divisor)
        quotient = exp.IntDiv(this=node.this, expression=divisor)
        quotient.meta["unsure"] = kinds != {"whole"}  # DuckDB's // is whole only between integers, so it is right still
        return quotient
    if isinstance(node, exp.Floor | exp.Ceil) and kind_of(node) == "whole":
        return exp.cast(node, "BIGINT")  # DuckDB's FLOOR gives a float, which would then divide as one
    call = node.this if isinstance(node, exp.Window) else node
    if isinstance(call, exp.Avg) and dialect in WHOLE_AVERAGES and not isinstance(node.parent, exp.Window):
        value = call.this.expressions[0] if isinstance(call.this, exp.Distinct) else call.this
        if kind_of(value) is None:
            raise Untranslatable("AVG drops the fraction if its values are integers, which is not known. CAST them")
        return form("CAST(TRUNC($x) AS BIGINT)", x=node) if kind_of(value) == "whole" else None
    if isinstance(node, exp.Pow) and dialect in TSQL and kind_of(node.this) == "whole":
        return form("CAST(TRUNC($x) AS BIGINT)", x=node)
    return None


def _function(node: exp.Expr, dialect: str) -> exp.Expr | None:
    if isinstance(node, exp.Anonymous) and dialect in TSQL:
        name = node.name.upper()
        if name in _UNMATCHED:
            raise Untranslatable(f"{name} has no exact match in other databases. Use LIKE or a comparison")
        return _SPREADS[name](this=node.expressions[0]) if name in _SPREADS else None
    if isinstance(node, exp.Round) and dialect in TSQL and (cut := node.args.pop("truncate", None)):
        scale = form("POWER(10, $n)", n=node.args["decimals"])
        return None if cut.name == "0" else form("TRUNC(ROUND($x * $scale, 9)) / $scale", x=node.this, scale=scale)
    if type(node) is exp.Quantile and dialect in SPARK:  # PERCENTILE interpolates
        return exp.PercentileCont(this=node.this, expression=node.args["quantile"])
    if isinstance(node, exp.Greatest | exp.Least) and (dialect == "oracle" or not node.args.get("ignore_nulls")):
        node.set("ignore_nulls", True)
        missing = exp.or_(*(form("$x IS NULL", x=value) for value in node.iter_expressions()))
        return form("CASE WHEN $missing THEN NULL ELSE $x END", missing=missing, x=node)
    if node.args.get("is_null") and (kind_of(node.this), kind_of(node.expressions[0])) == ("whole", "real"):
        raise Untranslatable("ISNULL cuts its second value to the type of its first. Use COALESCE")
    if isinstance(node, exp.LimitOptions) and node.args.get("percent"):
        raise Untranslatable("TOP with PERCENT rounds otherwise in other databases. Give a number of rows")
    if isinstance(node, exp.Column) and dialect == "oracle" and node.name.upper() == "ROWNUM":
        raise Untranslatable("ROWNUM is Oracle's alone. Use FETCH FIRST or ROW_NUMBER()")
    return None


RULES = (_whole, _function)
