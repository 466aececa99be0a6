"""The test of a column for the concepts of some topics."""

from collections.abc import Iterable

from sqlglot import exp

from clues_core.cohort.compile.trees import Tree, among, sql
from clues_core.cohort.sources import Binding
from clues_core.records.definition import Topic


def in_concepts(column: str, binding: Binding, topics: Iterable[Topic], *further: int) -> Tree:
    """The column holds a standard concept of one of the topics, whatever the route, or one of the further ids."""
    topics = dict.fromkeys(topics)
    ids = {*further, *(i for t in topics if t not in binding.families for i in binding.concepts.get(t, ()))}
    tests = [binding.families[t].holds(sql(column)) for t in topics if t in binding.families]
    return exp.or_(*[among(sql(column), sorted(ids))] * bool(ids or not tests), *tests, copy=False)
