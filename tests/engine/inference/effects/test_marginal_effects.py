import numpy as np
import pandas as pd
import pytest

from engine.inference.effects import averaging, means
from engine.inference.effects.marginal import marginal_effects
from engine.inference.effects.means import adjusted_means, contrasts
from engine.progress import Progress
from engine.structures.catalogue import MODELS


def effects(result):
    return {
        effect.term: (effect.estimate, effect.se) for effect in marginal_effects(result.focus, Progress())
    }


def numbers(found):
    return np.array(list(found.values()), float)


def by_brute_force(fit):
    frame = fit.sample.frame

    def mean(column, values):
        return fit.sample.average(fit.predictive(frame.with_column(column, values)).mean())

    def slope(column):
        return (
            mean(column, frame.columns[column] + 1e-4) - mean(column, frame.columns[column] - 1e-4)
        ) / 2e-4

    return [slope("x"), mean("g", 1.0) - mean("g", 0.0), mean("g", 2.0) - mean("g", 0.0), slope("dose")]


@pytest.mark.parametrize("name", MODELS)
def test_every_model_agrees_with_brute_force(name, data, regress, brute_error):
    if name.startswith("zt-"):
        data = {key: values[data["y"] > 0] for key, values in data.items()}
    result = regress(
        data, "y ~ x * g + log(dose) + x:sqrt(dose) | x", name, exposure="time", k=3, se="robust"
    )
    found = effects(result)
    assert list(found) == ["x", "g[b]", "g[c]", "dose"]
    np.testing.assert_allclose(numbers(found)[:, 0], by_brute_force(result.focus), rtol=1e-5, atol=1e-7)
    np.testing.assert_allclose(numbers(found)[:, 1], brute_error(result.focus, by_brute_force), rtol=1e-4)


def test_a_probit_hurdle_whose_exposure_is_also_a_predictor(data, regress, brute_error):
    result = regress(data, "y ~ x + g + I(dose**2)", "hurdle-nb2", exposure="dose", link="probit")
    found = numbers(effects(result))
    np.testing.assert_allclose(found[:, 0], by_brute_force(result.focus), rtol=1e-5)
    np.testing.assert_allclose(found[:, 1], brute_error(result.focus, by_brute_force), rtol=1e-4)


def test_poisson_agrees_with_statsmodels(data, regress):
    from statsmodels.formula.api import poisson

    data = data | {"b": np.where(data["g"] == "b", "yes", "no")}
    theirs = poisson("y ~ b + x + dose", pd.DataFrame(data)).fit(disp=False).get_margeff(dummy=True)
    ours = numbers(effects(regress(data, "y ~ b + x + dose")))
    np.testing.assert_allclose(ours, np.c_[theirs.margeff, theirs.margeff_se], rtol=1e-6)


@pytest.mark.parametrize(("scale", "origin"), [(1e-7, 0), (1e9, 0), (600, 1.7e9)])
def test_units_change_nothing(data, regress, scale, origin):
    formula = "y ~ x * g + log(dose) + sqrt(dose) | x"
    usual = numbers(effects(regress(data, formula, "zi-nb2")))
    rescaled = data | {"x": data["x"] * scale + origin, "dose": data["dose"] * scale}
    found = numbers(effects(regress(rescaled, formula, "zi-nb2")))
    np.testing.assert_allclose(found * np.c_[[scale, 1, 1, scale]], usual, rtol=1e-4)


def test_weights_are_repeated_rows(data, regress):
    weights = np.arange(len(data["y"])) % 3 + 1
    repeated = {key: np.repeat(values, weights) for key, values in data.items()}
    weighted = effects(regress(data | {"w": weights}, "y ~ x + g", "hurdle-nb2", weights="w"))
    expected = effects(regress(repeated, "y ~ x + g", "hurdle-nb2"))
    np.testing.assert_allclose(numbers(weighted), numbers(expected), rtol=1e-5)


def test_a_level_of_zeros_has_a_limit_but_no_error(data, regress):
    data = data | {"y": data["y"] * (data["g"] != "c")}
    for name in ("poisson", "nb2", "zi-nb2", "hurdle-nb2"):
        result = regress(data, "y ~ x + g", name)
        found, levels = effects(result), adjusted_means(result.focus, Progress())["g"].means
        assert levels.values[2] == 0
        assert found["g[c]"] == (-levels.values[0], None)
        assert found["x"][1] > 0
        assert found["g[b]"][1] > 0


def test_a_level_that_a_hurdle_never_saw_positive_is_not_determined(data, regress):
    found = effects(regress(data | {"y": data["y"] * (data["g"] != "c")}, "y ~ g | 1", "hurdle-poisson"))
    assert found["g[c]"] == (None, None)
    assert found["g[b]"][1] > 0


@pytest.mark.parametrize("scale", [1e-7, 1, 1e9])
def test_collinear_columns_have_no_effects_and_leave_the_others_alone(data, regress, scale):
    data = data | {"sum": (data["x"] + data["dose"]) * scale}
    found, usual = (effects(regress(data, f"y ~ g + time + x + dose{more}")) for more in (" + sum", ""))
    assert found["x"] == found["dose"] == found["sum"] == (None, None)
    for term in ("g[b]", "time"):
        assert found[term] == pytest.approx(usual[term])


