"""The clauses and names of a query, where the target's grammar is narrower."""

from sqlglot import Dialect, exp
from sqlglot.transforms import move_ctes_to_top_level

from clues_core.sql.ctes import cte_of, sources_of
from clues_core.sql.kinds import SPARK, TSQL
from clues_core.sql.rewriting import Untranslatable

_STRICT = (*TSQL, "oracle", "sqlite", "bigquery", "redshift", "snowflake", "mysql", "trino")
_NO_ALIASES_IN_SCOPE = (*TSQL, "oracle", "bigquery", "trino")
# The reserved words that a query might use as names. sqlglot has those of the other engines.
_RESERVED = {
    "tsql": """backup break browse bulk check close compute contains continue current cursor database default deny
        distributed double dump end escape exit external file fill function identity index key label load national of
        off offsets open option order over percent pivot plan precision primary print proc procedure public read
        references restore return rowcount rule save schema statistics table top tran transaction trigger use user
        values view""",
    "oracle": """access audit check cluster column comment current date decimal default end exclusive file float
        identified immediate increment index initial integer level lock long minus mode modify number of offline online
        option order prior public raw resource row rowid rownum rows session share size start successful synonym table
        trigger uid user validate values view""",
    "snowflake": """account check column connect connection current database following increment issue minus of order
        organization qualify regexp row rows sample schema start table trigger values view""",
    "sqlite": "add check collate commit default escape index order primary references table transaction values",
}


def suit_clauses(tree: exp.Query, target: str) -> exp.Query:
    if target in _STRICT:
        for select in list(tree.find_all(exp.Select)):
            _spell_out_names(select, target)
    if target in ("oracle", "sqlite"):
        for values in list(tree.find_all(exp.Values)):
            values.replace(_as_union(values))
    if target == "oracle":
        name_steps_apart(tree, "tsql")
        move_ctes_to_top_level(tree)
    if target in TSQL:
        tree = _suit_orders(tree)
    if Dialect.get_or_raise(target).generator_class.NULL_ORDERING_SUPPORTED is None:
        _order_by_name(tree)
    for window in tree.find_all(exp.Window) if target in ("bigquery", *TSQL) else ():
        _order_nulls(window)
    return tree


def quote_reserved(tree: exp.Query, target: str) -> None:
    words = _RESERVED.get(target, "").split()
    for name in tree.find_all(exp.Identifier) if words else ():
        if name.name.lower() in words or (target == "oracle" and name.name.startswith("_")):
            name.set("quoted", True)


def _spell_out_names(select: exp.Select, target: str) -> None:
    """Writes out what a position, GROUP BY ALL or the name of an output stands for."""
    items, group = select.expressions, select.args.get("group")
    aliases = {item.alias.lower(): item for item in items if isinstance(item, exp.Alias)}
    ranked = select.find(exp.Median, exp.PercentileCont, exp.PercentileDisc, exp.Quantile)
    if target not in _NO_ALIASES_IN_SCOPE and not ranked:
        aliases = {}
    for column in [c for c in select.find_all(exp.Column, bfs=False) if c.parent_select is select and not c.table]:
        item = aliases.get(column.name.lower())
        clause = column.find_ancestor(exp.Alias, exp.Group, exp.Order, exp.Select)
        ordering = isinstance(clause, exp.Order) and clause.parent is select
        if target == "bigquery" and isinstance(clause, exp.Group) and not ranked:
            continue  # it matches GROUP BY to SELECT by name better than by expression
        if item and clause is not item and not ordering and not column.meta.get("source"):
            value = item.this.copy()
            column.replace(exp.paren(value) if isinstance(value, exp.Binary) and column.parent is not group else value)
    if group and not select.is_star and (aliases or target in (*TSQL, "oracle", "sqlite") or ranked):
        keys = [items[key.to_py() - 1].unalias() if key.is_int else key for key in group.expressions]
        if group.args.pop("all", None):
            keys = [item.unalias() for item in items if not item.find(exp.AggFunc, exp.Window)]
        varying = [key.copy() for key in keys if key.find(exp.Column)]
        if keys and not varying:
            raise Untranslatable("it groups by constants alone. Leave the GROUP BY out")
        group.set("expressions", varying)
        if not any(group.args.values()):
            group.pop()
    for join in select.args.get("joins") or () if target in TSQL else ():
        if join.args.get("using"):
            _spell_out_using(join, select)


