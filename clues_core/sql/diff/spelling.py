"""One spelling for what SQL lets an author write in several ways. Each step keeps the rows, with NULLs too."""

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect, NormalizationStrategy

MIRRORED: dict[type[exp.Expr], type[exp.Expr]] = {
    exp.EQ: exp.EQ,
    exp.NEQ: exp.NEQ,
    exp.NullSafeEQ: exp.NullSafeEQ,
    exp.NullSafeNEQ: exp.NullSafeNEQ,
    exp.GT: exp.LT,
    exp.LT: exp.GT,
    exp.GTE: exp.LTE,
    exp.LTE: exp.GTE,
}
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div)
_HOLDERS = (exp.Where, exp.Having, exp.Qualify, exp.Join, exp.Alias, exp.Select, exp.Paren, exp.Group, exp.Ordered)


def fold(name: exp.Identifier, dialect: str) -> str:
    """A name as the database would look it up."""
    rules = Dialect.get_or_raise(dialect)
    if dialect == "sqlite" and name.quoted:
        return name.name  # it may be a string there
    if not name.quoted and rules.normalization_strategy is NormalizationStrategy.CASE_SENSITIVE:
        return name.name.lower()
    return rules.normalize_identifier(name).name


def fold_names(tree: exp.Expr, dialect: str) -> None:
    for name in tree.find_all(exp.Identifier):
        name.set("this", fold(name, dialect))
        name.set("quoted", True)


def collapse_lists(tree: exp.Expr, dialect: str) -> None:
    """Makes each IN list of constants one node, so that later steps cost the same for 5,000 ids as for two."""
    for test in list(tree.find_all(exp.In)):
        if test.expressions and all(isinstance(item, exp.Literal) for item in test.expressions):
            texts = {constant_text(item, dialect) for item in test.expressions}
            if len(texts) == 1:
                _substitute(test, exp.EQ(this=exp.Paren(this=test.this), expression=test.expressions[0]))
            else:
                values = exp.Var(this=", ".join(sorted(texts, key=lambda text: (len(text), text))))
                values.meta["values"] = frozenset(texts)
                test.set("expressions", [values])


def constant_text(constant: exp.Expr, dialect: str) -> str:
    return constant.sql(dialect, comments=False) if constant.is_string else constant.name


def respell(tree: exp.Expr, dialect: str) -> None:
    """In place, from the leaves up, because operands are ordered by their final text."""

    def text(node: exp.Expr) -> str:
        return node.sql(dialect, comments=False)

    for paren in reversed(list(tree.find_all(exp.Paren, bfs=False))):
        if _is_idle(paren):
            paren.replace(paren.this)
    for node in reversed(list(tree.walk(bfs=False))):
        if isinstance(node, exp.And | exp.Or) and type(node.parent) is not type(node):
            operands = sorted(node.flatten(unnest=False), key=text)
            chain = operands[0]
            for operand in operands[1:]:
                chain = type(node)(this=chain, expression=operand)
            _substitute(node, chain)
        elif type(node) in MIRRORED and not any(map(_binds_loosely, node.iter_expressions())):
            left, right = node.this, node.expression
            if (_is_constant(right), text(right)) < (_is_constant(left), text(left)):
                _substitute(node, MIRRORED[type(node)](this=right, expression=left))
        elif _is_unordered_list(node):
            node.set("expressions", sorted(node.expressions, key=text))
        elif isinstance(node, exp.Join) and (node.kind == "INNER" or (node.kind == "OUTER" and node.side)):
            node.set("kind", None)
        elif isinstance(node, exp.Ordered) and not node.args.get("desc"):
            node.set("desc", None)
        elif isinstance(node, exp.Count) and isinstance(node.this, exp.Literal) and not node.expressions:
            _substitute(node.this, exp.Star())


def _substitute(old: exp.Expr, new: exp.Expr) -> None:
    new.meta.update(old.meta)
    old.replace(new)


def _is_unordered_list(node: exp.Expr) -> bool:
    if isinstance(node, exp.Group):
        return [key for key, value in node.args.items() if value] == ["expressions"]
    return isinstance(node, exp.In) and len(node.expressions) > 1


def _is_constant(node: exp.Expr) -> bool:
    return not node.find(exp.Column, exp.AggFunc)


def _binds_loosely(operand: exp.Expr) -> bool:
    return isinstance(operand, exp.Predicate | exp.Not | exp.Any | exp.All)


def _is_idle(paren: exp.Paren) -> bool:
    """Only the cases on which all dialects agree."""
    inner, outer = paren.this, paren.parent
    if isinstance(outer, exp.Dot | exp.Bracket | exp.Interval) or isinstance(inner, exp.Query | exp.Tuple):
        return False
    if isinstance(inner, exp.Literal):
        return not isinstance(outer, exp.Group | exp.Ordered)
    if isinstance(inner, exp.Column | exp.Paren | exp.AggFunc | exp.Case) or isinstance(outer, _HOLDERS):
        return True
    if isinstance(outer, exp.Distinct | exp.Sum | exp.Avg | exp.Min | exp.Max | exp.Count):
        return True
    if isinstance(outer, exp.And | exp.Or):
        return isinstance(inner, exp.Predicate | exp.Not | exp.And | type(outer))
    if type(outer) in MIRRORED or isinstance(outer, exp.Between | exp.In):
        return isinstance(inner, (*_ARITHMETIC, exp.Year, exp.Month, exp.Extract, exp.Cast, exp.Coalesce, exp.Round))
    return isinstance(outer, exp.Add | exp.Sub) and isinstance(inner, exp.Mul | exp.Div)
