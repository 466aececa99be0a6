"""An aggregate or window call, taken out of the several forms in which it can be written."""

from dataclasses import dataclass
from typing import Literal

from sqlglot import exp

from clues_core.sql.columns.figures import aggregate_of

# extreme: the least or greatest. any: the value of some row. list: all values, which is assumed of an unknown call.
Way = Literal["count", "sum", "mean", "statistic", "extreme", "any", "shift", "rank", "list"]

_WAYS: tuple[tuple[Way, tuple[type[exp.Expr], ...]], ...] = (
    ("count", (exp.Count, exp.CountIf, exp.ApproxDistinct, exp.RegrCount)),
    ("sum", (exp.Sum,)),
    ("mean", (exp.Avg,)),
    ("extreme", (exp.Min, exp.Max, exp.LogicalAnd, exp.LogicalOr)),
    ("any", (exp.AnyValue, exp.First, exp.Last, exp.ArgMax, exp.ArgMin)),
    ("shift", (exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue)),
    ("rank", (exp.RowNumber, exp.Rank, exp.DenseRank, exp.Ntile, exp.PercentRank, exp.CumeDist, exp.Grouping)),
    ("statistic", (exp.Median, exp.Quantile, exp.PercentileCont, exp.PercentileDisc, exp.Mode, exp.ApproxQuantiles)),
)
_STATISTICS = ("Stddev", "Variance", "Corr", "Covar", "Regr", "Skewness", "Kurtosis")
_WRAPPERS = (exp.Window, exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)


@dataclass(frozen=True)
class Call:
    way: Way
    function: exp.Expr
    values: tuple[exp.Expr, ...]  # what can show in its result
    distinct: bool
    condition: exp.Expr | None
    window: exp.Window | None

    @property
    def ordered(self) -> bool:
        """Whether it is a running figure."""
        return bool(self.window and (self.window.args.get("order") or self.window.args.get("alias")))


def call_of(node: exp.Expr) -> Call | None:
    window, condition, sorted_by = None, None, None
    while isinstance(node, _WRAPPERS):
        window = node if isinstance(node, exp.Window) else window
        condition = node.expression.this if isinstance(node, exp.Filter) else condition
        sorted_by = node.expression.expressions[0].this if isinstance(node, exp.WithinGroup) else sorted_by
        node = node.this
    kind = aggregate_of(node) or (type(node) if window else None)
    if kind is None:
        return None
    way: Way = next((way for way, kinds in _WAYS if issubclass(kind, kinds)), "list")
    if kind.__name__.startswith(_STATISTICS) and way == "list":
        way = "statistic"
    if isinstance(node, exp.Anonymous) and node.name.lower() == "histogram":
        way = "list"
    values: list[exp.Expr] = []
    distinct = False
    for value in [sorted_by] if sorted_by and way == "statistic" else node.iter_expressions():
        while isinstance(value, exp.Order | exp.Limit | exp.IgnoreNulls | exp.RespectNulls) and value.this:
            value = value.this
        distinct = distinct or isinstance(value, exp.Distinct)
        values += value.expressions if isinstance(value, exp.Distinct) else [value]
    if isinstance(node, exp.Anonymous):
        values = [value for value in values if not isinstance(value, exp.Identifier)]
    distinct = distinct or isinstance(node, exp.ApproxDistinct | exp.ArrayUniqueAgg)
    return Call(way, node, tuple(values if way == "list" else values[:1]), distinct, condition, window)


def folds(select: exp.Select) -> bool:
    """Whether it makes one row of many."""
    return bool(select.args.get("group")) or any(map(aggregates, select.expressions))


def aggregates(projection: exp.Expr) -> bool:
    """Whether it folds rows together, which a window function does not."""
    for node in projection.walk(prune=lambda node: isinstance(node, exp.Query)):
        if aggregate_of(node):
            while isinstance(node.parent, _WRAPPERS[1:]):
                node = node.parent
            if not (isinstance(node.parent, exp.Window) and node.arg_key == "this"):
                return True
    return False


def may_be_nested(a: exp.Expr, b: exp.Expr) -> bool:
    """Whether one count can be a part of the other. Counts under unrelated or exclusive conditions cannot."""
    left, right = _conditions(a), _conditions(b)
    for one in left - right:
        for other in right - left:
            exclusive = _listed(one) and _listed(other) and not _listed(one) & _listed(other)
            if set(one.find_all(exp.Column)) & set(other.find_all(exp.Column)) and not exclusive:
                return True
    return left <= right or right <= left


def _conditions(count: exp.Expr) -> set[exp.Expr]:
    if (call := call_of(count.unalias())) is None:
        return set()
    found, value = [call.condition], call.values[0] if call.values else None
    if isinstance(value, exp.Case) and len(value.args["ifs"]) == 1 and not value.this:
        value = value.args["ifs"][0]
    if isinstance(value, exp.If):
        found.append(value.this)
    elif isinstance(call.function, exp.CountIf):
        found.append(value)
    tests = [test.unnest() for test in found if test]
    return {part for test in tests for part in (test.flatten() if isinstance(test, exp.And) else [test])}


def _listed(test: exp.Expr) -> set[exp.Expr]:
    values = test.expressions if isinstance(test, exp.In) else [test.expression] if isinstance(test, exp.EQ) else []
    return set(values) if all(isinstance(value, exp.Literal) for value in values) else set()
