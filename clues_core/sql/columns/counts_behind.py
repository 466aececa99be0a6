"""Measures the counts behind a result's figures, since 1 of 3 and 1,000 of 3,000 are the same number."""

from collections.abc import Callable, Iterator, Sequence

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify

from clues_core.errors import QueryFailed
from clues_core.records import Cell, Table
from clues_core.sql.columns.figures import COUNTS, aggregate_of
from clues_core.sql.columns.shape import figure_in, reads_patients
from clues_core.sql.ctes import cte_of, sources_of
from clues_core.sql.transpile import Schema

_PLENTY = 10**9  # stands in for a count of zero, which gives nobody away
_SHIFTS = (exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue)
_DIVISIONS = (exp.Div, exp.IntDiv, exp.SafeDivide)
_COUNTING = (exp.Count, exp.CountIf, exp.ApproxDistinct)


def with_counts_behind(
    table: Table, tree: exp.Query, schema: Schema, dialect: str, run: Callable[[str], Table]
) -> Table:
    """The table with `support`, from the query run once more with the counts added. Unchanged where that fails."""
    if table.patient_level or not table.rows or not any(map(_is_derived, tree.walk())):
        return table
    width = len(table.columns)
    try:
        probe, positions = _probe(tree, schema, dialect, table)
        found = run(probe.sql(dialect, comments=False)) if positions else None
    except (SqlglotError, QueryFailed, RecursionError, LookupError):
        return table
    if found is None or len(found.columns) != width + len(positions):
        return table
    counts: dict[tuple[Cell, ...], dict[int, int]] = {}
    for row in found.rows:
        least = counts.setdefault(_key(row[:width]), {})
        for position, count in zip(positions, row[width:], strict=True):
            if isinstance(count, int | float):
                least[position] = min(int(count), least.get(position, _PLENTY))
    return table.replace(support=tuple(tuple(map(counts.get(_key(row), {}).get, range(width))) for row in table.rows))


def _is_derived(node: exp.Expr) -> bool:
    return isinstance(node, (*_DIVISIONS, exp.Sub)) or bool(aggregate_of(node) and not isinstance(node, _COUNTING))


def _key(row: Sequence[Cell]) -> tuple[Cell, ...]:
    """A parallel sum differs in its last digits from one run to the next."""
    return tuple(float(f"{cell:.8g}") if isinstance(cell, float) else cell for cell in row)


def _probe(tree: exp.Query, schema: Schema, dialect: str, table: Table) -> tuple[exp.Query, list[int]]:
    used = {source.name.lower() for source in tree.find_all(exp.Table)} & set(schema)
    columns: dict[str, object] = {name: dict.fromkeys(schema[name], "UNKNOWN") for name in used}
    # With its stars spelt out, an inner query can gain a column that no other part sees.
    probe = qualify(tree.copy(), schema=columns, dialect=dialect, validate_qualify_columns=False)
    tracer = _Tracer()
    positions = range(len(table.columns)) if len(probe.selects) == len(table.columns) else ()
    return probe, [position for position in positions if tracer.column(probe, position)]


