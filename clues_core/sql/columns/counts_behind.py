"""Adds to a query the counts behind its figures, since 1 of 3 and 1,000 of 3,000 are the same number."""

from collections import Counter
from collections.abc import Iterator
from itertools import count

from sqlglot import exp

from clues_core.records.results import BehindKind
from clues_core.sql.columns.calls import Call, call_of, folds
from clues_core.sql.columns.origins import Origins, branches, choices
from clues_core.sql.columns.stored import PERSON_COLUMNS
from clues_core.sql.transpile import Schema

Found = list[tuple[BehindKind, exp.Expr]]


def group_in_place_of_distinct(tree: exp.Query) -> None:
    """The same rows, in a form that can count what each stands for."""
    for select in tree.find_all(exp.Select):
        distinct, keys = select.args.get("distinct"), [p.unalias() for p in select.expressions if p.find(exp.Column)]
        plain = not any(p.find(exp.Window, exp.Query, exp.Star, exp.Explode) for p in select.expressions)
        plain = plain and not folds(select) and not select.args.get("qualify")
        if distinct and not distinct.args.get("on") and keys and plain:
            select.set("distinct", None)
            select.set("group", exp.Group(expressions=[key.copy() for key in keys]))


class Probe:
    """Changes the tree that `origins` was made from."""

    def __init__(self, origins: Origins, schema: Schema) -> None:
        self._origins, self._schema = origins, schema
        self._added: dict[tuple[int, int], list[tuple[BehindKind, str]]] = {}
        self._persons: dict[int, str] = {}
        self._names = (f"clues_behind_{number}" for number in count())

    def column(self, query: exp.Expr, position: int) -> list[tuple[BehindKind, str]]:
        """Adds the counts behind the column at this position, and returns their names."""
        key = id(query), position
        if key not in self._added:
            self._added[key] = []  # what a recursive CTE sees of itself
            is_count = self._origins.output(query, position).amount == "count"
            places: dict[tuple[BehindKind, int], dict[int, exp.Expr]] = {}
            for select in (part for part in branches(query) if isinstance(part, exp.Select)):
                seen: Counter[BehindKind] = Counter()
                for kind, found in dict.fromkeys(self._behind(select.expressions[position].unalias(), grouped=True)):
                    if kind == "step" or not is_count:
                        places.setdefault((kind, seen[kind]), {})[id(select)] = found
                        seen[kind] += 1
            self._added[key] = [(kind, self._add(query, found)) for (kind, _), found in places.items()]
        return self._added[key]

    def _add(self, query: exp.Expr, by_branch: dict[int, exp.Expr]) -> str:
        name = next(self._names)
        for select in branches(query):
            select.append("expressions", exp.alias_(by_branch.get(id(select), exp.cast(exp.null(), "BIGINT")), name))
        if query.parent and query.parent.alias_column_names:
            query.parent.args["alias"].append("columns", exp.to_identifier(name))
        return name

    def _behind(self, node: exp.Expr, *, grouped: bool) -> Found:
        """`grouped` is false inside an aggregate, where the rows are not yet folded."""
        trace = self._origins.trace(node)
        if not trace.marks & {"counted", "tested", "value"}:
            return []
        if trace.amount != "count":
            return list(self._parts(node, grouped))
        steps = isinstance(node, exp.Column | exp.Window | exp.Cast | exp.Paren | exp.Coalesce)
        return [
            ("count", node.copy()),
            *(part for part in (steps and self._parts(node, grouped)) or () if part[0] == "step"),
        ]

    def _parts(self, node: exp.Expr, grouped: bool) -> Iterator[tuple[BehindKind, exp.Expr]]:
        if isinstance(node, exp.Column):
            yield from self._passed_on(node, grouped)
        elif isinstance(node, exp.Query):
            inner = node.unnest()
            assert isinstance(inner, exp.Select)
            for kind, found in self._behind(inner.expressions[0].unalias(), grouped=True):
                if inner.args.get("order"):  # which may name the column
                    name = next(self._names)
                    yield kind, exp.select(name).from_(inner.select(found.as_(name)).subquery("scalar")).subquery()
                else:
                    yield kind, inner.select(found, append=False).subquery()
        elif call := call_of(node):
            over = self._origins.over(call)
            attached = call.way in ("extreme", "any") and self._origins.trace(call.values[0]).marks <= {
                "counted",
                "tested",
            }
            if over == "patients" and call.way != "shift" and not attached:
                yield from self._of_patients(call)
            elif over != "one patient":
                yield from self._of_groups(call)
            elif call.window:
                yield from self._sharing(call.function.parent_select, grouped)
        elif isinstance(node, exp.Case | exp.If):
            tests, results = choices(node)
            for test in tests:
                yield from self._behind(test, grouped=grouped)
            for place, result in enumerate(results):
                for kind, found in self._behind(result, grouped=grouped):
                    chosen = node.copy()
                    for other, arm in enumerate(choices(chosen)[1]):
                        arm.replace(found if other == place else exp.null())
                    yield kind, chosen
        else:
            for child in node.iter_expressions():
                yield from self._behind(child, grouped=grouped) if child.arg_key != "query" else ()

    def _passed_on(self, column: exp.Column, grouped: bool) -> Iterator[tuple[BehindKind, exp.Expr]]:
        found = self._origins.resolved(column)
        assert found is not None
        select, source = found
        position = self._origins.position(source, column.name) if isinstance(source, exp.Query) else None
        for kind, name in self.column(source, position) if position is not None else ():
            passed = exp.column(name, table=column.args["table"].copy())
            adds_up = kind == "size" and self._origins.reads(select) != "patients"
            yield kind, (exp.Sum if adds_up else exp.Min)(this=passed) if grouped and folds(select) else passed
        if "value" in self._origins.trace(column).marks and select is column.parent_select:
            yield from self._sharing(select, grouped)

    def _sharing(self, select: exp.Select | None, grouped: bool) -> Iterator[tuple[BehindKind, exp.Expr]]:
        """How many patients share the keys of a row."""
        if select and grouped and self._origins.reads(select) == "patients" and self._origins.grain(select) == "groups":
            keys = [p.unalias().copy() for p in select.expressions if p.find(exp.Column) and not p.find(exp.Window)]
            rows = exp.Window(this=exp.Count(this=exp.Star()), partition_by=keys, over="OVER")
            yield "size", self._patients(select, None) if folds(select) else rows

    def _of_patients(self, call: Call) -> Iterator[tuple[BehindKind, exp.Expr]]:
        """How many patients gave a value, and for a share of flags, how many were set and out of how many."""
        value, select = call.values[0], call.function.parent_select
        assert select is not None
        if self._origins.trace(call.window or call.function).amount == "count" and call.way in ("count", "sum"):
            return
        given = exp.and_(exp.paren(value).is_(exp.null()).not_(), call.condition)
        is_set = exp.and_(exp.cast(value, "DOUBLE").neq(0), call.condition)
        if call.way in ("sum", "mean") and self._origins.trace(value).amount in ("unit", "fixed"):
            for test in (is_set, given) if call.way == "mean" else (is_set,):
                yield "count", _within(call, exp.Count(this=exp.case().when(test, "1")))
        elif call.way == "sum" and value.find(exp.Case, exp.If, exp.Coalesce):
            given = is_set
        rows = exp.Count(this=exp.case().when(given, "1"))
        yield "size", _within(call, rows) if call.window else self._patients(select, given)

    def _of_groups(self, call: Call) -> Iterator[tuple[BehindKind, exp.Expr]]:
        if call.way == "count":
            return
        found = [part for value in call.values for part in self._behind(value, grouped=bool(call.window))]
        counts = [behind for kind, behind in found if kind == "count"]
        if call.way == "list" and len(counts) == 2:
            found.append(("size", exp.Abs(this=exp.paren(counts[0]) - exp.paren(counts[1]))))
        inner = self._origins.trace(call.values[0])
        for kind, behind in found:
            given = exp.case().when(call.condition, behind) if call.condition else behind.copy()
            if call.way == "shift":
                shifted = call.function.copy()
                shifted.set("this", given)
                shifted.set("default", None)
                yield "earlier" if kind == "count" else kind, _within(call, shifted)
            elif call.way == "extreme" and "running" in inner.marks:  # a curve, read at its last step
                yield from [(kind, _within(call, exp.Max(this=given)))] if kind in ("count", "size") else ()
            elif call.way in ("list", "any") or (call.way == "extreme" and "counted" in inner.marks):
                least = exp.Min(this=exp.Nullif(this=given, expression=exp.convert(0)))
                yield "size" if call.way == "list" else kind, _within(call, least)
            elif kind != "step":
                yield kind if "counted" in inner.marks else "size", _within(call, exp.Sum(this=given))
                if call.ordered and call.way == "sum":  # what it grew by shows against the row before
                    yield "step" if inner.amount == "count" else "earlier", behind.copy()

    def _patients(self, select: exp.Select, test: exp.Expr | None) -> exp.Expr:
        """Rows stand in for patients where the query has dropped their ids."""
        person = self._person(select)
        counted = person or exp.convert(1)
        counted = exp.case().when(test, counted) if test else counted
        return exp.Count(this=exp.Distinct(expressions=[counted]) if person else counted)

    def _person(self, select: exp.Select) -> exp.Expr | None:
        for alias, source in self._origins.sources(select).items():
            if self._origins.grain(source) != "patients":
                continue
            if isinstance(source, exp.Query):
                name = self._passed_person(source)
            else:
                name = next((n for n in PERSON_COLUMNS if n in self._schema.get(source.name.lower(), ())), "")
            if name:
                return exp.column(name, table=exp.to_identifier(alias, quoted=True))
        return None

    def _passed_person(self, query: exp.Query) -> str:
        if id(query) not in self._persons:
            self._persons[id(query)] = ""  # what a recursive CTE sees of itself
            selects = [part for part in branches(query) if isinstance(part, exp.Select)]
            # A further column would change which rows are the same.
            merges = any(node.args.get("distinct") for node in (query, *selects, *(s.parent for s in selects)) if node)
            recursive = bool((clause := query.find_ancestor(exp.With)) and clause.recursive and query is not selects[0])
            recursive = recursive or (isinstance(query.parent, exp.SetOperation))
            persons = {} if merges or recursive else {id(s): self._person(s) for s in selects}
            found = {id(s): exp.Min(this=p) if folds(s) else p for s in selects if (p := persons.get(id(s)))}
            if len(found) == len(selects):
                self._persons[id(query)] = self._add(query, found)
        return self._persons[id(query)]


def _within(call: Call, function: exp.Expr) -> exp.Expr:
    if call.window is None:
        return function
    window = call.window.copy()
    window.set("this", function)
    return window
