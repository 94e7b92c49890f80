"""Splines from the fit to the report, against statsmodels with patsy's natural splines."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from patsy import build_design_matrices

from engine.analyses.regression.record import regression_record
from engine.analyses.regression.sections.checks.concerns import concerns
from engine.fitting import basis
from engine.formula.description import Factor
from engine.formula.sample import Frame
from engine.inference.effects.curves import strata
from engine.inference.effects.marginal import marginal_effects
from engine.inference.hypotheses.curves import curve_tests
from engine.inference.hypotheses.terms import term_tests
from engine.progress import Progress
from tests.engine.analyses.regression.test_words import text

POISSON = {"models": ("poisson",), "rivals": False}


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(2), 800
    x, arm, site = rng.gamma(3, size=n), rng.choice(["a", "b"], n), rng.integers(25, size=n)
    z, years = rng.normal(size=n), rng.uniform(1, 3, n)
    mean = np.exp(1 + 0.6 * np.sin(x / 1.5) * (1 + (arm == "b")) + 0.2 * z + rng.normal(0, 0.3, 25)[site])
    y = rng.poisson(mean)
    return {"y": y, "y0": y * (rng.random(n) > 0.3), "x": x, "arm": arm, "z": z, "site": site, "years": years}


def natural(x, df=3):
    """Patsy's spelling, with our knots."""
    low, *inner, high = np.quantile(x, np.linspace(0, 1, df + 1)).tolist()
    return f"cr(x, knots={inner}, lower_bound={low}, upper_bound={high}, constraints='center')"


def glm(data, terms, **options):
    return smf.glm(f"y ~ {terms}", pd.DataFrame(data), family=sm.families.Poisson()).fit(**options)


def test_ratios_effects_and_predictions_match_statsmodels(regress, data):
    fit, theirs = (
        regress(data, "y ~ spline(x) * arm + z", **POISSON).fits[0],
        glm(data, f"{natural(data['x'])} * arm + z"),
    )
    assert (fit.loglik, fit.n_params) == (pytest.approx(theirs.llf), 9)

    def rows(x, arm):
        return pd.DataFrame({"x": x, "arm": arm, "z": 0.0})

    curve = strata(fit, "count", "x")[1]
    (ratio,) = curve.ratios([6.0])
    before, after = _matrix(theirs, rows([curve.median, 6.0], "b"))
    contrast = theirs.t_test(after - before)
    assert (ratio.log, ratio.se) == pytest.approx((contrast.effect.item(), contrast.sd.item()), rel=1e-5)

    new = Frame(3, {"x": np.array([1.0, 2.5, 9.0]), "arm": np.ones(3), "z": np.zeros(3)})
    np.testing.assert_allclose(
        fit.predictive(new).mean(), theirs.predict(rows([1.0, 2.5, 9.0], "b")), rtol=1e-6
    )

    up, down = (theirs.predict(pd.DataFrame(data | {"x": data["x"] + step})).mean() for step in (1e-5, -1e-5))
    slope = next(own for own in marginal_effects(fit, Progress()) if own.term == "x")
    assert slope.estimate == pytest.approx((up - down) / 2e-5, rel=1e-4)


def _matrix(theirs, rows):
    return np.asarray(build_design_matrices([theirs.model.data.model_spec], rows)[0])


def test_under_model_errors_both_tests_are_likelihood_ratios_that_take_in_the_interaction(regress, data):
    (found,) = curve_tests(regress(data, "y ~ spline(x) * arm", **POISSON).fits[0], Progress())
    full, straight, absent = (
        glm(data, terms).llf for terms in (f"{natural(data['x'])} * arm", "x * arm", "arm")
    )
    assert (found.bend.name, found.bend.df, found.association.df) == ("lrt-bend", 4, 6)
    assert found.bend.statistic == pytest.approx(2 * (full - straight))
    assert found.association.statistic == pytest.approx(2 * (full - absent))


