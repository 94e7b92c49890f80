"""Each family against SciPy or mpmath."""

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from statsmodels.tools.numdiff import approx_hess

from engine.analyses.distributions.fitting.base import CannotFit, solve
from engine.analyses.distributions.fitting.catalogue import DISTRIBUTIONS
from engine.analyses.distributions.fitting.skellam import Skellam
from engine.data.tally import Tally
from engine.progress import Progress

TIMES = stats.exponweib(2.0, 1.2, scale=30).rvs(400, random_state=3)
MARGINS = stats.skellam(3.0, 1.5).rvs(400, random_state=3)
VISITS = stats.nbinom(3, 0.4).rvs(500, random_state=3) * (np.arange(500) % 4 > 0)
PEERS = {
    "exponential": lambda scale: stats.expon(scale=scale),
    "gamma": lambda shape, scale: stats.gamma(shape, scale=scale),
    "lognormal": lambda mean, sd: stats.lognorm(sd, scale=np.exp(mean)),
    "weibull": lambda shape, scale: stats.weibull_min(shape, scale=scale),
    "exp-weibull": lambda shape, scale, exponent: stats.exponweib(exponent, shape, scale=scale),
}


def estimates(fit):
    return [parameter.estimate for parameter in fit.solution.parameters]


def assert_is_the_maximum(fit, loglik):
    at = np.array(estimates(fit))
    assert fit.loglik == pytest.approx(loglik(at), abs=1e-7)
    assert -optimize.minimize(lambda p: -loglik(p), at * 1.02, method="Nelder-Mead").fun < fit.loglik + 1e-7
    errors = np.sqrt(np.diag(np.linalg.inv(-approx_hess(at, loglik))))
    assert [parameter.se for parameter in fit.solution.parameters] == pytest.approx(errors, rel=2e-3)


@pytest.mark.parametrize("name", PEERS)
def test_a_continuous_fit_agrees_with_scipy(fit_one, name):
    fit = fit_one(TIMES, name)
    assert_is_the_maximum(fit, lambda p: PEERS[name](*p).logpdf(TIMES).sum())
    peer, levels = PEERS[name](*estimates(fit)), np.array([1e-9, 0.01, 0.5, 0.9999])
    assert fit.ks == pytest.approx(stats.kstest(TIMES, peer.cdf).statistic)
    assert fit.curve.quantile(levels) == pytest.approx(peer.ppf(levels))


@given(st.integers(0, 10_000), st.integers(-9, 12))
def test_units_and_row_order_change_nothing(analyse, seed, power):
    rng = np.random.default_rng(seed)
    x = rng.gamma(rng.uniform(0.3, 9), 1, 60)
    plain, scaled = (analyse(v, holdout=0.25).groups[0] for v in (x, rng.permutation(x) * 10.0**power))
    assert len(plain.fits) == 5
    for one, other in zip(plain.fits, scaled.fits, strict=True):
        assert other.loglik + one.n * power * np.log(10) == pytest.approx(one.loglik, abs=1e-6)
        assert (other.ks, other.solution.at_boundary) == (
            pytest.approx(one.ks, abs=1e-5),
            one.solution.at_boundary,
        )
    assert plain.fit("exp-weibull").loglik >= plain.fit("weibull").loglik - 1e-9


def test_a_tiny_spread_keeps_its_digits(fit_one):
    x = 1e9 + np.random.default_rng(0).normal(0, 30, 200)
    normal = stats.norm(x.mean(), x.std()).logpdf(x).sum()
    assert [fit_one(x, name).loglik for name in ("gamma", "lognormal")] == pytest.approx(
        [normal] * 2, abs=1e-4
    )


def test_a_heavy_tail_ends_at_the_inverse_weibull(fit_one):
    x = 1 + np.random.default_rng(0).pareto(1.5, 500)
    fit, limit = fit_one(x, "exp-weibull"), stats.invweibull(*stats.invweibull.fit(x, floc=0))
    assert fit.solution.at_boundary
    assert estimates(fit) == [0, None, None]
    assert fit.loglik == pytest.approx(limit.logpdf(x).sum(), abs=1e-4)
    assert fit.ks == pytest.approx(stats.kstest(x, limit.cdf).statistic, abs=1e-4)


