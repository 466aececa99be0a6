"""Turns EXISTS and IN into joins where the engine takes no subquery.

Snowflake, BigQuery and Redshift are sure to take one only as a plain condition of WHERE, and SQL Server takes none
inside an aggregate or a GROUP BY.
"""

from itertools import count

from sqlglot import exp

from clues_core.sql.ctes import sources_of
from clues_core.sql.kinds import TSQL
from clues_core.sql.rewriting import form

_WHERE_ONLY = ("snowflake", "bigquery", "redshift")


def join_subqueries(tree: exp.Query, target: str) -> None:
    """Outer queries first, so that what is nested then refers to one level only."""
    numbers, pending = count(1), list[exp.Expr]([tree] if target in (*_WHERE_ONLY, *TSQL) else [])
    while pending:
        node = pending.pop()
        if isinstance(node, exp.Select) and node.args.get("from_"):
            joined: dict[exp.Expr, exp.Expr] = {}
            own = node.walk(prune=lambda inner, top=node: inner is not top and isinstance(inner, exp.Query))  # type: ignore[misc]
            for test in [test for test in own if is_misplaced(test, target) and _can_join(test, node)]:
                if test not in joined:
                    joined[test.copy()] = _join(test, node, f"matched_{next(numbers)}")
                test.replace(joined[test].copy())
        pending += node.iter_expressions()


def is_misplaced(test: exp.Expr, target: str) -> bool:
    if (query := _query_of(test)) is None:
        return False
    if target in TSQL:
        holder = test.find_ancestor(exp.AggFunc, exp.Group, exp.Select)
        return not isinstance(holder, exp.Select) or test in _keys(holder)
    if target not in _WHERE_ONLY:
        return False
    holder = test.parent
    for passed in (exp.Paren | exp.Not, exp.Paren | exp.And):
        while holder and isinstance(holder, passed):
            holder = holder.parent
    outer = _outer_columns(query)
    if not outer:
        return target == "snowflake" and not isinstance(test.find_ancestor(exp.Where, exp.Select), exp.Where)
    return not isinstance(holder, exp.Where) or any(c.parent_select is not query for c in outer)


def _query_of(test: exp.Expr) -> exp.Expr | None:
    query = test.this if isinstance(test, exp.Exists) else test.args.get("query") if isinstance(test, exp.In) else None
    return query.unnest() if query else None


def _keys(select: exp.Select) -> list[exp.Expr]:
    return list(group.find_all(exp.Exists, exp.In)) if (group := select.args.get("group")) else []


def _source(column: exp.Column) -> str:
    return str(column.table or column.meta.get("source", "")).lower()


def _outer_columns(query: exp.Expr) -> list[exp.Column]:
    def is_outer(column: exp.Column) -> bool:
        node: exp.Expr | None = column
        while node is not None and node is not query.parent:
            if isinstance(node, exp.Select) and _source(column) in _names(node):
                return False
            node = node.parent
        return bool(_source(column))

    return [column for column in query.find_all(exp.Column) if is_outer(column)]


def _names(select: exp.Select) -> set[str]:
    return {source.alias_or_name.lower() for source in sources_of(select)}


def _can_join(test: exp.Expr, select: exp.Select) -> bool:
    query = _query_of(test)
    assert query
    place = test.find_ancestor(exp.AggFunc, exp.Where, exp.Join, exp.Group, exp.Select)
    grouped = select.args.get("group") or any(a.parent_select is select for a in select.find_all(exp.AggFunc))
    if isinstance(place, exp.Join) or (place is select and grouped and test not in _keys(select)):
        return False
    if any(isinstance(item, exp.Star) for item in select.expressions):
        return False
    outer = _outer_columns(query)
    if isinstance(test, exp.In):
        # IN can be unknown where the join is false, which is the same only to a condition that is not negated.
        holder = test.parent
        while isinstance(holder, exp.Paren | exp.Connector):
            holder = holder.parent
        return not outer and isinstance(holder, exp.If | exp.Where) and len(query.named_selects) == 1  # type: ignore[attr-defined]
    plain = {key for key, value in query.args.items() if value} <= {"expressions", "from_", "joins", "where"}
    plain = plain and isinstance(query, exp.Select) and not any(item.find(exp.AggFunc) for item in query.expressions)
    tested = set(map(id, where.walk())) if (where := query.args.get("where")) else set()
    return bool(plain and outer) and all(id(c) in tested and _source(c) in _names(select) for c in outer)


