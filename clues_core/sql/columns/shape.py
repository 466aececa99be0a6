"""Reads from a query's tree what its result holds: counts, ratios, labels, patients, a ranking."""

from dataclasses import dataclass, replace

from sqlglot import exp

from clues_core.records import Cell, ColumnKind, Table
from clues_core.sql.columns.calls import aggregates
from clues_core.sql.columns.figures import COUNTS, Figure, figure_of, strongest
from clues_core.sql.columns.stored import REFERENCE_TABLES, holds
from clues_core.sql.ctes import cte_of, sources_of

_SERIES = (exp.GenerateSeries, exp.GenerateDateArray)
_STORED = "*"  # stands for all the columns of a stored table


@dataclass(frozen=True)
class _Relation:
    columns: tuple[tuple[str, Figure], ...] = ()
    patient_level: bool = False
    ranked: bool = False

    def find(self, name: str) -> Figure | None:
        found = [figure for column, figure in self.columns if column == name]
        return strongest(found) if found else None

    @property
    def open(self) -> bool:
        return self.find(_STORED) is not None


def annotate(table: Table, tree: exp.Query) -> Table:
    """The table with `kinds`, `ranked`, `curve` and `patient_level` filled in."""
    try:
        relation = _Reader().relation(tree)
    except RecursionError:
        relation = _Relation(((_STORED, "total"),), patient_level=True)
    figures = _align(relation, [name.lower() for name in table.columns])
    return table.replace(
        kinds=tuple(_kind(figure, [row[index] for row in table.rows]) for index, figure in enumerate(figures)),
        ranked=relation.ranked,
        curve=any(power.find(exp.Ln) for power in tree.find_all(exp.Exp)),
        patient_level=relation.patient_level or bool({"person", "record"} & set(figures)),
    )


def _stored(name: str, default: Figure = "raw") -> Figure:
    if (held := holds(name)) == "person" or held == "record":
        return held
    return "total" if name.startswith("count_") or name.endswith("_count") else default


def _align(relation: _Relation, names: list[str]) -> list[Figure]:
    """By position up to the first star and after the last one, and by name between them."""
    figures = [figure for _, figure in relation.columns]
    stars = [index for index, (name, _) in enumerate(relation.columns) if name == _STORED]
    if not stars:
        return figures if len(figures) == len(names) else [relation.find(n) or _stored(n, "total") for n in names]
    head, tail = figures[: stars[0]], figures[stars[-1] + 1 :]
    between = relation.columns[stars[0] : stars[-1] + 1]
    # The database makes up the name of a column that has none, or whose name is taken.
    unnamed = [figure for name, figure in between if name in ("", _STORED)]
    middle = [
        relation.find(name)
        or (name[-1:].isdigit() and relation.find(name.rstrip("0123456789")[:-1]))
        or _stored(name, strongest(unnamed) if not name.isidentifier() else relation.find(_STORED) or "raw")
        for name in names[len(head) : len(names) - len(tail)]
    ]
    return ([*head, *middle, *tail] + ["total"] * len(names))[: len(names)]


def _kind(figure: Figure, cells: list[Cell]) -> ColumnKind:
    numbers = [cell for cell in cells if isinstance(cell, int | float) and not isinstance(cell, bool)]
    if figure in ("total", "number") and not numbers and any(cell is not None for cell in cells):
        return "label"
    if figure == "total":
        return "number" if any(number % 1 for number in numbers) else "count"
    if figure in COUNTS:
        return "count"
    return figure if figure in ("person", "ratio", "number") else "label"


