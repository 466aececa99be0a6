"""AUROC, its bootstrap, and the tests of a two by two table."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from clues_core.records.evaluation import Count, Curve, Estimate, Gap
from clues_core.review.intervals import wilson
from clues_core.uncertainty.entropy import Array

Flags = NDArray[np.bool_]

FEWEST = 5  # of each class
RESAMPLES = 1_000
_NOISE = 1e-11  # equal graphs in another order score this far apart, which must not rank them
_MOST_POINTS = 400


def levels(scores: Array) -> NDArray[np.int_]:
    """The rank of each score among the distinct ones, from 0."""
    order = np.argsort(scores)
    ranks = np.empty(len(scores), dtype=np.int_)
    ranks[order] = np.cumsum(np.diff(scores[order], prepend=scores[order[:1]]) > _NOISE)
    return ranks


def count(failed: Flags) -> Count:
    return Count(runs=len(failed), errors=int(failed.sum()))


def shortage(failed: Flags) -> str:
    """Why these labels cannot rank a score, if they cannot."""
    errors, right = int(failed.sum()), int((~failed).sum())
    if min(errors, right) >= FEWEST:
        return ""
    if not len(failed):
        return "There are no labelled runs."
    found = f"Too few to compare: {errors:,} wrong and {right:,} right."
    if not (errors and right):
        found = f"Only one class: every run is {'wrong' if errors else 'right'}."
    return f"{found} AUROC takes at least {FEWEST} of each."


def auroc(scores: Array, failed: Flags) -> float:
    return _area(levels(scores), failed, np.ones(len(failed)))


def bootstrap(
    scores: Mapping[str, Array], failed: Flags, questions: Sequence[str]
) -> tuple[dict[str, Estimate], dict[str, Estimate]]:
    """Each score's AUROC, and that of instability less each other's on the same resamples.

    Whole questions are drawn, since one question's runs under several configurations are not independent.
    """
    names = [question or f"\0{row}" for row, question in enumerate(questions)]
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    cluster = np.array([numbers[name] for name in names], dtype=np.int_)
    message = shortage(failed)
    if not message and min(len(set(cluster[failed])), len(set(cluster[~failed]))) < FEWEST:
        message = f"The wrong or the right runs come from fewer than {FEWEST} different questions."
    if message:
        return {name: Estimate(message=message) for name in scores}, {}
    ranks = {name: levels(values) for name, values in scores.items()}
    random, size = np.random.default_rng(0), len(numbers)
    drawn: dict[str, list[float]] = {name: [] for name in scores}
    for _ in range(RESAMPLES):
        weights = np.bincount(random.integers(size, size=size), minlength=size)[cluster].astype(np.float64)
        if 0 < weights @ failed < weights.sum():
            for name in scores:
                drawn[name].append(_area(ranks[name], failed, weights))
    point = {name: auroc(values, failed) for name, values in scores.items()}
    areas = {
        name: _interval(point[name], np.array(drawn[name]))
        if ranks[name].any()
        else Estimate(message="The score is the same in every run.")
        for name in scores
    }
    leads = {}
    for name in ("result_entropy", "disagreement"):
        if name in scores:
            lead = np.subtract(drawn["instability"], drawn[name])
            p = 2 * (min((lead <= 0).sum(), (lead >= 0).sum()) + 1) / (len(lead) + 1)
            leads[name] = _interval(point["instability"] - point[name], lead).replace(p=min(float(p), 1.0))
    return areas, leads


def accuracy(failed: Flags) -> Estimate:
    if not len(failed):
        return Estimate(message=shortage(failed))
    right = int((~failed).sum())
    low, high = wilson(right, len(failed))
    return Estimate(value=right / len(failed), low=low, high=high)


def gap(a: Count, b: Count) -> Gap:
    if not (a.runs and b.runs):
        return Gap(a=a, b=b, odds_ratio=Estimate(message=f"Regime {'B' if a.runs else 'A'} is empty."))
    table = np.array([[b.errors, b.runs - b.errors], [a.errors, a.runs - a.errors]])
    if stats.contingency.expected_freq(table).min() < FEWEST:
        return Gap(a=a, b=b, odds_ratio=Estimate(message="Too few wrong or right runs for a chi-square test."))
    test = stats.chi2_contingency(table)
    odds = Estimate(p=test.pvalue, message="A cell is empty, so there is no odds ratio.")
    if table.all():
        ratio = stats.contingency.odds_ratio(table, kind="sample")
        low, high = ratio.confidence_interval()
        odds = Estimate(value=ratio.statistic, low=low, high=high, p=test.pvalue)
    return Gap(a=a, b=b, gap=b.errors / b.runs - a.errors / a.runs, odds_ratio=odds, chi_square=test.statistic)


def curves(scores: Array, failed: Flags) -> tuple[Curve, Curve]:
    """The ROC curve, and errors caught against share reviewed. Tied runs enter together."""
    ranks = levels(scores)
    wrong, right = (np.r_[0, np.cumsum(np.bincount(ranks, kind)[::-1])] for kind in (failed, ~failed))
    if len(wrong) > _MOST_POINTS:
        steps = np.searchsorted(wrong + right, np.linspace(0, len(failed), _MOST_POINTS // 2))
        kept = np.unique(np.r_[steps, np.maximum(steps - 1, 0)])  # both ends of a long tie
        wrong, right = wrong[kept], right[kept]
    caught = (wrong / wrong[-1]).tolist()
    return Curve(x=(right / right[-1]).tolist(), y=caught), Curve(x=((wrong + right) / len(failed)).tolist(), y=caught)


def _area(ranks: NDArray[np.int_], failed: Flags, weights: Array) -> float:
    """The chance that a wrong run outscores a right one; a tie counts half."""
    wrong, right = np.bincount(ranks, weights * failed), np.bincount(ranks, weights * ~failed)
    return float((wrong * (np.cumsum(right) - right / 2)).sum() / (wrong.sum() * right.sum()))


def _interval(value: float, drawn: Array) -> Estimate:
    low, high = np.percentile(drawn, [2.5, 97.5])
    return Estimate(value=value, low=low, high=high)
