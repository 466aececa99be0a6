"""The parts of a canonical tree that the diff compares one by one."""

from sqlglot import exp


def bare(node: exp.Expr) -> exp.Expr:
    """Without brackets or an output name."""
    while isinstance(node, exp.Paren | exp.Alias):
        node = node.this
    return node


def nodes_in(argument: object) -> list[exp.Expr]:
    return [item for item in (argument if isinstance(argument, list) else [argument]) if isinstance(item, exp.Expr)]


def members_of(query: exp.Expr, clause: str) -> list[exp.Expr]:
    node = query.args.get(clause)
    return list(node.iter_expressions()) if node else []


def children_of(node: exp.Expr) -> list[tuple[str, exp.Expr]]:
    return [(key, child) for key in sorted(node.args) if key != "alias" for child in nodes_in(node.args[key])]


def settings_of(node: exp.Expr) -> dict[str, object]:
    """What a node says besides its children, such as DESC or a literal's value."""
    settings = {key: value for key, value in node.args.items() if value and not nodes_in(value)}
    return {"this": node.name.lower()} if isinstance(node, exp.Anonymous) else settings


def operands_of(condition: exp.Expr | None, kind: type[exp.Expr]) -> list[exp.Expr]:
    if condition is None:
        return []
    condition = bare(condition)
    return [bare(part) for part in condition.flatten(unnest=False)] if isinstance(condition, kind) else [condition]


def operator_of(operation: exp.Expr) -> str:
    return operation.key.upper() + ("" if operation.args.get("distinct") else " ALL")


def branches_of(operation: exp.SetOperation) -> list[exp.Expr]:
    branches = [operation.expression]
    first = operation.this
    while isinstance(first, exp.SetOperation) and operator_of(first) == operator_of(operation):
        branches.insert(0, first.expression)
        first = first.this
    return [first, *branches]


def join_type(join: exp.Join) -> str:
    conditional = join.args.get("on") or join.args.get("using")
    words = " ".join(filter(None, (join.method, join.side, join.kind)))
    return f"{words or ('INNER' if conditional else 'CROSS')} JOIN"


def name_of(node: exp.Expr) -> str:
    return str(node.meta.get("label", node.alias) or "a subquery").lower()
