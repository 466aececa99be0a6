"""Estimates of groups with their 95% intervals: each alone, one against another, and directly standardised."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from clues_core.records.comparisons import Estimate
from clues_core.review.intervals import poisson, wilson

Z = 1.959963984540054
Kind = Literal["share", "rate", "mean"]


@dataclass(frozen=True)
class Measured:
    """One group's figure, for each unit of its size."""

    kind: Kind
    value: float
    variance: float
    low: float
    high: float
    size: float  # patients, or person-time

    def scaled(self, scale: float) -> Estimate:
        return Estimate(value=self.value * scale, low=self.low * scale, high=self.high * scale)


def share(cases: int, total: int) -> Measured:
    value = cases / total
    return Measured("share", value, value * (1 - value) / total, *wilson(cases, total), total)


def rate(events: int, time: float) -> Measured:
    low, high = poisson(events)
    return Measured("rate", events / time, events / time**2, low / time, high / time, time)


def mean(value: float, sd: float, size: int) -> Measured:
    from scipy.special import stdtrit

    half = float(stdtrit(size - 1, 0.975)) * sd / math.sqrt(size)
    return Measured("mean", value, sd**2 / size, value - half, value + half, size)


def censored_share(value: float, low: float, high: float, size: int) -> Measured:
    """A survival or a risk. Its variance is taken from the width of its interval."""
    return Measured("share", value, ((high - low) / (2 * Z)) ** 2, low, high, size)


def standardised(strata: Sequence[Measured], weights: Sequence[float]) -> Measured:
    """The weighted mean. Its interval is taken on the log scale for a rate, and on the logit scale for a share."""
    shares = [weight / sum(weights) for weight in weights]
    value = sum(w * stratum.value for w, stratum in zip(shares, strata, strict=True))
    variance = sum(w**2 * stratum.variance for w, stratum in zip(shares, strata, strict=True))
    kind, half, size = strata[0].kind, Z * math.sqrt(variance), sum(stratum.size for stratum in strata)
    if kind == "mean":
        low, high = value - half, value + half
    elif not variance:  # no events, or nothing else: no variance to go by, so the strata's own limits stand in
        low, high = (sum(w * getattr(s, end) for w, s in zip(shares, strata, strict=True)) for end in ("low", "high"))
    elif kind == "rate":
        low, high = (value * math.exp(sign * half / value) for sign in (-1, 1))
    else:
        odds = (value / (1 - value) * math.exp(sign * half / (value * (1 - value))) for sign in (-1, 1))
        low, high = (bound / (1 + bound) for bound in odds)
    return Measured(kind, value, variance, low, high, size)


def ratio(one: Measured, other: Measured) -> Estimate | None:
    """With Wald's interval on the log scale. A zero has no logarithm, and a mean may have no true zero."""
    if one.kind == "mean" or not (one.value and other.value and one.variance + other.variance):
        return None
    value = one.value / other.value
    half = Z * math.sqrt(one.variance / one.value**2 + other.variance / other.value**2)
    return Estimate(value=value, low=value * math.exp(-half), high=value * math.exp(half))


def difference(one: Measured, other: Measured, scale: float) -> Estimate:
    """From the two intervals (MOVER; Newcombe's for shares), which holds with few events too. Welch's for means."""
    value = one.value - other.value
    below = math.hypot(one.value - one.low, other.high - other.value)
    above = math.hypot(one.high - one.value, other.value - other.low)
    if one.kind == "mean" and (variance := one.variance + other.variance):
        from scipy.special import stdtrit

        freedom = variance**2 / sum(group.variance**2 / (group.size - 1) for group in (one, other))
        below = above = float(stdtrit(freedom, 0.975)) * math.sqrt(variance)
    return Estimate(value=value * scale, low=(value - below) * scale, high=(value + above) * scale)


def standardised_difference(one: tuple[float, float], other: tuple[float, float]) -> float | None:
    """Of two means, each with its standard deviation."""
    spread = math.sqrt((one[1] ** 2 + other[1] ** 2) / 2)
    return (one[0] - other[0]) / spread if spread else None
