"""A top-coded outcome, from its cells to its checks, against likelihoods written out with SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import logsumexp

from engine.analyses.questions.asking import open_questions
from engine.analyses.records import result_record
from engine.analyses.regression.code.r import RScript
from engine.analyses.regression.code.stata import StataScript
from engine.analyses.regression.run import run_regression
from engine.analyses.regression.sections.checks.concerns import concerns
from engine.analyses.regression.spec import RegressionSpec
from engine.data.reading.load import read_file
from engine.data.reading.options import ReadOptions
from engine.errors import InputError
from engine.formula.top_coding import least_count
from engine.inference.diagnostics.frequencies import frequencies
from engine.inference.effects.marginal import marginal_effects
from engine.inference.effects.prediction import predict
from engine.progress import Progress

TOP = 5


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(2), 600
    x, site = rng.normal(size=n), np.arange(n) % 30
    y = rng.poisson(np.exp(1 + 0.6 * x) * rng.gamma(2, 0.5, n))
    grouped = rng.poisson(np.exp(1 + 0.6 * x + rng.normal(0, 0.7, 30)[site]))
    return {"y": y, "grouped": grouped, "x": x, "site": site, "t": np.arange(n)}


def log_p(y, distribution):
    return np.where(y < TOP, distribution.logpmf(y), distribution.logsf(TOP - 1))


def nb2(theta, x):
    size = np.exp(-theta[2])
    return stats.nbinom(size, size / (size + np.exp(theta[0] + theta[1] * x)))


def test_the_fit_is_the_maximum_and_effects_are_on_the_whole_count(regress, data):
    result = regress(data, "y ~ x", models=("nb2",), top_coded=TOP)
    fit, x = result.focus, data["x"]
    best = optimize.minimize(lambda theta: -log_p(data["y"], nb2(theta, x)).sum(), [1, 0, 0])
    assert fit.loglik == pytest.approx(-best.fun, abs=1e-6)
    np.testing.assert_allclose(fit.parameters, best.x, atol=1e-4)
    means = nb2(best.x, x).mean()
    assert marginal_effects(fit, Progress())[0].estimate == pytest.approx(best.x[1] * means.mean(), rel=1e-3)
    np.testing.assert_allclose(predict(fit, fit.sample.frame, Progress()).mean, means, rtol=1e-3)
    at_top = np.sum(data["y"] >= TOP)
    assert result_record(result, Progress())["top_coded"] == {"limit": TOP, "n": at_top}
    table = frequencies(fit, Progress())
    assert (table.labels[-1], table.observed[-1]) == ("5 or more", at_top)
    assert table.expected[-1] == pytest.approx(nb2(best.x, x).sf(TOP - 1).sum(), rel=1e-3)


def test_a_true_model_raises_no_concern_and_gets_only_valid_tests(regress, data):
    result = regress(data, "y ~ x", top_coded=TOP, se="auto")
    assert result.focus.name == "nb2"
    assert concerns(result, result.focus, Progress()) == []
    assert not {test.name for test in result.tests} & {"cameron-trivedi-nb2", "score-zero", "deviance"}
    assert "no R script" in RScript(result).text()
    assert "cpoisson y x, ul(5)" in StataScript(result).text()


def test_robust_errors_do_not_excuse_a_wrong_variance(regress, data):
    result = regress(data, "y ~ x", models=("poisson",), top_coded=TOP, se="auto")
    assert "makes the estimates rely on the variance" in concerns(result, result.focus, Progress())[0].text


def test_a_mixed_model_integrates_the_tail_and_simulates_up_to_the_limit(regress, data):
    fit = regress(data, "grouped ~ x + (1 | site)", models=("poisson",), top_coded=TOP).focus
    (intercept, slope), sd, u = (
        fit.coefficients("count"),
        fit.random[0].sd(0),
        np.linspace(-7, 7, 281)[:, None],
    )
    rows = log_p(data["grouped"], stats.poisson(np.exp(intercept + slope * data["x"] + sd * u)))
    by_site = rows.reshape(len(u), -1, 30).sum(axis=1) + stats.norm.logpdf(u) + np.log(0.05)
    assert fit.loglik == pytest.approx(logsumexp(by_site, axis=0).sum(), abs=0.01)
    assert abs(slope - 0.6) < 3 * fit.estimates[1].se
    frame = fit.sample.frame
    assert fit.simulator(frame)(np.random.default_rng(0)).max() == TOP
    np.testing.assert_allclose(
        fit.population(frame).mean(), np.exp(intercept + slope * data["x"] + sd**2 / 2)
    )


def test_held_out_rows_are_scored_as_they_were_recorded(regress, data):
    result = regress(data, "y ~ x", models=("nb2",), top_coded=TOP, holdout_last=100)
    y, theirs = data["y"][-100:], nb2(result.focus.parameters, data["x"][-100:])
    scores, recorded = (
        result.preparation.holdout.scores(result.focus),
        theirs.sf(np.arange(TOP)[:, None]).sum(0),
    )
    assert scores.log_score == pytest.approx(-log_p(y, theirs).mean())
    assert scores.rmse == pytest.approx(np.sqrt(np.mean((np.minimum(y, TOP) - recorded) ** 2)))


@pytest.mark.parametrize("text", ["5+", "5 +", ">=5", "≥ 5", "5 or more", "5 And Over", ">4", "more than 4"])
def test_spellings(text):
    assert least_count(text) == 5


@pytest.mark.parametrize("text", ["5", "+5", "<5", "5-9", "2.5+", "A+", "5 or fewer"])
def test_other_text_is_not_open_ended(text):
    assert least_count(text) is None


@pytest.mark.parametrize("top", [3, 14], ids=["read as a category", "read as flagged cells"])
def test_cells_are_asked_about_and_the_answer_fits_them(regress, data, top, tmp_path):
    cells = [f"{top}+" if y >= top else str(y) for y in data["y"]]
    pd.DataFrame({"y": cells, "x": data["x"]}).to_csv(tmp_path / "survey.csv", index=False)
    dataset = read_file(tmp_path / "survey.csv", ReadOptions(), Progress()).dataset
    assert dataset.column("y").is_numeric == (top == 14)
    spec = RegressionSpec(formula="y ~ x", models=("nb2",))
    (question,) = open_questions(dataset, spec, Progress())
    (answer,) = question.answers
    assert answer.option == f"--top-coded {top}"
    assert open_questions(dataset, answer.change, Progress()) == []
    result = run_regression(dataset, answer.change, Progress())
    assert result.focus.loglik == pytest.approx(
        regress(data, "y ~ x", models=("nb2",), top_coded=top).focus.loglik
    )
    assert result.dataset is dataset
    with pytest.raises(InputError, match=rf"“{top}\+” in row \d+.*Top-code at {top}"):
        run_regression(dataset, spec.changed(top_coded=top + 1), Progress())


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ x + fe(site)", {}, r"fe\(site\) cannot go with"),
        ("y ~ x", {"time": "t", "lags": (1,)}, "cannot have lags"),
        ("y ~ x", {"out_of": 100}, "either top-coded or out of a total"),
        ("y ~ x", {"top_coded": 1}, "2 or more"),
        ("y ~ x", {"models": ("ki-nb2",), "k": TOP}, "must lie below 5"),
    ],
)
def test_refusals(regress, data, formula, options, words):
    with pytest.raises(InputError, match=words):
        regress(data, formula, **{"top_coded": TOP} | options)


@pytest.mark.parametrize(("at_top", "is_raised"), [(3, False), (60, True)])
def test_a_mean_that_is_nearly_all_tail_is_a_concern(regress, at_top, is_raised):
    y = np.repeat([0, 1, 2, 3, 4, 5], [40, 5, 3, 2, 1, at_top])
    result = regress({"y": y}, "y ~ 1", models=("nb2",), top_coded=TOP)
    raised = [concern.title for concern in concerns(result, result.focus, Progress())]
    assert ("A mean that rests on the model’s tail." in raised) == is_raised
