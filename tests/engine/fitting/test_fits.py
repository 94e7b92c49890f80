"""Fits against statsmodels, against the truth, and against themselves under changes that must not matter."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline

from engine.errors import Cancelled
from engine.fitting.fitter import fit_model
from engine.fitting.independent import search
from engine.inference.effects.curves import strata
from engine.inference.effects.marginal import marginal_effects
from engine.progress import Progress
from engine.structures.catalogue import EVERY_MODEL, MODELS
from engine.structures.distribution import Predictors
from engine.structures.predictive import Predictive

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning:engine")


def numbers(fit):
    return np.array([(e.estimate, e.se) for e in fit.estimates], float)


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_simulation_recovers_a_curve_and_its_slope_in_every_part(regress, name):
    model, rng, n = EVERY_MODEL[name], np.random.default_rng(4), 3000
    x = rng.permutation(np.linspace(0, 3, n))
    bend = CubicSpline([0, 1, 2, 3], [0, 0.7, 0.5, -0.2], bc_type="natural")
    truth = {"count": (1.0, 1), "zero": (-0.8, -1), "k": (-1.5, 1)}
    kind = model.family.dispersion
    phi = kind.from_ratio(1.7, 3) if kind else 0
    at = Predictors({part: truth[part][0] + truth[part][1] * bend(x) for part in model.parts}, phi)
    totals, out_of = 3.0 + np.arange(n) % 9, "n" if model.family.has_total else None
    data = {"y": Predictive(model.distribution(k=2), at.out_of(totals)).draw(rng), "x": x, "n": totals}
    fit = regress(data, "y ~ spline(x) | spline(x)", models=(name,), k=2, out_of=out_of).fit(name)
    for part in model.parts:
        (curve,) = strata(fit, part, "x")
        for value, ratio in zip([0.2, 2.8], curve.ratios([0.2, 2.8]), strict=True):
            assert abs(ratio.log - truth[part][1] * (bend(value) - bend(curve.median))) < 3.5 * ratio.se
    up, down = (fit.predictive(fit.sample.frame.with_column("x", x + h)).mean().mean() for h in (1e-5, -1e-5))
    assert marginal_effects(fit, Progress())[0].estimate == pytest.approx((up - down) / 2e-5, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "build"),
    [
        ("poisson", sm.Poisson),
        ("nb2", sm.NegativeBinomial),
        ("nb1", lambda y, x: sm.NegativeBinomial(y, x, loglike_method="nb1")),
        ("genpois", sm.GeneralizedPoisson),
    ],
)
def test_plain_families_match_statsmodels(regress, study, name, build):
    model = build(study["nb2"], sm.add_constant(study["x"]))
    theirs = model.fit(model.fit(disp=0, maxiter=200).params, method="newton", disp=0)
    fit = regress(study, "nb2 ~ x", models=(name,)).fit(name)
    ours = [(e.estimate, e.se) for e in (*fit.estimates, *filter(None, [fit.dispersion]))]
    assert fit.loglik == pytest.approx(theirs.llf, abs=1e-7)
    np.testing.assert_allclose(ours, np.c_[theirs.params, theirs.bse], rtol=2e-4)


def test_sandwich_errors_match_statsmodels(regress, study):
    n, sites = len(study["x"]), np.arange(len(study["x"])) % 40
    model = sm.GLM(study["nb2"], sm.add_constant(study["x"]), sm.families.Poisson())
    robust = model.fit(cov_type="HC0").bse * np.sqrt(n / (n - 1))
    clustered = model.fit(cov_type="cluster", cov_kwds={"groups": sites, "use_correction": False}).bse
    for options, wanted in (({"se": "robust"}, robust), ({"cluster": "site"}, clustered * np.sqrt(40 / 39))):
        fit = regress(study | {"site": sites}, "nb2 ~ x", models=("poisson",), **options).fits[0]
        np.testing.assert_allclose(numbers(fit)[:, 1], wanted, rtol=2e-4)


@pytest.mark.parametrize("terms", ["x + C(site)", "C(site) + x:C(site) + group", "C(site) + x - 1"])
def test_many_levels_match_a_dense_fit(regress, study, terms):
    data = study | {"site": np.arange(len(study["x"])) % 30}
    theirs = smf.poisson(f"poisson ~ {terms}", pd.DataFrame(data)).fit(disp=0, cov_type="HC0")
    fit = regress(data, f"poisson ~ {terms}", models=("poisson",), se="robust").fits[0]
    assert (fit.loglik, fit.n_params) == (pytest.approx(theirs.llf), len(theirs.params))
    np.testing.assert_allclose(np.sort(numbers(fit)[:, 0]), np.sort(theirs.params), atol=1e-6)
    np.testing.assert_allclose(
        np.sort(numbers(fit)[:, 1]), np.sort(theirs.bse) * np.sqrt(600 / 599), rtol=1e-3
    )


@pytest.mark.parametrize("levels", [5, 30])
def test_the_later_of_collinear_terms_is_left_out(regress, study, levels):
    site = np.arange(len(study["x"])) % levels
    data = study | {
        "site": site,
        "altitude": 100.0 * site**2,
        "end": 1.7e9 + study["dose"],
        "one": 0 * site + 1,
    }
    fit = regress(data, "nb2 ~ C(site) + altitude + dose + end + one + x", models=("nb2",)).fits[0]
    assert [e.term for e in fit.estimates if e.estimate is None] == ["altitude", "end", "one"]
    assert (fit.status, fit.n_params) == ("ok", levels + 3)
    assert "“altitude”" in fit.notes[0]


@settings(max_examples=8)
@given(st.integers(0, 1000), st.floats(-9, 9), st.sampled_from([0, 1e3, 1e6]))
def test_units_and_row_order_do_not_matter(regress, study, seed, log_scale, shift):
    models, formula = ("poisson", "nb2", "zinb", "hurdle-nb1"), "zinb ~ x + group | x"
    order, scale = np.random.default_rng(seed).permutation(len(study["x"])), 10**log_scale
    moved = {name: values[order] for name, values in study.items()}
    moved["x"] = (moved["x"] + shift) * scale
    for a, b in zip(*(regress(data, formula, models=models).fits for data in (study, moved)), strict=True):
        assert (b.status, b.loglik) == (a.status, pytest.approx(a.loglik, abs=1e-6))
        np.testing.assert_allclose(numbers(b)[1] * scale, numbers(a)[1], rtol=1e-4)


def test_weights_give_what_repeating_the_rows_gives(regress, study):
    weights = np.random.default_rng(0).integers(0, 4, len(study["x"]))
    repeated = {name: values.repeat(weights) for name, values in study.items()}
    options = {"models": ("poisson", "nb2", "zinb", "hurdle-nb2", "ki-nb2"), "se": "robust"}
    tallied = regress(study | {"w": weights}, "zinb ~ x + group", weights="w", **options)
    spelt_out = regress(repeated, "zinb ~ x + group", **options)
    for a, b in zip(tallied.fits, spelt_out.fits, strict=True):
        assert (a.bic, a.k) == (pytest.approx(b.bic), b.k)
        np.testing.assert_allclose(numbers(a), numbers(b), rtol=1e-3, atol=1e-6)
    statistics = [[test.statistic for test in result.tests] for result in (tallied, spelt_out)]
    assert statistics[0] == pytest.approx(statistics[1], rel=1e-3)


@pytest.mark.parametrize("outcome", ["poisson", "nb2", "zinb"])
def test_a_start_from_a_subsample_reaches_the_same_fit(regress, study, monkeypatch, outcome):
    large = {name: np.tile(values, 60) for name, values in study.items()}
    monkeypatch.setattr(search, "_SUBSAMPLE_ROWS", 1000)
    for few, many in zip(
        *(
            regress(data, f"{outcome} ~ x + group", inflation="constant", rivals=False).fits
            for data in (study, large)
        ),
        strict=True,
    ):
        assert (many.status, many.loglik) == (few.status, pytest.approx(60 * few.loglik, abs=1e-5))


@pytest.mark.parametrize("outcome", ["poisson", "under", "spiked"])
def test_no_model_ends_below_one_nested_in_it(regress, study, outcome):
    fits = regress({k: v[:150] for k, v in study.items()}, f"{outcome} ~ x", models=("all",)).fits
    gaps = [full.loglik - part.loglik for full in fits for part in fits if full.model.nests(part.model)]
    assert len(gaps) > 20
    assert min(gaps) > -1e-6


def test_a_cancelled_fit_stops_and_can_be_run_again(regress, study):
    estimator, progress = regress(study, "zinb ~ x", models=("poisson",)).fits[0].estimator, Progress()
    progress.cancel()
    with pytest.raises(Cancelled):
        fit_model(estimator, MODELS["zi-nb2"], progress)
    assert (
        fit_model(estimator, MODELS["zi-nb2"], Progress()).loglik
        == regress(study, "zinb ~ x", inflation="constant").fits[3].loglik
    )
