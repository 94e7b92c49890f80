"""What the report says of random effects, against closed forms, brute force and glmmTMB."""

import numpy as np
import pytest
from scipy.special import expit

from engine.analyses.examples import EXAMPLES
from engine.analyses.records import result_record
from engine.analyses.regression.spec import RegressionSpec
from engine.analyses.reports import build_section
from engine.analyses.run import run_analysis
from engine.data.dataset import Column, Dataset, Kind
from engine.formula.parser import parse_formula
from engine.inference.effects.heterogeneity import heterogeneity, median_ratio
from engine.plots.chart import Intervals
from engine.progress import Progress
from engine.report.document import Figure, Notice, Offer, Paragraph, Table


def dataset(**columns):
    made = [
        Column(name, Kind.NUMBER if name == "x" else Kind.COUNT, np.asarray(values, float))
        for name, values in columns.items()
    ]
    return Dataset("groups", tuple(made), np.arange(len(made[0].values)) + 2)


def simulated(groups=40, each=10, zeros=False):
    rng, site = np.random.default_rng(1), np.arange(groups).repeat(each)
    x, (u, v, w) = rng.normal(1, 1, len(site)), rng.normal(size=(3, groups))
    mean = np.exp(1 + 0.3 * x + 0.5 * u[site] + 0.6 * v[site // 4] + 0.25 * w[site] * x)
    y = rng.poisson(mean * rng.gamma(4, 1 / 4, len(site)))
    if zeros:
        y *= rng.random(len(site)) > expit(-0.7 + 1.2 * rng.normal(size=groups)[site])
    return dataset(y=y, x=x, site=site, region=site // 4)


def run(data, formula, model="nb2", **options):
    return run_analysis(data, RegressionSpec(formula=formula, models=(model,), **options), Progress())


def blocks(result, key, kind):
    return [block for block in build_section(result, key, Progress()).blocks if isinstance(block, kind)]


def linear_predictor(fit, data):
    intercept, slope = fit.coefficients("count")
    return intercept + slope * data.column("x").values


def test_the_median_ratio_is_the_median_over_pairs_of_groups():
    first, second = np.random.default_rng(0).normal(0, 0.7, (2, 1_000_000))
    assert median_ratio(0.7) == pytest.approx(np.median(np.exp(np.abs(first - second))), rel=2e-3)


def test_nested_shares_are_equations_18_and_19_of_leckie_et_al():
    fit = run(data := simulated(), "y ~ x + (1 | region/site)").focus
    v, u = (own.sd(0) ** 2 for own in fit.random)
    mean = np.exp(linear_predictor(fit, data) + (u + v) / 2)
    levels = [mean**2 * np.expm1(v), mean**2 * np.exp(v) * np.expm1(u)]
    total = sum(levels) + mean + mean**2 * np.exp(u + v) * fit.dispersion.estimate
    shares = [own.share for own in heterogeneity(fit, Progress())]
    assert min(shares) > 0.05
    assert shares == pytest.approx([np.mean(level / total) for level in levels], rel=1e-6)


def test_with_a_slope_the_share_follows_each_row_and_the_ratio_is_at_the_mean():
    fit = run(data := simulated(), "y ~ x + (x | site)", "poisson").focus
    (own,), x = fit.random, data.column("x").values

    def variance(x):
        return own.sd(0) ** 2 + 2 * own.correlation(1) * own.sd(0) * own.sd(1) * x + (own.sd(1) * x) ** 2

    between = np.exp(linear_predictor(fit, data) + variance(x) / 2) * np.expm1(variance(x))
    (found,) = heterogeneity(fit, Progress())
    assert found.share == pytest.approx(np.mean(between / (between + 1)), rel=1e-6)
    assert found.sds["count"] == pytest.approx(np.sqrt(variance(x.mean())))


@pytest.mark.parametrize("model", ["zi-poisson", "hurdle-poisson"])
def test_with_a_zero_part_the_share_is_the_correlation_of_two_counts_in_a_group(model):
    fit = run(simulated(zeros=True), "y ~ (1 | site) | (1 | site)", model).focus
    rng, draws = np.random.default_rng(2), 1_000_000
    count, zero = (rng.normal(fit.coefficients(own.part)[0], own.sd(0), draws) for own in fit.random)
    mean = np.exp(count)
    y = rng.poisson(mean, (2, draws))
    if model == "hurdle-poisson":  # one event at a time t, and those that follow it
        y = 1 + rng.poisson(mean + np.log1p(rng.random((2, draws)) * np.expm1(-mean)))
    y *= rng.random((2, draws)) > expit(zero)
    assert heterogeneity(fit, Progress())[0].share == pytest.approx(np.corrcoef(y)[0, 1], abs=0.01)


def test_the_example_has_glmmtmbs_deviation_and_profile_interval():
    """From glmmTMB's `nbinom2` fit and `confint(fit, "theta_", method = "profile")`.

    The upper limit is from its objective, profiled by `nlminb`, less ½ log det of `optimHess` in β.
    """
    example = next(own for own in EXAMPLES if "(1 |" in own.spec.subject)
    spec = example.spec.changed(models=("nb2",), integration="laplace", effects=True)
    (model,) = result_record(run_analysis(example.load(), spec, Progress()), Progress())["models"]
    (term,), (group,) = model["random"], model["groups"]
    assert [term["sd"], *term["sd_interval"]] == pytest.approx([0.5991, 0.4319, 0.9147], abs=2e-3)
    assert (group["group"], group["count"]) == ("meadow", 24)
    assert group["median_ratios"]["count"] == pytest.approx(1.7709, abs=2e-3)
    assert group["variance_share"] == pytest.approx(0.4573, abs=1e-3)


def test_a_deviation_of_zero_is_a_result_with_the_simpler_model_on_a_button():
    data = dataset(y=np.tile([1, 3, 2, 4, 0, 2], 10), site=np.arange(10).repeat(6))
    result = run(data, "y ~ (1 | site)", "poisson")
    for key in ("summary", "groups"):
        (notice,) = [own for own in blocks(result, key, Notice) if "deviation of 0" in own.text]
        assert notice.level == "info"
        assert "y ~ 1" in [offer.spec.formula for offer in blocks(result, key, Offer)]
    assert not blocks(result, "groups", Figure)


def test_a_hurdle_can_drop_the_intercept_that_its_zero_part_copied():
    y = np.outer(np.arange(1, 11) * 3, [0, 1, 1, 0, 1, 1]).ravel()
    result = run(dataset(y=y, site=np.arange(10).repeat(6)), "y ~ (1 | site)", "hurdle-poisson")
    assert [offer.spec.formula for offer in blocks(result, "groups", Offer)] == ["y ~ (1 | site) | 1"]


def test_a_perfect_correlation_offers_the_model_without_the_slope():
    site, x = np.arange(12).repeat(8), np.tile(np.arange(8) / 7, 12)
    y = np.exp(2 + np.linspace(-0.7, 0.7, 12)[site] * (1 + x)).round()
    result = run(dataset(y=y, x=x, site=site), "y ~ x + (x | site)", "poisson")
    assert any("correlation of +1" in own.text for own in blocks(result, "groups", Notice))
    assert [offer.spec.formula for offer in blocks(result, "groups", Offer)] == ["y ~ x + (1 | site)"]


@pytest.mark.parametrize("groups", [8, 300])
def test_the_caterpillar_is_in_order_and_keeps_both_extremes(groups):
    result = run(simulated(groups), "y ~ x + (1 | site)", "poisson")
    (panel,) = blocks(result, "groups", Figure)[0].chart.panels
    (drawn,) = [layer for layer in panel.layers if isinstance(layer, Intervals)]
    modes = result.focus.modes(result.focus.random[0]).values[:, 0]
    assert len(drawn.estimate) == {8: 8, 300: 101}[groups]
    assert (np.diff(drawn.estimate) >= 0).all()
    assert drawn.estimate[[0, -1]] == pytest.approx(np.exp([modes.min(), modes.max()]))
    if groups == 8:
        assert panel.y.names[int(drawn.position[-1])] == str(modes.argmax()) == panel.y.names[0]


def test_slow_intervals_wait_for_a_button(monkeypatch):
    monkeypatch.setattr("engine.inference.effects.heterogeneity._MOST_PROFILED_ROWS", 399)
    result = run(data := simulated(), "y ~ x + (1 | site)")
    assert blocks(result, "groups", Table)[1].rows[0].cells[3] is None
    (offer,) = blocks(result, "groups", Offer)
    *_, sd, interval = blocks(run_analysis(data, offer.spec, Progress()), "groups", Table)[1].rows[0].cells
    assert 0 < interval.low < sd < interval.high


def test_the_model_without_groups_uses_the_same_rows():
    data = simulated()
    site = np.where(np.arange(400) % 9, data.column("site").values, np.nan)
    result = run(dataset(y=data.column("y").values, site=site), "y ~ (1 | site)")
    assert blocks(result, "groups", Table)[0].rows[-1].cells == ("Observations", 355, 355)


def test_the_test_of_the_groups_is_twice_the_gain_over_the_model_without_them():
    result, plain = (run(simulated(), formula) for formula in ("y ~ x + (1 | site)", "y ~ x"))
    (table,) = [own for own in blocks(result, "tests", Table) if "without one grouping" in own.caption]
    gain = result.focus.loglik - plain.focus.loglik
    assert table.rows[0].cells[:4] == ("NB2", "site", pytest.approx(2 * gain), 1)


def test_each_section_says_whom_its_numbers_are_for():
    result = run(simulated(), "y ~ x + (1 | site)")
    wanted = {"summary": "given group", "estimates": "given “site”", "effects": "population of groups"}
    for key, words in (wanted | {"methods": "Leckie et al. 2020"}).items():
        assert any(words in paragraph.text for paragraph in blocks(result, key, Paragraph))


@pytest.mark.parametrize("terms", ["(1 | a/b/c)", "(1 + x | a/b)", "(1 + x | a) + (1 | a:b)", "(1 | a:b/c)"])
def test_nested_terms_are_written_as_they_are_read(terms):
    assert str(parse_formula(f"y ~ x + {terms}")) == f"y ~ x + {terms}"
