"""Predictors of the dispersion: the fit, its edges, its test, and the check that offers it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from engine.analyses.records import result_record
from engine.analyses.regression.code.stata import StataScript
from engine.analyses.regression.run import run_regression
from engine.analyses.regression.sections.checks.concerns import concerns
from engine.analyses.regression.sections.groups.random import intercept_offer
from engine.analyses.reports import build_section
from engine.errors import InputError
from engine.inference.effects.marginal import marginal_effects
from engine.inference.effects.spread import spread_by_predictor
from engine.progress import Progress
from engine.report.document import Paragraph


@pytest.fixture(scope="module")
def table():
    rows = pd.read_csv(Path(__file__).parents[2] / "reference" / "study.csv")
    return {name: np.array(values.tolist()) for name, values in rows.items()}


@pytest.fixture(scope="module")
def arms():
    rng, n = np.random.default_rng(5), 400
    arm, x = rng.choice(["a", "b"], n), rng.normal(size=n)
    alpha, mean = np.where(arm == "a", 0.1, 1.5), np.exp(1.8 + 0.2 * x)
    return {
        **{"arm": arm, "x": x, "site": np.arange(n) % 20},
        "even": rng.poisson(mean * rng.gamma(2, 0.5, n)),
        "uneven": rng.poisson(mean * rng.gamma(1 / alpha, alpha)),
        "narrow": np.where(arm == "a", rng.binomial(12, 0.5, n), rng.poisson(6 * rng.gamma(8, 1 / 8, n))),
    }


def test_estimates_and_their_test_match_glmmtmb(regress, table):
    """From glmmTMB(y ~ x + g, dispformula = ~ z + g, family = nbinom2), whose dispersion is 1 / α."""
    result = regress(table, "y ~ x + g", models=("nb2",), dispersion="z + g")
    fit, test = result.fit("nb2"), result.test("lrt-dispersion-terms", "nb2")
    theirs = [(0.535670, 0.238195), (0.600850, 0.132162), (0.109818, 0.351821), (-0.003169, 0.353757)]
    ours = [(e.estimate, e.se) for e in fit.estimates if e.part == "dispersion"]
    np.testing.assert_allclose(ours, theirs, atol=2e-4)
    assert fit.loglik == pytest.approx(-473.15839, abs=1e-4)
    assert (test.statistic, test.df) == (pytest.approx(2 * (485.82606 - 473.15839), abs=1e-3), 3)
    assert result.test("score-zero", "nb2") is None
    assert result_record(result, Progress())["models"][0]["dispersion"] is None


def test_a_mixed_model_matches_glmmtmb(regress, table):
    result = regress(table, "y ~ x + (1 | site)", models=("nb2",), dispersion="z", integration="laplace")
    fit = result.fit("nb2")
    assert fit.loglik == pytest.approx(-473.36227, abs=1e-3)
    assert (fit.estimates[-1].estimate, fit.estimates[-1].se) == pytest.approx((0.603705, 0.125331), abs=1e-3)


def test_a_level_without_overdispersion_is_a_result(regress, arms):
    result = regress(arms, "narrow ~ arm", models=("nb2",), dispersion="arm")
    fit = result.fit("nb2")
    a, b = ({"y": arms["narrow"][arms["arm"] == level]} for level in "ab")
    apart = regress(a, "y ~ 1", models=("poisson",)).focus, regress(b, "y ~ 1", models=("nb2",)).focus
    assert fit.status == "boundary"
    assert fit.loglik == pytest.approx(sum(own.loglik for own in apart), abs=1e-6)
    shown = [one.dispersion for one in spread_by_predictor(fit)]
    assert shown == [0, pytest.approx(apart[1].dispersion.estimate, rel=1e-4)]
    assert "α = 0 where “arm” is “a”" in fit.notes[0]
    assert all(e.se for e in fit.estimates if e.part == "count")
    assert all(own.finding.fault.name != "EDGE" for own in concerns(result, fit, Progress()))


def test_the_dispersion_moves_the_mean_only_of_a_truncated_count(regress, arms):
    result = regress(arms, "uneven ~ x", models=("nb2", "hurdle-nb2"), dispersion="arm")
    plain, hurdle = (marginal_effects(fit, Progress()) for fit in result.fits)
    assert [effect.term for effect in plain] == ["x"]
    fit, frame = result.fits[1], result.sample.frame
    a, b = (fit.predictive(frame.with_column("arm", code)).mean().mean() for code in (0.0, 1.0))
    assert hurdle[1].estimate == pytest.approx(b - a)


def test_the_predictors_of_the_mean_are_tested_without_those_of_the_spread(regress, arms):
    result = regress(arms, "uneven ~ arm", models=("nb2",), dispersion="arm", se="auto")
    assert result.test("lrt-dispersion-terms", "nb2").p < 1e-6
    assert result.test("lrt-null", "nb2").p > 0.05


@pytest.mark.parametrize(("outcome", "suggested"), [("uneven", "nb2"), ("narrow", "cmp")])
def test_the_summary_names_the_column_and_its_button_mends_the_fit(regress, arms, outcome, suggested):
    before = regress(arms, f"{outcome} ~ x + arm", se="auto")
    first = concerns(before, before.focus, Progress())[0]
    assert first.title == "A spread that differs with “arm”."
    after = run_regression(before.dataset, first.offers[0].spec, Progress())
    assert after.focus.name == suggested
    assert concerns(after, after.focus, Progress()) == []
    blocks = build_section(after, "estimates", Progress()).blocks
    assert any(
        "where “arm” is “b”" in b.text for b in blocks if isinstance(b, Paragraph) and b.lead == "Dispersion."
    )


def test_an_even_spread_raises_no_concern_and_needs_no_predictors(regress, arms):
    result = regress(arms, "even ~ x + arm", se="auto")
    assert concerns(result, result.focus, Progress()) == []
    needless = regress(arms, "even ~ x + arm", dispersion="arm", se="robust", models=("nb2",))
    assert not needless.test("wald-dispersion-terms", "nb2").rejects
    assert "gnbreg even x i.arm, lnalpha(i.arm)" in StataScript(needless).text()


def test_a_ranking_says_that_it_needs_one_dispersion(regress, arms):
    result = regress(arms, "uneven ~ x", models=("nb2",), dispersion="arm", rank="site")
    assert "one dispersion" in result_record(result, Progress())["ranked_by"]["refused"]


@pytest.mark.parametrize(
    ("formula", "dispersion", "words"),
    [
        ("even ~ x + fe(site)", "arm", r"beside fe\(site\)"),
        ("even ~ x", "(1 | site)", "ordinary terms"),
        ("even ~ x", "arm - 1", "ordinary terms"),
        ("even ~ x", "arm +", "dispersion cannot be read"),
        ("even ~ x", "even", "is the outcome"),
        ("even ~ x", "log(x)", "does not exist for that value"),
    ],
)
def test_refusals(regress, arms, formula, dispersion, words):
    with pytest.raises(InputError, match=words):
        regress(arms, formula, dispersion=dispersion)


def test_a_random_intercept_keeps_the_reference_level_of_the_dispersion(regress, arms):
    references = (("arm", "b"),)
    options = {"models": ("nb2",), "dispersion": "arm", "se": "auto", "cluster": "site"}
    result = regress(arms, "uneven ~ x", references=references, **options)
    (offer,) = intercept_offer(result, result.preparation.study.units)
    assert offer.spec.references == references
