"""The sections of one report agree with one another, and say nothing twice or that the data do not."""

import re

import numpy as np
import pytest
from scipy import stats

from engine.analyses.regression.sections.checks.concerns import concerns
from engine.analyses.regression.sections.checks.misfit import influential
from engine.analyses.reports import build_document
from engine.inference.diagnostics.adequacy import has_poor_frequencies, pearson_spread
from engine.inference.diagnostics.frequencies import frequencies
from engine.inference.diagnostics.influence import influence
from engine.inference.effects.marginal import marginal_effects
from engine.inference.effects.means import adjusted_means, contrasts
from engine.inference.hypotheses.terms import term_tests
from engine.progress import Progress
from engine.report.references import _WORKS
from engine.report.render.text import render_text


def text(result, *keys):
    return " ".join(render_text(build_document(result, keys, Progress())).split())


def test_a_moderate_excess_of_spread_is_in_both_the_summary_and_the_checks(regress):
    y = np.random.default_rng(0).negative_binomial(10, 10 / 13, 3000)  # 1.3 times the Poisson's variance
    result = regress({"y": y}, "y ~ 1", models=("poisson",))
    assert re.search(r"vary 1\.[23]\d times as much as the model implies", text(result, "summary"))
    assert "more spread than the model allows" in text(result, "checks")


def test_a_misfit_that_the_zeros_hide_is_in_the_checks_too(regress):
    rng = np.random.default_rng(1)
    y = rng.binomial(60, 0.5, 120) * (rng.random(120) > 0.5)
    result = regress({"y": y}, "y ~ 1", models=("zip",))
    assert pearson_spread(result.focus).is_poor
    assert "The positive counts vary 0." in text(result, "checks")


@pytest.mark.parametrize("outcome", ["poisson", "nb2", "zinb", "spiked", "under"])
@pytest.mark.parametrize("model", ["poisson", "nb2", "zi-nb2"])
def test_the_summary_grades_the_frequencies_as_the_rootogram_does(regress, study, outcome, model):
    result = regress(study, f"{outcome} ~ x + group", models=(model,))
    summary, fit = text(result, "summary"), text(result, "fit")
    if not concerns(result, result.focus, Progress()):
        assert ("within chance of those" in summary) == ("as closely as chance allows" in fit)
        assert ("not by much" in summary) == ("but by little" in fit)
    else:
        assert "within chance of those" not in summary
    assert not has_poor_frequencies(frequencies(result.focus, Progress())) or "Clearly off" in fit


def test_autocorrelation_is_a_concern_of_the_checks_and_is_printed_once(regress):
    y = np.random.default_rng(0).poisson(5, 150).repeat(2)
    result = regress({"y": y, "t": np.arange(300)}, "y ~ 1", models=("poisson",), time="t")
    assert "autocorrelated residuals" in text(result, "checks")
    assert text(result, "summary", "time").count("The residuals are autocorrelated.") == 1
    assert "The residuals are autocorrelated." in text(result, "time")


def test_models_that_reduce_to_another_are_named_but_not_repeated(regress, study):
    result = regress(study, "under ~ x", rivals=False)
    assert {fit.limit.name for fit in result.fits} == {"poisson"}
    report = text(result, "estimates", "effects", "fit")
    assert report.count("ZINB") == 1
    assert "NB2, ZIP and ZINB are not shown, since each reduces to a simpler model." in report
    assert "Vuong" not in text(result, "tests")


def test_a_runner_up_with_some_support_is_not_called_far(regress):
    said = set()
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=80)
        y = rng.negative_binomial(4, 4 / (4 + np.exp(1 + 0.3 * x)))
        summary = text(regress({"y": y, "x": x}, "y ~ x", models=("poisson", "nb2")), "summary")
        assert ("None comes close" in summary) == ("essentially no support" in summary)
        said |= set(re.findall("None comes close|None is level", summary))
    assert len(said) == 2


def test_a_difference_has_the_p_of_its_own_interval(regress, study):
    data = study | {"arm": np.where(study["noise"] + 0.15 * study["x"] > 0, "high", "low")}
    fit = regress(data, "nb2 ~ arm", models=("nb2",)).focus
    (pair,), (effect,) = contrasts(adjusted_means(fit, Progress())["arm"]), marginal_effects(fit, Progress())
    se = np.ptp(pair.difference_interval) / (2 * stats.norm.isf(0.025))
    assert pair.difference_p == pytest.approx(2 * stats.norm.sf(abs(pair.difference) / se))
    assert pair.difference_p == pytest.approx(effect.p)


def test_an_effect_far_beyond_the_data_is_unclear(regress):
    rng = np.random.default_rng(0)
    arm = np.array(["a", "b"]).repeat(30)
    x = rng.normal(size=60) / 10 + 30 * (arm == "b")  # adjusting for x extrapolates 300 standard deviations
    result = regress({"y": rng.poisson(4, 60), "x": x, "arm": arm}, "y ~ x + arm", models=("poisson",))
    effects = text(result, "effects")
    assert "arm: b against a unclear" in effects
    assert "b against a unclear" in effects


def test_a_robust_covariance_that_has_collapsed_tests_nothing(regress, study):
    result = regress(study | {"y": np.full(600, 3)}, "y ~ group - 1", models=("poisson",), se="robust")
    assert [test.p for test in term_tests(result.focus, Progress())] == [None]


def test_rounding_error_is_printed_as_zero(regress):
    data = {"y": np.tile([0, 1, 2, 3, 7, 2, 1], 6), "arm": np.array(["a", "b", "c"]).repeat(14)}
    data["x"] = np.tile([0, 1], 3).repeat(7)
    report = text(regress(data, "y ~ arm"), "compare", "tests", "estimates", "effects")
    assert "× 10⁻" not in report
    assert "“arm” (p > 0.999)" in text(regress(data, "y ~ arm + x"), "summary")
    assert "is about the same (ratio 1.00," in text(regress(data, "y ~ x"), "summary")


def test_a_short_series_is_not_extrapolated_to_a_whole_cycle(regress, study):
    data = {"y": study["poisson"][:30], "t": np.arange(30)}
    result = regress(data, "y ~ 1", models=("poisson",), time="t", waves=1, period=52)
    assert "shorter than one cycle" in text(result, "time")


def test_small_levels_seldom_raise_a_false_alarm_of_influence(regress):
    rng, site, alarms = np.random.default_rng(0), (np.arange(900) % 60).astype(str), 0
    for _ in range(10):
        fit = regress(
            {"y": rng.negative_binomial(2, 0.4, 900), "site": site}, "y ~ site", models=("nb2",)
        ).focus
        alarms += bool(influential(influence(fit, Progress()), fit).fault)
    assert alarms <= 2


def test_methods_cover_the_effects_and_the_checks(regress, study):
    methods = text(regress(study, "nb2 ~ x + group", models=("nb2",)), "methods")
    assert all(words in methods for words in ("delta method", "(Šidák 1967)", "(Dunn and Smyth 1996)"))


def test_references_are_in_alphabetical_order():
    works = [work.replace("Š", "S").replace(".", "").casefold() for work in _WORKS.values()]
    surnames = [work.split(",")[0] for work in works]
    assert surnames == sorted(surnames)
