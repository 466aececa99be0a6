"""The whole result of a definition that stands behind an answer."""

from dataclasses import dataclass

from clues_core.authors.planner.planner import Planner
from clues_core.cohort.compile import compile_definition
from clues_core.cohort.sources import Binding
from clues_core.evidence.impact import Mask
from clues_core.records import Cell, Definition, Table
from clues_core.sql.columns.shape import annotate
from clues_core.warehouse import Warehouse
from clues_core.warehouse.cells import to_cell


@dataclass(frozen=True)
class Tables:
    """`route` is that of the answer, so that its figures and these are of the same patients."""

    planner: Planner
    warehouse: Warehouse
    mask: Mask
    route: str = ""

    def binding(self, definition: Definition) -> Binding:
        bindings = self.planner.bound(definition).bindings
        return bindings.get(self.route) or next(iter(bindings.values()))

    def true(self, definition: Definition) -> Table:
        tree = compile_definition(definition, self.binding(definition))
        rows = tuple(tuple(map(to_cell, row)) for row in self.warehouse.lookup(tree))
        return annotate(Table(columns=tuple(tree.named_selects), rows=rows), tree)

    def shown(self, *counts: int) -> Cell:
        """The first of a part and its whole, or a lone count, as it may be seen."""
        names = ("numerator", "denominator")[-len(counts) :]
        return self.mask(Table(columns=names, rows=(counts,), kinds=("count",) * len(counts))).rows[0][0]

    def hides(self, *counts: int) -> bool:
        return self.shown(*counts) != counts[0]

    def total_tells(self, arm: Definition) -> bool:
        """Whether the total of a breakdown would give away what is masked in it."""
        if not arm.strata:
            return False
        table = self.true(arm)
        shown = self.mask(table).rows
        for column in (at for at, kind in enumerate(table.kinds) if kind == "count"):
            pairs = ((row[column], seen[column]) for row, seen in zip(table.rows, shown, strict=False))
            hidden = [true for true, seen in pairs if isinstance(true, int) and true != seen]
            # Several cells that sum to their own number are each 1.
            if len(hidden) == 1 or (hidden and (sum(hidden) == len(hidden) or self.hides(sum(hidden)))):
                return True
        return False
