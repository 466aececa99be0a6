"""What kind of value an expression computes, given the kinds of the columns that it reads."""

from collections.abc import Callable, Iterable
from typing import Literal, get_args

from sqlglot import exp

# In rising order: where kinds are mixed, the later one wins, so that nothing that needs masking is lost.
Figure = Literal[
    "constant",
    "flag",  # 0 or 1
    "raw",  # a stored value, or one computed from such values within a row
    "rank",
    "number",
    "ratio",
    "total",  # a count if its values are whole
    "tally",  # a count within one patient
    "count",
    "record",  # singles out a clinical record
    "person",
]
Read = Callable[[exp.Expr], Figure]

COUNTS = ("total", "tally", "count")
_ORDER: tuple[Figure, ...] = get_args(Figure)
_COUNTING = (exp.Count, exp.CountIf, exp.ApproxDistinct, exp.RegrCount)
_PICKING = (
    *(exp.Min, exp.Max, exp.AnyValue, exp.First, exp.Last, exp.ArgMax, exp.ArgMin, exp.Mode),
    *(exp.Median, exp.Quantile, exp.PercentileCont, exp.PercentileDisc),
)
_SHIFTING = (exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue)
_SPREADS = (exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance, exp.VariancePop, exp.Corr, exp.CovarPop)
_WRAPPERS = (exp.Alias, exp.Paren, exp.Cast, exp.Window, exp.Filter, exp.Ordered, exp.Round, exp.Nullif)
# Aggregates that sqlglot does not mark as such.
_NAMED: dict[str, type[exp.Expr]] = {
    "count_star": exp.Count,
    "histogram": exp.Count,
    **dict.fromkeys(("fsum", "kahan_sum", "sumkahan", "total", "product"), exp.Sum),
    **dict.fromkeys(("mean", "favg", "wavg", "weighted_avg", "geomean", "geometric_mean"), exp.Avg),
    **dict.fromkeys(("arbitrary", "first", "last", "arg_max_null", "arg_min_null"), exp.AnyValue),
    **dict.fromkeys(("percentile", "reservoir_quantile", "quantile_cont", "quantile_disc"), exp.Quantile),
    "every": exp.LogicalAnd,
    **dict.fromkeys(("collect_list", "collect_set"), exp.ArrayAgg),
    **dict.fromkeys(("std", "stdev", "stdevp", "var", "varp", "sem", "mad", "entropy", "kurtosis_pop"), exp.Stddev),
    **dict.fromkeys(("json_agg", "jsonb_agg", "json_group_array", "json_group_object"), exp.ArrayAgg),
}


def strongest(figures: Iterable[Figure]) -> Figure:
    return max(figures, key=_ORDER.index, default="constant")


def aggregate_of(node: exp.Expr) -> type[exp.Expr] | None:
    if isinstance(node, exp.Anonymous):
        return _NAMED.get(node.name.lower())
    if isinstance(node, exp.List | exp.JSONArrayAgg):
        return exp.ArrayAgg
    return type(node) if isinstance(node, exp.AggFunc) else None


def figure_of(node: exp.Expr, read: Read) -> Figure:
    """`read` answers for columns, stars and subqueries."""
    if isinstance(node, exp.Column | exp.Query | exp.Star | exp.Columns):
        return read(node)
    if isinstance(node, exp.Literal):
        return "flag" if node.is_number and node.to_py() in (0, 1) else "constant"
    if isinstance(node, exp.Predicate | exp.Connector | exp.Not | exp.Boolean):
        return "flag"
    if isinstance(node, (*_WRAPPERS, *_SHIFTING)):
        return figure_of(node.this, read)
    if isinstance(node, exp.RowNumber | exp.Rank | exp.DenseRank):
        return "rank"
    if isinstance(node, exp.PercentRank | exp.CumeDist):
        return "ratio"
    if isinstance(node, exp.Ntile | exp.Grouping):
        return "raw"
    if isinstance(node, exp.Case | exp.If):
        branches = [branch.args.get("true") for branch in node.args.get("ifs") or [node]]
        branches += [node.args.get("default"), node.args.get("false")]
        return strongest(figure_of(branch, read) for branch in branches if branch is not None)
    if isinstance(node, exp.WithinGroup):
        listing = not isinstance(node.this, _PICKING)
        return figure_of(node.this, read) if listing else _aggregated(exp.Max, figure_of(node.expression, read))
    if isinstance(node, exp.Order):
        return strongest(figure_of(key, read) for key in ([node.this] if node.this else node.expressions))
    return _computed(node, [figure_of(child, read) for child in node.iter_expressions()])


def _computed(node: exp.Expr, parts: list[Figure]) -> Figure:
    inner = strongest(parts)
    if kind := aggregate_of(node):
        return _aggregated(kind, parts[0] if parts and issubclass(kind, _PICKING) else inner)
    name = node.name.lower() if isinstance(node, exp.Anonymous) else ""
    if isinstance(node, exp.Div | exp.IntDiv | exp.SafeDivide) or name in ("divide", "try_divide"):
        divisor = list(node.iter_expressions())[-1]
        # Dividing by a fixed number changes the unit, as from days to years.
        rescaled = parts[-1] in ("constant", "flag") and not divisor.find(exp.Column, exp.AggFunc)
        if rescaled and (inner not in COUNTS or parts[-1] == "flag"):
            return inner
        return "ratio"
    if isinstance(node, exp.Mul) and "ratio" in parts and inner in COUNTS:
        return "total"
    measures_list = isinstance(node, exp.ArraySize | exp.Length | exp.Cardinality)
    if measures_list or name in ("len", "list_count", "list_unique", "list_sum"):
        return "raw" if inner == "raw" else "total"
    return inner


def _aggregated(kind: type[exp.Expr], inner: Figure) -> Figure:
    if issubclass(kind, _COUNTING):
        return "count"
    if issubclass(kind, exp.Sum):
        return "count" if inner in ("flag", "tally", "count") else "ratio" if inner == "ratio" else "total"
    if issubclass(kind, exp.Avg):
        return "ratio" if inner in ("flag", "ratio") else "number"
    if issubclass(kind, _SPREADS):
        return "number"
    if issubclass(kind, _PICKING):
        # The highest row number is the number of rows.
        return "number" if inner in ("raw", "tally") else "count" if inner == "rank" else inner
    return "flag" if issubclass(kind, exp.LogicalAnd | exp.LogicalOr) else strongest((inner, "total"))
