"""Writes out BETWEEN and WITH, which are short for what can also be said without them."""

from collections.abc import Collection

from sqlglot import exp

from clues_core.sql.ctes import cte_of

_MAX_STEPS = 12  # each can become a level of nesting
_MAX_COPIED = 5_000


def unfold_between(tree: exp.Expr) -> None:
    for test in reversed(list(tree.find_all(exp.Between))):
        if not (test.args.get("symmetric") or test.this.find(exp.Rand)):
            low = exp.GTE(this=test.this.copy(), expression=test.args["low"])
            high = exp.LTE(this=test.this.copy(), expression=test.args["high"])
            both = exp.And(this=low, expression=high)
            for node in (low, high, both):
                node.meta.update(test.meta)
            test.replace(exp.Paren(this=both))


def unfold_steps(tree: exp.Query, only: Collection[exp.Expr] | None = None) -> None:
    """Each WITH step, or each whose query is among `only`, becomes a subquery wherever it is read."""
    clause = tree.args.get("with_")
    if not clause or clause.recursive or len(list(tree.find_all(exp.With))) > 1 or tree.find(exp.Rand, exp.Uuid):
        return
    readers = [(table, cte_of(table, fold=lambda name: name.name)) for table in tree.find_all(exp.Table)]
    steps = [step for step in clause.expressions if only is None or step.this in only]
    sizes: dict[int, int] = {}
    for step in clause.expressions:
        inner = [source for table, source in readers if table.find_ancestor(exp.CTE) is step]
        sizes[id(step)] = sum(1 for _ in step.walk()) + sum(sizes.get(id(source), 0) for source in inner)
    copied = sum(sizes[id(source)] for table, source in readers if source and not table.find_ancestor(exp.CTE))
    # A stored table that is moved under a step of its own name would come to mean that step.
    stored = {table.name for table, source in readers if source is None}
    shadowed = only is not None and any(step.alias in stored for step in clause.expressions)
    plain = all(set(filter(t.args.get, t.args)) <= {"this", "alias"} for t, source in readers if source)
    if len(steps) > _MAX_STEPS or copied > _MAX_COPIED or shadowed or not plain:
        return
    for step in steps:
        for table in (table for table, source in readers if source is step):
            alias = table.args.get("alias") or exp.TableAlias(this=table.this)
            declared = step.args["alias"].columns
            alias.set("columns", [*alias.columns, *(name.copy() for name in declared[len(alias.columns) :])])
            table.replace(exp.Subquery(this=step.this.copy(), alias=alias)).meta.update(table.meta)
        step.pop()
    if not clause.expressions:
        clause.pop()
