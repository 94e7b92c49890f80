"""Counts out of a total, from the refusals to the report."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit

from engine.analyses.distributions.fitting.catalogue import distribution_named
from engine.analyses.regression.code.stata import StataScript
from engine.analyses.regression.run import run_regression
from engine.analyses.regression.sections.checks.concerns import concerns
from engine.analyses.regression.sections.checks.finding import Fault
from engine.analyses.reports import build_document, outline
from engine.analyses.validation.run import run_validation
from engine.analyses.validation.spec import ValidationSpec
from engine.errors import InputError
from engine.formula.sample import Frame
from engine.inference.diagnostics import frequencies
from engine.inference.effects.marginal import marginal_effects
from engine.inference.effects.prediction import predict
from engine.progress import Progress
from engine.report.document import Table
from tests.engine.analyses.regression.test_scripts import from_r, needs_r
from tests.engine.analyses.regression.test_words import offers, text


@pytest.fixture(scope="module")
def trays():
    rng, n = np.random.default_rng(5), 240
    x, arm, site = rng.normal(size=n), rng.choice(["control", "treated"], n), np.arange(n) % 12
    sown = rng.integers(4, 30, n)
    chance = expit(0.3 + 0.7 * x + 0.5 * (arm == "treated") + rng.normal(0, 0.4, 12)[site])
    spread = rng.beta(5 * chance, 5 * (1 - chance))
    return {
        "x": x,
        "arm": arm,
        "site": np.array([f"s{own}" for own in site]),
        "t": np.arange(n),
        "times": rng.integers(1, 4, n),
        "sown": sown,
        "grown": rng.binomial(sown, spread),
        "damped": rng.binomial(sown, spread) * (rng.random(n) > 0.25),
        "days": rng.binomial(30, rng.beta(2 * chance, 2 * (1 - chance))),
        "yes": rng.binomial(1, chance / 2),
    }


def test_the_binomial_matches_statsmodels(regress, trays):
    result = regress(trays, "grown ~ x", out_of="sown", models=("binomial",))
    both = np.c_[trays["grown"], trays["sown"] - trays["grown"]]
    theirs = sm.GLM(both, sm.add_constant(trays["x"]), sm.families.Binomial()).fit()
    fit = result.fit("binomial")
    np.testing.assert_allclose(
        [(e.estimate, e.se) for e in fit.estimates], np.c_[theirs.params, theirs.bse], 1e-6
    )
    assert fit.loglik == pytest.approx(theirs.llf)
    assert result.pseudo_r2[fit.model] == pytest.approx(1 - theirs.llf / theirs.llnull)
    (effect,) = marginal_effects(fit, Progress())
    assert effect.estimate == pytest.approx(
        np.mean(trays["sown"] * theirs.mu * (1 - theirs.mu)) * theirs.params[1]
    )


def test_the_estimates_open_with_the_observed_proportions(regress, trays):
    result = regress(trays, "grown ~ x + arm", out_of="sown", weights="times", models=("binomial",))
    grown, sown = (
        (trays[name] * trays["times"])[trays["arm"] == "treated"].sum() for name in ("grown", "sown")
    )
    assert f"treated {grown:,} {sown:,} {grown / sown:.1%}" in text(result, "estimates")


def test_fitting_distributions_refuses_a_family_that_needs_a_total():
    with pytest.raises(InputError, match="needs a total"):
        distribution_named("betabinomial")


def test_a_table_of_large_totals_gets_its_deviance(regress):
    table = {"dead": [12, 31, 48, 70, 81], "n": [100] * 5, "dose": [1.0, 2, 3, 4, 5]}
    theirs = sm.GLM(
        np.c_[table["dead"], 100 - np.array(table["dead"])],
        sm.add_constant(table["dose"]),
        sm.families.Binomial(),
    )
    test = regress(table, "dead ~ dose", out_of="n").test("deviance", "binomial")
    assert (test.statistic, test.df) == (pytest.approx(theirs.fit().deviance), 3)


@pytest.mark.parametrize(
    ("total", "complaint"),
    [
        (1.0, "“grown” has “2” in row 7. That is more than its total \\(“sown” is 1\\)"),
        (0.0, "“grown” has “2” in row 7. That is more than its total"),
        (2.5, "“sown” has “2.5” in row 7. A total is"),
        (-9.0, "“sown” has “.9” in row 7. A total is"),
    ],
)
def test_an_impossible_total_is_refused_with_its_column_and_row(regress, trays, total, complaint):
    changed = {
        "sown": np.where(trays["t"] == 5, total, trays["sown"]),
        "grown": np.minimum(trays["grown"], 2),
    }
    changed["grown"][5] = 2
    with pytest.raises(InputError, match=complaint):
        regress(trays | changed, "grown ~ x", out_of="sown")


def test_rows_with_no_total_or_none_to_count_are_left_out_and_reported(regress, trays):
    sown, grown = trays["sown"].astype(float), trays["grown"].copy()
    sown[:2], sown[2], grown[:2] = 0, np.nan, 0
    summary = text(regress(trays | {"sown": sown, "grown": grown}, "grown ~ x", out_of="sown"), "summary")
    assert "1 for a missing value of “sown”; 2 for a total of zero" in summary


@pytest.mark.parametrize(
    ("formula", "options", "complaint"),
    [
        ("grown ~ x", {"exposure": "times"}, "cannot go with an exposure"),
        ("grown ~ x", {"top_coded": 20}, "either top-coded or out of a total"),
        ("grown ~ x + fe(site)", {}, "Use a random intercept"),
        ("grown ~ x", {"models": ("nb2",)}, "lets a count pass its total"),
        ("grown ~ x", {"models": ("ki-binomial",), "k": 9}, "impossible in a row whose total is 4"),
        ("grown ~ x", {"models": ("binomial",), "out_of": None}, "needs the total"),
        ("grown ~ x", {"out_of": 0}, "A total is a whole number"),
        ("yes ~ x", {"models": ("betabinomial",), "out_of": 1}, "only the binomial applies"),
    ],
)
def test_what_cannot_go_with_a_total_is_refused(regress, trays, formula, options, complaint):
    with pytest.raises(InputError, match=complaint):
        regress(trays, formula, **{"out_of": "sown"} | options)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("grown ~ x * arm", {"at": ((("x", "1"), ("sown", "12")),)}),
        ("damped ~ spline(x) + arm", {"dispersion": "arm", "bootstrap": 3}),
        ("damped ~ x + arm", {"models": ("hurdle-betabinomial", "zi-binomial"), "weights": "times"}),
        ("grown ~ x + arm + (1 | site)", {"models": ("binomial", "betabinomial"), "rank": "site"}),
        ("grown ~ x + sown", {"weights": "times", "weight_kind": "sampling"}),
        (
            "grown ~ arm",
            {"time": "t", "lags": (1, 2), "forecast": 3, "holdout_last": 10, "waves": 1, "period": 12},
        ),
        ("days ~ x", {"out_of": 30, "time": "t", "lags": (1,), "intervention": "150"}),
        ("days ~ x", {"out_of": 30, "models": ("all",)}),
        ("yes ~ x + arm", {"out_of": 1, "time": "t", "lags": (1,), "forecast": 2}),
    ],
)
def test_every_section_speaks_of_proportions_and_odds(regress, trays, formula, options):
    result = regress(trays, formula, **{"out_of": "sown", "se": "auto"} | options)
    report = text(result, *(topic.key for topic in outline(result) if topic.key not in ("describe", "code")))
    report = re.sub(
        r"(inflated|multilevel) Poisson regression.{20}", "", report
    )  # in the titles of works that are cited
    assert re.findall(r".{30}\b(?:Poisson|NB2|[Rr]ates?|log link|nan|inf)\b.{30}", report) == []
    assert "logit link" in report


def test_no_prediction_or_interval_passes_the_total(regress, trays):
    result = regress(trays, "damped ~ x + (1 | site)", out_of="sown", models=("binomial", "zi-betabinomial"))
    totals = np.array([1.0, 5, 40, 1000])
    frame = Frame(4, {"x": np.full(4, 6.0), "sown": totals, "site": np.array([0, np.inf, 1, np.inf])})
    for fit in result.fits:
        found = predict(fit, frame, Progress())
        assert (found.mean_low < found.mean).all()
        assert (found.mean < found.mean_high).all()
        assert (found.mean_high < totals).all()
        assert (found.count_high <= totals).all()


def test_a_lag_is_of_the_log_odds_and_forecasts_keep_within_the_total(regress, trays):
    result = regress(trays, "grown ~ 1", out_of="sown", time="t", lags=(1,), forecast=4, models=("binomial",))
    lagged = result.sample.frame.columns["log odds of grown (lag 1)"]
    np.testing.assert_allclose(lagged, logit((trays["grown"] + 0.5) / (trays["sown"] + 1))[:-1])
    (forecast,) = result.preparation.series.forecasts(result.focus, result.spec, Progress())
    assert 0 < forecast.mean.max() < forecast.quantiles.max() <= trays["sown"][-1]


@pytest.mark.parametrize("largest", [12, 900])
def test_many_rows_are_merged_without_changing_the_expected_frequencies(regress, largest):
    rng, n = np.random.default_rng(0), 6000
    x, totals = rng.normal(size=n), rng.integers(1, largest, n)
    data = {"y": rng.binomial(totals, expit(x)), "x": x, "n": totals}
    fit = regress(data, "y ~ x", out_of="n", models=("binomial",)).focus
    table = frequencies.frequencies(fit, Progress())
    exact = -np.diff([fit.predictive().survival(start - 1).sum() for start in table.starts], append=0)
    assert np.abs((table.expected - exact) / np.sqrt(exact)).max() < 0.1


def test_cross_validation_keeps_learners_within_the_total(regress, trays):
    dataset = regress(trays, "grown ~ 1", models=("poisson",)).dataset
    spec = ValidationSpec(formula="grown ~ x + arm", out_of="sown", learners=("forest",), split="given")
    result = run_validation(dataset, spec, Progress())
    assert result.fits[0].name == "binomial"
    assert len(result.entries) == 5
    for entry in result.entries:
        assert (entry.mean <= trays["sown"][result.plan.rows]).all()
        assert entry.test.r2 > 0.5


@needs_r
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("damped ~ x + arm | x", {"weights": "times"}),
        ("days ~ x + arm", {"out_of": 30, "models": ("binomial", "betabinomial"), "cluster": "site"}),
        ("grown ~ x + (1 | site)", {"models": ("binomial", "betabinomial"), "integration": "laplace"}),
    ],
)
def test_r_gives_our_numbers(regress, trays, formula, options, tmp_path):
    result = regress(trays, formula, **{"out_of": "sown"} | options)
    theirs = from_r(result, tmp_path)
    for fit in result.fits:
        ours = [fit.loglik, *(abs(e.estimate) for e in fit.estimates), *(e.se for e in fit.estimates)]
        np.testing.assert_allclose(theirs[fit.name], ours, rtol=3e-3, atol=1e-4)


def test_stata_gets_the_total(regress, trays):
    plain, mixed = (
        StataScript(regress(trays, f, out_of="sown")).text() for f in ("grown ~ x", "grown ~ x + (1 | site)")
    )
    assert "glm grown x, family(binomial sown)" in plain
    assert "Beta-binomial has no built-in command" in plain
    assert "melogit grown x || site:, binomial(sown) intpoints(25)" in mixed


def faults(result):
    return [concern.finding.fault for concern in concerns(result, result.focus, Progress())]


def rerun(result, spec):
    return run_regression(result.dataset, spec, Progress())


def test_a_ceiling_is_one_concern_with_both_remedies(regress, trays):
    result = regress({name: trays[name] for name in ("days", "x", "arm")}, "days ~ x + arm")
    given = offers(result, "summary")
    assert faults(result) == [Fault.BOUND]
    assert not any(label.startswith("Add") for label in given)
    assert given["30 means “30 or more”"].top_coded == 30
    bounded = rerun(result, given["The counts are out of 30"])
    assert bounded.focus.name == "betabinomial"
    assert not faults(bounded)
    assert Fault.BOUND not in faults(rerun(result, given["It is no limit"]))


def test_an_unused_column_that_bounds_the_count_is_offered_as_its_total(regress, trays):
    result = regress(trays, "grown ~ x + arm")
    assert offers(result, "summary")["Model it as out of sown"].out_of == "sown"
    as_exposure = regress(trays, "grown ~ x + arm", exposure="sown")
    assert offers(as_exposure, "summary")["Model it as out of sown"] == replace(result.spec, out_of="sown")


@pytest.mark.parametrize("outcome", ["poisson", "nb2", "zinb", "spiked"])
def test_unbounded_counts_are_not_said_to_have_a_limit(regress, study, outcome):
    assert Fault.BOUND not in faults(regress(study, f"{outcome} ~ x + group"))


def test_a_pile_at_the_total_gets_a_spike_or_is_named(regress):
    rng = np.random.default_rng(1)
    x, n, is_full = rng.normal(size=600), rng.integers(10, 31, 600), rng.random(600) < 0.25
    chance = rng.beta(9 * expit(x / 2 - 1), 9 * expit(1 - x / 2))
    fixed, varying = (
        {"y": np.where(is_full, own, rng.binomial(own, chance)), "x": x, "n": n} for own in (30, n)
    )
    best = regress(fixed, "y ~ x", out_of=30).focus
    assert (best.name, best.k) == ("ki-betabinomial", 30)
    assert "Too many rows at their total." in text(regress(varying, "y ~ x", out_of="n"), "summary")


def test_a_proportion_that_changes_with_the_total_is_noticed(regress):
    n = np.random.default_rng(0).integers(3, 30, 400)
    result = regress(
        {"y": np.random.default_rng(1).binomial(n, expit(1 - n / 15)), "n": n}, "y ~ 1", out_of="n"
    )
    assert "Try “n” in the count part too." in text(result, "summary")


def test_a_yes_or_no_is_offered_odds_ratios_and_risk_ratios(regress, trays):
    data = {name: trays[name] for name in ("yes", "arm")}
    result = regress(data, "yes ~ arm", se="auto")
    odds, risks = (rerun(result, offers(result, "summary")[f"Give {own} ratios"]) for own in ("odds", "risk"))
    shares = pd.Series(data["yes"]).groupby(data["arm"]).agg(["mean", "size"])
    p, n = shares["mean"].to_numpy(), shares["size"].to_numpy()
    assert odds.focus.estimates[1].estimate == pytest.approx(np.diff(logit(p))[0])
    ratio = risks.focus.estimates[1]
    assert ratio.estimate == pytest.approx(np.diff(np.log(p))[0])
    assert ratio.se == pytest.approx(np.sqrt(np.sum((1 - p) / (n * p))), rel=0.01)
    assert not faults(odds)
    assert not faults(risks)
    assert "The risk of “yes”" in text(risks, "summary")
    assert "Zou" in text(risks, "methods")


def test_rare_counts_with_no_two_are_offered_the_same_but_raise_no_concern(regress):
    result = regress({"y": 1 * (np.arange(60) % 5 == 0), "x": np.arange(60) % 2}, "y ~ x", se="auto")
    assert not faults(result)
    assert "within chance for counts this rare" in text(result, "summary")
    assert {"Give odds ratios", "Give risk ratios"} <= offers(result, "summary").keys()


def test_the_short_report_gives_a_typed_prediction_within_its_total(regress, trays):
    result = regress(trays, "days ~ x", out_of=30, at=((("x", "40"),),))
    (section,) = build_document(result, ["predict"], Progress(), short=True).sections
    (row,) = [block for block in section.blocks if isinstance(block, Table)][-1].rows
    assert 29 < row.cells[3] <= row.cells[4].high <= 30 == row.cells[-1].high


@pytest.mark.parametrize("count", [1, 3])
def test_an_outcome_that_never_varies_is_offered_no_limit_that_would_be_refused(regress, count):
    result = regress({"y": np.full(60, count), "x": np.arange(60)}, "y ~ x", se="auto")
    assert not any(own.out_of or own.top_coded for own in offers(result, "summary").values())


def test_a_table_prints_a_large_ratio_without_idle_decimals(regress):
    rng, arm = np.random.default_rng(1), np.arange(400) % 2
    data = {"y": rng.binomial(50, np.where(arm, 0.95, 0.05)), "arm": arm}
    printed = text(regress(data, "y ~ arm", out_of=50, models=("binomial",)), "estimates")
    assert re.search(r" 3\d\d\.\d +[23]\d\d\.\d to [34]\d\d\.\d ", printed)


def test_a_serious_concern_warns_off_the_results_once(regress, trays):
    summary = text(regress(trays | {"y": np.r_[900, trays["grown"][1:]]}, "y ~ x"), "summary")
    assert summary.count("Do not rely") == 1
    assert "There is a serious concern." in summary
