"""Each family against high-precision arithmetic, at the extremes where doubles cancel."""

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

from engine.families.counts import Counts
from engine.families.gamma import log_coefficient
from engine.families.registry import FAMILIES

FAMILY = {family.name: family for family in FAMILIES}


def negative_binomial(y, mu, r):
    coefficient = mp.loggamma(y + r) - mp.loggamma(r) - mp.loggamma(y + 1)
    return coefficient + y * mp.log(mu / (mu + r)) + r * mp.log(r / (mu + r))


def generalised_poisson(y, mu, alpha):
    rate = mu + alpha * y
    return mp.log(mu) + (y - 1) * mp.log(rate) - y * mp.log1p(alpha) - rate / (1 + alpha) - mp.loggamma(y + 1)


EXACT = {
    "nb2": lambda y, eta, phi: negative_binomial(y, mp.exp(eta), mp.exp(-phi)),
    "nb1": lambda y, eta, phi: negative_binomial(y, mp.exp(eta), mp.exp(eta - phi)),
    "genpois": lambda y, eta, phi: generalised_poisson(y, mp.exp(eta), mp.expm1(phi)),
}


@pytest.mark.parametrize(
    ("name", "y", "mu", "phi"),
    [
        ("nb2", 3, 2.0, -25),
        ("nb2", 500_700, 5e5, -13),
        ("nb2", 4e12, 1e12, -0.5),
        ("nb2", 2, 1e-11, 24),
        ("nb2", 0, 1e9, 4.6),
        ("nb2", 1500, 900, -7),
        ("nb1", 7, 5.0, -20),
        ("nb1", 3e9, 2e9, 20),
        ("nb1", 1, 1e-12, 1),
        ("genpois", 40, 3.0, 1.5),
        ("genpois", 9, 10.0, -0.3),
    ],
)
def test_values_and_derivatives_at_extremes(name, y, mu, phi):
    eta = float(np.log(mu))
    terms = FAMILY[name].terms(Counts(y), np.array([eta]), phi, derivatives=True)
    got = [terms.value, *terms.first.values(), *terms.second.values()]
    orders = [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)]
    with mp.workdps(60):
        want = [float(mp.diff(lambda e, p: EXACT[name](mp.mpf(y), e, p), (eta, phi), n)) for n in orders]
    np.testing.assert_allclose(np.ravel(got), want, rtol=1e-9, atol=1e-8)


@pytest.mark.parametrize(("mu", "nu"), [(0.01, 3), (2.5, 0.05), (4.4, 25), (60, 0.02), (900, 0.5), (30, 1.8)])
def test_com_poisson_matches_a_plain_sum(mu, nu):
    from scipy.optimize import brentq
    from scipy.special import gammaln, log_softmax

    y = np.arange(6000.0)

    def log_p(t):
        return log_softmax(y * t - nu * gammaln(y + 1))

    want = log_p(brentq(lambda t: np.exp(log_p(t)) @ y - mu, -50, 200, xtol=1e-14))
    eta, cmp = np.array([np.log(mu)]), FAMILY["cmp"]
    shown = np.unique(np.round([1, mu + 1, 2 * mu + 3]))
    got = cmp.terms(Counts(shown), eta, np.log(nu), derivatives=False).value
    np.testing.assert_allclose(got, want[shown.astype(int)], rtol=1e-9, atol=1e-9)
    zero = cmp.terms(Counts(0), eta, np.log(nu), derivatives=False).value
    np.testing.assert_allclose(zero, want[0], rtol=1e-9)
    tail = 1 - np.exp(want).cumsum()[shown.astype(int)]
    np.testing.assert_allclose(cmp.survival(shown, eta, np.log(nu)), tail, atol=1e-7)


@pytest.mark.parametrize("mu", [1e-9, 7.0, 3e4, 2e9])
@pytest.mark.parametrize(
    ("phi", "limit"), [(0.0, stats.poisson), (-60.0, lambda mu: stats.nbinom(1, 1 / (1 + mu)))]
)
def test_com_poisson_is_poisson_at_one_and_geometric_at_zero(mu, phi, limit):
    y, eta, cmp = np.ceil([mu + np.sqrt(mu)]), np.log([mu]), FAMILY["cmp"]
    got = cmp.terms(Counts(y), eta, phi, derivatives=False).value
    np.testing.assert_allclose(got, limit(mu).logpmf(y), atol=2e-5)
    np.testing.assert_allclose(cmp.survival(y, eta, phi), limit(mu).sf(y), atol=1e-6)


def test_generalised_poisson_objects_only_where_its_total_is_off():
    genpois = FAMILY["genpois"]
    assert genpois.objection(lambda: np.log([6.0, 40.0, 1e7]), np.log(0.7)) is None
    assert "cmp" in genpois.objection(lambda: np.log([0.6, 40.0]), np.log(0.55))


@pytest.mark.parametrize("arrange", [np.sort, np.flip])
@pytest.mark.parametrize("lines", [(), (2,)])
def test_gamma_ratios_of_many_rows_match_high_precision(arrange, lines):
    """Small counts take a product, and the others a series for the trigamma function."""
    rng = np.random.default_rng(0)
    y = arrange(np.resize([1.0, 2, 2.5, 3, 7, 31, 32, 33, 40, 3000], 6_000))
    r = np.exp(rng.uniform(-30, 20, (*lines, len(y))))
    found = log_coefficient(y, r, derivatives=True).reshape(3, -1)
    np.testing.assert_array_equal(log_coefficient(y, r, derivatives=False).ravel(), found[0])
    with mp.workdps(50):
        for place in range(0, r.size, 61):
            count, shape = mp.mpf(y[place % len(y)]), mp.mpf(r.flat[place])
            value = mp.loggamma(count + shape) - mp.loggamma(shape) - mp.loggamma(count + 1)
            first, second = (shape ** (j + 1) * (mp.psi(j, count + shape) - mp.psi(j, shape)) for j in (0, 1))
            want = np.array([value, first, first + second], float)
            np.testing.assert_allclose(found[:, place], want, rtol=1e-11, atol=1e-11)