def test_a_hard_ceiling_ends_at_the_power_function(fit_one):
    x = 7 * np.random.default_rng(0).power(2, 300)
    fit, limit = fit_one(x, "exp-weibull"), stats.powerlaw(1 / np.log(x.max() / x).mean(), scale=x.max())
    assert fit.solution.at_boundary
    assert estimates(fit) == [None, x.max(), 0]
    assert fit.loglik == pytest.approx(limit.logpdf(x).sum())


def test_many_rows_reach_the_same_maximum_from_a_subsample(fit_one):
    x = stats.exponweib(2.0, 1.2).rvs(40_000, random_state=1)
    assert_is_the_maximum(fit_one(x, "exp-weibull"), lambda p: PEERS["exp-weibull"](*p).logpdf(x).sum())


def discrete_ks(values, cdf):
    grid = np.arange(values.min() - 1, values.max() + 1)
    return np.abs((values[:, None] <= grid).mean(axis=0) - cdf(grid)).max()


def test_the_skellam_agrees_with_scipy(fit_one):
    fit = fit_one(MARGINS, "skellam")
    assert_is_the_maximum(fit, lambda p: stats.skellam.logpmf(MARGINS, *p).sum())
    peer, levels = stats.skellam(*estimates(fit)), np.array([0.001, 0.5, 0.99])
    assert fit.ks == pytest.approx(discrete_ks(MARGINS, peer.cdf))
    assert fit.curve.quantile(levels).tolist() == peer.ppf(levels).tolist()


@pytest.mark.parametrize(("first", "second"), [(2, 1e-9), (0.01, 0.02), (29, 31), (900, 3), (2e4, 3e4)])
def test_skellam_probabilities_hold_far_into_the_tails(first, second):
    values, curve = np.array([-400.0, -59, -3, 0, 1, 61, 900]), Skellam(first, second)
    a, b = mpmath.mpf(first), mpmath.mpf(second)
    exact = [
        -a - b + k / 2 * mpmath.log(a / b) + mpmath.log(mpmath.besseli(abs(k), 2 * mpmath.sqrt(a * b)))
        for k in values.tolist()
    ]
    assert curve.log_density(values) == pytest.approx(np.array(exact, float), abs=1e-8)
    near = np.rint(first - second + np.sqrt(first + second) * np.array([-2, 0, 1]))
    assert curve.cdf(near) == pytest.approx(stats.skellam.cdf(near, first, second), abs=1e-6)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_skellam_with_one_count_absent_is_a_poisson(fit_one, sign):
    counts = np.random.default_rng(0).binomial(10, 0.4, 200)
    fit, peer = fit_one(sign * counts, "skellam"), stats.poisson(counts.mean())
    assert fit.solution.at_boundary
    assert estimates(fit)[::sign] == pytest.approx([counts.mean(), 0])
    assert (fit.loglik, fit.ks) == pytest.approx((peer.logpmf(counts).sum(), discrete_ks(counts, peer.cdf)))


def test_a_count_model_is_given_in_natural_parameters(fit_one):
    def base(mean, alpha):
        return stats.nbinom(1 / alpha, 1 / (1 + alpha * mean))

    fit = fit_one(VISITS, "zi-nb2")
    assert_is_the_maximum(
        fit, lambda p: np.log(p[2] * (VISITS == 0) + (1 - p[2]) * base(*p[:2]).pmf(VISITS)).sum()
    )
    mean, alpha, extra = estimates(fit)
    assert fit.ks == pytest.approx(
        discrete_ks(VISITS, lambda k: extra * (k >= 0) + (1 - extra) * base(mean, alpha).cdf(k))
    )


@pytest.mark.parametrize("name", ["gamma", "weibull", "exp-weibull"])
def test_a_simulated_sample_whose_ratios_overflow_has_no_fit(name):
    sample = Tally.of(np.array([1e-300, 1e-290, 1e290, 1e295, 1e300]))
    with pytest.raises(CannotFit, match="too wide a range"):
        solve(DISTRIBUTIONS[name], sample, Progress())
