"""Binds `concept_set('condition', 'asthma')` to concept ids, on the tree."""

from collections.abc import Callable, Sequence
from typing import Any

from sqlglot import exp

from clues_core.errors import SqlRefused
from clues_core.sql.families import Family
from clues_core.sql.parsing import excerpt

Resolve = Callable[[str, str], Sequence[int] | Family]
Members = dict[str, Any]  # the right side of an IN: its "expressions" or its "query"

_USAGE = "Write it as: column IN (concept_set('condition', 'asthma'))."


def bind(tree: exp.Query, resolve: Resolve) -> bool:
    """Replaces each placeholder in place, and says whether there was one."""
    calls = [call for call in tree.find_all(exp.Anonymous, bfs=False) if call.name.lower() == "concept_set"]
    found: dict[tuple[str, str], Sequence[int] | Family] = {}
    for call in calls:
        if len(call.expressions) != 2 or not all(argument.is_string for argument in call.expressions):
            raise SqlRefused(f"concept_set takes a domain and a term, both in single quotes. {_USAGE}")
        key = (call.expressions[0].name, call.expressions[1].name)
        if key not in found:
            found[key] = resolve(*key)
        if not (ids := found[key]):
            # An empty list would run, and count nobody.
            raise SqlRefused(f"No {excerpt(key[0])} concept matches '{excerpt(key[1])}'. Use another term.")
        if not isinstance(ids, Family):
            _place(call, {"expressions": [exp.Literal.number(concept) for concept in dict.fromkeys(map(int, ids))]})
        elif any(step.alias.lower() == "concept_ancestor" for step in tree.find_all(exp.CTE)):
            raise SqlRefused("A large concept set reads the table concept_ancestor. Give that WITH step another name.")
        else:
            _place(call, {"query": ids.query().subquery()})
    return bool(calls)


def named_terms(tree: exp.Query) -> list[tuple[str, str]]:
    """The domain and the term of each placeholder, in a query that `bind` accepts."""
    calls = (call for call in tree.find_all(exp.Anonymous, bfs=False) if call.name.lower() == "concept_set")
    return list(dict.fromkeys((call.expressions[0].name, call.expressions[1].name) for call in calls))


def _place(call: exp.Expr, members: Members) -> None:
    node, quantifier = call, None
    while node.parent is not None and _only_wraps(node.parent):
        node = node.parent
        quantifier = type(node) if isinstance(node, exp.Any | exp.All) else quantifier
    parent = node.parent
    if isinstance(parent, exp.In) and node.arg_key == "expressions" and "expressions" in members:
        ids = members["expressions"]
        parent.set("expressions", [new for old in parent.expressions for new in (ids if old is node else [old])])
    elif isinstance(parent, exp.In) and node.arg_key != "this":
        node.pop()
        if parent.expressions:  # the rest of the list, which may hold further placeholders
            either = exp.Paren()
            parent.replace(either)
            either.set("this", exp.Or(this=exp.In(this=parent.this.copy(), **members), expression=parent))
        else:
            parent.replace(exp.In(this=parent.this, **members))
    elif isinstance(parent, exp.EQ) and quantifier is not exp.All:
        parent.replace(exp.In(this=parent.right if node is parent.left else parent.left, **members))
    elif isinstance(parent, exp.NEQ) and quantifier is not exp.Any:
        test = exp.In(this=parent.right if node is parent.left else parent.left, **members)
        parent.replace(exp.Paren(this=exp.Not(this=test)))
    elif isinstance(call.parent, exp.Table):
        _place_table(call.parent, members)
    else:
        raise SqlRefused(f"concept_set stands for a list of ids, and cannot be used in this place. {_USAGE}")


def _only_wraps(node: exp.Expr) -> bool:
    if isinstance(node, exp.Select):
        return len(node.expressions) == 1 and [key for key, value in node.args.items() if value] == ["expressions"]
    if isinstance(node, exp.Subquery):
        return [key for key, value in node.args.items() if value] == ["this"]
    return isinstance(node, exp.Paren | exp.Any | exp.All | exp.Explode)


def _place_table(table: exp.Table, members: Members) -> None:
    """In FROM or JOIN, a concept set is a table with the one column concept_id."""
    alias = table.args.get("alias") or exp.TableAlias(this=exp.to_identifier("concept_set"))
    if not alias.columns:
        alias.set("columns", [exp.to_identifier("concept_id")])
    select = table.parent_select
    if select is not None and isinstance(select.parent, exp.Subquery) and isinstance(select.parent.parent, exp.In):
        used = {key for key, value in select.args.items() if value} - {"distinct"}
        output = select.expressions[0].unalias()
        plain = used == {"expressions", "from_"} and len(select.expressions) == 1
        # Any other name could be a column of the outer query, which means something else.
        named = isinstance(output, exp.Column) and output.name.lower() in ("id", alias.columns[0].name.lower())
        if plain and (named or output.is_star) and select.parent.arg_key == "query":
            test = select.parent.parent
            test.replace(exp.In(this=test.this, **members))
            return
    if "query" in members:
        rows = exp.Subquery(this=members["query"].this, alias=exp.TableAlias(this=exp.to_identifier("members")))
        column = exp.alias_(exp.column("descendant_concept_id"), alias.columns[0].copy())
        alias.set("columns", None)
        table.replace(exp.Subquery(this=exp.select(column).distinct().from_(rows), alias=alias))
    else:
        table.replace(exp.Values(expressions=[exp.Tuple(expressions=[i]) for i in members["expressions"]], alias=alias))