class _Tracer:
    def __init__(self) -> None:
        self._added: dict[tuple[int, int], str] = {}

    def column(self, query: exp.Expr, position: int) -> str:
        """Adds a column with the smallest count behind the one at this position, and returns its name, if any."""
        key = id(query), position
        if key not in self._added:
            self._added[key] = ""  # what a recursive CTE sees of itself
            name, selects = f"clues_support_{position}", list(_branches(query))
            found = [self._least(select.expressions[position], select) for select in selects]
            if any(found):
                for select, least in zip(selects, found, strict=True):
                    select.append("expressions", exp.alias_(least or exp.null(), name))
                self._added[key] = name
        return self._added[key]

    def _least(self, node: exp.Expr, select: exp.Select) -> exp.Expr | None:
        counts = dict.fromkeys(self._counts(node, select, divided=False))
        cases = [exp.case().when(exp.paren(c) >= 1, c).else_(exp.convert(_PLENTY)) for c in counts]
        if len(cases) > 1:
            return exp.Least(this=cases[0], expressions=cases[1:], ignore_nulls=True)
        return cases[0] if cases else None

    def _counts(self, node: exp.Expr, select: exp.Select, *, divided: bool) -> Iterator[exp.Expr]:
        if isinstance(node, exp.Column):
            yield from self._passed_on(node, select)
        elif isinstance(node, exp.Subquery):
            inner = node.unnest()
            if isinstance(inner, exp.Select) and (least := self._least(inner.expressions[0], inner)):
                yield inner.select(least, append=False).subquery()
        elif isinstance(node, exp.Window) and isinstance(node.this, _SHIFTS):
            if least := self._least(node.this.this, select):
                shifted = node.copy()
                shifted.this.set("this", least)
                yield shifted
        elif isinstance(node, exp.Window | exp.Filter):
            for count in self._counts(node.this, select, divided=divided):
                yield _within(node, count)
        elif isinstance(node, exp.WithinGroup) or aggregate_of(node):
            yield from _aggregated(node, select, divided=divided)
        elif not isinstance(node, exp.Query | exp.Predicate):
            is_division = isinstance(node, _DIVISIONS)
            if is_division or isinstance(node, exp.Sub):
                sides = [side for side in map(_core, node.iter_expressions()) if figure_in(side, select) in COUNTS]
                yield from (exp.Abs(this=side.copy()) for side in sides)
                if is_division and len(sides) == 2:
                    yield exp.paren(sides[1]) - exp.paren(sides[0])
            for child in node.iter_expressions():
                yield from self._counts(child, select, divided=divided or is_division)

    def _passed_on(self, column: exp.Column, select: exp.Select) -> Iterator[exp.Expr]:
        for source in sources_of(select):
            inner = cte_of(source) if isinstance(source, exp.Table) else source
            if source.alias_or_name != column.table or not isinstance(inner, exp.CTE | exp.Subquery):
                continue
            query = inner.this
            names = query.named_selects if isinstance(query, exp.Query) else []
            if column.name in names and (name := self.column(query, names.index(column.name))):
                passed = exp.column(name, table=column.args["table"])
                yield exp.Min(this=passed) if select.args.get("group") else passed


def _branches(query: exp.Expr) -> Iterator[exp.Select]:
    if isinstance(query, exp.Select):
        yield query
    elif isinstance(query, exp.SetOperation):
        yield from _branches(query.this)
        yield from _branches(query.expression)
    elif isinstance(query, exp.Subquery):
        yield from _branches(query.this)


def _aggregated(node: exp.Expr, select: exp.Select, *, divided: bool) -> Iterator[exp.Expr]:
    """How many values went in, and for a share of flags, how many were set and how many were not."""
    ordered = node.find(exp.Ordered) if isinstance(node, exp.WithinGroup) else None
    value = (ordered or node).this
    if isinstance(node, _COUNTING) or not reads_patients(select):
        return
    if not isinstance(value, exp.Expr) or isinstance(value, exp.Distinct | exp.Order):
        yield exp.Count(this=exp.Star())
    elif not any(map(aggregate_of, value.walk(prune=lambda part: isinstance(part, exp.Query)))):
        flags = isinstance(node, exp.Sum | exp.Avg) and figure_in(value, select) == "flag"
        if flags and (divided or isinstance(node, exp.Avg)):
            is_set = exp.cast(value, "DOUBLE").neq(0)
            yield from (exp.Count(this=exp.case().when(test, "1")) for test in (is_set, exp.not_(is_set)))
        elif not flags:
            yield exp.Count(this=value.copy())


def _within(wrapper: exp.Expr, count: exp.Expr) -> exp.Expr:
    copy = wrapper.copy()
    copy.set("this", count)
    return copy


def _core(node: exp.Expr) -> exp.Expr:
    """The count in `100.0 * NULLIF(count, 0)`."""
    if isinstance(node, exp.Paren | exp.Cast | exp.Nullif | exp.Coalesce | exp.Round):
        return _core(node.this)
    if isinstance(node, exp.Mul):
        varying = [side for side in map(_core, node.iter_expressions()) if not isinstance(side, exp.Literal)]
        return varying[0] if len(varying) == 1 else node
    return node
