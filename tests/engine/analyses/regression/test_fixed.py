"""What a report says, tests and checks where there are fixed effects."""

import shutil
import subprocess
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from engine.analyses.regression.code.r import RScript
from engine.analyses.regression.code.script import DATA_FILE
from engine.analyses.regression.code.stata import StataScript
from engine.analyses.regression.run import run_regression
from engine.analyses.regression.sections.checks.concerns import concerns
from engine.analyses.regression.sections.checks.examination import examine
from engine.analyses.regression.sections.contents import REGRESSION
from engine.analyses.reports import build_section
from engine.analyses.run import result_columns, run_analysis
from engine.analyses.validation.spec import ValidationSpec
from engine.data.export import export_data
from engine.inference.effects.second_file import predict_dataset
from engine.progress import Progress
from engine.report.document import Figure, Notice, Paragraph

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning:engine")
TWO_WAY = "y ~ x + policy + fe(firm) + fe(year)"


def panel(firms=80, years=4, curve=0.0, seed=0):
    rng, (firm, year) = np.random.default_rng(seed), np.divmod(np.arange(firms * years), years)
    level = rng.normal(2, 0.6, firms)[firm]
    x, policy = rng.normal(size=len(firm)), (year >= rng.integers(1, years + 2, firms)[firm]).astype(int)
    y = rng.poisson(np.exp(level + 0.3 * x + curve * x**2) * rng.gamma(4, 0.25, len(firm)))
    return {"y": y, "x": x, "policy": policy, "firm": firm, "year": 2000 + year, "w": firm % 3 + 1}


def words(result, key):
    blocks = build_section(result, key, Progress()).blocks
    return " ".join(f"{b.lead} {b.text}" for b in blocks if isinstance(b, Notice | Paragraph))


def has_figures(result, key):
    return any(isinstance(block, Figure) for block in build_section(result, key, Progress()).blocks)


def listed(result):
    return [concern.finding.concern for concern in concerns(result, result.focus, Progress())]


@pytest.fixture(scope="module")
def regress(regress):
    return partial(regress, se="auto")


@pytest.fixture(scope="module")
def short(regress):
    return regress(panel(), TWO_WAY, at=((("x", "1"),),))


def test_the_summary_suggests_the_poisson_with_clustered_errors(short):
    summary = words(short, "summary")
    assert "Suggested model: Poisson" in summary
    assert "“firm” (80 levels) and “year” (4 levels)" in summary
    assert "clustered by “firm”" in summary
    assert "prediction intervals and the chance of a zero do not" in summary
    assert "Wooldridge 1999" in words(short, "methods")
    assert listed(short) == []


def test_a_short_panel_leaves_out_what_would_mislead_and_says_why(regress, short):
    everything = regress(panel(), TWO_WAY, models=("all",))
    assert {test.name for test in everything.tests} == {
        *("lrt", "lrt-null", "wald-dispersion", "vuong", "vuong-aic", "vuong-bic")
    }
    assert [test.models[1].name for test in everything.tests if test.name == "lrt"] == ["nb2", "nb1"]
    assert "score test of zeros are therefore left out" in words(short, "tests")
    for key in ("fit", "checks"):
        assert "about 4 rows for each fixed effect" in words(short, key)
        assert not has_figures(short, key)
    assert "α understates the spread" in short.fit("nb2").notes[0]


def test_a_long_panel_is_checked_in_full_but_its_spread_is_no_concern(regress):
    result = regress(panel(8, 100), "y ~ x + fe(firm)")
    assert has_figures(result, "fit")
    assert has_figures(result, "checks")
    assert listed(result) == []
    assert listed(regress(panel(8, 100), "y ~ x + fe(firm)", se="model"))
    assert "overdispersion" in listed(regress(panel(), TWO_WAY, se="model"))


def test_vuong_is_over_the_groups(regress):
    result = regress(panel(), TWO_WAY, models=("nb2", "nb1"))
    first, second = (fit.predictive().log_pmf(fit.sample.y) for fit in result.fits)
    by_firm = (first - second).reshape(80, 4).sum(axis=1)
    assert result.test("vuong", "nb2", "nb1").statistic == pytest.approx(
        by_firm.sum() / by_firm.std() / 80**0.5
    )


def test_a_missing_curve_is_found_and_mended(regress):
    result = regress(panel(200, curve=-0.2), TWO_WAY)
    (concern,) = concerns(result, result.focus, Progress())
    assert concern.offers[0].spec.formula == "y ~ spline(x) + policy + fe(firm) + fe(year)"
    assert listed(run_regression(result.dataset, concern.offers[0].spec, Progress())) == []


def test_a_groups_influence_is_close_to_that_of_a_refit(regress):
    data = panel()
    data["y"][20 + np.argmax(data["x"][20:24])] += 150
    result = regress(data, "y ~ x + fe(firm)")
    top = examine(result, result.focus, Progress()).groups[0]
    rest = regress({name: values[data["firm"] != 5] for name, values in data.items()}, "y ~ x + fe(firm)")
    (before,), (after,) = result.focus.estimates, rest.focus.estimates
    assert (top.label, top.observations) == ("5", 4)
    assert top.shift == pytest.approx((after.estimate - before.estimate) / before.se, 0.1)


def test_errors_from_few_units_are_those_of_the_ordinary_categories(regress):
    data = panel(8, 10)
    data["y"] = data["y"] * (
        1 + 2 * (data["firm"] % 2) * (data["year"] > 2004)
    )  # so that the clusters decide
    absorbed, ordinary = (
        next(
            e
            for e in regress(data, formula, models=("poisson",), cluster="firm").focus.estimates
            if e.term == "policy"
        )
        for formula in (TWO_WAY, TWO_WAY.replace("fe(", "C("))
    )
    assert absorbed.se == pytest.approx(ordinary.se, 1e-4)


