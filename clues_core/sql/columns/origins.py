"""Follows an expression back to the stored columns, in a query whose columns all name their source."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from clues_core.sql.columns.calls import Call, aggregates, call_of, folds
from clues_core.sql.columns.stored import REFERENCE_TABLES, holds
from clues_core.sql.ctes import sources_of

Mark = Literal[
    "category",  # of a patient or record, such as a concept, a flag or a calendar year
    "value",  # a patient's own date or number
    "id",
    "counted",  # a count, a statistic, or something computed from one
    "running",  # such a figure, gathered up to its row
    "tested",  # chosen by a condition on such a figure
    "private",  # values of single patients, carried into a row that is not theirs
    "unknown",
]
# What adding it up gives. nothing: 0 or NULL. fixed: one of a few constants. tally: a count within one patient.
Amount = Literal["", "nothing", "unit", "fixed", "tally", "count", "person"]
Grain = Literal["reference", "groups", "patients"]

_OWN: frozenset[Mark] = frozenset({"category", "value", "id"})
_FIGURES: frozenset[Mark] = frozenset({"counted", "running", "tested"})
_LOST: frozenset[Mark] = frozenset({"private", "unknown"})
_PERIODS = re.compile(r"(ISO)?(YEAR|QUARTER|MONTH|MON|DECADE|DOW|DAYOFWEEK|WEEKDAY|YY|YYYY|MM|QQ)S?", re.IGNORECASE)
_PERIOD_FORMAT = re.compile(r"(%-?[YymbBAa]|[^%])*")
_MONTH_LENGTH = len("2020-01")
_FEW_IDS = 4


@dataclass(frozen=True)
class Trace:
    """Without marks, it comes from constants, the vocabulary or a rank."""

    marks: frozenset[Mark] = frozenset()
    amount: Amount = ""


def _marked(mark: Mark, amount: Amount = "") -> Trace:
    return Trace(frozenset({mark}), amount)


def _mixed(traces: Iterable[Trace]) -> Trace:
    return Trace(frozenset(mark for trace in traces for mark in trace.marks))


def _either(traces: list[Trace]) -> Trace:
    """For a value that is one of several."""
    amounts: set[Amount] = {trace.amount for trace in traces} - {"nothing"} or {"nothing"}
    wider: dict[frozenset[str], Amount] = {frozenset({"unit", "fixed"}): "fixed", frozenset({"unit", "tally"}): "tally"}
    return Trace(_mixed(traces).marks, next(iter(amounts)) if len(amounts) == 1 else wider.get(frozenset(amounts), ""))


def branches(query: exp.Expr) -> Iterator[exp.Expr]:
    if isinstance(query, exp.SetOperation):
        yield from branches(query.this)
        yield from branches(query.expression)
    elif isinstance(query, exp.Subquery):
        yield from branches(query.this)
    else:
        yield query


def choices(node: exp.Case | exp.If) -> tuple[list[exp.Expr], list[exp.Expr]]:
    """What is tested, and what can result."""
    arms = node.args.get("ifs") or [node]
    tests = [arm.this for arm in arms] + ([node.this] if isinstance(node, exp.Case) and node.this else [])
    results = [*(arm.args.get("true") for arm in arms), node.args.get("default"), node.args.get("false")]
    return tests, [result for result in results if result is not None]


class Origins:
    def __init__(self, tree: exp.Query) -> None:
        self._scopes = {id(scope.expression): scope for scope in traverse_scope(tree)}
        self._traces: dict[int, Trace] = {}
        self._grains: dict[int, Grain] = {}

    def output(self, query: exp.Expr, position: int) -> Trace:
        by_name = any(union.args.get("by_name") for union in query.find_all(exp.SetOperation))
        orders = {tuple(part.named_selects) for part in branches(query) if isinstance(part, exp.Select)}
        return _either(
            [
                self.trace(part.expressions[position])
                if isinstance(part, exp.Select) and not part.is_star and not (by_name and len(orders) > 1)
                else self._generated(part)
                if isinstance(part, exp.Values)
                else _marked("unknown")
                for part in branches(query)
            ]
        )

    def source(self, select: exp.Select, name: str) -> exp.Expr | None:
        """The stored table, query or row function that goes by this name in the SELECT."""
        scope = self._scopes.get(id(select))
        found = scope.sources.get(name) if scope else None
        node = found.expression if isinstance(found, Scope) else found
        if isinstance(node, exp.Lateral) and isinstance(node.this, exp.Subquery):
            return node.this.unnest()
        return node

    def sources(self, select: exp.Select) -> dict[str, exp.Expr]:
        return {node.alias_or_name: self.source(select, node.alias_or_name) or node for node in sources_of(select)}

    def resolved(self, column: exp.Column) -> tuple[exp.Select, exp.Expr] | None:
        select = column.parent_select
        while select is not None:
            if column.table and (source := self.sources(select).get(column.table)) is not None:
                return select, source
            select = select.parent_select
        return None

    def position(self, query: exp.Query, name: str) -> int | None:
        holder = query.parent
        while isinstance(holder, exp.SetOperation) or (isinstance(holder, exp.Subquery) and not holder.alias):
            holder = holder.parent
        given = holder.alias_column_names if holder else []
        names = [*given, *query.named_selects[len(given) :]]
        return names.index(name) if name in names else None

    def reads(self, select: exp.Select) -> Grain:
        """What the rows that go into it are."""
        return _finest(map(self.grain, self.sources(select).values()))

    def grain(self, node: exp.Expr) -> Grain:
        """What the rows that come out of it are."""
        if id(node) not in self._grains:
            self._grains[id(node)] = "reference"  # what a recursive CTE sees of itself
            self._grains[id(node)] = self._grain(node)
        return self._grains[id(node)]

    def over(self, call: Call) -> Grain | Literal["one patient"]:
        """The rows that a call takes together."""
        select = call.function.parent_select
        assert select is not None
        if call.window is None:
            own = self.reads(select) == "patients" and self.grain(select) == "patients"
            return "one patient" if own else self.reads(select)
        windows = [call.window, *(w for w in select.args.get("windows") or () if w.name == call.window.alias)]
        keys = _mixed(self.trace(key) for window in windows for key in window.args.get("partition_by") or ())
        return "one patient" if "id" in keys.marks else self.grain(select) if folds(select) else self.reads(select)

    def trace(self, node: exp.Expr) -> Trace:
        if id(node) not in self._traces:
            self._traces[id(node)] = Trace(amount="nothing")  # what a recursive CTE sees of itself
            self._traces[id(node)] = self._trace(node)
        return self._traces[id(node)]

    def _grain(self, node: exp.Expr) -> Grain:
        if isinstance(node, exp.SetOperation | exp.Subquery):
            return _finest(map(self.grain, branches(node)))
        if not isinstance(node, exp.Select):
            return "patients" if _is_stored(node) and node.name.lower() not in REFERENCE_TABLES else "reference"
        reads, distinct = self.reads(node), node.args.get("distinct")
        if reads != "patients" or not (folds(node) or (distinct and not distinct.args.get("on"))):
            return reads
        group = node.args.get("group")
        keys = [*(group.iter_expressions() if group else ()), *(p for p in node.expressions if not aggregates(p))]
        by_id = "id" in _mixed(map(self.trace, keys)).marks or self._follows_a_patient(node)
        return "patients" if by_id or (any(key.find(exp.Column) for key in keys) and self._pinned(node)) else "groups"

    def _follows_a_patient(self, select: exp.Select) -> bool:
        """Whether it runs once for each patient or record of the query around it."""
        around, parent = set(), select.parent_select
        while parent is not None:
            around.add(id(parent))
            parent = parent.parent_select
        clauses = [select.args.get("where"), *(join.args.get("on") for join in select.args.get("joins") or ())]
        return any(
            (found := self.resolved(column)) and id(found[0]) in around and "id" in self.trace(column).marks
            for clause in filter(None, clauses)
            for column in clause.find_all(exp.Column)
        )

    def _pinned(self, select: exp.Select, seen: frozenset[int] = frozenset()) -> bool:
        """Whether it picks out a few patients or records by their ids."""
        test = select.args["where"].this.unnest() if select.args.get("where") else None
        for part in test.flatten() if isinstance(test, exp.And) else [test]:
            ids = part.expressions if isinstance(part, exp.In) else [part.right] if isinstance(part, exp.EQ) else []
            named = 0 < len(ids) <= _FEW_IDS and all(isinstance(one, exp.Literal) for one in ids)
            if named and part and isinstance(part.this, exp.Column) and "id" in self.trace(part.this).marks:
                return True
        inner = (s for s in self.sources(select).values() if isinstance(s, exp.Select) and id(s) not in seen)
        return any(self.grain(s) == "patients" and self._pinned(s, seen | {id(s)}) for s in inner)

    def _trace(self, node: exp.Expr) -> Trace:
        if isinstance(node, exp.Column):
            return self._column(node)
        if isinstance(node, exp.Query):
            return self._scalar(node)
        if isinstance(node, exp.Star | exp.Columns | exp.TableColumn | exp.PositionalColumn):
            return _marked("unknown")
        if isinstance(node, exp.Null | exp.Boolean | exp.Literal):
            value = node.to_py()
            return Trace(amount="nothing" if value in (None, 0) else "unit" if value == 1 else "fixed")
        if call := call_of(node):
            return self._called(call)
        if isinstance(node, exp.Predicate | exp.Connector | exp.Not):
            return self._tested([] if isinstance(node, exp.Exists) else list(node.iter_expressions()))
        if isinstance(node, exp.Case | exp.If):
            tests, results = choices(node)
            chosen = _either([self.trace(result) for result in results])
            return Trace(chosen.marks | self._tested(tests).marks, chosen.amount)
        return self._computed(node, [self.trace(child) for child in node.iter_expressions()])

    def _tested(self, operands: list[exp.Expr]) -> Trace:
        marks = _mixed(self.trace(part) for part in operands if part.arg_key != "query").marks
        if marks & _OWN and (marks & {"value", "id"} or not marks & _FIGURES):
            return _marked("category", "unit")
        return Trace(frozenset("tested" if mark in _FIGURES else mark for mark in marks), "unit")

    def _computed(self, node: exp.Expr, parts: list[Trace]) -> Trace:
        marks, amounts = _mixed(parts).marks, {part.amount for part in parts}
        to_number = isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.NUMERIC_TYPES)
        if to_number or isinstance(node, exp.Alias | exp.Paren | exp.Round | exp.Nullif):
            return self.trace(node.this)
        if isinstance(node, exp.Coalesce | exp.Greatest | exp.Least):
            return _either(parts)
        if isinstance(node, exp.GenerateSeries | exp.GenerateDateArray | exp.GenerateTimestampArray):
            return Trace(marks - _FIGURES)
        if _coarsens(node) and marks & _OWN:
            return Trace(
                marks - _OWN | {"value" if "id" in marks else "category"}
            )  # a month of birth is the patient's own
        if isinstance(node, exp.Add) and (amounts == {"count"} or amounts <= {"unit", "tally"}):
            return Trace(marks, "count" if "count" in amounts else "tally")
        if isinstance(node, exp.Mul | exp.Sub) and amounts <= {"unit", "fixed"}:
            return Trace(marks, "unit" if amounts == {"unit"} else "fixed")
        return Trace(marks)

    def _column(self, column: exp.Column) -> Trace:
        found = self.resolved(column)
        if column.is_star or column.parent_select is None:
            return _marked("unknown")
        if found is None:  # a row function need not declare its columns
            unnamed = [node for node in self.sources(column.parent_select).values() if _makes_rows(node)]
            return _mixed(map(self._generated, unnamed)) if unnamed else _marked("unknown")
        select, source = found
        if any(node.args.get("pivots") for node in sources_of(select)):
            return _marked("unknown")
        if isinstance(source, exp.Select) and _is_constant(source):
            return Trace()
        if isinstance(source, exp.Query):
            position = self.position(source, column.name)
            return _marked("unknown") if position is None else self.output(source, position)
        if not _is_stored(source):
            return self._generated(source, column.name)
        if self.grain(source) == "reference":
            return Trace()
        if source.alias_column_names:
            return _marked("unknown")
        match "record" if column.name.lower() == "id" else holds(column.name.lower()):
            case "person":
                return _marked("id", "person")
            case "record":
                return _marked("id")
            case "category":
                return _marked("category")
        return _marked("value")

    def _generated(self, source: exp.Expr, name: str = "") -> Trace:
        """VALUES, UNNEST or a series: the rows come from its arguments."""
        values, names = source.find(exp.Values), source.alias_column_names
        if values and name in names:
            found = _either([self.trace(row.expressions[names.index(name)]) for row in values.expressions])
        else:
            found = _mixed(self.trace(part) for part in source.iter_expressions())
        return _marked("unknown") if found.marks & _FIGURES and found.amount != "count" else found

    def _scalar(self, node: exp.Query) -> Trace:
        parts = list(branches(node))
        if not isinstance(select := parts[0], exp.Select) or len(parts) > 1 or len(select.expressions) > 1:
            return _marked("unknown")
        found = self.output(select, 0)
        if self.grain(select) == "patients" and not self._follows_a_patient(select):
            return found if "id" in found.marks else _marked("private")
        listed = isinstance(node.parent, exp.Array) and found.marks - {"category"}
        return _marked("unknown") if listed else found

    def _called(self, call: Call) -> Trace:
        over, way = self.over(call), call.way
        if way == "rank":
            return _marked("category") if over in ("patients", "one patient") and call.window else Trace()
        inner = _either([self.trace(value) for value in call.values if not value.is_star])
        if way == "list":
            inner = _mixed(map(self.trace, call.values))
        if way == "shift":
            return Trace(inner.marks, "" if inner.amount == "count" else inner.amount)
        if over == "reference" and not inner.marks:
            return Trace()
        counts = way == "count" or (way == "sum" and inner.amount in ("nothing", "unit", "tally", "count"))
        if over == "one patient":
            if way in ("extreme", "any"):
                return inner
            return _marked("value", "tally") if counts else Trace(inner.marks | {"value"})
        if counts:
            # How many drugs or years there are is a statistic, and no count of patients.
            kinds = way == "count" and call.distinct and over == "patients" and inner.marks <= {"category"}
            return _marked("counted", "" if kinds else "count")
        if way in ("sum", "mean", "statistic"):
            return Trace(inner.marks & _LOST | (_FIGURES - {"tested"} if call.ordered else {"counted"}))
        if over != "patients" or "id" in inner.marks or inner.marks & _LOST:
            return inner
        if way == "list":
            return inner if call.distinct and inner.marks <= {"category"} else _marked("private")
        if not inner.marks & _OWN:
            return inner
        return _marked("counted") if way == "extreme" else _marked("private") if "value" in inner.marks else inner


def _finest(grains: Iterable[Grain]) -> Grain:
    found = set(grains)
    return "patients" if "patients" in found else "groups" if "groups" in found else "reference"


def _is_stored(node: exp.Expr) -> bool:
    return isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier)


def _makes_rows(node: exp.Expr) -> bool:
    return not (isinstance(node, exp.Query) or _is_stored(node))


def _is_constant(query: exp.Select) -> bool:
    """As `SELECT * FROM (VALUES ...)` is, whose star cannot always be spelt out."""
    return query.is_star and not any(isinstance(node, exp.Column) or _is_stored(node) for node in query.walk())


def _coarsens(node: exp.Expr) -> bool:
    """Whether it gives a calendar period of a month or more, or a band of a number."""
    if isinstance(node, exp.Year | exp.Quarter | exp.Month | exp.DayOfWeek | exp.WidthBucket):
        return True
    if isinstance(node, exp.Extract | exp.DateTrunc | exp.TimestampTrunc):
        return bool(_PERIODS.fullmatch(node.text("this" if isinstance(node, exp.Extract) else "unit")))
    if isinstance(node, exp.Anonymous) and node.name.lower() in ("date_part", "datepart") and node.expressions:
        return bool(_PERIODS.fullmatch(node.expressions[0].name))
    if isinstance(node, exp.TimeToStr):
        return node.args["format"].is_string and bool(_PERIOD_FORMAT.fullmatch(node.text("format")))
    if isinstance(node, exp.Substring):
        return node.text("start") == "1" and node.text("length") in map(str, range(1, _MONTH_LENGTH + 1))
    quotient = node.this.unnest() if isinstance(node, exp.Floor) else node if isinstance(node, exp.IntDiv) else None
    width = quotient.expression if isinstance(quotient, exp.Div | exp.IntDiv) else None
    return bool(width and width.is_number and width.to_py() > 1)
