"""`fe()` against statsmodels with a dummy for each level, and against the same column as a category."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import Cancelled, InputError
from engine.fitting.absorbed import estimator as absorbed
from engine.fitting.absorbed import panel as panels
from engine.fitting.estimators import estimator_for
from engine.fitting.fitter import fit_model
from engine.fitting.optimiser import crossed
from engine.formula import design
from engine.formula.sample import Frame
from engine.inference.diagnostics.collinearity import variance_inflation
from engine.inference.effects.marginal import marginal_effects
from engine.inference.effects.means import adjusted_means, contrasts
from engine.inference.effects.new_rows import typed_cases
from engine.inference.effects.prediction import case_frame, predict
from engine.progress import Progress
from engine.structures.catalogue import MODELS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning:engine")


def panel(seed=0, firms=30, rows=400, alpha=0.4):
    rng = np.random.default_rng(seed)
    firm, year, shop = (rng.integers(count, size=rows) for count in (firms, 6, 4))
    level = rng.normal(1.5, 0.5, firms)[firm] + 0.1 * year - 0.2 * shop
    x, treated = rng.normal(size=rows) + level, rng.random(rows) < 0.2 + 0.1 * year
    y = rng.poisson(np.exp(level + 0.3 * x - 0.4 * treated) * rng.gamma(1 / alpha, alpha, rows))
    arm, months = np.where(treated, "b", "a"), rng.uniform(1, 2, rows)
    return pd.DataFrame(
        {"y": y, "x": x, "arm": arm, "firm": firm, "year": year, "shop": shop, "months": months}
    )


def fitted(regress, data, formula, model="poisson", **options):
    columns = data.to_dict("list")
    return regress(columns, formula, models=(model,), **{"se": "model", **options}).fit(model)


def slopes(fit):
    return np.array([(e.estimate, e.se) for e in fit.estimates if e.term in ("x", "arm[b]")], float)


@pytest.fixture(params=["dense", "sparse", "iterated"])
def solver(request, monkeypatch):
    if request.param == "sparse":
        monkeypatch.setattr(crossed, "_DENSE_CELLS_PER_ROW", 0)
    if request.param == "iterated":
        monkeypatch.setattr(crossed, "MOST_FACTORISED", 0)


@pytest.mark.parametrize("groups", [["firm"], ["year", "firm"], ["firm", "year", "shop"]], ids="+".join)
@pytest.mark.parametrize("name", ["poisson", "nb2", "nb1"])
@pytest.mark.parametrize("cluster", [None, "year"])
def test_it_is_statsmodels_fit_with_dummies(regress, solver, groups, name, cluster):
    data = panel()
    errors = {"se": "robust", "cluster": cluster} if cluster else {}
    formula = "y ~ x + arm + " + " + ".join(f"fe({group})" for group in groups)
    ours = fitted(regress, data, formula, name, exposure="months", **errors)
    dummies = formula.replace("fe(", "C(")
    theirs = smf.poisson(dummies, data, exposure=data.months).fit(disp=0)
    if name != "poisson":
        model = smf.negativebinomial(dummies, data, exposure=data.months, loglike_method=name)
        near = model.fit(np.r_[theirs.params, ours.dispersion.estimate], disp=0, maxiter=500)
        theirs = model.fit(near.params, method="newton", disp=0)
    covariance = np.asarray(theirs.cov_params())
    if cluster:
        scores = pd.DataFrame(theirs.model.score_obs(theirs.params.to_numpy())).groupby(data[cluster]).sum()
        covariance = (
            covariance @ (scores.T @ scores).to_numpy() @ covariance * len(scores) / (len(scores) - 1)
        )
    se = pd.Series(np.sqrt(np.diag(covariance)), theirs.params.index)
    assert ours.loglik == pytest.approx(theirs.llf, abs=1e-6)
    assert ours.n_params == len(theirs.params)
    assert [e.term for e in ours.estimates] == ["x", "arm[b]"]
    assert slopes(ours) == pytest.approx(
        np.c_[theirs.params, se][se.index.get_indexer(["x", "arm[T.b]"])], 1e-4
    )
    if name != "poisson":
        found = ours.dispersion.estimate, ours.dispersion.se
        assert found == pytest.approx((theirs.params["alpha"], se["alpha"]), 1e-4)


@pytest.mark.parametrize("name", ["poisson", "nb2", "nb1", "genpois", "cmp"])
def test_every_family_matches_the_ordinary_categories(regress, name):
    data = panel(1, alpha=0.1)
    absorbed, listed = (
        fitted(regress, data, f"y ~ x + arm + {kind}(firm) + {kind}(year)", name, se="robust")
        for kind in ("fe", "C")
    )
    assert (absorbed.loglik, absorbed.n_params) == pytest.approx((listed.loglik, listed.n_params))
    assert slopes(absorbed) == pytest.approx(slopes(listed), 1e-5)
    assert absorbed.predictive().mean() == pytest.approx(listed.predictive().mean(), 1e-5)
    assert absorbed.predictive(absorbed.sample.frame).mean() == pytest.approx(
        listed.predictive().mean(), 1e-5
    )


def test_effects_and_predictions_carry_the_error_of_the_fixed_effects(regress):
    data = panel(2)
    ours = fitted(regress, data, "y ~ x + arm + fe(firm) + fe(year)")
    theirs = smf.glm("y ~ x + arm + C(firm) + C(year)", data, family=sm.families.Poisson()).fit()
    margins = theirs.get_margeff(dummy=True).summary_frame().loc[["x", "arm[T.b]"]].iloc[:, :2].to_numpy()
    found = [(effect.estimate, effect.se) for effect in marginal_effects(ours, Progress())]
    assert found == pytest.approx(margins, 0.005)
    listed = fitted(regress, data, "y ~ x + arm + C(firm) + C(year)")
    own, other = (adjusted_means(fit, Progress())["arm"] for fit in (ours, listed))
    assert own.means.errors == pytest.approx(other.means.errors, 0.01)
    assert contrasts(own)[0].ratio_interval == pytest.approx(contrasts(other)[0].ratio_interval)
    predictions, expected = predict(ours, ours.sample.frame, Progress()), theirs.get_prediction()
    assert predictions.mean == pytest.approx(expected.predicted_mean)
    assert predictions.se == pytest.approx(expected.se_mean, 1e-5)


def test_levels_of_only_zeros_and_singletons_count_but_change_no_slope(regress):
    data = panel(3)
    extra = data.head(7).assign(firm=[100, 100, 101, 101, 101, 102, 103], y=[0, 0, 0, 0, 0, 0, 4])
    formula = "y ~ x + arm + fe(firm) + fe(year)"
    plain, more = (fitted(regress, rows, formula) for rows in (data, pd.concat([data, extra])))
    assert slopes(more) == pytest.approx(slopes(plain))
    assert more.loglik == pytest.approx(plain.loglik + 4 * np.log(4) - 4 - np.log(24))
    assert (more.status, more.sample.n, more.n_params) == ("ok", 407, plain.n_params + 4)
    assert "always 0 in 3 of the 34 levels of “firm” (6 rows)" in more.notes[0]
    assert predict(more, more.sample.frame, Progress()).mean[400:].tolist() == pytest.approx([0] * 6 + [4])


def test_what_is_constant_within_levels_has_no_estimate_and_no_effect(regress, solver):
    data = panel(4).eval("age = 1.7e9 + firm * 3.1 + year")
    fit = fitted(regress, data, "y ~ age + x + arm + fe(firm) + fe(year)")
    assert fit.estimates[0].state == "collinear"
    assert "“age” is left out as collinear: constant within each level" in fit.notes[0]
    assert slopes(fit) == pytest.approx(slopes(fitted(regress, data, "y ~ x + arm + fe(firm) + fe(year)")))
    assert [effect.estimate is None for effect in marginal_effects(fit, Progress())] == [True, False, False]
    (case,), _ = typed_cases(fit, [(("firm", str(data.firm[0])), ("year", str(data.year[0])))])
    assert case.values["age"] == data.age[0]
    assert predict(fit, case_frame([case]), Progress()).mean[0] > 0


def test_redundant_effects_are_not_counted_and_unlinked_levels_get_no_prediction(regress, solver):
    data = panel(5).assign(
        year=lambda rows: rows.year + 10 * (rows.firm >= 15), region=lambda rows: rows.firm // 5
    )
    fit = fitted(regress, data, "y ~ x + fe(firm) + fe(year) + fe(region)")
    assert fit.n_params == np.linalg.matrix_rank(smf.ols("y ~ x + C(firm) + C(year) + C(region)", data).exog)
    columns = {"x": [0, 0, 0], "firm": [1, 1, 99], "year": [2, 12, 2], "region": [0, 0, 0]}
    frame = Frame(3, {name: np.array(values, float) for name, values in columns.items()})
    assert np.isnan(predict(fit, frame, Progress()).mean).tolist() == [False, True, True]
    assert "fixed effect tells nothing of a group" in typed_cases(fit, [(("firm", "99"),)])[1][1]


def test_a_predictor_that_marks_only_zeros_is_at_an_edge(regress):
    data = panel(6).assign(shut=np.arange(400) < 9)
    data.loc[data.shut, "y"] = 0
    fit = fitted(regress, data.astype({"shut": float}), "y ~ shut + x + arm + fe(firm) + fe(year)", "nb2")
    rest = fitted(regress, data[~data.shut], "y ~ x + arm + fe(firm) + fe(year)", "nb2")
    assert (fit.status, fit.estimates[0].state) == ("boundary", "edge")
    assert "The outcome is always 0 where “shut” is “1” (9 rows)" in fit.notes[0]
    assert slopes(fit) == pytest.approx(slopes(rest), 1e-5)


def test_zeros_that_alone_link_two_sets_of_levels_are_fitted_exactly(regress, solver):
    apart = panel(7).assign(year=lambda rows: rows.year + 10 * (rows.firm >= 15))
    links = apart.head(3).assign(firm=[1, 2, 3], year=12, y=0)
    formula = "y ~ x + arm + fe(firm) + fe(year)"
    fit, rest = fitted(regress, pd.concat([apart, links]), formula), fitted(regress, apart, formula)
    assert fit.loglik == pytest.approx(rest.loglik, abs=1e-5)
    assert fit.predictive(fit.sample.frame).mean() == pytest.approx(
        [*rest.predictive().mean(), 0, 0, 0], abs=1e-4
    )
    assert slopes(fit) == pytest.approx(slopes(rest), 1e-5)


def test_without_overdispersion_nb2_is_the_poisson(regress):
    fit = fitted(regress, panel(8, alpha=1e-9), "y ~ x + arm + fe(firm) + fe(year) + fe(shop)", "nb2")
    assert (fit.status, fit.limit.name, fit.dispersion.estimate) == ("boundary", "poisson", 0)


@given(st.integers(0, 10_000))
def test_weights_order_and_units_change_nothing(regress, seed):
    data = panel(seed, firms=25, rows=90).assign(w=np.arange(90) % 3 + 1)
    formula = "y ~ x + arm + fe(firm) + fe(year)"
    weighted = fitted(regress, data, formula, "nb2", weights="w", se="robust")
    repeated = data.loc[data.index.repeat(data.w)].sample(frac=1, random_state=seed).eval("x = x + 1e6")
    other = fitted(regress, repeated, formula, "nb2", se="robust")
    assert (weighted.loglik, weighted.n_params) == pytest.approx((other.loglik, other.n_params))
    assert slopes(weighted) == pytest.approx(slopes(other), rel=1e-4, abs=1e-6)


def test_leaving_a_row_out_is_a_refit(regress):
    data, formula = panel(9), "y ~ x + arm + fe(firm)"
    fit = fitted(regress, data, formula, "nb2")
    without = fit.without(5, Progress())
    assert without.to_parameters @ without.theta == pytest.approx(
        fitted(regress, data.drop(5), formula, "nb2").parameters
    )


def test_variance_inflation_is_of_what_varies_within_levels(regress):
    data = panel(10).eval("z = firm * 10 + x + months")
    factors = variance_inflation(fitted(regress, data, "y ~ x + z + fe(firm)"), Progress())
    within = data[["x", "z"]] - data.groupby("firm")[["x", "z"]].transform("mean")
    assert [factor.term for factor in factors] == ["x", "z"]
    assert factors[0].vif == pytest.approx(1 / (1 - within.x.corr(within.z) ** 2))


def test_the_default_models_are_plain_and_the_poisson_is_suggested(regress):
    columns = panel().to_dict("list")
    result = regress(columns, "y ~ x + fe(firm)")
    assert [outcome.model.name for outcome in result.outcomes] == ["poisson", "nb2"]
    assert result.recommendation.fit.name == "poisson"
    assert len(regress(columns, "y ~ fe(firm)", models=("all",)).fits) == 5


def test_what_cannot_be_fitted_is_named(regress, monkeypatch):
    data = panel().assign(one=1, row=np.arange(400))
    with pytest.raises(InputError, match="Fixed effects are for plain models, not zero-inflated"):
        fitted(regress, data, "y ~ x + fe(firm)", "zi-nb2")
    with pytest.raises(InputError, match="“one” has one value"):
        fitted(regress, data, "y ~ x + fe(one)")
    with pytest.raises(InputError, match=r"fe\(row\) takes one for each value"):
        fitted(regress, data, "y ~ x + fe(year) + fe(row)")
    with pytest.raises(InputError, match="“y” is the outcome"):
        fitted(regress, data, "y ~ x + fe(y)")
    monkeypatch.setattr(panels, "MAX_CELLS", 1_000)
    with pytest.raises(InputError, match=r"up to 1,000, and there are 400 rows.*“C\(year\)” alone"):
        fitted(regress, data, "y ~ x + C(year) + fe(firm)")
    monkeypatch.setattr(design, "MAX_FIXED_LEVELS", 29)
    with pytest.raises(InputError, match=r"fe\(firm\) has 30 levels, and the limit is 29"):
        fitted(regress, data, "y ~ x + fe(firm)")


def test_a_fit_can_be_cancelled(regress):
    fit, progress = fitted(regress, panel(), "y ~ x + fe(firm)"), Progress()
    estimator = estimator_for(fit.sample, fit.designs, "logit")
    estimator.n_params(MODELS["nb2"], progress)
    progress.cancel()
    with pytest.raises(Cancelled):
        fit_model(estimator, MODELS["nb2"], progress)


@pytest.mark.parametrize("alpha", [0.4, 1e-9])
@pytest.mark.parametrize("name", ["poisson", "nb2"])
@pytest.mark.parametrize("terms", ["x + arm", "x + arm + rare"])
def test_a_start_from_a_subsample_changes_nothing(regress, monkeypatch, alpha, name, terms):
    data = panel(firms=100, rows=2_000, alpha=alpha)
    data["rare"] = (data.firm == 0) * data.x  # a subsample without that firm cannot estimate it
    formula = f"y ~ {terms} + fe(firm) + fe(year)"
    whole = fitted(regress, data, formula, name, exposure="months")
    monkeypatch.setattr(absorbed, "_SUBSAMPLE_FROM", 1_000)
    monkeypatch.setattr(absorbed, "_SUBSAMPLE_ROWS", 500)
    started = fitted(regress, data, formula, name, exposure="months")
    assert started.estimator._subsample
    assert (started.limit, started.loglik) == (whole.limit, pytest.approx(whole.loglik, abs=1e-6))
    assert slopes(started) == pytest.approx(slopes(whole), rel=1e-5)


@pytest.mark.parametrize("n_islands", [1, 2])
def test_a_level_of_zeros_counts_once_and_again_if_it_alone_links_the_others(regress, solver, n_islands):
    data = panel(5).assign(year=lambda rows: rows.year + 10 * (rows.firm % n_islands))
    empty = data.drop_duplicates("year").assign(firm=99, y=0)
    data = pd.concat([data, empty], ignore_index=True)
    fit = fitted(regress, data, "y ~ x + fe(firm) + fe(year)")
    assert fit.n_params == np.linalg.matrix_rank(smf.ols("y ~ x + C(firm) + C(year)", data).exog)
