"""Building blocks: SQL templates whose :slots are filled with trees, and a query's named steps."""

import re
from collections.abc import Callable, Hashable, Iterable
from datetime import date
from functools import lru_cache
from typing import Any

import sqlglot
from sqlglot import exp

from clues_core.records.definition import Period, Range, Threshold

Tree = Any  # sqlglot's node classes share no type that has the builder methods


@lru_cache(maxsize=1024)
def _parsed(template: str) -> Tree:
    return sqlglot.parse_one(re.sub(r"(?<!:):(\w+)", r"$\1", template), dialect="duckdb")


def sql(template: str, **slots: object) -> Tree:
    """Templates hold only our own text and names. Values go into slots, so they cannot become SQL."""

    def fill(node: Tree) -> Tree:
        if not isinstance(node, exp.Placeholder):
            return node
        value = slots[node.name]
        if isinstance(value, date):
            return exp.cast(exp.Literal.string(value.isoformat()), "DATE")
        tree = value.copy() if isinstance(value, exp.Expr) else exp.convert(value)
        operator = isinstance(node.parent, exp.Binary | exp.Not | exp.Between)
        looser = isinstance(tree, exp.Connector) or (
            isinstance(tree, exp.Binary) and not isinstance(node.parent, exp.Predicate | exp.Connector)
        )
        return exp.paren(tree, copy=False) if operator and looser else tree

    return _parsed(template).transform(fill)


def both(conditions: Iterable[Tree | None]) -> Tree | None:
    present = [condition for condition in conditions if condition is not None]
    return exp.and_(*present, copy=False) if present else None


def where(query: Tree, *conditions: Tree | None) -> Tree:
    condition = both(conditions)
    return query if condition is None else query.where(condition, copy=False)


def among(column: Tree, values: Iterable[int | str]) -> Tree:
    literals = [exp.convert(value) for value in values]
    if len(literals) == 1:
        return exp.EQ(this=column, expression=literals[0])
    return exp.In(this=column, expressions=literals) if literals else sql("1 = 0")


def within(value: Tree, limits: Range) -> Tree:
    low, high = limits.low, limits.high
    if low is not None and high is not None:
        return sql(":v = :low" if low == high else ":v BETWEEN :low AND :high", v=value, low=low, high=high)
    if low is not None:
        return sql(":v > :n", v=value, n=low - 1) if limits.shown_strictly else sql(":v >= :n", v=value, n=low)
    return sql(":v < :n", v=value, n=(high or 0) + 1) if limits.shown_strictly else sql(":v <= :n", v=value, n=high)


def within_any(value: Tree, ranges: Iterable[Range]) -> Tree:
    return exp.or_(*(within(value, limits) for limits in ranges), copy=False)


def during(day: Tree, period: Period | None) -> list[Tree]:
    """The conditions for a day inside the period, of which both ends count."""
    ends = ((">=", period.start), ("<=", period.end)) if period else ()
    return [sql(f":day {operator} :end", day=day, end=end) for operator, end in ends if end]


def passes(column: str, threshold: Threshold) -> Tree:
    return both(sql(f"{column} {operator} :n", n=int(n) if n == int(n) else n) for operator, n in threshold.limits)


def days(start: Tree, end: Tree) -> Tree:
    return sql("DATE_DIFF('day', :start, :end)", start=start, end=end)


def days_after(day: Tree, count: int) -> Tree:
    return sql("CAST(DATE_ADD(:day, INTERVAL (:n) DAY) AS DATE)", day=day, n=count) if count else day


def extreme(function: Tree, values: list[Tree]) -> Tree:
    return values[0] if len(values) == 1 else function(this=values[0], expressions=values[1:], ignore_nulls=True)


class Steps:
    """The common table expressions of one query. Each is built once and named after what it holds."""

    def __init__(self) -> None:
        self._names: dict[Hashable, str] = {}
        self._steps: dict[str, Tree] = {}

    def name(self, key: Hashable, title: str, build: Callable[[], Tree]) -> str:
        if key not in self._names:
            tree = build()
            stem = re.sub(r"[^a-z0-9]+", "_", title.lower()).strip("_")[-56:].lstrip("_")
            stem = stem if stem[0].isalpha() else f"c_{stem}"
            name = next(n for i in range(1, 10_000) if (n := stem if i == 1 else f"{stem}_{i}") not in self._steps)
            self._names[key], self._steps[name] = name, tree
        return self._names[key]

    def add(self, title: str, tree: Tree) -> str:
        return self.name(object(), title, lambda: tree)

    def finish(self, query: Tree) -> Tree:
        for name, tree in self._steps.items():
            query = query.with_(exp.TableAlias(this=exp.to_identifier(name)), as_=tree, copy=False)
        return query