def _join(test: exp.Expr, select: exp.Select, name: str) -> exp.Expr:
    """Adds a join that repeats no row, and returns the condition that stands for the test."""
    query = _query_of(test.copy())
    assert isinstance(query, exp.Query)
    pairs: list[tuple[exp.Expr, exp.Expr, bool]]
    if isinstance(test, exp.In):
        listed = exp.column(query.named_selects[0], "listed")
        matches, pairs = exp.Select().from_(query.subquery("listed")), [(listed, test.this, False)]
    else:
        assert isinstance(query, exp.Select)
        matches, pairs = query, _by_keys(query) or _by_values(query, select)
    keys = [exp.alias_(inner, f"key_{number}") for number, (inner, _, _) in enumerate(pairs)]
    matches.set("expressions", [*keys, exp.alias_(exp.Literal.number(1), "is_matched")])
    ties = [
        form(
            "$a = $b OR ($a IS NULL AND $b IS NULL)" if nullable else "$a = $b", a=exp.column(key.alias, name), b=outer
        )
        for key, (_, outer, nullable) in zip(keys, pairs, strict=True)
    ]
    select.append("joins", exp.Join(this=matches.distinct().subquery(name), side="LEFT", on=exp.and_(*ties)))
    return exp.paren(form("$found IS NOT NULL", found=exp.column("is_matched", name)))


def _conditions(query: exp.Select) -> list[exp.Expr]:
    test = query.args["where"].this.unnest()
    return list(test.flatten()) if isinstance(test, exp.And) else [test]


def _by_keys(query: exp.Select) -> list[tuple[exp.Expr, exp.Expr, bool]]:
    """Where equalities alone tie the subquery to its row, they become the join's keys."""
    outer, pairs, rest = {id(column) for column in _outer_columns(query)}, [], []
    for test in _conditions(query):
        sides = sorted(test.iter_expressions(), key=lambda side: id(side) in outer)
        if isinstance(test, exp.EQ) and id(sides[1]) in outer and outer.isdisjoint(map(id, sides[0].walk())):
            pairs.append((sides[0], sides[1], False))
        else:
            rest.append(test)
    if len(pairs) != len(outer):
        return []
    query.set("where", exp.Where(this=exp.and_(*rest)) if rest else None)
    return pairs


def _by_values(query: exp.Select, select: exp.Select) -> list[tuple[exp.Expr, exp.Expr, bool]]:
    """Otherwise it is joined to each distinct set of the values that it takes from outside."""
    equated = [id(side) for test in _conditions(query) if isinstance(test, exp.EQ) for side in test.iter_expressions()]
    taken: dict[exp.Expr, exp.Expr] = {}
    filled = set()
    for column in _outer_columns(query):
        outer = exp.column(column.name, column.table or _source(column))
        inner = taken.setdefault(outer, exp.column(f"given_{len(taken)}", "given"))
        inner.meta.update(column.meta, source="given")
        filled |= {outer} if id(column) in equated else set()
        column.replace(inner.copy())
    joins = [join.copy() for join in select.args.get("joins") or () if not join.this.alias.startswith("matched_")]
    given = exp.Select(from_=select.args["from_"].copy(), joins=joins)
    given = given.select(*(exp.alias_(outer, inner.name) for outer, inner in taken.items())).distinct()
    query.append("joins", exp.Join(this=given.subquery("given"), kind="CROSS"))
    return [(inner, outer, outer not in filled) for outer, inner in taken.items()]
