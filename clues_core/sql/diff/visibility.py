"""Which names a column can see from where it stands."""

from sqlglot import exp


class NotFollowed(Exception):
    """The query uses names in a way that rules out renaming."""


def aliases_for(column: exp.Column, select: exp.Select, clause: exp.Expr) -> list[exp.Expr]:
    """The projections that the column's name could stand for."""
    visible = select.expressions[: clause.index] if clause.arg_key == "expressions" else select.expressions
    ordering = clause.arg_key == "order"
    return [p for p in visible if output_name(p) == column.name and (ordering or isinstance(p, exp.Alias))]


def scopes_of(column: exp.Expr) -> list[tuple[exp.Select, exp.Expr]]:
    """The SELECTs whose sources a column may read, from the inside out, each with the clause that it is in."""
    scopes: list[tuple[exp.Select, exp.Expr]] = []
    node = column
    while (parent := node.parent) is not None:
        # Neither a CTE nor the first subquery in FROM sees the sources of its own SELECT.
        hidden = isinstance(node, exp.With) or (isinstance(node, exp.From) and _is_plain_subquery(node.this))
        if isinstance(parent, exp.Select) and not hidden:
            if isinstance(node, exp.Join) and scopes and isinstance(column, exp.Column) and column.table:
                # A joined subquery sees only the sources before it.
                later = [join.this for join in parent.args["joins"][node.index :] if join is not node]
                if any(source.alias_or_name == column.table for source in later):
                    raise NotFollowed
            scopes.append((parent, node))
        node = parent
    return scopes


def _is_plain_subquery(source: exp.Expr) -> bool:
    return isinstance(source, exp.Subquery) and isinstance(source.this, exp.Select | exp.SetOperation)


def is_renamable(source: exp.Expr) -> bool:
    """The alias of a row function can also be the name of its column."""
    stored = isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier)
    return stored or isinstance(source, exp.Subquery) or bool(source.alias and source.alias_column_names)


def is_star(projection: exp.Expr) -> bool:
    return isinstance(projection, exp.Star | exp.Column) and projection.is_star


def output_name(projection: exp.Expr) -> str:
    named = isinstance(projection, exp.Alias | exp.Column) and not is_star(projection)
    return projection.alias_or_name if named else ""
