"""The binomial and the beta-binomial against SciPy, and where their own formulas change."""

import math

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit

from engine.families.counts import ZEROS, Counts
from engine.families.registry import FAMILIES_WITH_TOTAL

BINOMIAL, BETA_BINOMIAL = FAMILIES_WITH_TOTAL


@pytest.mark.parametrize("rho", [0, 1e-6, 1e-3, 0.2, 0.9])
@pytest.mark.parametrize("total", [1, 7, 90, 5000])
def test_probabilities_and_tails_match_scipy(total, rho):
    eta = np.array([-6, -1.5, 0.1, 3])
    y, p = np.arange(total + 3.0)[:, None], expit(eta)
    family, phi = (BETA_BINOMIAL, logit(rho)) if rho else (BINOMIAL, 0.0)
    size = (1 - rho) / rho if rho else 0
    theirs = stats.betabinom(total, size * p, size * (1 - p)) if rho else stats.binom(total, p)
    family, wanted = family.out_of(np.full(4, float(total))), theirs.pmf(y)
    ours = [family.terms(counts, eta, phi, False).value for counts in (ZEROS, Counts(y[1:]))]
    np.testing.assert_allclose(np.exp(np.vstack(ours)), wanted, rtol=1e-7, atol=1e-300)
    np.testing.assert_allclose(family.survival(y, eta, phi), 1 - wanted.cumsum(axis=0), atol=1e-8)
    np.testing.assert_allclose(family.variance(eta, phi), theirs.var(), rtol=1e-7)


@pytest.mark.parametrize("eta", [-8, -9.5, -20, -100])
def test_the_chance_of_any_success_keeps_its_digits_when_it_is_tiny(eta):
    def log_zero(phi):
        size = math.exp(-phi)
        return sum(math.log1p(-size * expit(eta) / (size + j)) for j in range(20))

    terms = BETA_BINOMIAL.out_of(np.array([20.0])).terms(ZEROS, np.array([float(eta)]), -1.0, True)
    below, at, above = (log_zero(-1 + step) for step in (-1e-3, 0, 1e-3))
    assert terms.value[0] / at == pytest.approx(1, rel=1e-8)
    assert terms.first["dispersion"][0] / at == pytest.approx((above - below) / 2e-3 / at, rel=1e-5)
    bend = (above + below - 2 * at) / 1e-6
    assert terms.second["dispersion", "dispersion"][0] / at == pytest.approx(bend / at, abs=1e-3)
