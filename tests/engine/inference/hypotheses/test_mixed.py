"""Tests between and within mixed models, and what they do over time."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from engine.analyses.regression.sections.checks.concerns import concerns
from engine.inference.hypotheses.terms import term_tests
from engine.progress import Progress

U = np.linspace(-8, 8, 801)[:, None]


def panel(groups=40, size=6, zeros=0.0, seed=0):
    rng, site = np.random.default_rng(seed), np.arange(groups * size) // size
    x, w = rng.normal(size=(2, len(site)))
    y = rng.poisson(np.exp(1 + 0.4 * x + rng.normal(0, 0.7, groups)[site])) * (rng.random(len(x)) >= zeros)
    return {"y": y, "x": x, "w": w, "site": site, "t": np.tile(np.arange(size), groups)}


def test_vuongs_test_is_over_the_groups_integrated_likelihoods(regress):
    data = panel(zeros=0.15)
    result, y = regress(data, "y ~ x + (1 | site) | 1", models=("nb2", "zi-poisson")), data["y"]

    def by_group(fit, log_pmf):
        mu = np.exp(fit.coefficients("count") @ [np.ones(240), data["x"]] + fit.random[0].sd(0) * U)
        return logsumexp(log_pmf(mu).reshape(801, 40, 6).sum(axis=2) + stats.norm.logpdf(U), axis=0)

    nb2, inflated = result.fits
    size, share = 1 / nb2.dispersion.estimate, stats.logistic.cdf(inflated.coefficients("zero")[0])
    gaps = by_group(nb2, lambda mu: stats.nbinom.logpmf(y, size, size / (size + mu))) - by_group(
        inflated, lambda mu: np.log(share * (y == 0) + (1 - share) * stats.poisson.pmf(y, mu) + 1e-300)
    )
    expected = gaps.sum() / (gaps.std() * 40**0.5)
    assert result.test("vuong", "nb2", "zi-poisson").statistic == pytest.approx(expected, abs=1e-3)


def test_a_simulated_outcome_has_new_effects_that_a_groups_rows_share(regress):
    fit = regress(panel(), "y ~ (1 | site)", models=("poisson",)).focus
    rng, draw = np.random.default_rng(0), fit.simulator(fit.sample.frame)
    y, variance = np.array([draw(rng) for _ in range(400)]).reshape(-1, 6), fit.random[0].sd(0) ** 2
    mean = np.exp(fit.parameters[0] + variance / 2)
    assert y.mean() == pytest.approx(mean, rel=0.03)
    assert np.cov(y[:, 0], y[:, 1])[0, 1] == pytest.approx(mean**2 * np.expm1(variance), rel=0.15)


@pytest.mark.parametrize(("zeros", "rejects"), [(0.0, False), (0.25, True)])
def test_the_bootstrap_tells_inflation_from_the_groups_spread(regress, zeros, rejects):
    result = regress(
        panel(20, zeros=zeros), "y ~ x + (1 | site) | x", models=("poisson", "zip"), bootstrap=24
    )
    test = result.test("lrt", "poisson", "zi-poisson")
    assert (test.null, test.rejects) == ("bootstrap", rejects)


def test_a_term_is_tested_against_the_model_that_keeps_the_random_terms(regress):
    data = panel()
    full, reduced = (
        regress(data, f"y ~ {terms} + (1 | site)", models=("poisson",)) for terms in ("x + w", "x")
    )
    ratio = 2 * (full.focus.loglik - reduced.focus.loglik)
    assert term_tests(full.focus, Progress())[1].statistic == pytest.approx(ratio, abs=1e-3)


def test_short_series_show_no_false_autocorrelation_and_their_lags_get_a_warning(regress):
    data, options = panel(300, 5), {"models": ("poisson",), "time": "t", "series": "site"}
    plain = regress(data, "y ~ x + (1 | site)", **options)
    assert abs(plain.preparation.series.correlogram(plain.focus).acf[0]) < 0.07  # about the modes, −0.2
    lagged = regress(data, "y ~ x + (1 | site)", lags=(1,), **options)
    assert lagged.sample.n == 1_200
    assert "lags of the outcome" in " ".join(
        c.finding.concern for c in concerns(lagged, lagged.focus, Progress())
    )


def test_held_out_rows_of_fitted_and_new_groups_are_all_scored(regress):
    data = panel()
    result = regress(data, "y ~ (1 | site)", models=("poisson",), holdout_last=9)
    fit, holdout = result.focus, result.preparation.holdout
    effects = [fit.modes(fit.random[0]).values[38, 0]] * 3 + [fit.random[0].sd(0) ** 2 / 2] * 6
    errors = data["y"][-9:] - np.exp(fit.parameters[0] + np.array(effects))
    assert holdout.scores(fit).rmse == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-5)