def test_under_clustered_errors_the_bend_has_a_wald_test(regress, data):
    fit = regress(data, "y ~ spline(x, 4) + z", cluster="site", **POISSON).fits[0]
    options = {"cov_type": "cluster", "cov_kwds": {"groups": data["site"], "use_correction": False}}
    theirs = glm(data, f"{natural(data['x'], 4)} + z", **options)
    # A natural spline is straight if its values at the five knots are.
    knots = fit.designs.splines[Factor("x", "spline", df=4)].knots
    slopes = np.diff(_matrix(theirs, pd.DataFrame({"x": knots, "z": 0.0})), axis=0) / np.diff(knots)[:, None]
    wanted = theirs.wald_test(np.diff(slopes, axis=0), scalar=True).statistic * 24 / 25
    (found,) = curve_tests(fit, Progress())
    assert (found.bend.name, found.bend.statistic) == ("wald-bend", pytest.approx(wanted, rel=1e-4))
    assert found.association.p == term_tests(fit, Progress())[0].p


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("spline(x) + fe(site)", "{} + C(site)"), ("C(site) + spline(x):C(site)", "C(site) * {}")],
)
def test_splines_beside_many_levels(regress, data, monkeypatch, ours, theirs):
    monkeypatch.setattr(basis, "_stays_sparse", lambda term, _: term.n_cells >= 7)
    fit, wanted = (
        regress(data, f"y ~ {ours}", **POISSON).fits[0],
        glm(data, theirs.format(natural(data["x"]))),
    )
    assert (fit.loglik, fit.n_params) == (pytest.approx(wanted.llf), len(wanted.params))


def test_held_out_rows_and_a_reduced_model_use_the_fitted_knots(regress, data):
    result = regress(data, "y ~ spline(x) + z", holdout_last=200, without=(("count", "z"),), **POISSON)
    first = {name: values[:600] for name, values in data.items()}
    theirs, held = glm(first, f"{natural(first['x'])} + z"), result.preparation.holdout.scored
    inside = (first["x"].min() < data["x"][600:]) & (data["x"][600:] < first["x"].max())
    wanted = theirs.predict(pd.DataFrame(data)[600:])
    np.testing.assert_allclose(
        result.fits[0].predictive(held.frame).mean()[inside], wanted[inside], rtol=1e-6
    )
    assert result.reduction.outcome.loglik == pytest.approx(glm(first, natural(first["x"])).llf)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ spline(x) * arm + spline(z)", {"se": "auto"}),
        ("y ~ spline(x) + z + (1 | site)", {"models": ("poisson",)}),
        ("y ~ spline(x) + fe(site)", {"se": "auto"}),
        ("y0 ~ spline(x) * z", {"models": ("hurdle-nb2",), "exposure": "years"}),
        ("y0 ~ spline(x) | spline(z)", {"models": ("zip",), "link": "probit"}),
        ("y ~ spline(x)", {"models": ("nb2",), "dispersion": "spline(z)"}),
        ("y ~ spline(x)", {"models": ("poisson",), "top_coded": 8}),
    ],
)
def test_a_report_gives_the_curve_and_never_its_coefficients(regress, data, formula, options):
    result = regress(data, formula, **options)
    report = text(result, "summary", "estimates", "effects", "checks", "methods")
    assert "The curve bends (against a straight line, p < 0.001" in text(result, "summary")
    assert "Ratios along x" in report
    assert "cubic spline with 3 degrees of freedom and knots at" in report
    assert not re.search(r"\)\[\d|\bnan\b", report)
    model = next(m for m in regression_record(result, Progress())["models"] if m["name"] == result.focus.name)
    assert not any("spline" in own["term"] for own in model["coefficients"])
    assert model["curves"][0]["knots"] == pytest.approx(np.quantile(data["x"], [0, 1 / 3, 2 / 3, 1]))


def test_the_check_for_curvature_offers_a_spline_and_then_a_freer_one(regress):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 11, 1000)
    data, formula, offered = (
        {"y": rng.poisson(np.exp(2 + 0.6 * np.sin(x) + 0.02 * (x - 5) ** 2)), "x": x},
        "y ~ x",
        [],
    )
    for _ in range(2):
        result = regress(data, formula, models=("nb2",))
        offered.append(formula := concerns(result, result.focus, Progress())[0].offers[0].spec.formula)
    assert offered == ["y ~ spline(x)", "y ~ spline(x, 5)"]


def test_a_row_that_is_alone_in_a_long_tail_is_seldom_blamed(regress):
    alarms = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = rng.lognormal(0, 0.7, 300)
        y = rng.poisson(np.exp(1 + 0.2 * x) * rng.gamma(2, 0.5, 300))
        result = regress({"y": y, "x": x}, "y ~ spline(x)", models=("nb2",))
        alarms += any("row" in own.finding.concern for own in concerns(result, result.focus, Progress()))
    assert alarms <= 1


def test_a_forecast_says_that_a_curve_in_time_goes_on_straight(regress, data):
    series = {"y": data["y"][:120], "t": np.arange(120)}
    result = regress(series, "y ~ spline(t)", time="t", forecast=4, **POISSON)
    assert "the curve in “t” goes on straight" in text(result, "forecast")
