"""How alike a run's interpretations and answers are, and the scores that follow."""

import threading
from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations

from clues_core.authors.protocol import Author, Written
from clues_core.errors import Cancelled
from clues_core.records import Assessment, Interpretation, Table, Thresholds
from clues_core.similarity.interpretations import interpretation_similarity
from clues_core.similarity.results import result_similarity
from clues_core.uncertainty.regimes import assess


def scored(
    readings: Sequence[Interpretation],
    author: Author,
    written: Written,
    thresholds: Thresholds,
    cancel: threading.Event,
    *,
    single_route_ok: bool,
) -> Assessment:
    samples = [sample for interpretation in readings for sample in interpretation.samples]
    owner = [number for number, interpretation in enumerate(readings) for _ in interpretation.samples]
    tables: dict[str, Table] = {sample.sql: sample.result for sample in samples if sample.result}
    judged_interpretations, judged_answers = written.judged(readings)

    @cache
    def by_result(left: str, right: str, rivals: bool) -> float:
        if cancel.is_set():
            raise Cancelled("The run was cancelled.")
        return result_similarity(tables[left], tables[right], rivals=rivals)

    def answers(a: int, b: int) -> float:
        if (a, b) in judged_answers:
            return judged_answers[a, b]
        # A failure is like nothing else, not even another failure.
        left, right = sorted((samples[a].sql, samples[b].sql))
        return by_result(left, right, owner[a] != owner[b]) if samples[a].result and samples[b].result else 0.0

    def interpretations(a: int, b: int) -> float:
        if (a, b) in judged_interpretations:
            return judged_interpretations[a, b]
        return interpretation_similarity(readings[a], readings[b], author.differences(readings[a], readings[b]))

    return assess(
        _matrix(len(readings), interpretations),
        _matrix(len(samples), answers),
        owner,
        thresholds=thresholds,
        failed=[position for position, sample in enumerate(samples) if sample.result is None],
        single_route_ok=single_route_ok,
    )


def _matrix(size: int, similarity: Callable[[int, int], float]) -> list[list[float]]:
    matrix = [[1.0] * size for _ in range(size)]
    for a, b in combinations(range(size), 2):
        matrix[a][b] = matrix[b][a] = similarity(a, b)
    return matrix
