import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.diagnostic import acorr_ljungbox

from engine.inference.covariance import sandwich
from engine.progress import Progress
from engine.timeseries.autocorrelation import correlogram, suggested_lags
from engine.timeseries.seasonality import decompose


def errors(result):
    return [estimate.se for estimate in result.fits[0].estimates]


def test_newey_west_errors_and_ljung_box_match_statsmodels(table, counts, run, monkeypatch):
    monkeypatch.setattr(sandwich, "_HAC_BLOCK", 37)
    arrays = counts()
    result = run(table(**arrays), se="newey-west")
    glm = sm.GLM(arrays["y"], sm.add_constant(arrays["x"]), sm.families.Poisson())
    expected = glm.fit(cov_type="HAC", cov_kwds={"maxlags": 4, "use_correction": False}, tol=1e-12)
    assert errors(result) == pytest.approx(expected.bse * np.sqrt(150 / 149), rel=1e-6)
    test, box = result.test("ljung-box", "poisson"), acorr_ljungbox(expected.resid_pearson, [24])
    assert (test.statistic, test.p) == pytest.approx(box.iloc[0].tolist(), rel=1e-5)
    found = result.preparation.series.correlogram(result.fits[0])
    assert found.pacf == pytest.approx(sm.tsa.pacf(expected.resid_pearson, 24, "ywm")[1:], abs=1e-6)


def test_weights_act_as_repeated_rows(table, counts, run):
    arrays, weights = counts(60), np.arange(60) % 3 + 1
    weighted = run(table(**arrays, w=weights), weights="w", se="newey-west")
    repeated = run(
        table(**{name: values.repeat(weights) for name, values in arrays.items()}), se="newey-west"
    )
    assert errors(weighted) == pytest.approx(errors(repeated))
    assert weighted.test("ljung-box", "poisson").p == pytest.approx(repeated.test("ljung-box", "poisson").p)


def test_the_test_keeps_its_size_when_a_third_of_the_times_are_missing(single):
    rng = np.random.default_rng(0)
    noise = np.where(rng.random((600, 200)) < 1 / 3, np.nan, rng.normal(size=(600, 200)))
    assert 0.03 < np.mean([correlogram(single(series), None).rejects for series in noise]) < 0.08


def test_the_true_lag_is_suggested_and_removes_the_autocorrelation(table, counts, run):
    dataset = table(**counts(600, memory=0.7))
    static = run(dataset)
    assert static.test("ljung-box", "poisson").rejects
    series = static.preparation.series
    assert 1 in suggested_lags(series.correlogram(static.fits[0]), (), series.has_past)
    lagged = (run(table(**counts(200, 0.7, seed)), lags=(1,)) for seed in range(40))
    assert sum(result.test("ljung-box", "poisson").rejects for result in lagged) <= 6


def test_decomposition_recovers_a_pattern_across_a_gap():
    pattern = np.array([3.0, -1, 0, -2])
    series = 20 + 0.5 * np.arange(80) + np.tile(pattern, 20)
    assert decompose(series, 4).pattern == pytest.approx(pattern)
    series[41] = np.nan
    assert decompose(series, 4).pattern == pytest.approx(pattern, abs=0.2)
    assert decompose(series[:10], 4) is None


def ahead(result):
    return result.preparation.series.forecasts(result.fits[0], result.spec, Progress())[0]


def test_forecasts_match_the_exact_two_step_distribution(table, counts, run):
    arrays = counts(2000)
    future = {"t": arrays["t"][-1] + [1, 2], "y": [np.nan] * 2, "x": [1.5, -1.0]}
    result = run(
        table(**{name: np.append(arrays[name], future[name]) for name in arrays}), lags=(1,), forecast=2
    )
    b, found, values = result.fits[0].coefficients("count"), ahead(result), np.arange(80.0)

    def mean(x, last):
        return np.exp(b[0] + b[1] * x + b[2] * np.log(np.maximum(last, 1)) + b[3] * (last == 0))

    first = mean(1.5, arrays["y"][-1])
    chances, second = stats.poisson.pmf(values, first), mean(-1.0, values)
    assert found.mean[0] == pytest.approx(first)
    assert found.mean[1] == pytest.approx(chances @ second, rel=0.02)
    cdf = stats.poisson.cdf(values[:, None], second) @ chances
    assert found.quantiles[:, 1] == pytest.approx(cdf.searchsorted([0.025, 0.1, 0.5, 0.9, 0.975]), abs=1)
    assert [own.origin for own in found.assumptions] == ["file"]


def test_future_values_continue_a_pattern_or_are_held_and_said_to_be(table, counts, run):
    arrays = counts(48) | {"month": np.arange(48) % 12 + 1, "people": np.linspace(1, 3, 48) ** 2}
    result = run(table(**arrays), "y ~ x + C(month)", exposure="people", forecast=3)
    b, found = {e.term: e.estimate for e in result.fits[0].estimates}, ahead(result)
    months = np.array([0, b["C(month)[2]"], b["C(month)[3]"]])
    assert found.mean == pytest.approx(9 * np.exp(b["Intercept"] + b["x"] * arrays["x"][-1] + months))
    assert {own.column: own.origin for own in found.assumptions} == {
        "x": "held",
        "month": "pattern",
        "people": "held",
    }


def test_a_forecast_stops_where_it_would_need_a_missing_count_or_run_away(table, counts, run):
    arrays = counts(60)
    arrays["y"][-2] = np.nan
    found = ahead(run(table(**arrays), lags=(3,), forecast=5))
    assert len(found.steps) == 1
    assert "lag 3" in found.stopped
    growing = table(t=np.arange(12), y=np.round(2 ** (1.25 ** np.arange(12))))
    found = ahead(run(growing, "y ~ 1", lags=(1,), forecast=50))
    assert "grow past" in found.stopped
    assert np.isfinite(found.quantiles).all()


def test_a_change_that_the_fitted_rows_never_saw_is_not_forecast(table, counts, run):
    arrays = counts(60) | {"ban": np.arange(60) >= 58}
    arrays["y"][55:] = np.nan
    found = ahead(run(table(**arrays), "y ~ x + ban", lags=(1,), forecast=5))
    assert len(found.steps) == 3
    assert "from Nov 2014 on" in found.stopped
