"""Many cases as arrays, to be scored and placed together."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from clues_core.errors import Refused
from clues_core.evaluation.statistics import Flags, count
from clues_core.records import Convention, Thresholds
from clues_core.records.evaluation import Case, Count, Graph
from clues_core.uncertainty.decomposition import decompose_stack
from clues_core.uncertainty.entropy import Array

SCORES = ("ambiguity", "result_entropy", "naive_instability", "instability", "disagreement")
# A regime's position has ambiguity as its first bit and instability as its second.
REGIMES = ("I", "II", "III", "IV", "none")
PAPER_TAU = 10.0
_NONE = REGIMES.index("none")
_STACK = 2_000  # runs at once, which bounds the memory


def rescore(graphs: Sequence[Graph], tau: float, convention: Convention = "normalised") -> dict[str, Array]:
    """Graphs of one shape are scored in one stack, and equal graphs once."""
    shapes: dict[tuple[int, int], dict[object, list[int]]] = defaultdict(lambda: defaultdict(list))
    for position, graph in enumerate(graphs):
        shapes[len(graph.w_ii), len(graph.w_rr)][graph.w_ii, graph.w_rr, graph.owner].append(position)
    scores: dict[str, Array] = defaultdict(lambda: np.empty(len(graphs)))
    for equal in shapes.values():
        groups = list(equal.values())
        for start in range(0, len(groups), _STACK):
            part = groups[start : start + _STACK]
            stack = [
                np.array([getattr(graphs[group[0]], name) for group in part]) for name in ("w_ii", "w_rr", "owner")
            ]
            positions, sizes = [position for group in part for position in group], list(map(len, part))
            for name, values in decompose_stack(*stack, convention=convention, tau=tau).items():
                scores[name][positions] = np.repeat(values, sizes)
    return dict(scores)


class Pool:
    def __init__(self, cases: Sequence[Case]) -> None:
        self.cases = tuple(cases)
        conventions = {case.convention for case in cases}
        if len(conventions) > 1:
            raise Refused("The rows mix normalised and combinatorial scores, which do not compare. Keep one kind.")
        self.convention: Convention = conventions.pop() if conventions else "normalised"
        self.failed: Flags = np.array([bool(case.failed) for case in cases], dtype=bool)
        self.scores: dict[str, Array] = {
            name: np.array([case.scores[name] for case in cases], dtype=np.float64)
            for name in SCORES
            if all(name in case.scores for case in cases)
        }
        self.graphs = [case.graph for case in cases if case.graph]

    @property
    def has_graphs(self) -> bool:
        return len(self.graphs) == len(self.cases)

    def rescored(self, tau: float, convention: Convention) -> "Pool":
        if (tau, convention) == (PAPER_TAU, self.convention):
            return self
        if not self.has_graphs:
            raise Refused("Rows that came already scored have no matrices, so their tau and convention cannot change.")
        new = rescore(self.graphs, tau, convention)
        return Pool(
            [
                case.replace(convention=convention, scores=case.scores | {n: float(new[n][i]) for n in SCORES[:4]})
                for i, case in enumerate(self.cases)
            ]
        )

    def by_scores(self, thresholds: Thresholds) -> NDArray[np.int_]:
        if thresholds.convention != self.convention:
            return np.full(len(self.cases), _NONE)
        ambiguous = self.scores["ambiguity"] >= thresholds.ambiguity
        return np.asarray(ambiguous + 2 * (self.scores["instability"] >= thresholds.instability))

    def placed(self, thresholds: Thresholds) -> NDArray[np.int_]:
        """With the agreement rule, which can pin either axis high or low."""
        lowest, highest = self._bounds
        regimes = self.by_scores(thresholds)
        return np.where((lowest == _NONE) | (regimes == _NONE), _NONE, regimes & highest | lowest)

    def reviewed(self, thresholds: Thresholds) -> Flags:
        return self.reviewed_by(thresholds)["opinion"]

    def reviewed_by(self, thresholds: Thresholds) -> dict[str, Flags]:
        """Each adds one safeguard to the last."""
        placed = self.placed(thresholds) >= REGIMES.index("III")
        opinion_only = np.array([case.opinion_only for case in self.cases], dtype=bool)
        return {"regime": placed, "checks": placed | self._warned & ~opinion_only, "opinion": placed | self._warned}

    def table(self, regimes: NDArray[np.int_]) -> dict[str, Count]:
        counts = {name: count(self.failed[regimes == position]) for position, name in enumerate(REGIMES)}
        return {name: found for name, found in counts.items() if found.runs or name != "none"}

    @cached_property
    def _warned(self) -> Flags:
        return np.array([case.warned for case in self.cases], dtype=bool)

    @cached_property
    def _bounds(self) -> NDArray[np.int_]:
        pairs = [(case.graph.lowest, case.graph.highest) if case.graph else ("I", "IV") for case in self.cases]
        return np.array([[REGIMES.index(pair[side] or "none") for pair in pairs] for side in (0, 1)], dtype=np.int_)
