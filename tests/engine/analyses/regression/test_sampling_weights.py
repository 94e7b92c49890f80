import numpy as np
import pytest
import statsmodels.api as sm

from engine.analyses.regression.code.stata import StataScript
from engine.analyses.regression.sections.checks.concerns import concern_texts
from engine.analyses.validation.run import run_validation
from engine.analyses.validation.spec import ValidationSpec
from engine.errors import InputError
from engine.inference.diagnostics.influence import influence
from engine.inference.diagnostics.residuals import quantile_residuals
from engine.inference.effects.marginal import marginal_effects
from engine.progress import Progress

SURVEY = {"weights": "w", "weight_kind": "sampling"}


def survey(seed, size=4_000):
    """From a Poisson population, with large counts three times as likely to be sampled."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=size)
    y = rng.poisson(np.exp(0.7 + 0.3 * x))
    chance = np.where(y > 2, 0.6, 0.2)
    taken = rng.random(size) < chance
    return {"y": y[taken], "x": x[taken], "w": 1 / chance[taken]}


def weighted_poisson(data, rows=slice(None)):
    x = sm.add_constant(data["x"][rows])
    return sm.GLM(data["y"][rows], x, sm.families.Poisson(), var_weights=data["w"][rows]).fit(cov_type="HC0")


@pytest.mark.parametrize("scale", [1e-6, 1, 1e9])
@pytest.mark.parametrize("se", ["model", "robust"])
def test_estimates_errors_and_effects_match_statsmodels_at_any_scale(regress, scale, se):
    data = survey(1)
    result = regress(data | {"w": scale * data["w"]}, "y ~ x", models=("poisson",), se=se, **SURVEY)
    fit, expected, n = result.fits[0], weighted_poisson(data), len(data["y"])
    assert result.sample.n == n
    assert [e.estimate for e in fit.estimates] == pytest.approx(expected.params)
    assert [e.se for e in fit.estimates] == pytest.approx(expected.bse * np.sqrt(n / (n - 1)))
    assert result.test("wald-null", "poisson").statistic == pytest.approx(
        expected.tvalues[1] ** 2 * (n - 1) / n
    )
    (effect,) = marginal_effects(fit, Progress())
    assert effect.estimate == pytest.approx(expected.params[1] * np.average(expected.mu, weights=data["w"]))


def test_no_test_treats_a_pseudo_likelihood_as_a_likelihood(regress):
    names = {test.name for test in regress(survey(2), "y ~ x", bootstrap=9, **SURVEY).tests}
    assert names <= {"cameron-trivedi-nb2", "cameron-trivedi-nb1", "wald-dispersion", "wald-null"}
    assert "wald-null" in names


def test_checks_compare_the_model_with_the_population_and_not_the_sample(regress):
    results = [regress(survey(seed), "y ~ x", models=("poisson",), **SURVEY) for seed in range(10)]
    residuals = np.concatenate([quantile_residuals(r.fits[0], 0, Progress()).values for r in results])
    assert (residuals.mean(), residuals.std()) == pytest.approx((0, 1), abs=0.04)
    assert sum(bool(concern_texts(result, Progress())) for result in results) <= 2


def test_influence_is_that_of_the_whole_weighted_row(regress):
    data = survey(3, 300)
    fit = regress(data, "y ~ x", models=("poisson",), se="robust", **SURVEY).fits[0]
    for leader in influence(fit, Progress()).leaders:
        without = weighted_poisson(data, np.arange(len(data["y"])) != leader.position).params[1]
        slope = fit.estimates[1]
        assert leader.shift == pytest.approx((without - slope.estimate) / slope.se, abs=0.02)


def test_validation_tests_each_row_once_and_predicts_the_population(regress):
    data = survey(4)
    dataset = regress(data, "y ~ x", models=("poisson",)).dataset
    spec = ValidationSpec(formula="y ~ x", models=("poisson",), learners=("tree", "xgboost"), **SURVEY)
    result = run_validation(dataset, spec, Progress())
    assert sorted(result.plan.rows) == list(range(len(data["y"])))
    weights, y = data["w"][result.plan.rows], result.plan.y
    for entry in result.entries:
        assert np.average(entry.mean, weights=weights) == pytest.approx(
            np.average(y, weights=weights), rel=0.03
        )
        assert entry.test.rmse**2 == pytest.approx(
            np.average((y - entry.mean) ** 2, weights=weights), rel=0.005
        )


def test_stata_gets_probability_weights(regress):
    assert "[pweight = w]" in StataScript(regress(survey(5), "y ~ x", models=("poisson",), **SURVEY)).text()


def test_a_negative_weight_is_refused_and_a_fraction_is_no_frequency(regress):
    data = survey(6, 200)
    with pytest.raises(InputError, match="cannot be negative"):
        regress(data | {"w": -data["w"]}, "y ~ x", **SURVEY)
    with pytest.raises(InputError, match="--sampling-weights"):
        regress(data, "y ~ x", weights="w")
