"""Rewrites a tree that reads as DuckDB's where sqlglot's translation fails on the target, or gives another number."""

from sqlglot import exp

from clues_core.sql.outgoing import dates, values
from clues_core.sql.outgoing.clauses import suit_clauses
from clues_core.sql.outgoing.percentiles import rank_percentiles
from clues_core.sql.outgoing.subqueries import join_subqueries
from clues_core.sql.rewriting import rewrite


def suit(tree: exp.Query, target: str) -> exp.Query:
    tree = suit_clauses(tree, target)
    join_subqueries(tree, target)
    rank_percentiles(tree, target)
    rewrite(tree, (*values.RULES, *dates.RULES), target)
    return tree
