"""The results of a run's own definitions, and of changed ones."""

import threading

from sqlglot import exp

from clues_core.cohort.compile import compile_definition
from clues_core.errors import Cancelled
from clues_core.evidence.design.data import Data
from clues_core.records import Definition, Run, Table
from clues_core.records.definition import Top
from clues_core.sql.columns.shape import annotate
from clues_core.warehouse.cells import to_cell


class Results:
    """No definition runs twice, and one that the run has answered does not run again."""

    def __init__(self, run: Run, data: Data, cancel: threading.Event) -> None:
        self._data, self._cancel = data, cancel
        self._known: dict[Definition, Table] = {}
        for reading in run.interpretations if run.traits.planned else ():
            if reading.definition and reading.samples and (table := reading.samples[0].result) and not table.truncated:
                self._known[reading.definition] = table

    def of(self, definition: Definition) -> Table:
        if definition not in self._known:
            if self._cancel.is_set():
                raise Cancelled("The run was cancelled.")
            binding = next(iter(self._data.planner.bound(definition).bindings.values()))
            tree = compile_definition(definition, binding)
            rows = tuple(tuple(map(to_cell, row)) for row in self._data.warehouse.lookup(tree))
            self._known[definition] = self._typed(Table(columns=tuple(tree.named_selects), rows=rows), tree)
        return self._known[definition].replace(ranked=isinstance(definition.measure, Top))

    def _typed(self, table: Table, tree: exp.Query) -> Table:
        """Reading a query for the kinds of its columns is slow, and most have those of the run's own result."""
        if alike := next((known for known in self._known.values() if known.columns == table.columns), None):
            return table.replace(kinds=alike.kinds, curve=alike.curve)
        return annotate(table, tree)
