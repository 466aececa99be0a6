"""The analyses of the paper's Tables 1 and 3 to 6, over a pool of labelled runs."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from clues_core.evaluation import statistics
from clues_core.evaluation.calibration import median_cut, pooled_medians
from clues_core.evaluation.pool import PAPER_TAU, REGIMES, SCORES, Pool, rescore
from clues_core.evaluation.statistics import Flags, count
from clues_core.records import Convention, Thresholds
from clues_core.records.evaluation import Case, Estimate, Gap, Report, Summary

TAUS = (1.0, 2.0, 3.0, 5.0, 10.0, 15.0, 20.0)
_MOST_CONFIGURATIONS = 60
_FEW_ERRORS = 30


def report_of(
    cases: Sequence[Case],
    thresholds: Thresholds,
    *,
    name: str = "All",
    medians: bool = False,
    tau: float = PAPER_TAU,
    convention: Convention | None = None,
) -> Report:
    pool = Pool([case for case in cases if case.failed is not None])
    pool = pool.rescored(tau, convention or pool.convention)
    notes = []
    if not medians and (tau != PAPER_TAU or thresholds.convention != pool.convention):
        medians = True
        notes.append(f"No thresholds are saved for {pool.convention} scores at tau {tau:g}, so medians are used.")
    if medians:
        thresholds, remarks = pooled_medians(pool, thresholds)
        notes += remarks
    failed, everyone = pool.failed, np.ones(len(pool.cases), dtype=bool)
    # Regimes A and B always split at the medians of the whole pool, as in the paper.
    high = {score: values >= _cut(median_cut(values)) for score, values in pool.scores.items()}
    whole, advantage = _summary(name, pool, everyone, high)
    shortage = statistics.shortage(failed) or (whole.auroc["instability"].message if not advantage else "")
    rankable = not statistics.shortage(failed)
    if shortage:
        notes.append(shortage)
    elif (fewer := min(whole.errors, whole.runs - whole.errors)) < _FEW_ERRORS:
        notes.append(f"The smaller class has only {fewer} runs, so read the intervals and not the single figures.")
    for score in SCORES:
        if score not in pool.scores and any(score in case.scores for case in pool.cases):
            notes.append(f"Only some rows have {score}, so it is left out.")
    groups = _groups(pool.cases)
    if len(groups) > _MOST_CONFIGURATIONS:
        notes.append(f"There are over {_MOST_CONFIGURATIONS} configurations, so they are only pooled.")
        groups = {}
    curves = {
        score: statistics.curves(values, failed)
        for score, values in pool.scores.items()
        if whole.auroc[score].value is not None
    }
    by_scores, naive = pool.by_scores(thresholds), pool.scores.get("naive_instability")
    return Report(
        **dict(whole),
        thresholds=thresholds,
        tau=tau,
        regimes=pool.table(pool.placed(thresholds)),
        regimes_by_scores=pool.table(by_scores),
        reviewed=count(failed[pool.reviewed(thresholds)]),
        reviewed_by={name: count(failed[sent]) for name, sent in pool.reviewed_by(thresholds).items()},
        advantage=advantage,
        gap_when_ambiguous=_gap(pool, high["ambiguity"], high),
        within_compound=_areas(pool, by_scores == REGIMES.index("IV"))[0],
        negative_naive=float((naive < 0).mean()) if naive is not None and len(naive) else None,
        configurations=tuple(_summary(label, pool, members, high)[0] for label, members in groups.items()),
        tau_sweep={at: _sweep(pool, at) for at in TAUS} if rankable and pool.has_graphs else {},
        roc={score: pair[0] for score, pair in curves.items()},
        caught={score: pair[1] for score, pair in curves.items()},
        cases=pool.cases,
        notes=tuple(notes),
    )


def _cut(cut: float | None) -> float:
    return np.inf if cut is None else cut


def _summary(name: str, pool: Pool, members: Flags, high: dict[str, Flags]) -> tuple[Summary, dict[str, Estimate]]:
    areas, advantage = _areas(pool, members)

    def median(score: str, among: Flags) -> float | None:
        return float(np.median(pool.scores[score][among])) if among.any() else None

    summary = Summary(
        **dict(count(pool.failed[members])),
        name=name,
        accuracy=statistics.accuracy(pool.failed[members]),
        auroc=areas,
        gap=_gap(pool, members, high),
        medians={s: (median(s, members & ~pool.failed), median(s, members & pool.failed)) for s in pool.scores},
    )
    return summary, advantage


def _areas(pool: Pool, members: Flags) -> tuple[dict[str, Estimate], dict[str, Estimate]]:
    questions = [case.question for case, member in zip(pool.cases, members, strict=True) if member]
    scores = {name: values[members] for name, values in pool.scores.items()}
    return statistics.bootstrap(scores, pool.failed[members], questions)


def _gap(pool: Pool, members: Flags, high: dict[str, Flags]) -> Gap | None:
    if "result_entropy" not in high:
        return None
    varied, unstable = members & high["result_entropy"], high["instability"]
    return statistics.gap(count(pool.failed[varied & ~unstable]), count(pool.failed[varied & unstable]))


def _sweep(pool: Pool, tau: float) -> dict[str, float]:
    scores = rescore(pool.graphs, tau, pool.convention)
    varying = [name for name in SCORES if name in scores and statistics.levels(scores[name]).any()]
    return {name: statistics.auroc(scores[name], pool.failed) for name in varying}


def _groups(cases: Sequence[Case]) -> dict[str, Flags]:
    """Each configuration, and where several things vary, each value of one pooled over the others."""
    keys = dict.fromkeys(key for case in cases for key in case.configuration)
    varying = [key for key in keys if len({case.configuration.get(key) for case in cases}) > 1]
    members: dict[str, list[int]] = defaultdict(list)
    for chosen in [varying, *([key] for key in varying if len(varying) > 1)] if varying else []:
        for position, case in enumerate(cases):
            values = {key: case.configuration.get(key, "not given") for key in chosen}
            label = ", ".join(value if key == "configuration" else f"{key} {value}" for key, value in values.items())
            members[label if chosen == varying else f"All with {label}"].append(position)
        if len(members) > _MOST_CONFIGURATIONS:
            return dict.fromkeys(members, np.empty(0, dtype=bool))
    return {label: np.isin(np.arange(len(cases)), positions) for label, positions in members.items()}
