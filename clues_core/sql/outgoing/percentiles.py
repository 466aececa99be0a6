"""Medians and percentiles from ranks, for engines that lack them as aggregates."""

from collections.abc import Sequence

from sqlglot import exp

from clues_core.sql.kinds import DATED, TSQL, kind_of
from clues_core.sql.rewriting import Untranslatable, form

# Redshift has them, but not beside a COUNT(DISTINCT) or a percentile of another value.
_LACKING = (*TSQL, "bigquery", "sqlite", "redshift", "mysql", "trino")
_RANK = "ROW_NUMBER() OVER (ORDER BY CASE WHEN $x IS NULL THEN 1 ELSE 0 END NULLS FIRST, $x NULLS FIRST)"
# The two rows next to the percentile's place share it by their distances.
_BETWEEN_ROWS = "SUM(CASE WHEN ABS($rank - $place) < 1 THEN CAST($x AS DOUBLE) * (1 - ABS($rank - $place)) END)"
_AT_A_ROW = "MIN(CASE WHEN $rank >= $share * $size THEN $x END)"


def rank_percentiles(tree: exp.Query, target: str) -> None:
    for select in reversed(list(tree.find_all(exp.Select))) if target in _LACKING else ():
        calls = select.find_all(exp.Median, exp.PercentileCont, exp.PercentileDisc, exp.Quantile)
        whole = [call.parent if isinstance(call.parent, exp.WithinGroup) else call for call in calls]
        if own := [c for c in whole if c.parent_select is select and not isinstance(c.parent, exp.Window)]:
            _rank(select, own, target)


def _rank(select: exp.Select, calls: Sequence[exp.Expr], target: str) -> None:
    """The rows move into a subquery that ranks them within their groups."""
    rows = exp.Select(**{key: select.args.pop(key, None) for key in ("from_", "joins", "where")})
    keys = [key.copy() for key in select.args["group"].expressions] if select.args.get("group") else []
    if target == "bigquery":  # which does not partition by floats
        keys = [exp.cast(key, "DECIMAL") if kind_of(key) == "real" else key for key in keys]
    outputs = {item.alias.lower() for item in select.expressions}
    names: dict[exp.Expr, str] = {}

    def passed_up(value: exp.Expr, name: str) -> exp.Expr:
        if value not in names:
            names[value.copy()] = name if name not in names.values() else f"{name}_{len(names)}"
            rows.append("expressions", exp.alias_(value, names[value]))
        column = exp.column(names[value], "ranked")
        column.meta.update(kind=kind_of(value), ranked=True)
        return column

    for call in calls:
        value, share, interpolates = _read(call)
        rank, size = form(_RANK, x=value), form("COUNT($x) OVER ()", x=value)
        for window in (rank, size):
            window.set("partition_by", [key.copy() for key in keys])
        parts = {"x": value, "rank": passed_up(rank, "value_rank"), "size": passed_up(size, "value_count")}
        place = form("1 + $share * ($size - 1)", share=share, size=parts["size"])
        new = form(_BETWEEN_ROWS if interpolates else _AT_A_ROW, share=share, place=place, **parts)
        new.meta["kind"] = "real" if interpolates else kind_of(value)
        call.replace(new)
    for column in list(select.find_all(exp.Column)):
        if column.parent_select is not select or column.meta.get("ranked"):
            continue
        sorts = isinstance(column.parent, exp.Ordered) and column.find_ancestor(exp.Window, exp.Select) is select
        if not column.table and sorts and column.name in select.named_selects:
            continue
        if column.table or column.meta.get("source") or column.name.lower() not in outputs:
            written = exp.column(column.this.copy(), column.args.get("table") or column.meta.get("source") or None)
            written.meta.update(column.meta)
            new = passed_up(written, column.name.lower())
            column.replace(exp.alias_(new, column.this) if column.parent is select else new)
    select.set("from_", exp.From(this=rows.subquery("ranked", copy=False)))


def _read(call: exp.Expr) -> tuple[exp.Expr, exp.Expr, bool]:
    """The value, the share of rows below it, and whether to interpolate."""
    function, value, share = call, call.this, call.args.get("quantile") or call.expression or exp.Literal.number("0.5")
    descending = False
    if isinstance(call, exp.WithinGroup):
        key = call.expression.expressions[0]
        function, value, share, descending = call.this, key.this, call.this.this, bool(key.args.get("desc"))
    interpolates = isinstance(function, exp.Median | exp.PercentileCont)
    odd = descending or isinstance(value, exp.Distinct | exp.Order) or isinstance(call.parent, exp.Filter)
    if odd or not share.is_number or (interpolates and kind_of(value) in (*DATED, "text")):
        raise Untranslatable("this percentile has no form there. Take one plain percentile of a number")
    return value, share, interpolates
