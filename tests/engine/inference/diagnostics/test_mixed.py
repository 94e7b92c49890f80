import numpy as np
import pytest
from scipy import stats

from engine.inference.diagnostics.adequacy import pearson_residuals, pearson_spread
from engine.inference.diagnostics.between import confounding
from engine.inference.diagnostics.group_influence import influential_groups
from engine.inference.diagnostics.residuals import quantile_residuals
from engine.progress import Progress
from tests.benchmarks.mixed_checks import SCENARIOS, names_cause, trial


def grouped(groups, size, level=0.5, sd=0.8, seed=0):
    rng, site = np.random.default_rng(seed), np.arange(groups * size) // size
    x, effects = rng.normal(size=len(site)), rng.normal(0, sd, groups)[site]
    return {"y": rng.poisson(np.exp(level + 0.4 * x + effects)), "x": x, "site": site}, effects


def test_the_drawn_effects_follow_each_groups_exact_posterior(regress):
    data, _ = grouped(3_000, 2, level=-1, sd=1.3)
    fit = regress(data, "y ~ x + (1 | site)", models=("poisson",)).focus
    (drawn,), grid = fit.drawn_effects.values(), np.linspace(-7, 7, 1_401)
    eta = fit.coefficients("count") @ [np.ones(6_000), data["x"]]
    rows = stats.poisson.logpmf(data["y"][:, None], np.exp(eta[:, None] + fit.random[0].sd(0) * grid))
    density = np.exp(rows.reshape(3_000, 2, -1).sum(axis=1) - grid**2 / 2)
    below = np.sum(density * (grid < drawn[:, None]), axis=1) / density.sum(axis=1)
    assert stats.kstest(below, "uniform").pvalue > 0.01


def test_residuals_have_the_right_width_in_pairs_where_those_about_the_modes_do_not(regress):
    fit = regress(grouped(3_000, 2)[0], "y ~ x + (1 | site)", models=("poisson",)).focus
    assert np.mean(pearson_residuals(fit) ** 2) < 0.75
    assert quantile_residuals(fit, 0, Progress()).values.std() == pytest.approx(1, abs=0.025)
    assert pearson_spread(fit).ratio == pytest.approx(1, abs=0.06)


def test_a_groups_influence_is_close_to_a_refit_without_it(regress):
    data, _ = grouped(40, 10)
    fit = regress(data, "y ~ x + (1 | site)", models=("poisson",)).focus
    for own in influential_groups(fit, Progress())[:2]:
        rest = {name: values[data["site"] != int(own.label)] for name, values in data.items()}
        slope = regress(rest, "y ~ x + (1 | site)", models=("poisson",)).focus.estimates[1].estimate
        assert own.shift == pytest.approx((slope - own.estimate.estimate) / own.estimate.se, rel=0.1)


def test_the_slope_within_groups_is_that_of_fixed_effects(regress):
    data, effects = grouped(300, 3, level=0)
    data["x"] += effects
    fit, held = (
        regress(data, f"y ~ x + {term}", models=("poisson",)).focus for term in ("(1|site)", "fe(site)")
    )
    found = confounding(fit, Progress())
    assert found.p < 1e-4
    assert abs(found.within - held.estimates[0].estimate) < 0.1 * abs(found.within - found.estimate.estimate)


@pytest.mark.parametrize("terms", ["x + kind + age", "0 + x + kind + age", "kind + age + twice + x"])
def test_terms_that_are_constant_within_groups_are_not_compared_within_them(regress, terms):
    data, effects = grouped(300, 3, level=0)
    data |= {
        "x": data["x"] + effects,
        "kind": [f"k{site % 9}" for site in data["site"]],
        "age": data["site"] / 7,
    }
    data["twice"] = 2 * data["age"]
    fit, held = (
        regress(data, f"y ~ {own}", models=("poisson",)).focus
        for own in (f"{terms} + (1|site)", "x + fe(site)")
    )
    found = confounding(fit, Progress())
    assert found.estimate.term == "x"
    assert found.within == pytest.approx(held.estimates[0].estimate, abs=0.03)


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.title)
def test_a_true_model_raises_no_concern_and_a_planted_fault_is_named(scenario):
    _, found = trial(scenario, seed=0)
    assert names_cause(scenario, found[0]) if scenario.cause else not found


def test_the_inflation_takes_the_predictor_that_the_zeros_go_with():
    fit, _ = trial(next(each for each in SCENARIOS if "zeros that go with x" in each.title), seed=1)
    (slope,) = (own for own in fit.estimates if (own.part, own.term) == ("zero", "x"))
    assert slope.interval[0] < 1.2 < slope.interval[1]
