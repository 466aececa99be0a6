"""The estimators that the database computes agree with statsmodels."""

import random
from datetime import date, timedelta

import numpy as np
import pytest
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight

from clues_core.records import definition as p
from tests.cohort.generated import defined
from tests.tiny import Patient, TinyDatabase

START = date(2005, 1, 1)
STROKE = p.Events((p.Topic("condition", "stroke"),))
ENTRY = p.Entry((p.Events((p.Topic("condition", "asthma"),)),))
_rng = random.Random(3)
# Whole months, so that strokes (1), deaths (2) and censoring (0) share days.
DAYS = np.array([30 * (1 + int(_rng.expovariate(1 / 25))) for _ in range(200)])
CAUSES = np.array(_rng.choices([0, 1, 2], [2, 5, 3], k=200))


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    """Those who have a stroke or die stay under observation on paper."""
    patients = []
    for days, cause in zip(DAYS.tolist(), CAUSES.tolist(), strict=True):
        end = START + timedelta(days)
        records = [("asthma", START), *[[], [("stroke", end)], [("death", end)]][cause]]
        patients.append(Patient(records, observed=((START, end + timedelta(500 * bool(cause))),)))
    database = TinyDatabase(tmp_path_factory.mktemp("estimators") / "tiny.duckdb", patients)

    def run(measure):
        given = database.planner.given(defined(cohort=p.Cohort(ENTRY, exit=p.Exit()), measure=measure))
        table = database.warehouse.run(database.planner.write(given, 1)[0].sql)
        return [dict(zip(table.columns, row, strict=True)) for row in table.rows]

    yield run
    database.warehouse.close()


def at(day, times, *series):
    return [values[np.searchsorted(times, day, side="right") - 1] for values in series]


def log_log(share, error):
    """As percentages: the share, and its lower and upper limit."""
    spread = 1.959964 * error / (share * np.log(share))
    return [100 * share ** np.exp(side * spread) for side in (0, -1, 1)]


def test_kaplan_meier_and_its_interval(result):
    theirs = SurvfuncRight(DAYS, CAUSES == 1)
    for row in result(p.Survival(p.INDEX, STROKE))[1:6]:
        day = 365 * row["years_after"]
        expected = log_log(*at(day, theirs.surv_times, theirs.surv_prob, theirs.surv_prob_se))
        assert [row["percent_surviving"], row["lower_95"], row["upper_95"]] == pytest.approx(expected)
        assert (row["at_risk"], row["median_days"]) == (sum(day <= DAYS), theirs.quantile(0.5))


def test_the_median_and_its_interval(result):
    theirs, (row,) = SurvfuncRight(DAYS, CAUSES == 1), result(p.Survival(p.INDEX, STROKE, median=True))
    expected = [theirs.quantile(0.5), *theirs.quantile_ci(0.5, method="cloglog"), sum(CAUSES == 1), len(DAYS)]
    assert list(row.values()) == expected


@pytest.mark.parametrize("day", [30, 365, 1825])
@pytest.mark.parametrize("competing", [True, False])
def test_a_risk_and_its_interval(result, day, competing):
    if competing:
        theirs = CumIncidenceRight(DAYS, CAUSES)
        risk, error = at(day, theirs.times, theirs.cinc[0], theirs.cinc_se[0])
    else:
        theirs = SurvfuncRight(DAYS, CAUSES == 1)
        risk, error = at(day, theirs.surv_times, 1 - theirs.surv_prob, theirs.surv_prob_se)
    (row,) = result(p.Risk(p.INDEX, STROKE, day, competing))
    expected = [100 - free for free in log_log(1 - risk, error)]
    assert [row["risk_percent"], row["upper_95"], row["lower_95"]] == pytest.approx(expected)
    assert [row["events"], row["at_risk"]] == [sum((CAUSES == 1) & (day >= DAYS)), sum(day <= DAYS)]
