"""Applies rules to the nodes of a tree, and builds what they put in place."""

from collections.abc import Callable, Iterable
from functools import cache

from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from clues_core.sql.kinds import kind_of

# Given a node and a dialect, it returns what replaces the node, or None.
Rule = Callable[[exp.Expr, str], exp.Expr | None]


class Untranslatable(SqlglotError):
    """Its message names the construct, and says what to write instead."""


def rewrite(tree: exp.Expr, rules: Iterable[Rule], dialect: str) -> None:
    """Inner nodes first, so that a rule keeps what was done inside its node."""
    for rule in rules:
        for node in reversed(_nodes(tree)):
            parent, key, index = node.parent, node.arg_key, node.index
            if parent is not None and key and (new := rule(node, dialect)) is not None:
                new.meta.setdefault("kind", kind_of(node))
                parent.set(key, _bracketed(new, parent), index)


def _nodes(tree: exp.Expr) -> list[exp.Expr]:
    """Level by level, without names and numbers, of which a list of ids has thousands."""
    nodes = [tree]
    for node in nodes:
        nodes += (
            child
            for child in node.iter_expressions()
            if type(child) is not exp.Identifier and (type(child) is not exp.Literal or child.args["is_string"])
        )
    return nodes


def form(template: str, **parts: exp.Expr | int) -> exp.Expr:
    """A template in DuckDB's SQL, with a copy of a part at each `$name`."""
    holder = exp.Paren(this=_parsed(template).copy())
    for place in list(holder.find_all(exp.Placeholder)):
        place.replace(_bracketed(exp.convert(parts[place.name], copy=True), place.parent))
    built: exp.Expr = holder.this.pop()
    return built


def call(name: str, *arguments: exp.Expr | str) -> exp.Expr:
    """A function that is written just so. A `str` is a text."""
    return exp.Anonymous(this=name, expressions=[exp.convert(argument, copy=True) for argument in arguments])


def _bracketed(node: exp.Expr, parent: exp.Expr | None) -> exp.Expr:
    if isinstance(parent, exp.Connector) and isinstance(node, exp.Predicate):
        return node
    loose = isinstance(node, exp.Binary | exp.Not | exp.Neg | exp.Between | exp.In)
    tight = isinstance(parent, exp.Binary | exp.Not | exp.Neg | exp.Between | exp.In | exp.Interval)
    return exp.Paren(this=node) if loose and tight else node


@cache
def _parsed(template: str) -> exp.Expr:
    return parse_one(template, dialect="duckdb")