def test_lags_beside_fixed_effects_are_a_concern_and_forecasts_keep_each_level(regress):
    data = panel(12, 8)
    result = regress(data, "y ~ x + fe(firm)", time="year", series="firm", lags=(1,), forecast=1)
    assert [own for own in listed(result) if "lags" in own] == ["lags of the outcome beside fixed effects"]
    assert "Autocorrelation is not checked" in words(result, "time")
    plain = regress(data, "y ~ fe(firm)", time="year", series="firm", forecast=1)
    forecasts = plain.preparation.series.forecasts(plain.focus, plain.spec, Progress())
    assert [own.mean[0] for own in forecasts] == pytest.approx(data["y"].reshape(12, 8).mean(axis=1))
    by_year = regress(data, "y ~ fe(firm) + fe(year)", time="year", series="firm", forecast=1)
    assert (
        "no such" in by_year.preparation.series.forecasts(by_year.focus, by_year.spec, Progress())[0].stopped
    )


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        (TWO_WAY, {"weights": "w", "focus": "nb2", "without": (("count", "x"),)}),
        (TWO_WAY, {"weights": "w", "weight_kind": "sampling", "holdout_last": 6}),
        ("y ~ fe(firm)", {"time": "year", "series": "firm", "holdout_last": 1}),
        ("y ~ w + x:year + fe(firm) + fe(year)", {"se": "model", "bootstrap": 9}),
    ],
)
@pytest.mark.parametrize("size", [(80, 4), (6, 60)], ids=["short", "long"])
def test_every_section_can_be_built(regress, formula, options, size):
    result = regress(panel(*size), formula, at=((("firm", "3"),),), **options)
    for topic in (topic for topic in REGRESSION.topics if topic.applies(result)):
        blocks = build_section(result, topic.key, Progress()).blocks
        assert blocks, topic.key


def test_a_file_gets_no_prediction_for_a_new_group(regress, short):
    other = regress(panel(82), TWO_WAY).dataset
    columns, warnings = predict_dataset(short.focus, other, Progress())
    assert np.isnan(columns[0].values).tolist() == [False] * 320 + [True] * 8
    assert "no such group" in warnings[-1]


def test_cross_validation_predicts_as_the_ordinary_category_does(short):
    def scores(formula):
        spec = ValidationSpec(formula=formula, models=("poisson",), learners=("tree",))
        return [entry.test.rmse for entry in run_analysis(short.dataset, spec, Progress()).entries]

    assert scores("y ~ x + fe(firm)") == pytest.approx(scores("y ~ x + C(firm)"), 1e-6)


def test_stata_absorbs_the_poissons_effects_and_lists_the_others(short):
    script = StataScript(short).text()
    assert "ppmlhdfe y x policy, absorb(firm year) keepsingletons vce(cluster firm_2)" in script
    assert "nbreg y x policy i.firm i.year, vce(cluster firm_2)" in script


def has_fixest():
    loading = ["Rscript", "-e", "library(fixest)"]
    return (
        shutil.which("Rscript") and not subprocess.run(loading, capture_output=True, check=False).returncode
    )


@pytest.mark.parametrize("options", [{"se": "model"}, {"cluster": "firm"}, {"weights": "w"}], ids=str)
def test_fixest_gives_our_numbers(short, tmp_path, options):
    if not has_fixest():
        pytest.skip("R's fixest is not installed")
    spec = replace(short.spec, exposure="w", **{"se": "robust", **options})
    result = run_regression(short.dataset, spec, Progress())
    export_data(result.dataset, result_columns(result, Progress()), tmp_path / DATA_FILE, Progress())
    script = RScript(result).text().replace("print(summary(", "show(summary(")
    show = (
        'show <- function(s) cat("RESULT", sprintf("%.10g", c(logLik(s), coef(s)[1:2], se(s)[1:2])), "\\n")\n'
    )
    (tmp_path / "script.R").write_text(show + script, encoding="ascii")
    run = subprocess.run(["Rscript", "script.R"], cwd=tmp_path, capture_output=True, text=True, check=True)
    lines = [line.split()[1:] for line in run.stdout.splitlines() if line.startswith("RESULT")]
    for fit, line in zip(result.fits, lines, strict=True):
        ours = [fit.loglik, *(e.estimate for e in fit.estimates), *(e.se for e in fit.estimates)]
        assert list(map(float, line)) == pytest.approx(ours, 2e-3)


def test_a_band_says_that_it_is_for_these_groups(regress):
    result = regress(panel(), TWO_WAY, interest="x")
    blocks = [
        block for key in ("summary", "effects") for block in build_section(result, key, Progress()).blocks
    ]
    readings = [block.reading for block in blocks if isinstance(block, Figure)]
    assert len(readings) == 3
    assert all("for these same values of “firm”" in reading for reading in readings)


@pytest.mark.parametrize(
    ("level", "expected"),
    [("C(firm)", "lags in short series"), ("(1 | firm)", "lags of the outcome beside random effects")],
)
def test_lags_beside_other_levels_of_short_series_are_one_concern(regress, level, expected):
    result = regress(panel(12, 8), f"y ~ x + {level}", time="year", series="firm", lags=(1,), models=("nb2",))
    assert [own for own in listed(result) if "lags" in own] == [expected]
