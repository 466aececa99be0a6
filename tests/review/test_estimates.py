"""The estimators against statsmodels."""

import numpy as np
import pytest
from statsmodels.genmod.families import Binomial, Poisson
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.stats.proportion import confint_proportions_2indep
from statsmodels.stats.rates import confint_poisson, confint_poisson_2indep
from statsmodels.stats.weightstats import CompareMeans, DescrStatsW

from clues_core.review import estimates
from clues_core.review.estimates import difference, mean, rate, ratio, share, standardised


def ends(found):
    return pytest.approx([found.low, found.high], rel=1e-6, abs=1e-12)


@pytest.mark.parametrize("counts", [(355, 1800, 124, 830), (6, 40, 31, 38)])
def test_two_shares(counts):
    one, other = share(*counts[:2]), share(*counts[2:])
    assert list(confint_proportions_2indep(*counts, compare="ratio", method="log")) == ends(ratio(one, other))
    assert list(confint_proportions_2indep(*counts, method="newcomb")) == ends(difference(one, other, 1))


@pytest.mark.parametrize("counts", [(355, 1475.7, 124, 712.3), (7, 90.5, 19, 61.0)])
def test_two_rates(counts):
    one, other = rate(*counts[:2]), rate(*counts[2:])
    assert list(confint_poisson(*counts[:2], method="exact-c")) == ends(one)
    assert list(confint_poisson_2indep(*counts, compare="ratio", method="wald-log")) == ends(ratio(one, other))
    theirs = confint_poisson_2indep(*counts, compare="diff", method="mover", method_mover="exact-c")
    assert list(theirs) == ends(difference(one, other, 1))


def test_no_events_give_a_difference_and_no_ratio():
    assert ratio(rate(0, 100), rate(9, 100)) is None
    assert difference(rate(0, 100), rate(9, 100), 1).high < 0
    assert standardised([rate(0, 100), rate(0, 50)], [1, 1]).high > 0


def test_two_means():
    samples = [np.array([3.0, 9, 4, 12, 7]), np.array([10.0, 11, 15, 9, 30, 12, 14])]
    one, other = (mean(values.mean(), values.std(ddof=1), len(values)) for values in samples)
    assert list(DescrStatsW(samples[0]).tconfint_mean()) == ends(one)
    assert list(CompareMeans.from_data(*samples).tconfint_diff(usevar="unequal")) == ends(difference(one, other, 1))


@pytest.mark.filterwarnings("ignore")  # a saturated model fits perfectly
@pytest.mark.parametrize("of_rates", [True, False])
def test_standardising_is_the_delta_method_on_a_saturated_model(of_rates):
    cases, sizes, weights = np.array([4, 19, 40]), np.array([300, 210, 95]), np.array([0.2, 0.3, 0.5])
    if of_rates:
        fit = GLM(cases, np.eye(3), Poisson(), exposure=sizes).fit(method="newton")
    else:
        fit = GLM(np.c_[cases, sizes - cases], np.eye(3), Binomial()).fit(method="newton")
    link = fit.family.link
    delta = fit._get_wald_nonlinear(lambda beta: np.atleast_1d(link(weights @ link.inverse(beta))))
    strata = [(rate if of_rates else share)(int(c), int(n)) for c, n in zip(cases, sizes, strict=True)]
    found = standardised(strata, list(weights * 70))
    assert [found.low, found.high] == pytest.approx(link.inverse(delta.conf_int()[0]), rel=1e-4)


def test_the_standardised_difference_pools_the_variances():
    assert estimates.standardised_difference((12, 3), (10, 4)) == pytest.approx(2 / 12.5**0.5)
    assert estimates.standardised_difference((1, 0), (0, 0)) is None
