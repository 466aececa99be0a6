"""The one way by which a sample reaches the warehouse."""

import threading
import time
from functools import partial
from typing import Literal

from clues_core.errors import Cancelled, QueryFailed, QueryOverLimit, QueryRejected, QueryTimedOut, Refused
from clues_core.records import Failure, Sample
from clues_core.sql.columns.provenance import with_provenance
from clues_core.sql.columns.shape import annotate
from clues_core.sql.guard import guard
from clues_core.sql.placeholders import Resolve
from clues_core.warehouse import Warehouse


class Executor:
    """Guards and runs the samples of one run. Identical SQL runs once, also across threads."""

    def __init__(self, warehouse: Warehouse, dialect: str, resolve: Resolve, cancel: threading.Event) -> None:
        self._warehouse = warehouse
        self._dialect = dialect
        self._resolve = resolve
        self._cancel = cancel
        self._locks: dict[str, threading.Lock] = {}
        self._outcomes: dict[str, Sample] = {}

    def __call__(self, sample: Sample) -> Sample:
        if self._cancel.is_set():
            raise Cancelled("The run was cancelled.")
        warehouse = self._warehouse
        try:
            guarded = guard(
                sample.sql, warehouse.tables, dialect=self._dialect, target=warehouse.dialect, resolve=self._resolve
            )
        except Refused as error:
            return _failed(sample, "refused", error)
        with self._locks.setdefault(guarded.sql, threading.Lock()):
            if guarded.sql not in self._outcomes:
                outcome, started = Sample(sql=guarded.sql), time.perf_counter()
                try:
                    run = partial(warehouse.run, cancel=self._cancel)
                    table = annotate(run(guarded.sql), guarded.tree)
                    if not sample.route:  # the planner's queries show the counts behind their figures
                        table = with_provenance(table, guarded.tree, warehouse.tables, warehouse.dialect, run)
                    outcome = outcome.replace(result=table)
                except QueryFailed as error:
                    outcome = _failed(outcome, "timeout" if isinstance(error, QueryTimedOut) else "failed", error)
                self._outcomes[guarded.sql] = outcome.replace(seconds=time.perf_counter() - started)
        return self._outcomes[guarded.sql].replace(route=sample.route)


def _failed(sample: Sample, kind: Literal["refused", "failed", "timeout"], error: Exception) -> Sample:
    failure = Failure(kind=kind, message=str(error))
    if kind == "failed":
        about = "text" if isinstance(error, QueryRejected) else "limit" if isinstance(error, QueryOverLimit) else "data"
        failure = failure.replace(about=about)
    return sample.replace(result=None, failure=failure)