def test_an_empty_cell_leaves_only_its_levels_undetermined(data, regress):
    data = data | {"h": np.where((data["x"] > 0) & (data["g"] != "c"), "v", "u")}
    found = effects(regress(data, "y ~ g * h + dose"))
    assert found["g[c]"] == found["h[v]"] == (None, None)
    assert found["g[b]"][1] > 0
    assert found["dose"][1] > 0


def test_a_square_root_has_no_slope_at_zero(data, regress):
    found = effects(regress(data | {"dose": np.floor(data["dose"])}, "y ~ sqrt(dose) + x"))
    assert found["dose"] == (None, None)
    assert found["x"][1] > 0


def test_a_robust_error_that_rests_on_one_row_is_not_shown(data, regress):
    g = data["g"].copy()
    g[np.argmax(data["y"])] = "d"
    assert effects(regress(data | {"g": g}, "y ~ g", se="robust"))["g[d]"][1] is None


def test_contrasts_of_a_one_way_poisson_are_those_of_the_group_means(data, regress):
    from scipy.stats import norm

    found = contrasts(adjusted_means(regress(data, "y ~ g", references=(("g", "b"),)).focus, Progress())["g"])
    assert [(pair.level, pair.base) for pair in found] == [("a", "b"), ("c", "b"), ("c", "a")]
    a, c = (data["y"][data["g"] == level] for level in "ac")
    z, ratio = norm.isf((1 - 0.95 ** (1 / 3)) / 2), c.mean() / a.mean()
    log_error, error = np.sqrt(1 / a.sum() + 1 / c.sum()), np.sqrt(a.mean() / len(a) + c.mean() / len(c))
    pair, ends = found[2], np.array([-z, z])
    assert pair.ratio_interval == pytest.approx(ratio * np.exp(ends * log_error))
    assert pair.difference_interval == pytest.approx(c.mean() - a.mean() + ends * error, rel=1e-5)
    assert pair.p == pytest.approx(1 - (1 - 2 * norm.sf(abs(np.log(ratio)) / log_error)) ** 3, rel=1e-4)


@pytest.mark.parametrize(("name", "tolerance"), [("nb2", 1e-9), ("hurdle-poisson", 2e-3)])
def test_a_sample_of_rows_stands_in_for_all_with_many_levels(regress, monkeypatch, name, tolerance):
    rng, n = np.random.default_rng(1), 6_000
    x, site = rng.normal(size=n), rng.integers(0, 30, n)
    data = {"y": rng.poisson(np.exp(0.5 * x + site / 30)), "x": x, "site": site}
    exact = adjusted_means(regress(data, "y ~ x + C(site)", name).focus, Progress())["site"]
    monkeypatch.setattr(means, "_MOST_CELLS", 0)
    monkeypatch.setattr(means, "_FEWEST_ROWS", 1_000)
    monkeypatch.setattr(means, "only_scales", lambda *_: False)
    sampled = adjusted_means(regress(data, "y ~ x + C(site)", name).focus, Progress())["site"]
    assert exact.sampled_rows is None
    assert sampled.sampled_rows <= 1_000
    np.testing.assert_allclose(sampled.means.values, exact.means.values, rtol=tolerance)
    np.testing.assert_allclose(sampled.means.errors, exact.means.errors, rtol=3e-3)


@pytest.mark.parametrize(
    ("formula", "name", "scaled"),
    [
        ("y ~ spline(x) + C(g) | z", "zi-nb2", {"x", "g"}),
        ("y ~ x + I(x**2) + C(g) + fe(site)", "poisson", {"x", "g"}),
        ("y ~ x + C(g) + (x | site)", "poisson", {"g"}),
        ("y ~ x * z + C(g) | C(g)", "zi-poisson", set()),
        ("y ~ x + C(g)", "zt-poisson", set()),
    ],
)
def test_one_average_serves_a_column_that_only_scales_the_mean(regress, monkeypatch, formula, name, scaled):
    rng, site = np.random.default_rng(2), np.arange(900) % 15
    (x, z), g = rng.normal(size=(2, 900)), rng.integers(0, 3, 900)
    level, slope = rng.normal(0, 0.4, (2, 15))[:, site]
    y = rng.poisson(np.exp(1 + (0.3 + slope) * x + g / 3 + level)) * (rng.random(900) > 0.3)
    data = {"y": y + (name == "zt-poisson"), "x": x, "z": z, "g": g, "site": site}
    fit, settings = regress(data, formula, name).focus, {"x": np.array([-1, 0.5, 2]), "g": np.arange(3.0)}
    assert {column for column in settings if averaging.only_scales(fit, column)} == scaled
    quick = averaging.average_means(fit, averaging.Population.of(fit), settings, Progress())
    monkeypatch.setattr(averaging, "only_scales", lambda *_: False)
    for column, own in averaging.average_means(
        fit, averaging.Population.of(fit), settings, Progress()
    ).items():
        np.testing.assert_allclose(quick[column].values, own.values, rtol=1e-10)
        np.testing.assert_allclose(quick[column].gradients, own.gradients, rtol=1e-6, atol=1e-7)
