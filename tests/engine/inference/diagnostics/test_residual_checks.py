from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from engine.inference.diagnostics.cumulative import cure_curves
from engine.inference.diagnostics.residuals import MOST_OBSERVATIONS, normal_plot, quantile_residuals
from engine.inference.diagnostics.simulation import simulate
from engine.inference.diagnostics.trends import fanning, trend
from engine.progress import Progress


@pytest.fixture(scope="module")
def fit(regress, study):
    return regress(study, "nb2 ~ x + group", models=("nb2",)).fits[0]


@pytest.fixture(scope="module")
def residuals(fit):
    return quantile_residuals(fit, 0, Progress())


def test_each_residual_lies_within_its_step_of_the_cdf(fit, residuals, study):
    rows = residuals.observations.positions
    r, mu, y = 1 / fit.dispersion.estimate, fit.predictive().mean()[rows], study["nb2"][rows]
    low, high = stats.nbinom.cdf([y - 1, y], r, r / (r + mu))
    share = (stats.norm.cdf(residuals.values) - low) / (high - low)
    assert ((share > 0) & (share < 1)).all()
    assert stats.kstest(share, "uniform").pvalue > 0.01


def test_the_seed_decides_the_residuals(fit, residuals):
    assert (quantile_residuals(fit, 0, Progress()).values == residuals.values).all()
    assert (quantile_residuals(fit, 1, Progress()).values != residuals.values).all()


def test_the_envelope_holds_the_whole_curve_about_19_times_in_20(residuals):
    plot = normal_plot(replace(residuals, values=residuals.values[:300]))
    samples = np.sort(np.random.default_rng(0).normal(size=(3_000, 300)))
    assert np.mean(((samples > plot.low) & (samples < plot.high)).all(axis=1)) == pytest.approx(
        0.95, abs=0.015
    )


def test_a_wild_row_is_found_whether_or_not_it_is_in_the_subset(regress):
    y = np.random.default_rng(2).poisson(3, 10 * MOST_OBSERVATIONS)
    y[[17, 40_000]] = 30, 40
    found = quantile_residuals(regress({"y": y}, "y ~ 1", models=("poisson",)).fits[0], 0, Progress())
    assert len(found.values) == MOST_OBSERVATIONS
    assert found.extremes.positions[found.outliers].tolist() == [40_000, 17]
    assert found.extreme_tails[found.outliers] == pytest.approx(
        stats.poisson.sf([39, 29], y.mean()), rel=1e-9, abs=0
    )


def test_the_trend_across_levels_is_an_analysis_of_variance(residuals):
    wide = replace(residuals, values=2 * residuals.values)
    groups = [wide.values[wide.observations.along("group") == code] for code in range(3)]
    found = trend(wide, "group")
    assert found.p == pytest.approx(stats.f_oneway(*groups).pvalue)
    assert found.mean == pytest.approx([group.mean() for group in groups])


def test_the_smooth_is_a_polynomial_in_ranks(residuals):
    x = residuals.observations.along("x")
    curve = np.polynomial.Polynomial.fit(stats.rankdata(x), residuals.values, 4)
    assert trend(residuals, "x").mean[[0, -1]] == pytest.approx(curve(np.array([1, len(x)])))


def test_a_variance_of_the_wrong_form_fans_out(regress):
    rng = np.random.default_rng(3)
    x = rng.normal(size=2_000)
    y = rng.negative_binomial(2, 2 / (2 + np.exp(2 + 0.8 * x)))
    fits = regress({"y": y, "x": x}, "y ~ x", models=("nb1", "nb2")).fits
    wrong, right = (fanning(quantile_residuals(fit, 0, Progress())) for fit in fits)
    assert wrong.p < 1e-6
    assert wrong.high > 2 * wrong.low
    assert right.p > 0.01


def test_simulated_statistics_match_their_known_moments(fit, residuals, study):
    simulation = simulate(residuals.observations, 0, Progress())
    r, mu, y = 1 / fit.dispersion.estimate, fit.predictive().mean(), study["nb2"]
    zero = stats.nbinom.pmf(0, r, r / (r + mu))
    assert simulation.zeros.observed == np.sum(y == 0)
    assert simulation.zeros.expected == pytest.approx(zero.sum(), rel=0.02)
    assert simulation.zeros.simulated.var() == pytest.approx(zero @ (1 - zero), rel=0.25)
    assert simulation.dispersion.observed == pytest.approx(
        np.sum((y - mu) ** 2 / (mu + mu**2 / r)) / (600 - 4)
    )
    assert simulation.dispersion.expected == pytest.approx(1, abs=0.02)
    assert 0 < simulation.outliers.expected < 2 * 600 / 401


def test_a_cure_curve_is_a_running_total_with_a_band_that_allows_for_estimation(regress, study):
    fit = regress(study, "poisson ~ x + group", models=("poisson",)).fits[0]
    observations = quantile_residuals(fit, 0, Progress()).observations
    # The groups have coefficients, so their totals are zero by construction and give no curve.
    (cure,) = cure_curves(observations, ["x", "group"], 0, Progress())
    mu = fit.predictive().mean()
    residual, before = study["poisson"] - mu, study["x"] <= cure.x[:, None]
    assert cure.total == pytest.approx(before @ residual, abs=1e-6)
    design = fit.design("count").matrix(fit.sample.frame)
    left = before - (before * mu) @ design @ np.linalg.solve(design.T * mu @ design, design.T)
    sd = np.sqrt(left**2 @ residual**2)
    ratio = cure.limit / (sd + 0.3 * sd.max())
    assert ratio == pytest.approx(ratio[0], rel=1e-3)
    assert 1.9 < ratio[0] < 3
    assert cure.p > 0.01
