"""Predictions and averages of mixed models, against numerical integration and simulation."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from engine.analyses.regression.export import fitted_columns
from engine.analyses.regression.record import regression_record
from engine.formula.sample import Frame
from engine.inference.effects.marginal import marginal_effects
from engine.inference.effects.means import adjusted_means
from engine.inference.effects.new_rows import NEW_GROUP
from engine.inference.effects.prediction import predict
from engine.inference.effects.second_file import predict_dataset
from engine.progress import Progress

U = np.linspace(-8, 8, 801)[:, None]
WEIGHTS = stats.norm.pdf(U[:, 0]) / stats.norm.pdf(U[:, 0]).sum()


def sites(groups=60, size=8, seed=0, zeros=0.0):
    rng, site = np.random.default_rng(seed), np.arange(groups * size) // size
    x, g, effects = rng.normal(size=len(site)), rng.choice(["a", "b"], len(site)), rng.normal(0, 0.7, groups)
    y = rng.poisson(np.exp(0.8 + 0.4 * x + 0.3 * (g == "b") + effects[site]))
    y *= rng.random(len(y)) >= zeros * expit(x + rng.normal(0, 1.5, groups)[site])
    return {"y": y, "x": x, "g": g, "site": site}, effects


def test_a_new_group_gets_the_integral_and_a_fitted_one_its_mode(regress):
    data, _ = sites()
    at = ((("x", "1"),), (("x", "1"), ("site", "900")), (("x", "1"), ("site", "3")))
    result = regress(data, "y ~ x + (1 | site)", at=at)
    fit, (unnamed, unknown, seen) = result.focus, regression_record(result, Progress())["predictions"]
    eta, sd = fit.coefficients("count").sum(), fit.random[0].sd(0)
    assert unnamed["mean"] == unknown["mean"] == pytest.approx(np.exp(eta + sd**2 / 2))
    assert unnamed["p_zero"] == pytest.approx(WEIGHTS @ np.exp(-np.exp(eta + sd * U[:, 0])))
    cdf = WEIGHTS @ stats.poisson.cdf(np.arange(99), np.exp(eta + sd * U))
    assert unnamed["count_high"] == pytest.approx(cdf.searchsorted(0.975), abs=1)
    assert seen["mean"] == pytest.approx(np.exp(eta + fit.modes(fit.random[0]).values[3, 0]))
    assert [own["fitted_group"] for own in (unnamed, seen)] == [{"site": False}, {"site": True}]
    assert "new group" in unknown["warnings"][0]


def test_the_interval_for_a_fitted_group_covers_its_true_mean(regress):
    data, effects = sites(groups=800, size=4)
    fit = regress(data, "y ~ x + g + (1 | site)").focus
    frame = Frame(800, {"x": np.zeros(800), "g": np.zeros(800), "site": np.arange(800.0)})
    found, truth = predict(fit, frame, Progress()), np.exp(0.8 + effects)
    assert np.mean((found.mean_low < truth) & (truth < found.mean_high)) == pytest.approx(0.95, abs=0.025)


def test_a_file_may_name_fitted_groups_new_ones_or_none(regress, table):
    fit = regress(sites()[0], "y ~ x + (1 | site)").focus
    columns, warnings = predict_dataset(
        fit, table({"x": np.zeros(3), "site": np.array([3, 900, np.nan])}), Progress()
    )
    expected = fit.predictive(
        Frame(3, {"x": np.zeros(3), "site": np.array([3, NEW_GROUP, NEW_GROUP])})
    ).mean()
    assert columns[0].values == pytest.approx(expected)
    assert (columns[-2].name, list(columns[-2].values)) == ("site predicted as", [1, 0, 0])
    assert "averages over groups" in warnings[0]
    without, _ = predict_dataset(fit, table({"x": np.zeros(1)}), Progress())
    assert without[0].values == pytest.approx(expected[1])


def test_effects_and_exported_means_are_averages_over_both_parts_effects(regress):
    data, _ = sites(zeros=0.8)
    result = regress(data, "y ~ x + g + (x | site) | x + (1 | site)", "zi-poisson", integration="laplace")
    fit, x, is_b = result.focus, data["x"], data["g"] == "b"
    (count, zero), (a, b, c), (d, e) = fit.random, fit.coefficients("count"), fit.coefficients("zero")

    def mean(x, is_b):
        variance = np.sum((count.root[0] + x[:, None] * count.root[1]) ** 2, axis=1)
        return np.exp(a + b * x + c * is_b + variance / 2) * (WEIGHTS @ expit(-d - e * x - zero.sd(0) * U))

    slope, contrast = (own.estimate for own in marginal_effects(fit, Progress()))
    assert slope == pytest.approx(np.mean(mean(x + 1e-5, is_b) - mean(x - 1e-5, is_b)) / 2e-5, rel=1e-4)
    assert contrast == pytest.approx(np.mean(mean(x, 1) - mean(x, 0)), rel=1e-4)
    adjusted = adjusted_means(fit, Progress())["g"].means.values
    assert adjusted == pytest.approx([mean(x, 0).mean(), mean(x, 1).mean()], rel=1e-4)
    exported = {column.name: column.values for column in fitted_columns(result, Progress())}
    assert exported["ZIP population mean"] == pytest.approx(mean(x, is_b), rel=1e-5)
    own = exported["ZIP effect of site on Intercept"] + x * exported["ZIP effect of site on x"]
    share = expit(d + e * x + exported["ZIP zero part effect of site on Intercept"])
    assert exported["ZIP fitted"] == pytest.approx(np.exp(a + b * x + c * is_b + own) * (1 - share), rel=1e-4)


def test_each_series_is_forecast_at_its_own_level_with_the_error_of_that_level(regress):
    data, _ = sites(groups=30, size=5)
    data |= {"y": data["y"] * 20 + 5, "t": np.tile(np.arange(5), 30)}
    result = regress(data, "y ~ (1 | site)", "nb2", time="t", series="site", forecast=2)
    fit, forecasts = result.focus, result.preparation.series.forecasts(result.focus, result.spec, Progress())
    frame = Frame(30, {"site": np.arange(30.0)})
    found, exact = predict(fit, frame, Progress()), fit.predictive(frame).quantile(0.975)
    highs = np.array([own.quantiles[-1, 0] for own in forecasts])
    assert [own.mean[0] for own in forecasts] == pytest.approx(found.mean)
    assert np.mean(highs / found.count_high) == pytest.approx(1, abs=0.04)
    assert np.mean(highs / exact) > 1.04


def test_a_year_to_come_is_forecast_as_a_new_group(regress):
    data, _ = sites(groups=15, size=7)
    data |= {"t": np.arange(105), "site": np.array([f"y{own}" for own in data["site"]])}
    result = regress(data, "y ~ (1 | site)", time="t", forecast=3)
    fit, (forecast,) = (
        result.focus,
        result.preparation.series.forecasts(result.focus, result.spec, Progress()),
    )
    assert forecast.mean == pytest.approx(np.exp(fit.parameters[0] + fit.random[0].sd(0) ** 2 / 2))
