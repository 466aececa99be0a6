"""The stages from a draft to a finished run, in order."""

import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations
from typing import Literal

from clues_core.errors import Cancelled, QueryFailed, QueryTimedOut, Refused, SqlRefused
from clues_core.evidence.logic import inspected
from clues_core.records import Assessment, DataVersion, Draft, Failure, Interpretation, Run, Sample, Table, Thresholds
from clues_core.review.notices import notices_of
from clues_core.review.triage import dissent_of
from clues_core.similarity.interpretations import interpretation_similarity
from clues_core.similarity.results import result_similarity
from clues_core.sql.columns.counts_behind import with_counts_behind
from clues_core.sql.columns.shape import annotate
from clues_core.sql.diff.canonical import canonical
from clues_core.sql.guard import guard
from clues_core.sql.placeholders import Resolve
from clues_core.uncertainty.regimes import assess
from clues_core.warehouse import Warehouse

Progress = Callable[[int, int, str], None]  # samples done, samples in all, the step in hand
Execute = Callable[[Sample], Sample]
Pairs = Mapping[tuple[int, int], float]  # similarities by position, the lower first


@dataclass(frozen=True)
class Writer:
    """All that the pipeline knows of whoever writes the SQL."""

    # Gets all interpretations at once, and returns each one's executed samples. It calls `Execute` itself,
    # from any thread, so that an author can sample concurrently, repair a failure, or keep what is finished.
    write: Callable[[Sequence[Interpretation], Execute, Progress], Sequence[Sequence[Sample]]]
    differences: Callable[[Interpretation, Interpretation], int | None]
    dialect: str
    single_route_ok: bool = False
    resolve: Resolve | None = None  # where the author binds concepts its own way
    # A judge's figures for interpretations and for answers. A pair that it leaves out is compared here.
    judged: Callable[[Sequence[Interpretation]], tuple[Pairs, Pairs]] = lambda _: ({}, {})
    finish: Callable[[Run], Run] = lambda run: run  # adds the author's own record and warnings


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
                        table = with_counts_behind(table, guarded.tree, warehouse.tables, warehouse.dialect, run)
                    outcome = outcome.replace(result=table)
                except QueryFailed as error:
                    outcome = _failed(outcome, "timeout" if isinstance(error, QueryTimedOut) else "failed", error)
                self._outcomes[guarded.sql] = outcome.replace(seconds=time.perf_counter() - started)
        return self._outcomes[guarded.sql].replace(route=sample.route)


def in_turn(written: Sequence[Sequence[Sample]], execute: Execute, progress: Progress) -> list[list[Sample]]:
    """Executes samples that are already written. Two at a time, so that one is checked while the other runs."""
    total = sum(map(len, written))
    pool, executed = ThreadPoolExecutor(2), list[list[Sample]]()
    try:
        for pending in [[pool.submit(execute, sample) for sample in samples] for samples in written]:
            executed.append([])
            for future in pending:
                done = sum(map(len, executed))
                progress(done, total, f"Running query {done + 1} of {total}")
                executed[-1].append(future.result())
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return executed


def run_draft(
    run_id: str,
    draft: Draft,
    writer: Writer,
    *,
    warehouse: Warehouse,
    resolve: Resolve,
    data: DataVersion,
    thresholds: Thresholds,
    progress: Progress,
    cancel: threading.Event,
) -> Run:
    execute = Executor(warehouse, writer.dialect, writer.resolve or resolve, cancel)
    executed = writer.write(draft.interpretations, execute, progress)
    readings = tuple(
        reading.replace(samples=tuple(samples))
        for reading, samples in zip(draft.interpretations, executed, strict=True)
    )
    total = sum(map(len, executed))
    progress(total, total, "Comparing the answers")
    run = Run(
        id=run_id,
        question=draft.question,
        author=draft.author,
        parent=draft.parent,
        edit=draft.edit,
        data=data,
        dialect=warehouse.dialect,
        interpretations=readings,
        assessment=_assess(readings, writer, thresholds, cancel),
    )
    run = writer.finish(run.replace(variants=_variants(run, warehouse)))
    run = inspected(run, warehouse)
    return run.replace(notices=notices_of(run), dissent=dissent_of(run, warehouse.tables))


def _failed(sample: Sample, kind: Literal["refused", "failed", "timeout"], error: Exception) -> Sample:
    return sample.replace(result=None, failure=Failure(kind=kind, message=str(error)))


def _assess(
    readings: Sequence[Interpretation], writer: Writer, thresholds: Thresholds, cancel: threading.Event
) -> Assessment:
    samples = [sample for reading in readings for sample in reading.samples]
    tables: dict[str, Table] = {sample.sql: sample.result for sample in samples if sample.result}
    judged_readings, judged_answers = writer.judged(readings)

    @cache
    def by_result(left: str, right: str) -> float:
        if cancel.is_set():
            raise Cancelled("The run was cancelled.")
        return result_similarity(tables[left], tables[right])

    def answers(a: int, b: int) -> float:
        if (a, b) in judged_answers:
            return judged_answers[a, b]
        # A failure is like nothing else, not even another failure.
        return by_result(*sorted((samples[a].sql, samples[b].sql))) if samples[a].result and samples[b].result else 0.0

    def interpretations(a: int, b: int) -> float:
        if (a, b) in judged_readings:
            return judged_readings[a, b]
        return interpretation_similarity(readings[a], readings[b], writer.differences(readings[a], readings[b]))

    return assess(
        _matrix(len(readings), interpretations),
        _matrix(len(samples), answers),
        [number for number, reading in enumerate(readings) for _ in reading.samples],
        thresholds=thresholds,
        failed=[position for position, sample in enumerate(samples) if sample.result is None],
        single_route_ok=writer.single_route_ok,
    )


def _matrix(size: int, similarity: Callable[[int, int], float]) -> list[list[float]]:
    matrix = [[1.0] * size for _ in range(size)]
    for a, b in combinations(range(size), 2):
        matrix[a][b] = matrix[b][a] = similarity(a, b)
    return matrix


def _outline(sample: Sample, names: set[str]) -> tuple[object, ...]:
    rows = sample.result.rows if sample.result and not sample.result.patient_level else ()
    counts = [cell for cell in rows[0] if isinstance(cell, int)] if len(rows) == 1 else []
    words = re.findall(r"\w+", re.sub(r"--.*|/\*(?s:.*?)\*/", " ", sample.sql).lower())
    return frozenset(names.intersection(words)), *counts


def _variants(run: Run, warehouse: Warehouse) -> tuple[tuple[str, ...], ...]:
    # The canonical form is dear, so it is made only where the tables, concept columns and counts leave a doubt.
    names = {*warehouse.tables, *(c for columns in warehouse.tables.values() for c in columns if "concept_id" in c)}
    outlines = {label: _outline(sample, names) for label, sample in run.samples.items()}
    texts = Counter(outline for outline, _ in {(outlines[label], s.sql) for label, s in run.samples.items()})
    groups: dict[object, list[str]] = {}
    for label, sample in run.samples.items():
        form = sample.sql
        if texts[outlines[label]] > 1:
            with suppress(SqlRefused):
                form = canonical(sample.sql, dialect=run.dialect, schema=warehouse.tables)
        groups.setdefault((outlines[label], form), []).append(label)
    return tuple(map(tuple, groups.values()))