class _Reader:
    def __init__(self) -> None:
        self._known: dict[int, _Relation] = {}

    def relation(self, node: exp.Expr) -> _Relation:
        if id(node) not in self._known:
            # What a recursive CTE sees of itself.
            self._known[id(node)] = _Relation(((_STORED, "raw"),))
            self._known[id(node)] = _renamed(self._read(node), node)
        return self._known[id(node)]

    def _read(self, node: exp.Expr) -> _Relation:
        if node.args.get("pivots") or isinstance(node, exp.Pivot):
            inner = [self.relation(source) for source in node.find_all(exp.Select) if source is not node]
            grouped = bool(node.args.get("group")) or (bool(inner) and not any(part.open for part in inner))
            return _Relation(((_STORED, "total"),), patient_level=not grouped)
        if isinstance(node, exp.Select):
            # In order, so that a long chain of CTEs is not one deep recursion.
            for cte in node.ctes:
                self.relation(cte)
            return self._select(node)
        if isinstance(node, exp.SetOperation):
            return self._ordered(self._combined(node), node)
        if isinstance(node, exp.CTE | exp.Subquery) or (isinstance(node, exp.Lateral) and node.find(exp.Select)):
            return self._ordered(self.relation(node.this), node)
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            if (definition := cte_of(node)) is not None:
                return self.relation(definition)
            return _Relation(((_STORED, "raw"),), patient_level=node.name.lower() not in REFERENCE_TABLES)
        # VALUES, UNNEST or a series: the rows come from its arguments.
        read = [self._lookup(column, node.parent_select, node) for column in node.find_all(exp.Column)]
        read += [figure for query in node.find_all(exp.Select) for _, figure in self.relation(query).columns]
        return _Relation(((_STORED, "raw" if node.find(*_SERIES) else strongest([*read, "raw"])),))

    def _combined(self, node: exp.SetOperation) -> _Relation:
        branches, pending = [], [node.expression, node.this]
        while pending:
            branch = pending.pop()
            if isinstance(branch, exp.SetOperation) and not branch.args.get("by_name"):
                pending += [branch.expression, branch.this]
            else:
                branches.append(self.relation(branch))
        columns = branches[0].columns
        for other in branches[1:]:
            if node.args.get("by_name"):
                names = dict.fromkeys(name for name, _ in columns + other.columns)
                columns = tuple((name, _Relation(columns + other.columns).find(name) or "raw") for name in names)
            elif len(other.columns) == len(columns):
                pairs = zip(columns, other.columns, strict=True)
                columns = tuple((name, strongest((a, b))) for (name, a), (_, b) in pairs)
            elif any(figure in COUNTS for _, figure in other.columns):
                columns = tuple((name, strongest((figure, "total"))) for name, figure in columns)
        return _Relation(columns, patient_level=any(branch.patient_level for branch in branches))

    def _select(self, select: exp.Select) -> _Relation:
        sources = [self.relation(source) for source in sources_of(select)]
        columns: list[tuple[str, Figure]] = []
        plain: list[int] = []  # the columns that hold no aggregate
        for projection in select.expressions:
            start = len(columns)
            if projection.is_star and isinstance(projection, exp.Star | exp.Column):
                columns += self._star(projection, select)
            elif projection.find(exp.Columns):
                columns.append((_STORED, "total" if aggregates(projection) else self._figure(projection, select)))
            else:
                name = projection.output_name.lower() if isinstance(projection, exp.Alias | exp.Column) else ""
                columns.append((name, self._figure(projection, select, columns)))
            plain += [] if aggregates(projection) else range(start, len(columns))
        patient_level = any(source.patient_level for source in sources)
        group, distinct = select.args.get("group"), select.args.get("distinct")
        collapsed = bool(group) or any(map(aggregates, select.expressions))
        if collapsed or (distinct and not distinct.args.get("on")):
            keys = [columns[index][1] for index in plain]
            keys += [self._figure(key, select, columns) for key in (group.find_all(exp.Column) if group else ())]
            whole_rows = any(columns[index][0] == _STORED for index in plain)
            by_id = any(key.name.lower() == "id" for key in (group.find_all(exp.Column) if group else ()))
            by_id = by_id or any(columns[index][0] == "id" for index in plain)
            patient_level = bool({"person", "record"} & set(keys)) or (patient_level and (whole_rows or by_id))
        for index, (name, figure) in enumerate(columns):
            if collapsed and patient_level and figure == "count" and index not in plain:
                columns[index] = (name, "tally")
            elif collapsed and patient_level and figure == "number":
                # A patient's first date is as much their own value as a stored one, and can label a group.
                columns[index] = (name, "raw")
            elif collapsed and not patient_level and figure == "tally" and index in plain:
                # In "patients by number of visits", the number of visits is the label.
                columns[index] = (name, "raw")
        passes_on = len(sources) == 1 and sources[0].ranked and not collapsed
        return self._ordered(_Relation(tuple(columns), patient_level, passes_on), select)

    def _star(self, star: exp.Expr, select: exp.Select) -> list[tuple[str, Figure]]:
        table = star.text("table").lower()
        options = (star.this if isinstance(star, exp.Column) else star).args
        merged = {key.name.lower() for join in select.args.get("joins") or () for key in join.args.get("using") or ()}
        dropped = {column.name.lower() for column in options.get("except_") or ()}
        replaced = {new.alias.lower(): self._figure(new, select) for new in options.get("replace") or ()}
        renamed = {new.this.name.lower(): new.alias.lower() for new in options.get("rename") or ()}
        columns: list[tuple[str, Figure]] = []
        for source in sources_of(select):
            if table in ("", source.alias_or_name.lower()):
                repeated = merged & {name for name, _ in columns}
                columns += [entry for entry in self.relation(source).columns if entry[0] not in dropped | repeated]
        if merged or any(join.method for join in select.args.get("joins") or ()):
            # Databases differ on where the shared columns go, so these are found by name.
            columns = [(_STORED, "constant"), *columns, (_STORED, "constant")]
        return [(renamed.get(name, name), replaced.get(name, figure)) for name, figure in columns]

    def _ordered(self, relation: _Relation, query: exp.Expr) -> _Relation:
        order = query.args.get("order")
        if not order:
            return relation
        key = order.expressions[0].this
        figure = relation.find(key.name.lower()) if isinstance(key, exp.Column) and not key.table else None
        if key.is_int and 0 < key.to_py() <= len(relation.columns):
            figure = relation.columns[key.to_py() - 1][1]
        elif figure is None and isinstance(query, exp.Select):
            figure = self._figure(key, query, list(relation.columns))
        return replace(relation, ranked=bool(query.args.get("limit")) or figure in (*COUNTS, "ratio", "number", "rank"))

    def _figure(self, node: exp.Expr, select: exp.Select, aliases: list[tuple[str, Figure]] | None = None) -> Figure:
        def read(leaf: exp.Expr) -> Figure:
            if isinstance(leaf, exp.Query):
                return strongest(figure for _, figure in self.relation(leaf).columns)
            if not isinstance(leaf, exp.Column) or leaf.is_star:
                return strongest(f for source in sources_of(select) for _, f in self.relation(source).columns)
            alias = None if leaf.table else _Relation(tuple(aliases or ())).find(leaf.name.lower())
            return self._lookup(leaf, select, None, alias)

        return figure_of(node, read)

    def _lookup(
        self, column: exp.Column, select: exp.Select | None, skip: exp.Expr | None, alias: Figure | None = None
    ) -> Figure:
        name, table = column.name.lower(), column.table.lower()
        while select is not None:
            named = [(s, s.alias_or_name.lower()) for s in sources_of(select) if s is not skip]
            visible = [self.relation(source) for source, label in named if table in ("", label)]
            if found := [figure for relation in visible if (figure := relation.find(name))]:
                return strongest(found)
            if alias:
                return alias
            for source, label in named:
                if not table and label == name and self.relation(source).patient_level:
                    return "record"  # the whole row as one value
            if stars := [figure for relation in visible if (figure := relation.find(_STORED))]:
                return _stored(name, strongest(stars))
            select = select.parent_select
        return _stored(name, "total")


def _renamed(relation: _Relation, node: exp.Expr) -> _Relation:
    names = [name.lower() for name in node.alias_column_names]
    if not names:
        return relation
    if relation.open:
        # Which stored column has which new name is not known.
        figure = strongest(figure for _, figure in relation.columns)
        return replace(relation, columns=(*((name, _stored(name, figure)) for name in names), (_STORED, "constant")))
    columns = [(names[i] if i < len(names) else name, figure) for i, (name, figure) in enumerate(relation.columns)]
    return replace(relation, columns=tuple(columns))
