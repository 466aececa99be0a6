"""Replaces the names that an author chose by names that follow from position.

A name is replaced only when everything that could refer to it is understood. Otherwise it is *pinned*: it stays as
written throughout the query. So the renamed query always means what the original did.

For the diff, nodes keep notes in `meta`: a source, CTE or output has an `id`; a column has the ids of its `source`
and `output`; a table has that of its `cte`; and `label` is the name that the author knows it by.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from sqlglot import exp

from clues_core.sql.catalogue import full_name
from clues_core.sql.ctes import cte_of, sources_of
from clues_core.sql.diff.visibility import NotFollowed, aliases_for, is_renamable, is_star, output_name, scopes_of

_MAX_COPIED = 50_000  # aliases built on aliases can double in size at each step
# These match columns by name in ways that are not followed here.
_BY_NAME = (exp.Pivot, exp.Columns, exp.Lambda, exp.MatchRecognize, exp.Connect, exp.TableColumn, exp.Comprehension)
_ids = count()


@dataclass(frozen=True)
class _Output:
    name: str
    projection: exp.Expr | None = None  # None for a stored column


def rename(tree: exp.Query, columns: Mapping[str, Sequence[str]]) -> None:
    """In place. The case of names is already folded, in the tree and in `columns`."""
    _Renamer(tree, columns).run()


class _Renamer:
    def __init__(self, tree: exp.Query, columns: Mapping[str, Sequence[str]]) -> None:
        self._tree = tree
        self._stored = columns
        self._pinned: set[str] = set()
        self._outputs: dict[int, list[_Output] | None] = {}
        self._ctes = {id(table): cte_of(table, fold=lambda name: name.name) for table in tree.find_all(exp.Table)}

    def run(self) -> None:
        self._check()
        selects = [node for node in self._tree.walk(bfs=False) if isinstance(node, exp.Select)]
        for node in [*self._tree.find_all(exp.CTE), *(source for select in selects for source in sources_of(select))]:
            node.meta.update(id=next(_ids), label=node.alias if isinstance(node, exp.CTE) else _label(node))
        for node in [*self._tree.find_all(exp.CTE), *selects]:
            self._columns(node)
        for operation in self._tree.find_all(exp.SetOperation, exp.Subquery):
            self._number_order(operation)
        found = [(column, self._resolve(column)) for column in self._tree.find_all(exp.Column, bfs=False)]
        if any(name.startswith("_") for name in self._pinned):
            raise NotFollowed
        for column, target in found:
            if isinstance(target, tuple):
                self._point(column, *target)
        self._rename_declarations(selects)
        self._expand([(column, target) for column, target in found if isinstance(target, exp.Expr)], selects)

    def _check(self) -> None:
        for node in self._tree.walk():
            natural = isinstance(node, exp.Join) and node.method
            modified_star = isinstance(node, exp.Star) and any(node.args.values())
            row_value = isinstance(node, exp.Column) and node.is_star and not isinstance(node.parent, exp.Select)
            bracketed = isinstance(node, exp.Subquery) and isinstance(node.this, exp.Table) and node.alias
            clashing = isinstance(node, exp.Table) and node.name.startswith("_")
            searched = isinstance(node, exp.With) and node.args.get("search")
            keyed = node.args.get("by_name") or node.args.get("key_expressions")
            if isinstance(node, _BY_NAME) or any(
                (natural, modified_star, row_value, bracketed, clashing, searched, keyed)
            ):
                raise NotFollowed
            if isinstance(node, exp.Join):
                self._pinned.update(key.name for key in node.args.get("using") or ())

    def _columns(self, node: exp.Expr) -> list[_Output] | None:
        """What a source or query offers, or None where that is not known."""
        if id(node) not in self._outputs:
            self._outputs[id(node)] = None
            outputs = self._read_columns(node)
            if names := node.alias_column_names:
                if outputs is None or len(names) > len(outputs) or not isinstance(node, exp.CTE | exp.Subquery):
                    self._pin(outputs)
                    self._pinned.update(names)
                    outputs = None
                else:
                    outputs = [_Output(n, o.projection) for n, o in zip(names, outputs, strict=False)] + outputs[
                        len(names) :
                    ]
            self._outputs[id(node)] = outputs
        return self._outputs[id(node)]

    def _read_columns(self, node: exp.Expr) -> list[_Output] | None:
        if isinstance(node, exp.Select):
            return self._select_columns(node)
        if isinstance(node, exp.CTE | exp.Subquery | exp.SetOperation):
            return self._columns(node.this)
        if isinstance(node, exp.Table) and (cte := self._ctes.get(id(node))) is not None:
            return self._columns(cte)
        if isinstance(node, exp.Table) and full_name(node) in self._stored:
            return [_Output(name) for name in self._stored[full_name(node)]]
        if isinstance(node, exp.Lateral) and isinstance(node.this, exp.Subquery):
            self._pin(self._columns(node.this))
        return None

    def _select_columns(self, select: exp.Select) -> list[_Output] | None:
        projections: list[exp.Expr] = []
        complete = True
        for projection in select.expressions:
            expanded = self._star(projection, select) if is_star(projection) else [projection]
            complete = complete and expanded is not None
            projections += expanded or [projection]
        select.set("expressions", projections)
        for projection in projections:
            projection.meta.update(id=next(_ids), label=output_name(projection))
        outputs = [_Output(output_name(projection), projection) for projection in projections]
        if complete:
            return outputs
        if select is not self._tree:
            self._pin(outputs)
        return None

    def _star(self, star: exp.Expr, select: exp.Select) -> list[exp.Expr] | None:
        sources = [source for source in sources_of(select) if star.text("table") in ("", source.alias_or_name)]
        offered = [self._columns(source) for source in sources]
        merging = any(j.args.get("using") or j.kind in ("SEMI", "ANTI") for j in select.find_all(exp.Join))
        clear = all(o and all(c.name for c in o) and len({c.name for c in o}) == len(o) for o in offered)
        if merging or not clear or not sources or (len(sources) > 1 and not all(s.alias_or_name for s in sources)):
            for outputs in offered:
                self._pin(outputs)
            return None
        expanded: list[exp.Expr] = []
        for source, outputs in zip(sources, offered, strict=True):
            expanded += [exp.column(c.name, source.alias_or_name or None, quoted=True) for c in outputs or ()]
        for column in expanded:
            column.meta["origin"] = star.meta.get("origin")
        return expanded

    def _pin(self, outputs: list[_Output] | None) -> None:
        self._pinned.update(output.name for output in outputs or () if output.projection is not None and output.name)

    def _number_order(self, query: exp.Expr) -> None:
        names = [output.name for output in self._columns(query) or ()]
        for key in query.args["order"].expressions if query.args.get("order") else ():
            if isinstance(key.this, exp.Column) and not key.this.table and names.count(key.this.name) == 1:
                key.set("this", exp.Literal.number(names.index(key.this.name) + 1))
            elif key.find(exp.Column):
                raise NotFollowed

    def _resolve(self, column: exp.Column) -> tuple[exp.Expr, _Output] | exp.Expr | None:
        """A source and its column, or the projection that an alias stands for, or None after pinning the name."""
        scopes = scopes_of(column)
        for select, clause in scopes if not column.db else ():
            sources = [source for source in sources_of(select) if column.table in ("", source.alias_or_name)]
            having = [(s, o) for s in sources for o in self._columns(s) or () if o.name == column.name]
            unknown = [source for source in sources if self._columns(source) is None]
            if column.table:
                if len(sources) == 1 and len(having) <= 1 and (having or unknown or column.is_star):
                    return having[0] if having else (sources[0], _Output(column.name))
                if sources or len(scopes) == 1:
                    break
                continue
            aliases = aliases_for(column, select, clause)
            bare_key = clause.arg_key == "order" and isinstance(column.parent, exp.Ordered)
            bare_key = bare_key and column.parent is not None and column.parent.parent is clause
            if aliases and (bare_key or not (having or unknown)):
                own = select is scopes[0][0] and len(aliases) == 1 and not aliases[0].find(exp.Rand, exp.Uuid)
                if own and (bare_key or len(scopes) == 1):
                    return aliases[0]
                break
            renamed = any(alias.unalias() != column and alias.unalias().name != column.name for alias in aliases)
            renamed = renamed or any(not isinstance(alias.unalias(), exp.Column) for alias in aliases)
            late = clause.arg_key in ("having", "qualify", "order", "distinct", "windows")
            aggregated = isinstance(column.find_ancestor(exp.AggFunc, exp.Select), exp.AggFunc)
            if column.name in self._pinned and any(j.args.get("using") for j in select.find_all(exp.Join)):
                break
            if (renamed and (unknown or (late and not aggregated))) or len(having) > 1:
                break
            if having:
                return having[0]
            if any(source.alias_or_name == column.name and not unknown for source in sources):
                raise NotFollowed  # the whole row as one value
            if unknown:
                if len(unknown) == 1 and select is scopes[-1][0] and unknown[0].alias_or_name != column.name:
                    return unknown[0], _Output(column.name)
                break
        self._pinned.update(part.name for part in column.parts)
        return None

    def _source_name(self, source: exp.Expr) -> str:
        select = source.parent_select
        if select is None or source.alias_or_name in self._pinned or not is_renamable(source):
            return source.alias_or_name
        # By depth and not by a running number, so that the order of conditions with subqueries does not matter.
        position = next(index for index, other in enumerate(sources_of(select)) if other is source)
        return f"_t{_depth(select)}_{position}"

    def _point(self, column: exp.Column, source: exp.Expr, output: _Output) -> None:
        if not is_renamable(source):
            return
        column.meta.update(source=source.meta["id"], name=column.name)
        column.set("table", _identifier(self._source_name(source)))
        if output.projection is not None:
            column.meta["output"] = output.projection.meta["id"]
            if output.name not in self._pinned:
                column.set("this", _identifier(f"_c{output.projection.index}"))

    def _rename_declarations(self, selects: list[exp.Select]) -> None:
        sources = [(s, self._source_name(s)) for select in selects for s in sources_of(select) if is_renamable(s)]
        for node in self._tree.find_all(exp.CTE, exp.Subquery):
            outputs = self._outputs.get(id(node))
            for declared, output in zip(node.args["alias"].columns if node.alias else (), outputs or (), strict=False):
                if output.projection is not None and output.name not in self._pinned:
                    declared.set("this", f"_c{output.projection.index}")
        for source, name in sources:
            if (cte := self._ctes.get(id(source))) is not None:
                source.meta["cte"] = cte.meta["id"]
                source.set("this", _identifier(_cte_name(cte)))
            source.set("alias", source.args.get("alias") or exp.TableAlias())
            source.args["alias"].set("this", _identifier(name))
        for cte in self._tree.find_all(exp.CTE):
            cte.args["alias"].set("this", _identifier(_cte_name(cte)))
        for select in selects:
            for index, projection in enumerate(list(select.expressions)):
                if not is_star(projection):
                    label = projection.meta["label"]
                    alias = _identifier(label if label in self._pinned else f"_c{index}")
                    if not isinstance(projection, exp.Alias):
                        projection = _wrap(projection)
                    projection.set("alias", alias)

    def _expand(self, references: list[tuple[exp.Column, exp.Expr]], selects: list[exp.Select]) -> None:
        """Writes out what an alias or a position stands for. Aliases in SELECT come first, as others build on them."""
        pending: list[tuple[exp.Expr, exp.Expr]] = [
            (column, target if isinstance(target, exp.Alias) else target.parent or target)
            for column, target in sorted(references, key=lambda pair: scopes_of(pair[0])[0][1].arg_key != "expressions")
        ]
        for select in selects:
            keys = [key.this for key in select.args["order"].expressions] if select.args.get("order") else []
            keys += select.args["group"].expressions if select.args.get("group") else []
            for key in keys if self._columns(select) else ():
                if isinstance(key, exp.Literal) and key.is_int and 0 < int(key.name) <= len(select.expressions):
                    projection = select.expressions[int(key.name) - 1]
                    pending += [] if projection.find(exp.Rand, exp.Uuid) else [(key, projection)]
        copied = 0
        for reference, projection in pending:
            copy = exp.Paren(this=projection.unalias().copy())
            if not copy.find(exp.Column, exp.AggFunc) and isinstance(reference.parent, exp.Group | exp.Ordered):
                # A constant would be read as a position.
                if self._columns(projection.parent or projection) is None:
                    raise NotFollowed
                reference.replace(exp.Literal.number((projection.index or 0) + 1))
                continue
            for node in copy.walk():
                node.meta["origin"] = reference.meta.get("origin")
                copied += 1
            if copied > _MAX_COPIED:
                raise NotFollowed
            copy.this.meta["repeats"] = projection.meta["id"]
            reference.replace(copy)


def _label(source: exp.Expr) -> str:
    return (source.name if isinstance(source, exp.Table) else "") or source.alias


def _wrap(projection: exp.Expr) -> exp.Expr:
    alias = exp.Alias()
    alias.meta.update(projection.meta)
    projection.replace(alias)
    alias.set("this", projection)
    return alias


def _depth(node: exp.Expr) -> int:
    depth = 0
    while (parent := node.parent) is not None:
        depth += isinstance(parent, exp.Select) or bool(parent.args.get("with_"))
        node = parent
    return depth


def _cte_name(cte: exp.CTE) -> str:
    return f"_w{_depth(cte)}_{cte.index}"


def _identifier(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=True)
