"""Numbers that are short to work out here, from statsmodels' Poisson regression and SciPy."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from scipy.optimize import brentq
from statsmodels.genmod.families import Poisson
from statsmodels.stats.multitest import multipletests

from engine.inference.diagnostics.simulation import Statistic
from engine.plots.chart import Band, Bars, Intervals

FORMULA = "mild ~ x + g"
POISSON = ("fit", FORMULA, "--models", "poisson", "--sections", "all")


@pytest.fixture(scope="module")
def glm(rows):
    return smf.glm(FORMULA, rows, family=Poisson()).fit(tol=1e-12)


def layer(panel, kind):
    (found,) = (one for one in panel.layers if isinstance(one, kind))
    return found


def test_exported_fitted_values_and_residuals(countwise, glm, tmp_path):
    countwise(*POISSON, "--export", str(tmp_path / "fitted.csv"))
    columns = pd.read_csv(tmp_path / "fitted.csv").iloc[:, -3:].to_numpy().T
    assert columns == pytest.approx(np.array([glm.mu, glm.resid_response, glm.resid_pearson]), abs=1e-6)


def test_the_p_of_the_pearson_dispersion(countwise, glm):
    squares, ratio = glm.resid_pearson**2, glm.pearson_chi2 / glm.df_resid
    variance = max(2, np.var(squares / squares.mean())) / glm.df_resid
    p = 2 * stats.norm.sf(abs(np.log(ratio)) / variance**0.5)
    assert f"{ratio:.2f} times as much as Poisson allows (p = {p:.3f})" in countwise(*POISSON).prose


def test_the_rootogram_and_the_share_misplaced_by_chance(countwise, glm, rows):
    found = countwise(*POISSON)
    (panel,) = found.panels("Hanging rootogram")
    bars, band = layer(panel, Bars), layer(panel, Band)
    last = len(bars.position) - 1
    chances = np.vstack([stats.poisson.pmf(np.c_[:last], glm.mu), stats.poisson.sf(last - 1, glm.mu)])
    expected, variance = chances.sum(axis=1), np.sum(chances * (1 - chances), axis=1)
    observed = np.bincount(rows.mild.clip(upper=last))
    assert bars.length == pytest.approx(observed**0.5)
    assert bars.base == pytest.approx(expected**0.5 - observed**0.5, abs=1e-6)
    fewest, most = np.round(stats.norm.interval(0.95, expected, variance**0.5)).clip(0)
    assert band.low[::2] == pytest.approx(expected**0.5 - most**0.5, abs=1e-6)
    assert band.high[::2] == pytest.approx(expected**0.5 - fewest**0.5, abs=1e-6)
    misses = stats.halfnorm.mean(scale=variance**0.5)
    assert found.table("Observed frequencies")[-1][-1] == pytest.approx(misses.sum() / 480, rel=0.02)


def test_the_forest_plot(countwise, glm):
    (panel,) = countwise(*POISSON).panels("Ratios in the")
    drawn, terms = layer(panel, Intervals), ["x", "g[T.b]", "g[T.c]"]
    expected = np.exp([glm.params[terms], *glm.conf_int().loc[terms].to_numpy().T])
    assert np.array([drawn.estimate, drawn.low, drawn.high]) == pytest.approx(expected, rel=1e-6)


def test_a_simulated_statistic_has_its_range_and_p_from_its_rank():
    simulated = np.arange(401.0)
    assert Statistic(390.5, simulated).usual_range == (10, 390)
    assert Statistic(390.5, simulated).p == Statistic(9.5, simulated).p == pytest.approx(2 * 11 / 402)
    assert Statistic(390.5, simulated, two_sided=False).p == pytest.approx(11 / 402)


def test_the_learners_gains_and_the_folds(countwise, rows, tmp_path):
    path = tmp_path / "predicted.csv"
    options = ("--models", "poisson,tree,adaboost", "--sections", "all", "--export", str(path))
    found = countwise("validate", FORMULA, *options)
    model, *learners = (pd.read_csv(path).iloc[:, -3:].to_numpy().T - rows.mild.to_numpy()) ** 2
    gains = (model - learners) / model.mean()
    # Nadeau and Bengio's factor, for 240 rows tested and 192 in each training set.
    mean, se = gains.mean(axis=1), stats.sem(gains, axis=1) * (1 + 240 / 192) ** 0.5
    p = multipletests(2 * stats.t.sf(np.abs(mean) / se, 239), method="holm")[1]

    def excess(gain, losses, sign):  # Fieller's ends are the gains that the same test only just accepts
        apart = (1 - gain) * model - losses
        return apart.mean() / stats.sem(apart) / (1 + 240 / 192) ** 0.5 - sign * stats.t.ppf(0.975, 239)

    ends = [[brentq(excess, -2, 1, (losses, sign)) for sign in (1, -1)] for losses in learners]
    expected = np.column_stack([mean, ends, p])
    assert np.array([row[1:5] for row in found.table("Each learner against")]) == pytest.approx(expected)
    errors = np.array([row[2] for row in found.table("Test RMSE in each fold")])
    assert np.mean(errors**2) == pytest.approx(model.mean())


def test_importance_is_the_rise_in_rmse_over_all_shuffles(countwise, rows):
    options = ("--models", "poisson", "--holdout-last", "120", "--sections", "all")
    fit, tested = smf.glm(FORMULA, rows[:120], family=Poisson()).fit(), rows[120:]
    pairs = tested.drop(columns="x").merge(tested[["x"]], how="cross")
    shuffled, intact = (np.mean((own.mild - fit.predict(own)) ** 2) ** 0.5 for own in (pairs, tested))
    first = countwise("validate", FORMULA, *options).table("Rise in test RMSE")[0]
    assert first == ["x", pytest.approx(shuffled - intact, rel=0.15)]  # from ten shuffles


@pytest.mark.parametrize("column", ["mild", "y"])
def test_the_ks_distance_of_counts(countwise, rows, column):
    (group,) = countwise("distributions", column, "--models", "poisson").record["groups"]
    shares = np.bincount(rows[column]).cumsum() / 240
    gaps = shares - stats.poisson.cdf(np.arange(len(shares)), rows[column].mean())
    assert group["fits"][0]["ks"] == pytest.approx(np.abs(gaps).max())


def test_a_forecast_allows_for_error_in_the_mean(countwise, rows):
    """Far along a trend, the count is a Poisson whose log mean is normal."""
    options = ("--models", "poisson", "--time", "step", "--trend", "--holdout-last", "180", "--forecast", "1")
    (step,) = countwise("fit", "site ~ 1", *options).record["forecast"]["steps"]
    fit, ahead = smf.glm("site ~ step", rows[:60], family=Poisson()).fit(), np.array([1, 241])
    eta, se = ahead @ fit.params, (ahead @ fit.cov_params() @ ahead) ** 0.5
    means = np.exp(stats.norm.ppf(np.arange(0.5, 2000) / 2000, eta, se))
    cdf = stats.poisson.cdf(np.c_[:500], means).mean(axis=1)
    points = [step[name] for name in ("low_95", "low_80", "median", "high_80", "high_95")]
    assert step["mean"] == pytest.approx(np.exp(eta))
    assert points == pytest.approx(cdf.searchsorted([0.025, 0.1, 0.5, 0.9, 0.975]), rel=0.04, abs=1)
