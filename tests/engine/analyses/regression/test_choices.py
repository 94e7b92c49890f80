"""What is chosen from the data: inflation terms, rivals, the suggestion under a design, and the bootstrap."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from engine.analyses.regression.run import run_regression
from engine.analyses.regression.sections.checks.concerns import concern_texts
from engine.analyses.reports import build_section
from engine.cli.app import run_command
from engine.families.terms import COUNT
from engine.formula.description import term_name
from engine.formula.design import Design
from engine.inference import inflation
from engine.inference.design_effect import design_effect
from engine.inference.hypotheses.moments import moments
from engine.inference.inflation import chosen_terms
from engine.progress import Progress
from engine.report.document import Offer
from engine.spec import DEFAULT_MODELS
from tests.benchmarks.recommendation import Scenario, measure


@pytest.fixture(scope="module")
def trial():
    """The arms differ in their share of extra zeros alone."""
    rng = np.random.default_rng(3)
    arm = np.resize(["a", "b"], 400)
    y = rng.negative_binomial(4, 4 / 10, 400) * (rng.random(400) > np.where(arm == "b", 0.55, 0.2))
    return {"arm": arm, "x": rng.normal(size=400), "y": y}


def names(fit):
    return [term_name(term) for term in chosen_terms(fit)]


def said(result, key):
    return repr(build_section(result, key, Progress()).blocks)


def offered(result, label):
    blocks = build_section(result, "summary", Progress()).blocks
    return next(block.spec for block in blocks if isinstance(block, Offer) and block.label == label)


def test_the_chosen_terms_give_back_the_means_of_the_groups(regress, trial):
    observed = [trial["y"][trial["arm"] == arm].mean() for arm in "ab"]
    auto, constant = (regress(trial, "y ~ arm", inflation=how).fit("zi-nb2") for how in ("auto", "constant"))
    assert auto.predictive().mean()[:2] == pytest.approx(observed, rel=1e-5)
    assert abs(constant.predictive().mean()[0] - observed[0]) > 0.5
    assert auto.loglik == pytest.approx(regress(trial, "y ~ arm | arm").fit("zi-nb2").loglik)


def test_the_families_share_the_terms_and_stay_nested(regress, trial):
    result = regress(trial, "y ~ arm")
    assert names(result.fit("zi-poisson")) == names(result.fit("zi-nb2")) == ["arm"]
    assert result.test("lrt", "zi-poisson", "zi-nb2").df == 1


def test_a_written_zero_part_is_left_alone(regress, trial):
    assert regress(trial, "y ~ arm | 1").fit("zi-nb2").design("zero").names == ("Intercept",)


def test_the_score_statistic_is_that_of_the_regression_of_ones_on_the_scores(regress, study):
    y, x, noise = study["poisson"], study["x"], study["noise"]
    added = Design(regress(study, "poisson ~ x + noise", models=("poisson",)).fits[0].design(COUNT).terms[2:])
    fit = regress(study, "poisson ~ x | noise", models=("poisson",)).fits[0]
    found = moments(fit, added, lambda block: [block.terms.first[COUNT]], Progress()).statistic(np.arange(1))
    residuals = sm.GLM(y, sm.add_constant(x), sm.families.Poisson()).fit().resid_response
    scores = np.column_stack([np.ones(600), x, noise]) * residuals[:, None]
    assert found == (pytest.approx(600 - sm.OLS(np.ones(600), scores).fit().ssr, rel=1e-4), 1)


def test_weights_choose_as_repeated_rows_do(regress, trial):
    weights = np.random.default_rng(0).integers(1, 4, 400)
    weighted = regress(trial | {"w": weights}, "y ~ arm * x", models=("zinb",), weights="w").fits[0]
    repeated = regress(
        {k: v.repeat(weights) for k, v in trial.items()}, "y ~ arm * x", models=("zinb",)
    ).fits[0]
    assert names(weighted) == names(repeated) != []
    assert weighted.loglik == pytest.approx(repeated.loglik)


def test_an_interaction_brings_its_terms(regress):
    rng = np.random.default_rng(1)
    a, b = np.resize(["p", "q"], 800), np.resize(["u", "u", "v", "v"], 800)
    y = rng.poisson(6, 800) * (rng.random(800) > np.where((a == "p") == (b == "u"), 0.5, 0.15))
    assert names(regress({"a": a, "b": b, "y": y}, "y ~ a * b").fit("zi-nb2")) == ["a", "b", "a:b"]


@pytest.mark.parametrize("model", ["ki-poisson", "zki-poisson"])
def test_a_spike_takes_terms_too(regress, trial, model):
    rng = np.random.default_rng(2)
    y = np.where(rng.random(400) < np.where(trial["arm"] == "b", 0.45, 0.1), 2, rng.poisson(7, 400))
    assert names(regress(trial | {"y": y}, "y ~ arm", models=(model,), k=2).fits[0]) == ["arm"]


def test_the_words_and_the_code_say_what_was_chosen(regress, trial):
    result = regress(trial, "y ~ arm")
    assert "may vary with “arm”. That term was chosen from the data" in said(result, "summary")
    assert "forward score tests at the 50% level" in said(result, "methods")
    code = said(result, "code")
    assert "ziformula = ~ arm" in code
    assert "inflate(i.arm)" in code
    assert code.count("chose the terms of its inflation part") == 4
    assert offered(result, "Keep inflation constant").inflation == "constant"


def test_a_reduced_model_keeps_or_drops_a_chosen_term(regress, trial):
    kept = regress(trial, "y ~ arm", without=(("count", "arm"),)).reduction
    assert (kept.spec.formula, kept.test.df) == ("y ~ 1 | arm", 1)
    dropped = regress(trial, "y ~ arm", without=(("zero", "arm"),)).reduction
    assert dropped.spec.formula == "y ~ arm | 1"
    assert dropped.test.p < 1e-6


@pytest.fixture
def searched(monkeypatch):
    """The outcomes in which terms were sought."""
    outcomes, search = [], inflation._with_chosen_terms

    def spy(estimator, *rest):
        outcomes.append(estimator.sample.y)
        return search(estimator, *rest)

    monkeypatch.setattr(inflation, "_with_chosen_terms", spy)
    return outcomes


def test_the_bootstrap_repeats_the_search(regress, trial, searched):
    result = regress(trial, "y ~ arm", models=("nb2", "zinb"), bootstrap=19)
    assert result.test("lrt", "nb2", "zi-nb2").p == 1 / 20
    assert len({y.tobytes() for y in searched}) == 1 + 19


@pytest.fixture
def command(trial, tmp_path, capsys):
    pd.DataFrame(trial).to_csv(tmp_path / "trial.csv", index=False)

    def run(name, *options):
        assert run_command([name, str(tmp_path / "trial.csv"), "y ~ arm", *options, "--json", "-"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_validation_searches_the_training_rows_alone(command, searched):
    auto = command("validate", "--models", "zinb")
    assert [len(y) for y in searched] == [320] * 5
    constant = command("validate", "--models", "zinb", "--inflation", "constant")
    assert auto["scores"][0]["log_score"] < constant["scores"][0]["log_score"] - 0.03


def test_a_report_runs_the_bootstrap_and_json_alone_does_not(command, tmp_path):
    def p(*options):
        tests = command("fit", "--models", "nb2,zinb", "--sections", "tests", *options)["tests"]
        return next(test["p"] for test in tests if test["name"] == "lrt")

    page = tmp_path / "report.html"
    assert p() is None
    assert p("--html", str(page), "--bootstrap", "0") is None
    assert p("--html", str(page)) == 1 / 200
    assert "199 data sets" in page.read_text(encoding="utf-8")


def test_the_fits_come_before_the_bootstrap_and_many_rows_get_none(regress, trial):
    few, parts = regress(trial, "y ~ arm", models=("poisson", "zip")), []
    result = run_regression(few.dataset, few.spec, Progress(), few, parts.append, quick_bootstrap=True)
    assert parts[-1].recommendation
    assert [one.test("lrt", "poisson", "zi-poisson").p for one in (parts[-1], result)] == [None, 1 / 200]
    many = regress({name: np.tile(values, 200) for name, values in trial.items()}, "y ~ arm")
    result = run_regression(many.dataset, many.spec, Progress(), many, quick_bootstrap=True)
    assert not any(test.replicates for test in result.tests)


def nb1_counts(rng, mean):
    return rng.negative_binomial(mean / 3, 1 / 4)


@pytest.mark.parametrize("n", [1_000, 40_000])
@pytest.mark.parametrize(
    ("name", "draw"),
    [
        ("nb1", nb1_counts),
        ("cmp", lambda rng, mean: rng.binomial(np.ceil(2 * mean).astype(int), mean / np.ceil(2 * mean))),
        ("nb2", lambda rng, mean: rng.negative_binomial(2, 2 / (2 + mean))),
    ],
)
def test_a_clearly_better_rival_is_adopted(regress, n, name, draw):
    rng = np.random.default_rng(4)
    x = rng.normal(size=n)
    result = regress({"x": x, "y": draw(rng, np.exp(1 + 0.7 * x))}, "y ~ x")
    assert result.recommendation.fit.name == name
    assert [fit.name for fit in result.fits] == list(dict.fromkeys([*DEFAULT_MODELS, name]))


def test_too_few_zeros_bring_a_hurdle(regress):
    rng = np.random.default_rng(4)
    y = rng.poisson(1.5, 3000)
    y = np.where(rng.random(800) < 0.08, 0, y[y > 0][:800])
    result = regress({"y": y}, "y ~ 1")
    assert result.recommendation.fit.name == "hurdle-poisson"
    assert "was tried beside the usual four" in said(result, "summary")
    assert (
        len(run_regression(result.dataset, offered(result, "Leave out hurdle Poisson"), Progress()).fits) == 4
    )


def test_a_rival_that_bends_the_means_is_only_offered(regress):
    rng = np.random.default_rng(0)
    arm = np.resize(["a", "b"], 2000)
    size, mean = np.where(arm == "a", 1.0, 8.0), np.where(arm == "a", 30, 45)
    result = regress({"arm": arm, "y": rng.negative_binomial(size, size / (size + mean))}, "y ~ arm")
    assert result.recommendation.fit.model.family.name == "nb2"
    assert said(result, "summary").count("at the cost of the means") == 1
    assert any("at the cost of the means" in text for text in concern_texts(result, Progress()))
    label = f"Use {max(result.rivals, key=lambda rival: rival.gain).fit.model.short_label}"
    assert run_regression(result.dataset, offered(result, label), Progress()).focus.model.family.name == "nb1"


def test_models_that_were_named_get_no_rival(regress, study):
    assert not regress(study, "under ~ x", models=("poisson", "nb2")).rivals


def test_the_design_effect_of_copied_rows_is_the_number_of_copies(regress):
    differences = np.random.default_rng(0).normal(size=50).repeat(4)
    sample = regress({"y": np.arange(200) % 5}, "y ~ 1", models=("poisson",)).sample
    assert design_effect(differences, sample, [np.arange(200) // 4]) == pytest.approx(4 * 50 / 49)
    assert design_effect(differences, sample, []) == 1


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario("nb2", 150, mean=1, predictors=6, written=True, models=("nb2", "zi-nb2")),
        Scenario("poisson", 3000, clusters=6, models=("nb2", "zi-nb2", "hurdle-nb2")),
    ],
    ids=["predictors", "clusters"],
)
def test_the_suggestion_avoids_the_false_inflation_of_the_textbook_rule(scenario):
    textbook, auto = (measure(scenario, 10, 0, rule)["inflated"] for rule in ("textbook", "auto"))
    assert auto <= 0.1 < 0.25 <= textbook


def test_a_small_table_gets_the_deviance_test(regress):
    table = {
        "age": np.repeat(list("abcde"), 2),
        "arm": np.resize(["x", "y"], 10),
        "years": np.array([900.0, 400, 800, 350, 700, 300, 500, 200, 300, 150]),
        "y": np.array([30, 4, 52, 12, 80, 41, 70, 52, 66, 58]),
    }
    result = regress(table, "y ~ age + arm", exposure="years", models=("poisson",))
    design = pd.get_dummies(pd.DataFrame(table)[["age", "arm"]], drop_first=True).astype(float)
    reference = sm.GLM(
        table["y"], sm.add_constant(design), sm.families.Poisson(), exposure=table["years"]
    ).fit()
    test = result.test("deviance", "poisson")
    assert (test.statistic, test.df) == (pytest.approx(reference.deviance), 4)
    assert f"deviance is {reference.deviance:.2f} on 4 df" in said(result, "summary")
    assert "Too few observations" not in said(result, "summary")
    assert "deviance" in " ".join(concern_texts(result, Progress()))
    assert "Poisson does not fit" in said(result, "tests")
    assert "residual deviance" in said(result, "methods")


@pytest.mark.parametrize(("mean", "n"), [(1, 20), (6, 5000)])
def test_there_is_no_deviance_test_where_it_is_not_chi_squared(regress, mean, n):
    y = np.random.default_rng(0).poisson(mean, n)
    assert regress({"y": y}, "y ~ 1", models=("poisson",)).test("deviance", "poisson") is None


def test_units_that_were_found_count_as_clusters(regress):
    rng = np.random.default_rng(0)
    tank = np.arange(900) // 150
    y = rng.poisson(np.array([0.5, 4, 3, 7, 5, 6])[tank])
    data = {"tank": np.char.add("t", tank.astype(str)), "feed": np.where(tank % 2, "new", "old"), "y": y}
    assert regress(
        data, "y ~ feed", se="auto", selection="textbook"
    ).recommendation.fit.model.structure.inflated
    result = regress(data, "y ~ feed", se="auto")
    assert result.recommendation.fit.name == "nb2"
    assert "too little is left" in said(result, "summary")
    assert "divided by its design effect" in said(result, "methods")
