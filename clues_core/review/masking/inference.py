"""The arithmetic by which a reader could work a small count out of the cells around it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import permutations

from clues_core.records import Cell

Column = Sequence[int | float | None]

_SHARES = (1, 100)
_NOISE = 1e-9


def number(cell: Cell) -> int | float | None:
    if isinstance(cell, str):
        return int(cell) if cell.isdecimal() and len(cell) < 20 else None  # a count cast to text
    return None if isinstance(cell, bool) else cell


def is_small(count: Cell, min_cell: int) -> bool:
    value = number(count)
    return value is not None and 0 < abs(value) < min_cell


def is_exposed(hidden: Sequence[float], min_cell: int) -> bool:
    """Whether their sum would be a small count, or would leave only one value for each of these hidden counts."""
    least = sum(1 if count < min_cell else min_cell for count in hidden)
    at_most = all(count == min_cell - 1 for count in hidden)
    return bool(hidden) and (len(hidden) == 1 or at_most or sum(hidden) < min_cell or sum(hidden) == least)


def parts_and_wholes(counts: Mapping[int, Column]) -> Iterator[tuple[int, int]]:
    """Pairs of columns of which the first is never the greater, so that it may be a part of the second."""
    for part, whole in permutations(counts, 2):
        if all(a is None or b is None or a <= b for a, b in zip(counts[part], counts[whole], strict=True)):
            yield part, whole


def may_be_small_fraction(ratio: float, min_cell: int) -> bool:
    """For a ratio that nothing is known about: whether a few people, or all but a few, would give it."""
    for scale in _SHARES:
        share = abs(ratio) / scale
        simplest = Fraction(share).limit_denominator(10**6)
        if 0 < share < 1 and abs(simplest - share) < 1e-14:
            few = min(simplest.numerator, simplest.denominator - simplest.numerator)
            if few < min_cell:
                return True
        rounded = Fraction(share).limit_denominator(2 * min_cell)
        if 0 < rounded < 1 and abs(rounded - share) <= min(_rounding(ratio) / scale, 0.005):
            return True
    return False


def implies_small_count(figure: float, count: float, min_cell: int, *, is_share: bool) -> bool:
    """Whether the figure, as a share or mean of the count, comes to a few, or to all but a few."""
    part = round(figure * count)
    is_whole = abs(figure * count - part) < 1e-6
    return is_whole and (0 < part < min_cell or (is_share and part > 0 and 0 < count - part < min_cell))


def few_events(before: float, after: float, at_risk: float, min_cell: int) -> bool:
    """Whether a step of a survival curve may be the work of a few events."""
    return 0 < after < before and at_risk * (before - after) / after < min_cell - 0.5


def is_change_from(change: float, value: float, hidden: Sequence[float]) -> bool:
    """Whether this is the relative change to `value` from one of the hidden values."""
    return any(
        math.isclose(change, scale * (value - old) / old, rel_tol=_NOISE) for old in hidden if old for scale in _SHARES
    )


def is_shares(column: Column) -> bool:
    """Whether the values add up to one, or to a hundred."""
    values = [value for value in column if value]
    slack = min(sum(map(_rounding, values)), 1)
    return any(abs(sum(values) - scale) <= min(slack, scale / 50) + _NOISE for scale in _SHARES)


def _rounding(value: float) -> float:
    return float(0.5 * 10 ** min(int(Decimal(repr(value)).normalize().as_tuple().exponent), 0))
