"""Places a run in a regime. Plain agreement between the answers can overrule a score, but never changes it."""

from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from clues_core.errors import Refused
from clues_core.records import Assessment, Convention, Placement, Regime, Scores, Thresholds
from clues_core.uncertainty.decomposition import decompose, is_singular
from clues_core.uncertainty.entropy import Array
from clues_core.uncertainty.validation import checked

AGREE = 0.9  # at least this alike: the same
DIFFER = 0.5  # less alike than this: different

_REGIMES: dict[tuple[bool, bool], Regime] = {
    (False, False): "I",
    (True, False): "II",
    (False, True): "III",
    (True, True): "IV",
}


def assess(
    w_ii: ArrayLike,
    w_rr: ArrayLike,
    owner: ArrayLike,
    *,
    thresholds: Thresholds,
    convention: Convention = "normalised",
    tau: float = 10.0,
    failed: Collection[int] = (),
    single_route_ok: bool = False,
) -> Assessment:
    """Scores and places one run. `failed` holds the positions in w_rr of the samples that gave no result."""
    interpretations, answers, owners = checked(w_ii, w_rr, owner)
    scores = decompose(interpretations, answers, owners, convention=convention, tau=tau)
    failures = set(failed)
    if not failures <= set(range(len(answers))):
        raise Refused(f"failed names an answer that is not in w_rr. Give positions from 0 to {len(answers) - 1}.")
    groups = [np.flatnonzero(owners == number).tolist() for number in range(len(interpretations))]
    return Assessment(
        w_ii=interpretations.tolist(),
        w_rr=answers.tolist(),
        owner=owners.tolist(),
        scores=scores,
        placement=_place(scores, thresholds, interpretations, answers, groups, failures, single_route_ok),
    )


def place(found: Assessment, thresholds: Thresholds, failed: Collection[int], single_route_ok: bool) -> Placement:
    """Where other thresholds would put a run that is already scored."""
    groups = [[j for j, owner in enumerate(found.owner) if owner == number] for number in range(len(found.w_ii))]
    w_ii, w_rr = np.array(found.w_ii), np.array(found.w_rr)
    return _place(found.scores, thresholds, w_ii, w_rr, groups, set(failed), single_route_ok)


def agreeing(w_rr: ArrayLike, members: Sequence[int], failed: Collection[int] = ()) -> list[int]:
    """The largest group of members that all agree with each other; of equal groups, the one that starts first."""
    answers = np.asarray(w_rr, dtype=np.float64)
    alive = sorted({int(member) for member in members if member not in failed})
    agreed = [pair for pair in combinations(alive, 2) if answers[pair] >= AGREE]
    if len(agreed) == len(alive) * (len(alive) - 1) // 2:
        return alive
    import networkx as nx  # slow to import

    graph = nx.Graph()
    for rank, member in enumerate(alive, start=1):
        # The second terms sum to less than the first, so they only break ties.
        graph.add_node(member, weight=2 ** len(alive) + 2 ** (len(alive) - rank))
    graph.add_edges_from(agreed)
    return sorted(nx.max_weight_clique(graph)[0])


def _place(
    scores: Scores,
    thresholds: Thresholds,
    w_ii: Array,
    w_rr: Array,
    groups: list[list[int]],
    failed: set[int],
    single_route_ok: bool,
) -> Placement:
    ambiguous = scores.ambiguity >= thresholds.ambiguity
    unstable = scores.instability >= thresholds.instability
    by_scores = _REGIMES[ambiguous, unstable] if thresholds.convention == scores.convention else None
    lone = [str(number + 1) for number, group in enumerate(groups) if len(group) == 1]
    obstacle = None
    if len(failed) == len(w_rr):
        obstacle = "every query failed, so there are no answers to compare"
    elif len(lone) == len(groups) and not single_route_ok:
        obstacle = "each interpretation has only one query, and stability takes at least two to measure"
    elif by_scores is None:
        obstacle = f"the thresholds hold for {thresholds.convention} scores, and these are {scores.convention}"
    if obstacle:
        remark = f"There is no regime, because {obstacle}."
        return Placement(regime=None, by_scores=by_scores, thresholds=thresholds, remarks=(remark,))

    remarks = []
    weakest = [float(w_rr[np.ix_(group, group)].min()) for group in groups]
    steady = [number for number, group in enumerate(groups) if weakest[number] >= AGREE and failed.isdisjoint(group)]
    rivals = [(a, b) for a, b in combinations(steady, 2) if w_rr[np.ix_(groups[a], groups[b])].min() < DIFFER]
    distinct = next((pair for pair in rivals if w_ii[pair] < AGREE), None)
    if distinct and not ambiguous:
        ambiguous = True
        remarks.append(
            f"The ambiguity score is low, but {_pair(distinct)} give different answers, so it counts as high."
        )

    evidence = _unsteadiness(weakest, failed, [pair for pair in rivals if w_ii[pair] >= AGREE])
    if evidence and not unstable:
        unstable = True
        remarks.append(f"The instability score is low, but {evidence}, so it counts as high.")
    elif not evidence and len(steady) == len(groups) and unstable:
        unstable = False
        reason = "the queries within each interpretation agree"
        if len(lone) == len(groups):
            reason = "no interpretation has queries that disagree"
        remarks.append(f"The instability score is high, but {reason}, so it counts as low.")

    if len(lone) == len(groups):
        remarks.append("Each interpretation has only one query, so stability was not measured.")
    elif lone:
        remarks.append(f"With only one query, stability was not measured for interpretation {' or '.join(lone)}.")
    if is_singular(w_ii):
        remarks.append("The interpretations' similarities contradict each other, so the instability score is rough.")
    regime = _REGIMES[ambiguous, unstable]
    return Placement(regime=regime, by_scores=by_scores, thresholds=thresholds, remarks=tuple(remarks))


def _unsteadiness(weakest: list[float], failed: set[int], twins: list[tuple[int, int]]) -> str | None:
    """What shows the run to be unstable, whatever its score."""
    if failed:
        return "a query failed" if len(failed) == 1 else f"{len(failed)} queries failed"
    if min(weakest) < DIFFER:
        return f"the queries of interpretation {weakest.index(min(weakest)) + 1} disagree"
    if twins:
        return f"{_pair(twins[0])} mean the same and give different answers"
    return None


def _pair(pair: tuple[int, int]) -> str:
    return f"interpretations {pair[0] + 1} and {pair[1] + 1}"
