"""Walks two canonical trees side by side, and reports each conceptual change once."""

from collections.abc import Sequence

from sqlglot import exp

from clues_core.records import Change
from clues_core.sql.ctes import sources_of
from clues_core.sql.diff.pairing import Pair, pair_up
from clues_core.sql.diff.parts import (
    bare,
    branches_of,
    children_of,
    join_type,
    members_of,
    name_of,
    nodes_in,
    operands_of,
    operator_of,
    settings_of,
)
from clues_core.sql.diff.spelling import MIRRORED, constant_text
from clues_core.sql.diff.wording import Wording

_CLAUSES = {"where": "WHERE", "having": "HAVING", "qualify": "HAVING", "limit": "LIMIT", "offset": "LIMIT"}
_STRUCTURE = (
    "where",
    "having",
    "qualify",
    "with_",
    "from_",
    "joins",
    "expressions",
    "this",
    "expression",
    "distinct",
    "group",
    "order",
    "alias",
)


class Comparison:
    """Fills `changes`, `marks` (by a node's origin) and `values` (the list items to highlight, by their test)."""

    def __init__(self, wording: Wording, dialect: str) -> None:
        self.changes: list[Change] = []
        self.places: list[set[int]] = []  # for each change, the origins of all that it is about
        self._about: tuple[exp.Expr, ...] = ()
        self.marks: dict[int, bool] = {}
        self.values: dict[int, frozenset[str]] = {}
        self._wording = wording
        self._say = wording.say
        self._dialect = dialect
        self._twins: dict[int, int] = {-1: -1}  # the id of a right part to that of its left partner
        self._place = ""

    def query(self, left: exp.Expr, right: exp.Expr) -> None:
        self._ctes(left, right)
        if isinstance(left, exp.Select) and isinstance(right, exp.Select):
            self._select(left, right)
        elif isinstance(left, exp.SetOperation) and isinstance(right, exp.SetOperation):
            self._set_operation(left, right)
        elif isinstance(left, exp.Subquery) and isinstance(right, exp.Subquery):
            self.query(left.this, right.this)
        else:
            self._report("SELECT", f"The query {self._say(left)} became {self._say(right)}", left, right)
            return
        for key in ("where", "having", "qualify"):
            a, b = left.args.get(key), right.args.get(key)
            self._conditions(_CLAUSES[key], a and a.this, b and b.this)
        for key, clause, noun in (("group", "GROUP BY", "grouping key"), ("order", "ORDER BY", "sort key")):
            self._items(clause, noun, members_of(left, key), members_of(right, key), eager=True, ordered=key == "order")
        for key in dict.fromkeys([*left.args, *right.args]):
            if key not in _STRUCTURE:
                before, after = nodes_in(left.args.get(key)), nodes_in(right.args.get(key))
                self._items(_CLAUSES.get(key, "SELECT"), "clause", before, after, eager=True)

    def _report(self, clause: str, summary: str, *nodes: exp.Expr | None) -> None:
        self.changes.append(Change(clause=clause, summary=f"{summary}{self._place}."))
        parts = [part for node in nodes or self._about if node is not None for part in node.walk()]
        self.places.append({part.meta["origin"] for part in parts if "origin" in part.meta})
        for node in nodes:
            self._mark(node)

    def _mark(self, node: exp.Expr | None, state: bool = True) -> None:
        if node is not None and node.meta.get("origin") is not None:
            self.marks[node.meta["origin"]] = state or self.marks.get(node.meta["origin"], False)

    def _pair(self, left: Sequence[exp.Expr], right: Sequence[exp.Expr], *, eager: bool = False) -> list[Pair]:
        def readable(node: exp.Expr) -> exp.Expr:
            return self._wording.readable(node.this if isinstance(node, exp.CTE) else node, self._twins)

        pairs = pair_up(left, right, readable, self._wording.text, eager=eager)
        for a, b in pairs:
            if a is not None and b is not None and "id" in a.meta and "id" in b.meta:
                self._twins[b.meta["id"]] = a.meta["id"]
        return pairs

    def _ctes(self, left: exp.Expr, right: exp.Expr) -> None:
        outer = self._place
        for a, b in self._pair(members_of(left, "with_"), members_of(right, "with_"), eager=True):
            if a is not None and b is not None:
                self._place = f" (in {name_of(b)})"
                self.query(a.this, b.this)
                self._place = outer
            elif (cte := a or b) is not None:
                self._report("WITH", f"{_verb(a)} the step {name_of(cte)}: {self._say(cte.this)}", cte)

    def _set_operation(self, left: exp.SetOperation, right: exp.SetOperation) -> None:
        if operator_of(left) != operator_of(right):
            self._report("SELECT", f"{operator_of(left)} became {operator_of(right)}")
            self._mark_own_words(left, right)
        self._items("SELECT", "branch", branches_of(left), branches_of(right), eager=True, ordered=True)

    def _select(self, left: exp.Select, right: exp.Select) -> None:
        start = len(self.changes)
        joins = self._sources(left, right)
        middle = len(self.changes)
        a, b = left.args.get("distinct"), right.args.get("distinct")
        if a and b:
            self._item("SELECT", a, b)
        elif distinct := a or b:
            effect = "kept" if a else "removed"
            self._report(
                "SELECT",
                f"{self._say(distinct)} was {'dropped' if a else 'added'}, so duplicate rows are {effect}",
                a,
                b,
            )
        self._items("SELECT", "column", left.expressions, right.expressions, eager=True, ordered=left.parent is None)
        self.changes[start:] = self.changes[middle:] + self.changes[start:middle]
        self.places[start:] = self.places[middle:] + self.places[start:middle]
        moved = [(a, b) for a, b in joins if type(a) is not type(b)]
        if len(moved) == 2:
            # The first table and a joined one changed places, which is one change.
            old, new = (next(part for part in side if isinstance(part, exp.Join)) for side in zip(*moved, strict=True))
            summary = f"The tables changed places: {self._say(new.this)} is joined to {self._say(old.this)} instead"
            self._report("JOIN", summary, old.this, new.this)
            joins = [(old, new), *((a, b) for a, b in joins if type(a) is type(b))]
        for a, b in joins:
            self._join(a, b)

    def _sources(self, left: exp.Select, right: exp.Select) -> list[Pair]:
        """Pairs the tables, which every other clause refers to, and returns the pairs of joins."""
        joins: list[Pair] = []
        for a, b in self._pair(sources_of(left), sources_of(right), eager=True):
            holders = [source and source.find_ancestor(exp.Join, exp.From) for source in (a, b)]
            clause = "JOIN" if isinstance(holders[1] or holders[0], exp.Join) else "FROM"
            if a is not None and b is not None:
                self._item(clause, a, b)
                joins.append((holders[0], holders[1]))
            elif (holder := holders[0] or holders[1]) is not None:
                self._report(clause, f"{_verb(a)} {self._say(holder)}", holder)
        return joins

    def _join(self, left: exp.Expr | None, right: exp.Expr | None) -> None:
        if isinstance(left, exp.Join) and isinstance(right, exp.Join):
            table = self._say(right.this) if isinstance(right.this, exp.Table) else name_of(right.this)
            if join_type(left) != join_type(right):
                self._report("JOIN", f"The {join_type(left)} to {table} became {join_type(right)}")
                self._mark_own_words(left, right)
            keys = [[key.name.lower() for key in join.args.get("using") or ()] for join in (left, right)]
            if keys[0] == keys[1]:
                self._conditions("JOIN", left.args.get("on"), right.args.get("on"))
            else:
                parts = [[*nodes_in(join.args.get("using")), *nodes_in(join.args.get("on"))] for join in (left, right)]
                before, after = (", ".join(map(self._say, part)) or "nothing" for part in parts)
                self._report("JOIN", f"{table} is joined on {after} instead of {before}", *parts[0], *parts[1])
        elif isinstance(left, exp.Join) and right is not None:
            self._report("FROM", f"The join order changed: {self._say(left)} became {self._say(right)}", left, right)
        elif isinstance(right, exp.Join) and left is not None:
            self._report("JOIN", f"{self._say(left)} became {self._say(right)}", left, right)

    def _conditions(self, clause: str, left: exp.Expr | None, right: exp.Expr | None) -> None:
        kinds = {type(node.unnest()) for node in (left, right) if node is not None}
        if left is not None and right is not None and kinds == {exp.And, exp.Or}:
            self._report(clause, f"{self._say(left)} became {self._say(right)}", left, right)
            return
        kind = exp.Or if exp.Or in kinds and left is not None and right is not None else exp.And
        noun = "alternative" if kind is exp.Or else "condition"
        self._items(clause, noun, operands_of(left, kind), operands_of(right, kind))

    def _items(
        self,
        clause: str,
        noun: str,
        left: Sequence[exp.Expr],
        right: Sequence[exp.Expr],
        *,
        eager: bool = False,
        ordered: bool = False,
    ) -> None:
        pairs = self._pair(left, right, eager=eager or ordered)
        for a, b in pairs:
            if a is not None and b is not None:
                self._item(clause, a, b)
            elif (node := a or b) is not None:
                self._report(clause, f"{_verb(a)} the {noun} {self._say(node)}", node)
        position = {id(node): index for index, node in enumerate(right)}
        order = [position[id(b)] for a, b in pairs if a is not None and b is not None]
        if ordered and order != sorted(order):
            moved = [right[index] for index, proper in zip(order, sorted(order), strict=True) if index != proper]
            partners = [a for a, b in pairs if any(b is node for node in moved)]
            self._report(clause, f"The {noun} order changed: {', '.join(map(self._say, right))}", *moved, *partners)

    def _item(self, clause: str, left: exp.Expr, right: exp.Expr) -> None:
        outer, self._about = self._about, (left, right)
        found = self._differences(clause, left, right)
        if len(found) == 1 and isinstance(found[0][0], exp.Distinct) != isinstance(found[0][1], exp.Distinct):
            dropped = isinstance(found[0][0], exp.Distinct)
            lead = f"DISTINCT was {'dropped, so repeats count' if dropped else 'added, so repeats count only once'}"
            self._report(clause, f"{lead}: {self._say(left)} became {self._say(right)}")
        elif found:
            self._report(clause, f"{self._say(left)} became {self._say(right)}")
        self._about = outer

    def _differences(self, clause: str, left: exp.Expr, right: exp.Expr) -> list[Pair]:
        """Marks and returns the smallest parts that differ. Subqueries and lists report their own changes."""
        a, b = bare(left), bare(right)
        if self._are_twins(a, b, "repeats"):
            return []  # both name a column of SELECT, where any change is reported
        if isinstance(a, exp.Query) and isinstance(b, exp.Query):
            self.query(a, b)
            return []
        if (
            isinstance(a, exp.Column | exp.Table)
            and type(a) is type(b)
            and isinstance(a.this, exp.Identifier | exp.Star)
        ):
            return [] if self._same_name(a, b) else self._whole(left, right)
        if isinstance(a, exp.And | exp.Or) and type(a) is type(b):
            self._conditions(clause, a, b)
            return []
        before, after = self._listed(a), self._listed(b)
        if before and after and exp.In in (type(a), type(b)) and self._key(a.this) == self._key(b.this):
            if before != after:
                self._report(clause, self._wording.list_change(b, before, after))
                self.values |= {a.meta["origin"]: before - after, b.meta["origin"]: after - before}
            return self._differences(clause, a.this, b.this)
        for outer, inner in ((a, b), (b, a)):
            # One side only wraps the other, as DISTINCT, NOT or ROUND do.
            kept = [child for child in outer.iter_expressions() if self._key(bare(child)) == self._key(inner)]
            if kept and type(a) is not type(b):
                self._mark(outer)
                self._mark(kept[0], False)
                return [(a, b)]
        children = [children_of(node) for node in (a, b)]
        kind = type(b)
        if type(a) in MIRRORED and kind in MIRRORED:
            keys = [[self._key(child) for _, child in side] for side in children]
            if keys[0][0] != keys[1][0] and (keys[0][0] == keys[1][1] or keys[0][1] == keys[1][0]):
                children[1] = [("expression", b.this), ("this", b.expression)]
                kind = MIRRORED[kind]
        aligned = [key for key, _ in children[0]] == [key for key, _ in children[1]]
        same_words = type(a) is kind and settings_of(a) == settings_of(b)
        if not aligned or not (same_words or (children[0] and isinstance(a, exp.Func) == isinstance(b, exp.Func))):
            return self._whole(left, right)
        if not same_words and kind in MIRRORED and a.meta.get("written") == b.meta.get("written"):
            return self._whole(left, right)  # the author swapped the operands, not the operator
        found: list[Pair] = [] if same_words else [(a, b)]
        if found:
            self._mark_own_words(a, b)
        for (_, x), (_, y) in zip(*children, strict=True):
            found += self._differences(clause, x, y)
        return found

    def _whole(self, left: exp.Expr, right: exp.Expr) -> list[Pair]:
        for node in (left, right):
            self._mark(node.this if isinstance(node, exp.Table) else bare(node))
        return [(left, right)]

    def _mark_own_words(self, *nodes: exp.Expr) -> None:
        for node in nodes:
            self._mark(node)
            for child in node.iter_expressions():
                if child.meta.get("origin") != node.meta.get("origin"):
                    self._mark(child, False)

    def _are_twins(self, left: exp.Expr, right: exp.Expr, note: str) -> bool:
        return note in left.meta and note in right.meta and self._twins.get(right.meta[note]) == left.meta[note]

    def _same_name(self, left: exp.Expr, right: exp.Expr) -> bool:
        if isinstance(left, exp.Table):
            if "cte" in left.meta or "cte" in right.meta:
                return self._are_twins(left, right, "cte")
            return self._key(left) == self._key(right)
        if "source" not in left.meta or "source" not in right.meta:
            return self._key(left) == self._key(right)
        if "output" in left.meta and self._are_twins(left, right, "source") and self._are_twins(left, right, "output"):
            return True
        same_column = left.meta["name"] == right.meta["name"] and not ("output" in left.meta and "output" in right.meta)
        return same_column and self._are_twins(left, right, "source")

    def _key(self, node: exp.Expr) -> str:
        return self._wording.text(self._wording.readable(node, self._twins))

    def _listed(self, test: exp.Expr) -> frozenset[str] | None:
        if isinstance(test, exp.EQ) and isinstance(test.expression, exp.Literal):
            return frozenset({constant_text(test.expression, self._dialect)})
        return test.expressions[0].meta.get("values") if isinstance(test, exp.In) and test.expressions else None


def _verb(left: exp.Expr | None) -> str:
    return "Added" if left is None else "Removed"
