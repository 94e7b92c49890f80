"""Automatic errors against clubSandwich and statsmodels, and on designs made to mislead."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import linalg, stats

from engine.analyses.regression.sections.summary.errors import error_blocks, error_methods
from engine.errors import InputError
from engine.inference.covariance import autoregressive
from engine.inference.effects.marginal import marginal_effects
from engine.inference.effects.means import adjusted_means, contrasts
from engine.inference.hypotheses.terms import term_tests
from engine.progress import Progress

REFERENCE = Path(__file__).parents[2] / "reference"


@pytest.fixture(scope="module")
def auto(regress):
    def run(data, formula, model="poisson", **options):
        return regress(data, formula, models=(model,), se="auto", **options)

    return run


def slope(result, term="arm[b]"):
    return next(estimate for estimate in result.fits[0].estimates if estimate.term == term)


def tanks(seed, sizes, sd=0.5, name="tank"):
    rng = np.random.default_rng(seed)
    tank = np.repeat(np.arange(len(sizes)), sizes)
    x = rng.normal(size=len(tank))
    y = rng.poisson(np.exp(1.5 + 0.3 * x + rng.normal(0, sd, len(sizes))[tank]))
    return {"y": y, "x": x, "arm": np.array(["a", "b"])[tank % 2], name: np.char.add("u", tank.astype(str))}


def series(seed, steps=80, correlation=0.7):
    rng, noise = np.random.default_rng(seed), np.zeros(steps + 30)
    for t in range(1, len(noise)):
        noise[t] = correlation * noise[t - 1] + rng.normal(0, 0.15)
    arm = np.where(np.arange(steps) < steps // 2, "a", "b")
    return {"y": rng.poisson(np.exp(3.5 + noise[30:])), "arm": arm, "week": np.arange(steps)}


def test_the_sandwich_over_units_and_its_df_are_clubsandwichs(auto):
    rows = pd.read_csv(REFERENCE / "study.csv")
    expected = json.loads((REFERENCE / "reference.json").read_text(encoding="utf-8"))["bias_reduced"]
    fit = auto(
        {name: rows[name].to_numpy() for name in ("y", "x", "z", "site")}, "y ~ x + z", cluster="site"
    ).fits[0]
    variances, df = fit.covariance.sources[-1].estimate(fit.whitened(np.eye(3)) @ fit.coordinates.root)
    # clubSandwich takes another square root of each unit's matrix, which is as unbiased but not the same.
    assert np.sqrt(variances) == pytest.approx(expected["se"], rel=5e-3)
    theirs = smf.glm("y ~ x + z", rows, family=sm.families.Poisson()).fit()
    design, residuals = theirs.model.exog * np.sqrt(theirs.mu)[:, None], theirs.resid_pearson.to_numpy()
    bread, shifts = np.linalg.inv(design.T @ design), []
    for own in rows.groupby("site").indices.values():
        left = np.eye(len(own)) - design[own] @ bread @ design[own].T
        shifts.append(bread @ design[own].T @ linalg.fractional_matrix_power(left, -0.5) @ residuals[own])
    assert variances == pytest.approx(np.sum(np.square(shifts), axis=0), rel=1e-6)
    assert df == pytest.approx(expected["df"], rel=0.02)


def test_the_sandwich_over_rows_is_hc2(auto, study):
    theirs = smf.glm("nb2 ~ x + group", pd.DataFrame(study), family=sm.families.Poisson()).fit()
    scores = (
        theirs.model.exog
        * (theirs.resid_response / np.sqrt(1 - theirs.get_hat_matrix_diag())).to_numpy()[:, None]
    )
    errors = pd.Series(np.linalg.norm(scores @ theirs.cov_params().to_numpy(), axis=0), theirs.params.index)
    assert slope(auto(study, "nb2 ~ x + group"), "x").se == pytest.approx(errors["x"], rel=1e-6)


def test_counts_that_vary_less_keep_the_models_errors(auto, regress, study):
    assert (
        auto(study, "under ~ x").fits[0].estimates
        == regress(study, "under ~ x", models=("poisson",)).fits[0].estimates
    )


def test_a_small_table_gets_about_the_quasi_poisson_errors(auto):
    data = {"y": np.array([18, 57, 23, 61, 40, 95]), "arm": np.array(list("aaabbb"))}
    theirs = smf.glm("y ~ arm", pd.DataFrame(data), family=sm.families.Poisson()).fit(scale="X2", use_t=True)
    ours = slope(auto(data, "y ~ arm"))
    assert (ours.se, ours.df) == (pytest.approx(theirs.bse.iloc[1], rel=0.03), pytest.approx(4))


def test_balanced_units_give_the_t_test_of_their_means(auto):
    data = tanks(3, [25] * 8)
    means = pd.DataFrame(data).groupby(["arm", "tank"]).y.mean()
    relative = np.sqrt(sum(means[arm].var() / 4 / means[arm].mean() ** 2 for arm in "ab"))
    ours = slope(auto(data, "y ~ arm", "nb2"))
    assert (ours.se, ours.df) == (pytest.approx(relative, rel=1e-4), pytest.approx(6, abs=0.1))
    assert ours.p == pytest.approx(2 * stats.t.sf(abs(ours.estimate) / ours.se, ours.df))
    assert ours.interval[1] - ours.estimate == pytest.approx(stats.t.isf(0.025, ours.df) * ours.se)


def test_a_joint_test_over_balanced_units_has_the_degrees_of_freedom_of_their_anova(auto):
    data = tanks(3, [25] * 12) | {"arm": np.array(["a", "b", "c"])[np.arange(300) // 25 % 3]}
    (test,) = term_tests(auto(data, "y ~ arm", "nb2").fits[0], Progress())
    assert test.residual_df == pytest.approx(12 - 3, abs=0.1)


def test_tests_effects_and_contrasts_follow_the_coefficient(auto):
    result = auto(tanks(3, [25] * 8), "y ~ arm", "nb2")
    fit, coefficient, progress = result.fits[0], slope(result), Progress()
    (contrast,) = contrasts(adjusted_means(fit, progress)["arm"])
    assert contrast.p == pytest.approx(coefficient.p, rel=1e-5)
    assert np.log(contrast.ratio_interval) == pytest.approx(coefficient.interval, rel=1e-5)
    assert term_tests(fit, progress)[0].p == pytest.approx(coefficient.p)
    assert result.test("lrt-null", "nb2").p == pytest.approx(coefficient.p, rel=0.15)
    assert marginal_effects(fit, progress)[0].df < 6.1


def test_a_term_with_an_infinite_coefficient_still_has_a_test(auto, study):
    data = study | {"y": study["poisson"] * (study["group"] != "c")}
    (test,) = term_tests(auto(data, "y ~ group").fits[0], Progress())
    assert (test.name, test.null, test.rejects) == ("lrt-term", "f", True)


def test_frequencies_are_repeated_rows_and_order_does_not_matter(auto):
    data = tanks(5, [4] * 6)
    times = np.random.default_rng(1).integers(1, 4, 24)
    order = np.random.default_rng(2).permutation(times.sum())
    weighted = auto(data | {"times": times}, "y ~ arm + x", weights="times", as_given=True)
    repeated = auto({name: values.repeat(times)[order] for name, values in data.items()}, "y ~ arm + x")
    for one, other in zip(weighted.fits[0].estimates, repeated.fits[0].estimates, strict=True):
        assert (one.se, one.df) == pytest.approx((other.se, other.df), rel=1e-6)


def test_the_restricted_likelihood_is_that_of_the_whole_matrix():
    rng = np.random.default_rng(0)
    gaps = np.r_[rng.integers(1, 4, 9), np.inf, rng.integers(1, 4, 9)]
    times, both = np.cumsum(np.r_[0, np.minimum(gaps, 1e4)]), rng.normal(size=(20, 3))
    covariance = 0.3 * np.eye(20) + 0.7 * 0.8 ** np.abs(times[:, None] - times)
    theirs = sm.GLS(both[:, 2], both[:, :2], covariance).fit()
    determinants = np.linalg.slogdet(covariance)[1] - np.linalg.slogdet(theirs.normalized_cov_params)[1]
    expected = -(determinants + 18 * np.log(theirs.ssr)) / 2, theirs.scale
    assert autoregressive._restricted(both, gaps, 18, 0.8, 0.7) == pytest.approx(expected)


@pytest.mark.parametrize(
    "draw", [lambda seed: tanks(seed, [30, 10, 25, 8, 40, 12, 20, 15]), series], ids=["tanks", "series"]
)
def test_false_alarms_are_few_where_the_models_errors_give_many(auto, regress, draw):
    sets = [draw(seed) for seed in range(40)]
    assert sum(slope(auto(data, "y ~ arm")).p < 0.05 for data in sets) <= 5
    assert sum(slope(regress(data, "y ~ arm", models=("poisson",))).p < 0.05 for data in sets) >= 15


def test_a_series_with_very_many_coefficients_still_allows_for_autocorrelation(auto):
    data = series(0, 1_200, 0.8)
    plain = slope(auto(data, "y ~ arm", time="week"))
    wide = slope(auto(data, "y ~ arm", time="week", season=True, period=300))
    assert wide.se == pytest.approx(plain.se, rel=0.3)


def test_a_mixed_model_compares_groups_by_the_t_test_of_their_means(auto):
    data = tanks(3, [200] * 8)
    means = np.log(pd.DataFrame(data).groupby(["arm", "tank"]).y.mean())
    ours, theirs = slope(auto(data, "y ~ arm + (1 | tank)")), stats.ttest_ind(means["b"], means["a"])
    assert (ours.z, ours.df) == pytest.approx((theirs.statistic, 6), rel=0.02)


@pytest.mark.parametrize("others", ["", "+ (1 | day)"], ids=["alone", "crossed"])
def test_a_slope_that_varies_and_was_left_out_gets_the_paired_t_test(auto, others):
    rng, site, treated = np.random.default_rng(2), np.arange(2400) // 200, np.arange(2400) % 2
    day, (level, effect) = np.arange(2400) // 2 % 10, rng.normal(0, [[0.1], [0.3]], (2, 12))
    y = rng.poisson(np.exp(2 + level[site] + effect[site] * (treated - 0.5) + rng.normal(0, 0.2, 10)[day]))
    data = {"y": y, "arm": np.array(["a", "b"])[treated], "site": site, "day": day}
    means = np.log(pd.DataFrame(data).groupby(["arm", "site"]).y.mean())
    ours = slope(auto(data, f"y ~ arm + (1 | site) {others}"))
    assert (ours.se, ours.df) == pytest.approx((stats.sem(means["b"] - means["a"]), 11), rel=0.1)


@pytest.mark.parametrize("se", ["auto", "robust"])
def test_two_clusters_are_refused(regress, se):
    with pytest.raises(InputError, match="“tank” has only 2 values"):
        regress(tanks(0, [20, 20]), "y ~ x", cluster="tank", se=se)


def found(result):
    return [(unit.column, unit.count) for unit in result.preparation.study.units]


@pytest.mark.parametrize("name", ["tank", "Becken"])
@pytest.mark.parametrize("count", [4, 30])
def test_units_are_found_whatever_their_name(auto, name, count):
    assert found(auto(tanks(1, [30] * count, 0.8, name), "y ~ arm + x")) == [(name, count)]


@pytest.mark.parametrize("name", ["id", "Patient No.", "siteid", "id_person", "birdID"])
def test_an_identifier_is_a_unit_however_its_rows_lie(auto, study, name):
    codes = np.random.default_rng(0).integers(1_000, 1_060, 600)
    assert found(auto(study | {name: codes}, "nb2 ~ x", "nb2")) == [(name, 60)]


def test_units_numbered_within_each_treatment_are_separate(auto):
    data = tanks(1, [20] * 6) | {
        "arm": np.repeat(["a", "b"], 60),
        "tank": np.tile(np.repeat([1, 2, 3], 20), 2),
    }
    assert found(auto(data, "y ~ arm + x")) == [("tank", 6)]


@pytest.mark.parametrize("seed", range(8))
def test_a_dispersion_near_its_edge_leaves_the_units_their_degrees_of_freedom(auto, seed):
    rng, clinic, treated = np.random.default_rng(seed), np.arange(450) // 30, np.arange(450) % 2
    y = rng.poisson(np.exp(1.5 + rng.normal(0, 0.35, 15)[clinic] * (treated - 0.5)))
    data = {"y": y, "arm": np.array(["a", "b"])[treated], "clinic": np.char.add("c", clinic.astype(str))}
    means = np.log(pd.DataFrame(data).groupby(["arm", "clinic"]).y.mean())
    ours = slope(auto(data, "y ~ arm + clinic", "nb2"))
    assert (ours.se, ours.df) == pytest.approx((stats.sem(means["b"] - means["a"]), 14), rel=0.1)


def test_a_panel_is_found_though_its_unit_is_a_predictor(auto):
    parts = [series(seed, 16, 0.9) for seed in range(12)]
    data = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    result = auto(data | {"land": np.repeat(list("abcdefghijkl"), 16)}, "y ~ arm + land")
    assert (found(result), result.preparation.study.time) == ([("land", 12)], "week")
    assert all(estimate.se for estimate in result.fits[0].estimates)


def test_covariates_bands_and_durations_are_neither_units_nor_times(auto, study):
    rng = np.random.default_rng(4)
    data = study | {
        "band": np.char.add("x", np.digitize(study["x"], np.linspace(-2, 2, 11)).astype(str)),
        "level": np.char.add("y", np.minimum(study["nb2"], 11).astype(str)),
        "health": np.char.add("h", np.clip(study["x"] + rng.normal(2, 1, 600), 0, 4).astype(int).astype(str)),
        "school": rng.binomial(18, 0.6, 600),
        "family_size": rng.integers(1, 13, 600),
        "no_of_visits": rng.poisson(5, 600),
        "age": rng.integers(20, 70, 600),
        "time": rng.permutation(9_000)[:600],
    }
    chosen = auto(data, "nb2 ~ x + group", "nb2").preparation.study
    assert (chosen.units, chosen.time) == ((), None)


def following(seed, effect=0.0, steps=96):
    rng, y = np.random.default_rng(seed), [20]
    for step in range(steps):
        y.append(rng.poisson(np.sqrt(20 * max(y[-1], 1)) * np.exp(effect * (step >= 60))))
    return {"y": y[1:], "week": np.arange(steps)}


def test_autocorrelation_that_a_lag_has_absorbed_is_not_counted_again(auto):
    def level(seed, effect):
        result = auto(following(seed, effect), "y ~ 1", time="week", lags=(1,), intervention="60")
        return slope(result, "intervention")

    assert sum(level(seed, 0).p < 0.05 for seed in range(40)) <= 4
    assert sum(level(seed, -0.3).p < 0.05 for seed in range(40)) >= 20


def lag_and_its_bias(result):
    fit = result.fits[0]
    place = fit.design("count").names.index("log y (lag 1)")
    directions = fit.whitened(np.eye(len(fit.parameters))) @ fit.coordinates.root
    biases = fit.covariance.sources[1].bias.of(directions)
    assert np.count_nonzero(biases) == 1
    return fit.parameters[place], biases[place]


def test_the_bias_of_a_lag_is_what_simulation_shows_and_only_the_lag_bears_it(auto):
    found = [
        lag_and_its_bias(auto(following(seed, steps=48), "y ~ 1", time="week", lags=(1,), intervention="30"))
        for seed in range(100)
    ]
    estimate, bias = np.mean(found, axis=0)
    assert estimate < 0.4
    assert estimate - bias == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("levels", ["fe(unit)", "C(unit)"])
def test_with_a_level_for_each_series_the_bias_is_nickells(auto, levels):
    y = np.concatenate([following(seed, steps=31)["y"] for seed in range(70)])
    data = {"y": y, "week": np.tile(np.arange(31), 70), "unit": np.arange(70).repeat(31)}
    result = auto(data, f"y ~ {levels}", time="week", series="unit", lags=(1,))
    assert lag_and_its_bias(result)[1] == pytest.approx(-(1 + 0.5) / 29, rel=0.15)


def test_a_lag_is_held_whatever_becomes_of_its_indicator_of_zeros(auto):
    data = following(0)
    for zeros, held in (([], 1), ([10, 30], 2), ([10, 11], 2), ([94, 95], 1)):  # at last it is infinite
        y = np.where(np.isin(data["week"], zeros), 0, data["y"])
        result = auto({**data, "y": y}, "y ~ 1", time="week", lags=(1,))
        fit = result.fits[0]
        free = autoregressive._with_lags_held(fit, result.preparation.study.timing.lags)
        assert len(free) - free.shape[1] == held
        moves = fit.coordinates.to_parameters @ fit.coordinates.root @ free
        assert moves[1] == pytest.approx(0, abs=1e-9)
        assert moves[0].any()


def test_a_saturated_table_has_the_models_errors_and_says_so(auto):
    table = {"y": [4, 9, 30, 22], "arm": list("abab"), "age": list("ccdd"), "years": [50, 70, 90, 40]}
    result = auto(table, "y ~ arm * age", exposure="years")
    fit = result.fits[0]
    assert slope(result).se == pytest.approx(np.sqrt(1 / 4 + 1 / 9))
    assert fit.covariance.label == "model-based"
    assert "nothing is left to check that" in str(list(error_blocks(result, fit, Progress())))
    assert "saturated" in error_methods(result)
    assert "sandwich" not in error_methods(result)
    assert auto(table, "y ~ arm + age", exposure="years").fits[0].covariance.kind == "auto"


def test_with_lags_a_slow_drift_is_doubted_only_where_each_series_is_short():
    gaps = np.ones(399)
    one = autoregressive._prior_with_lags(gaps)
    gaps[49::50] = np.inf
    eight = autoregressive._prior_with_lags(gaps)
    assert one[-1] == one[1] == eight[1] > 10 * eight[-1]
