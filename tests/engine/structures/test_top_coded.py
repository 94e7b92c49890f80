"""The chance of “the limit or more”, against SciPy, from near certainty to far in the tail."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from engine.families.counts import Counts
from engine.structures.catalogue import MODELS
from engine.structures.distribution import Predictors
from engine.structures.predictive import Predictive

pytestmark = [
    pytest.mark.parametrize("top", [2, 5, 100, 2000]),
    pytest.mark.parametrize(("name", "alpha"), [("poisson", 1), ("nb2", 0.01), ("nb2", 4), ("nb1", 30)]),
]


def rows(name, alpha, top):
    mean = top * np.array([1e-6, 0.002, 0.05, 0.3, 0.8, 1, 1.2, 3, 20])
    size = 1 / alpha if name == "nb2" else mean / alpha
    whole = stats.poisson(mean) if name == "poisson" else stats.nbinom(size, size / (size + mean))
    return MODELS[name].distribution(top=top), Predictors({"count": np.log(mean)}, np.log(alpha)), whole


def test_the_tail_is_accurate_however_small(name, alpha, top):
    distribution, at, whole = rows(name, alpha, top)
    summed = logsumexp(whole.logpmf(top + np.arange(3000)[:, None]), axis=0)
    expected = np.where(whole.sf(top - 1) > 1e-200, whole.logsf(top - 1), summed)
    np.testing.assert_allclose(Predictive(distribution, at).log_pmf(top), expected, rtol=1e-7, atol=1e-9)


def test_its_derivatives_match_numerical_ones(name, alpha, top):
    distribution, at, _ = rows(name, alpha, top)
    with np.errstate(all="ignore"):
        exact = distribution.terms(Counts(top), at, derivatives=True)
        for (a, b), second in exact.second.items():
            up, down = (distribution.terms(Counts(top), at.moved(h, a), True) for h in (1e-5, -1e-5))
            np.testing.assert_allclose(exact.first[a], (up.value - down.value) / 2e-5, rtol=1e-5, atol=1e-5)
            np.testing.assert_allclose(second, (up.first[b] - down.first[b]) / 2e-5, rtol=1e-4, atol=1e-4)


def test_the_moments_are_those_of_the_recorded_count(name, alpha, top):
    distribution, at, whole = rows(name, alpha, top)
    y, predictive = np.arange(top + 1.0)[:, None], Predictive(distribution, at)
    p = np.vstack([whole.pmf(y[:-1]), whole.sf(top - 1)])
    mean = (y * p).sum(axis=0)
    np.testing.assert_allclose(predictive.mean(), mean, rtol=1e-7)
    np.testing.assert_allclose(predictive.variance(), ((y - mean) ** 2 * p).sum(axis=0), rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(predictive.uncensored.mean(), whole.mean(), rtol=1e-6)
