"""Chooses the further counts to hide, so that no sum gives a hidden one away."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from clues_core.review.masking.inference import is_exposed
from clues_core.review.masking.sums import Count, Sum

_MOST_UNKNOWNS = 300  # for which sums are also tried in combination
_NOISE = 1e-6


def protected(
    secret: set[Count], sums: Sequence[Sum], values: Mapping[Count, float], public: Collection[Count], min_cell: int
) -> set[Count]:
    """The secret counts and the others to hide with them. Those in `public` cannot be hidden."""
    same = _the_same(sums, values, public, min_cell)
    terms: list[Counter[Count]] = []
    for total, parts in sums:
        terms.append(Counter(same.get(part, part) for part in parts))
        terms[-1][same.get(total, total)] -= 1
    equations = list({frozenset(t.items()): t for t in terms if any(t.values())}.values())
    hidden = {same.get(count, count) for count in secret}

    def hide_one(counts: Collection[Count]) -> bool:
        free = [count for count in counts if count not in hidden and count not in public]
        hidden.update([min(free, key=lambda count: (values[count], count))] if free else ())
        return bool(free)

    def exposes(equation: Counter[Count]) -> bool:
        unknown = [count for count in equation if count in hidden]
        one_side = len({equation[count] > 0 for count in unknown}) == 1
        return one_side and is_exposed([values[count] for count in unknown], min_cell)

    while True:
        before = len(hidden)
        for equation in filter(exposes, equations):
            hide_one(equation)
        if len(hidden) == before:
            for shown in _solved(equations, hidden):
                if hide_one(shown) and len(shown) > 1:  # which may protect the others too
                    break
        if len(hidden) == before:
            return secret | {count for count in values if same.get(count, count) in hidden and count not in public}


def _the_same(
    sums: Sequence[Sum], values: Mapping[Count, float], public: Collection[Count], min_cell: int
) -> dict[Count, Count]:
    """One name for a count that stands in several cells. Small counts are alike by chance too often."""
    groups: dict[Count, set[Count]] = {}
    for total, parts in sums:
        if len(parts) == 1 and values[total] >= min_cell:
            less, more = sorted((groups.setdefault(count, {count}) for count in (total, *parts)), key=len)
            if less is not more:
                more |= less
                groups |= dict.fromkeys(less, more)
    same: dict[Count, Count] = {}
    for count, group in groups.items():
        if count not in same:
            same |= dict.fromkeys(group, min(group, key=lambda other: (other not in public, other)))
    return same


def _solved(equations: Sequence[Counter[Count]], hidden: set[Count]) -> list[list[Count]]:
    """For each hidden count that several sums give together, the shown counts that it takes."""
    used = [equation for equation in equations if not hidden.isdisjoint(equation)]
    while True:  # a sum with two hidden counts of its own solves nothing
        uses = Counter(count for equation in used for count in equation if count in hidden)
        linked = [equation for equation in used if sum(uses[count] == 1 for count in equation) < 2]
        if len(linked) == len(used):
            break
        used = linked
    unknown = sorted({count for equation in used for count in equation if count in hidden})
    if len(used) < 2:
        return []
    if len(unknown) > _MOST_UNKNOWNS:
        # Too many to solve, so no total of a hidden count is left.
        return [[count for count, weight in equation.items() if weight < 0] for equation in used if len(equation) > 2]
    import numpy as np  # slow to import

    matrix = np.array([[equation[count] for count in unknown] for equation in used], dtype=float)
    mixes = np.linalg.pinv(matrix)
    found = []
    for mix in mixes[np.einsum("ij,ji->i", mixes, matrix) > 1 - _NOISE]:
        weights: dict[Count, float] = defaultdict(float)
        for share, equation in zip(mix, used, strict=True):
            for count, weight in equation.items():
                weights[count] += share * weight
        found.append([count for count, weight in weights.items() if abs(weight) > _NOISE])
    return found