def _spell_out_using(join: exp.Join, select: exp.Select) -> None:
    sources = sources_of(select)
    if len(sources) > 2 or join.side in ("RIGHT", "FULL") or any(isinstance(i, exp.Star) for i in select.expressions):
        raise Untranslatable("SQL Server has no JOIN with USING. Join with ON")
    left, right = (source.alias_or_name for source in sources)
    names = [name.name.lower() for name in join.args.pop("using")]
    for column in select.find_all(exp.Column):
        if not column.table and column.name.lower() in names and column.parent_select is select:
            column.set("table", exp.to_identifier(left))
    join.set("on", exp.and_(*(exp.column(name, left).eq(exp.column(name, right)) for name in names)))


def _as_union(values: exp.Values) -> exp.Expr:
    names = values.alias_column_names or [f"col{place}" for place in range(len(values.expressions[0].expressions))]
    rows = [exp.select(*map(exp.alias_, row.expressions, names)) for row in values.expressions]
    query = exp.union(*rows, distinct=False, copy=False) if len(rows) > 1 else rows[0]
    return query.subquery(values.alias or None, copy=False)


def _suit_orders(tree: exp.Query) -> exp.Query:
    """Nulls are put last by a CASE, which SQL Server does not take after DISTINCT or UNION."""
    for query in list(tree.find_all(exp.Select, exp.SetOperation)):
        assert isinstance(query, exp.Query)
        if not (order := query.args.get("order")):
            continue
        if query is not tree and not (query.args.get("limit") or query.args.get("offset")):
            order.pop()
        elif isinstance(query, exp.SetOperation) or (
            query.args.get("distinct") and not query.args["distinct"].args.get("on")
        ):
            names = {item.unalias(): item.alias_or_name for item in query.selects}
            for key in order.expressions:
                name = query.selects[key.this.to_py() - 1].alias_or_name if key.this.is_int else names.get(key.this)
                key.set("this", exp.column(name or key.this.name))
            outer = exp.Select(**{key: query.args.pop(key, None) for key in ("with_", "order", "limit", "offset")})
            query.replace(outer.select("*", copy=False))
            outer.from_(query.subquery("unsorted", copy=False), copy=False)
            tree = outer if query is tree else tree
    return tree


def _order_nulls(window: exp.Window) -> None:
    """These engines sort nulls as the smallest, and take no NULLS LAST in a window. A further key does the same."""
    order, frame = window.args.get("order"), window.args.get("spec")
    if order and (frame.text("kind").upper() == "ROWS" if frame else isinstance(window.this, exp.AggFunc)):
        keys = []
        for key in order.expressions:
            first, descending = bool(key.args.get("nulls_first")), bool(key.args.get("desc"))
            if first == descending:
                rank = exp.case().when(key.this.is_(exp.null()), str(int(not first))).else_(str(int(first)))
                keys.append(exp.Ordered(this=rank, nulls_first=True))
                key.set("nulls_first", not descending)
            keys.append(key)
        order.set("expressions", keys)


def name_steps_apart(tree: exp.Query, target: str) -> None:
    """For these targets sqlglot moves each inner WITH to the top, without minding which names are taken there."""
    if target not in ("tsql", *SPARK):
        return
    readers = [(table, cte_of(table)) for table in tree.find_all(exp.Table)]
    taken = {table.name.lower() for table, source in readers if source is None and not table.db}
    for number, cte in enumerate(list(tree.find_all(exp.CTE))):
        if cte.alias.lower() in taken and cte.parent is not tree.args.get("with_"):
            name = exp.to_identifier(f"{cte.alias}__{number}")
            for table in (table for table, source in readers if source is cte):
                table.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this))
                table.set("this", name.copy())
            cte.args["alias"].set("this", name)
        taken.add(cte.alias.lower())


def _order_by_name(tree: exp.Query) -> None:
    """Some dialects put nulls last only through a CASE, which cannot hold the 1 of ORDER BY 1."""
    for select in tree.find_all(exp.Select):
        order = select.args.get("order")
        for key in order.expressions if order and not select.is_star else ():
            if key.this.is_int and 0 < key.this.to_py() <= len(select.expressions):
                value = select.expressions[key.this.to_py() - 1].unalias()
                if value.find(exp.Column, exp.AggFunc):
                    key.set("this", value.copy())
