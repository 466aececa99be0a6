"""Unfolds a query's steps and subqueries into one model."""

from dataclasses import replace
from itertools import count

from sqlglot import exp

from clues_core.sql.columns.figures import aggregate_of
from clues_core.sql.ctes import cte_of, sources_of
from clues_core.sql.meaning.expressions import translate
from clues_core.sql.meaning.model import Aggregate, Condition, Meeting, Model, Relation, Unreadable
from clues_core.sql.meaning.picks import note_outer_join, note_picks
from clues_core.sql.meaning.scope import Scope, need_at
from clues_core.sql.meaning.values import (
    PERSON_COLUMNS,
    Need,
    Scan,
    Value,
    column_of,
    equalities,
    is_person,
    parts,
    row_of,
)
from clues_core.sql.transpile import Schema

_MAX_RELATIONS = 1_500  # steps that each use the last one twice double the work every time
_TRUE = Value("and")


def model_of(tree: exp.Query, schema: Schema) -> Model:
    reader = _Reader(schema)
    try:
        reader.model.result = reader.relation(tree, None)
        note_picks(reader.model)
    except (RecursionError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise Unreadable from error
    return reader.model


class _Reader:
    def __init__(self, schema: Schema) -> None:
        self.model = Model()
        self._schema = {table.lower(): [name.lower() for name in columns] for table, columns in schema.items()}
        self._serials = count(1)
        self._budget = _MAX_RELATIONS
        self._unfolding: list[exp.CTE] = []

    def relation(self, node: exp.Expr, outer: Scope | None) -> Relation:
        self._budget -= 1
        if self._budget < 0:
            raise Unreadable
        if isinstance(node, exp.Select):
            return self._select(node, outer)
        if isinstance(node, exp.SetOperation):
            return self._combined(node, outer)
        if isinstance(node, exp.Subquery | exp.CTE) or (isinstance(node, exp.Lateral) and node.find(exp.Select)):
            found = self.relation(node.this, outer)
        elif isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            found = self._table(node)
        else:
            rows = [row.expressions for row in node.expressions] if isinstance(node, exp.Values) else []
            cells = [[self._value(cell, Scope(outer)) for cell in column] for column in zip(*rows, strict=False)]
            found = Relation(tuple(("", self._fresh("either", *column)) for column in cells), ())
        names = [name.lower() for name in node.alias_column_names]
        renamed = [(names[i] if i < len(names) else name, value) for i, (name, value) in enumerate(found.columns)]
        return replace(found, columns=(*renamed, *((name, self._fresh("unknown")) for name in names[len(renamed) :])))

    def _fresh(self, op: str, *args: Value, name: str = "", node: exp.Expr | None = None) -> Value:
        return Value(op, args, name, serial=next(self._serials), node=node)

    def _table(self, node: exp.Table) -> Relation:
        if (cte := cte_of(node)) is not None:
            if any(cte is other for other in self._unfolding):
                return Relation((), ())
            self._unfolding.append(cte)
            found = self.relation(cte, None)
            self._unfolding.pop()
            return found
        names = self._schema.get(node.name.lower(), [])
        scan = Scan(node.name.lower(), id(node), personal=any(name in names for name in PERSON_COLUMNS))
        self.model.scans.append(scan)
        self.model.dependencies.add_keys(scan)
        persons = tuple(column_of(scan, name) for name in PERSON_COLUMNS if name in names)
        columns = tuple((name, column_of(scan, name)) for name in names)
        return Relation(columns, (row_of(scan),), persons, None if names else scan)

    def _needing(self, need: Need, node: exp.Expr, outer: Scope | None) -> Relation:
        start = len(self.model.scans)
        found = self.relation(node, outer)
        for scan in self.model.scans[start:] if need != "required" else ():
            scan.need = need if scan.need == "required" else "optional" if need == "absent" else scan.need
        return found

    def _combined(self, node: exp.SetOperation, outer: Scope | None) -> Relation:
        union = isinstance(node, exp.Union)
        left = self._needing("optional" if union else "required", node.this, outer)
        need: Need = "optional" if union else "absent" if isinstance(node, exp.Except) else "required"
        right = self._needing(need, node.expression, outer)
        others = [value for _, value in right.columns]
        if node.args.get("by_name"):
            others = [right.find(name) or value for name, value in left.columns]
        if not union:
            self.model.equal += zip((value for _, value in left.columns), others, strict=False)
            return replace(left, grain=tuple(value for _, value in left.columns))
        others += [value for _, value in left.columns[len(others) :]]  # the recursive half of a step
        row = self._fresh("rows", *left.grain, *right.grain)
        columns = tuple((n, self._fresh("either", a, b)) for (n, a), b in zip(left.columns, others, strict=False))
        grain = tuple(value for _, value in columns) if node.args.get("distinct") else (row,)
        for _, value in columns:
            self.model.dependencies.computed_per(value, grain)
        persons = tuple(value for _, value in columns if is_person(value))
        if not persons and left.persons and right.persons and not node.args.get("distinct"):
            persons = (self._fresh("either", left.persons[0], right.persons[0]),)
        return Relation(columns, grain, persons)

    def _select(self, select: exp.Select, outer: Scope | None) -> Relation:
        scope, model = Scope(outer), self.model
        scope.aliases = {item.alias.lower(): item for item in select.expressions if isinstance(item, exp.Alias)}
        joins = [self._source(source, scope) for source in sources_of(select)]
        where = self._condition(select.args.get("where"), scope)
        for source, scans, on in filter(None, joins):
            note_outer_join(model, source, scans, on, where)
        columns = [column for item in select.expressions for column in self._columns(item, scope)]
        self._condition(select.args.get("having"), scope)
        self._condition(select.args.get("qualify"), scope)
        rows = found = scope.rows
        model.meetings.append(Meeting([source for _, source in scope.sources if source.persons], scope.aggregates))
        if (group := select.args.get("group")) or scope.aggregates:
            keys_ = self._keys(group, columns, scope)
            for aggregate in scope.aggregates:
                aggregate.keys = keys_
                model.dependencies.computed_per(aggregate.value, keys_)
            found = self._per(keys_, rows)
        for window in scope.windows:
            overall = window.node and not any(map(window.node.args.get, ("partition_by", "order", "spec", "alias")))
            model.dependencies.computed_per(window, () if overall and window.op != "place" else found.grain)
            if window.op == "place":
                model.dependencies.add([window, *window.args[1:]], found.grain)
        if distinct := select.args.get("distinct"):
            if on_keys := distinct.args.get("on"):
                keys_ = tuple(self._value(key, scope) for key in on_keys.expressions or [on_keys])
                model.dependencies.add(keys_, found.grain)
                place = self._place(select.args.get("order"), keys_, scope, distinct)
                model.conditions.append(Condition(Value("eq", (place, Value("number", name="1")), node=distinct), True))
            elif model.dependencies.loose([value for _, value in columns], found.grain):
                found = self._per(tuple(value for _, value in columns), found)
        if limit := select.args.get("limit"):
            model.limits.append(limit)
            if limit.text("expression") == "1":
                for _, value in columns:
                    model.dependencies.add((), [value])
                found = Relation((), ())
        star = next((source.open for _, source in scope.sources if source.open and select.is_star), None)
        return Relation(tuple(columns), found.grain, found.persons, star)

    def _per(self, keys: tuple[Value, ...], rows: Relation) -> Relation:
        loose = self.model.dependencies.loose(keys, rows.persons)
        persons = [key for key in keys if is_person(key)] or [p for p in rows.persons if keys and p not in loose]
        return Relation((), keys, tuple(persons))

    def _source(self, node: exp.Expr, scope: Scope) -> tuple[Relation, list[Scan], Value] | None:
        """Adds a source with its join condition, and returns it if it is the right side of an outer join."""
        join = node.parent if isinstance(node.parent, exp.Join) else exp.Join()
        start, optional = len(self.model.scans), join.side in ("LEFT", "FULL")
        need: Need = "absent" if join.kind == "ANTI" else "optional" if optional else "required"
        source = self._needing(need, node, scope)
        scans, earlier = self.model.scans[start:], [relation for _, relation in scope.sources]
        if join.kind in ("SEMI", "ANTI") or join.method == "ASOF":
            source = replace(source, grain=())
        scope.sources.append((node.alias_or_name.lower(), source))
        shared = [name for name, _ in source.columns] if join.method == "NATURAL" else []
        for name in shared or [key.name.lower() for key in join.args.get("using") or ()]:
            if (left := next(filter(None, (r.find(name) for r in earlier)), None)) and (right := source.find(name)):
                self._require(Value("eq", (left, right), node=join))
        on = self._condition(join.args.get("on"), scope)
        return (source, scans, on) if optional else None

    def _condition(self, node: exp.Expr | None, scope: Scope) -> Value:
        if node is None:
            return _TRUE
        return self._require(self._value(node.this if isinstance(node, exp.Having | exp.Qualify) else node, scope))

    def _require(self, condition: Value) -> Value:
        self.model.conditions += [Condition(part, selects=True) for part in parts(condition, "and")]
        for left, right in equalities(condition):
            self.model.equal.append((left, right))
            self.model.dependencies.add([left], [right])
            self.model.dependencies.add([right], [left])
        for part in parts(condition, "and"):
            if part.args[1:] and (part.op, part.args[1].number) in (("lte", 1), ("lt", 2)) and part.args[0].serial:
                self.model.dependencies.add((), part.args[:1])
        return condition

    def _columns(self, item: exp.Expr, scope: Scope) -> list[tuple[str, Value]]:
        if isinstance(item, exp.Star | exp.Column) and item.is_star:
            table = item.text("table").lower()
            return [column for label, source in scope.sources if table in ("", label) for column in source.columns]
        return [(item.output_name.lower(), self._value(item, scope))]

    def _keys(self, group: exp.Expr | None, columns: list[tuple[str, Value]], scope: Scope) -> tuple[Value, ...]:
        if group is None:
            return ()
        if group.args.get("all"):
            own = {aggregate.value for aggregate in scope.aggregates}
            return tuple(value for _, value in columns if own.isdisjoint(value.walk()))
        nested = (exp.Group, exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple)
        keys = [key for key in group.walk(prune=lambda n: not isinstance(n, nested)) if not isinstance(key, nested)]
        return tuple(columns[int(key.name) - 1][1] if key.is_int else self._value(key, scope) for key in keys)

    def _value(self, node: exp.Expr, scope: Scope) -> Value:
        if id(node) not in scope.read:
            scope.read[id(node)] = self._read(node, scope)
        return scope.read[id(node)]

    def _read(self, node: exp.Expr, scope: Scope) -> Value:
        if isinstance(node, exp.Column):
            found, home = scope.resolve(node)
            return found if isinstance(found, Value) else self._value(found, home)
        if isinstance(node, exp.Query | exp.Exists) or (isinstance(node, exp.In) and node.args.get("query")):
            return self._subquery(node, scope)
        if isinstance(node, exp.EQ) and isinstance(node.expression, exp.Any) and node.expression.find(exp.Select):
            return self._subquery(node, scope)
        if isinstance(node, exp.Window):
            return self._window(node, scope)
        if isinstance(node, exp.Filter | exp.WithinGroup) or aggregate_of(node):
            return self._aggregate(node, scope)
        value = translate(node, lambda operand: self._value(operand, scope))
        if isinstance(node, exp.Case | exp.If) and not isinstance(node.parent, exp.Case if node.key == "if" else ()):
            branches = value.args if value.op == "case" else (value,)
            self.model.conditions += [Condition(b.args[0], selects=False) for b in branches if b.op == "if"]
        return value

    def _subquery(self, node: exp.Expr, scope: Scope) -> Value:
        scalar = isinstance(node, exp.Query)
        query = node if scalar else node.args.get("query") or (node.expression or node).this
        first_scan, first_meeting = len(self.model.scans), len(self.model.meetings)
        found = self._needing("optional" if scalar else need_at(node), query, scope)
        outputs = [value for _, value in found.columns] or [self._fresh("unknown")]
        value = outputs[0] if len(outputs) == 1 else Value("tuple", tuple(outputs))
        if isinstance(node, exp.Exists):
            value = self._fresh("exists", *map(row_of, self.model.scans[first_scan:]), node=node)
            self.model.dependencies.computed_per(value, scope.rows.persons)
        elif not scalar:
            value = Value("member", (self._value(node.this, scope), value), node=node)
            self.model.equal += equalities(value)
            self.model.dependencies.add(value.args[:1], [value])
        inner = self.model.meetings[-1].sides if len(self.model.meetings) > first_meeting else []
        if inner and scope.rows.persons and isinstance(query.unnest(), exp.Select):
            about_one = isinstance(node, exp.Exists) or (not scalar and is_person(value.args[0]))
            self.model.meetings.insert(first_meeting, Meeting([scope.rows, inner[0]], only_if_dated=not about_one))
        return value

    def _window(self, node: exp.Window, scope: Scope) -> Value:
        select = node.parent_select
        named = [w for w in (select.args.get("windows") or () if select else ()) if w.name == node.alias]
        spec = named[0] if named else node
        partition = tuple(self._value(key, scope) for key in spec.args.get("partition_by") or ())
        if isinstance(node.this, exp.RowNumber | exp.Rank | exp.DenseRank):
            value = self._place(spec.args.get("order"), partition, scope, node)
        else:
            call = node.this.this if isinstance(node.this, exp.Filter | exp.IgnoreNulls) else node.this
            operands = (self._value(operand, scope) for operand in call.iter_expressions())
            value = self._fresh(call.key, *operands, name="window", node=node)
        scope.windows.append(value)
        return value

    def _place(self, order: exp.Expr | None, partition: tuple[Value, ...], scope: Scope, node: exp.Expr) -> Value:
        """A row's place within its partition. The first argument is what the rows are sorted by."""
        keys = [key for key in (order.expressions if order else ()) if self._value(key, scope) not in partition]
        by = self._value(keys[0], scope) if keys else _TRUE
        return self._fresh(
            "place", by, *partition, name="last" if keys and keys[0].args.get("desc") else "first", node=node
        )

    def _aggregate(self, node: exp.Expr, scope: Scope) -> Value:
        call, extra = node, []
        while isinstance(call, exp.Filter | exp.WithinGroup):
            if isinstance(call, exp.Filter):
                self.model.conditions.append(Condition(self._value(call.expression, scope), selects=False))
            else:
                extra = call.expression.expressions
            call = call.this
        operands = extra or list(call.iter_expressions())
        distinct = bool(operands) and isinstance(operands[0], exp.Distinct)
        values = [self._value(operand, scope) for operand in (operands[0].expressions if distinct else operands)]
        kind = (aggregate_of(call) or type(call)).key
        if kind == "countif":
            self.model.conditions.append(Condition(values[0], selects=False))
        distinct, kind = (
            distinct or kind == "approxdistinct",
            "count" if kind in ("countif", "approxdistinct") else kind,
        )
        value = self._fresh(kind, *values, name="distinct" if distinct else "", node=node)
        alias = node.find_ancestor(exp.Alias, exp.Select)
        aggregate = Aggregate(value, scope.rows, alias.alias.lower() if isinstance(alias, exp.Alias) else "")
        scope.aggregates.append(aggregate)
        self.model.aggregates.append(aggregate)
        return value
