"""The choice of model and the tests between models, where rows are clustered or autocorrelated."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import signal, stats

from engine.analyses.regression.run import run_regression
from engine.analyses.regression.sections.checks.concerns import concern_texts, concerns
from engine.analyses.regression.sections.comparing.hypotheses import hypothesis_blocks
from engine.analyses.regression.sections.summary.errors import error_blocks
from engine.analyses.regression.spec import RegressionSpec
from engine.data.dataset import Column, Kind
from engine.inference.diagnostics.adequacy import pearson_spread
from engine.progress import Progress
from engine.report.document import Table
from engine.timeseries.forecast import forecasts


def wandering(seed, correlation=0.95, n=400):
    rng = np.random.default_rng(seed)
    level = signal.lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], rng.normal(size=n + 100))[100:]
    x = rng.normal(size=n)
    return {"y": rng.poisson(6 * np.exp(level + 0.3 * x)), "x": x, "week": np.arange(n)}


def sites(seed=1, count=8, each=40):
    rng, site = np.random.default_rng(seed), np.repeat(np.arange(count), each)
    zeros = rng.random(len(site)) < np.linspace(0, 0.5, count)[site]
    y = rng.poisson(np.exp(1.3 + rng.normal(0, 0.6, count)[site])) * ~zeros
    return {"y": y, "arm": site % 2, "site": site}


def test_a_wandering_level_is_not_taken_for_a_hurdle(regress):
    suggested = [regress(wandering(seed), "y ~ x", se="auto").recommendation.fit for seed in range(12)]
    assert not any(fit.model.structure.spikes for fit in suggested)


def test_an_independent_series_is_not_cut_into_stretches(regress):
    assert regress(wandering(0), "y ~ x", se="auto").preparation.stretches
    assert not regress(wandering(0, correlation=0), "y ~ x", se="auto").preparation.stretches


def test_chosen_errors_that_overlook_an_obvious_series_are_a_concern(regress):
    for correlation, is_raised in ((0.95, True), (0, False)):
        texts = concern_texts(regress(wandering(0, correlation), "y ~ x", se="robust"), Progress())
        assert any("near in “week”" in text for text in texts) is is_raised


@pytest.mark.parametrize("name", ["Woche", "semana", "n° mois"])
def test_a_time_column_is_known_in_other_languages(regress, name):
    data = wandering(0, n=60)
    data[name] = data.pop("week")
    assert regress(data, "y ~ x", se="auto").preparation.study.time == name


def test_p_follows_the_design_effect_and_the_statistic_does_not(regress):
    data = sites()
    plain, result = (regress(data, "y ~ arm | 1", se=se) for se in ("model", "auto"))
    gains = result.fit("zi-nb2").logliks(Progress()) - result.fit("nb2").logliks(Progress())
    effect = gains.reshape(8, -1).sum(axis=1).var(ddof=1) * 8 / (gains.var() * len(gains))
    ratio, vuong = (result.test(name, "nb2", "zi-nb2") for name in ("lrt", "vuong"))
    assert effect > 1.4
    assert ratio.statistic == plain.test("lrt", "nb2", "zi-nb2").statistic
    assert ratio.p == pytest.approx(stats.chi2.sf(ratio.statistic / effect, 1) / 2)
    assert vuong.p == pytest.approx(stats.norm.sf(abs(vuong.statistic) / np.sqrt(effect)))
    assert result.test("score-zero", "nb2").p > plain.test("score-zero", "nb2").p
    assert result.test("lrt", "poisson", "nb2").p == plain.test("lrt", "poisson", "nb2").p
    tables = [block for block in hypothesis_blocks(result, Progress()) if isinstance(block, Table)]
    assert sum("Design effect" in [own.title for own in table.headings] for table in tables) == 4


def test_a_level_of_only_zeros_does_not_shrink_the_dispersion_or_the_errors(regress):
    rng, arm = np.random.default_rng(3), np.repeat(["a", "b", "c"], [7, 7, 20])
    y = rng.negative_binomial(3, 0.1, len(arm)) * (arm != "c")
    whole, rest = (
        regress({"y": y[:n], "arm": arm[:n]}, "y ~ arm", se="auto", models=("poisson",)).fits[0]
        for n in (34, 14)
    )
    glm = sm.GLM(y[:14], sm.add_constant(1.0 * (arm[:14] == "b")), sm.families.Poisson()).fit()
    assert pearson_spread(whole).ratio == pytest.approx(glm.pearson_chi2 / glm.df_resid, rel=1e-4)
    assert whole.estimates[1].se == pytest.approx(rest.estimates[1].se, rel=1e-4)


def test_shuffled_numbers_under_a_name_that_is_never_an_amount_are_units(regress):
    rng = np.random.default_rng(5)
    data = {"y": rng.poisson(3, 300), "x": rng.normal(size=300)}
    codes = rng.integers(1, 26, 300)
    assert regress(data | {"PSU": codes}, "y ~ x", se="auto").preparation.study.units
    assert not regress(data | {"plants_per_plot": codes}, "y ~ x", se="auto").preparation.study.units


def test_shuffled_unequal_units_are_found_by_their_numbers_alone(regress):
    rng = np.random.default_rng(6)
    pen = rng.permutation(np.repeat(np.arange(1, 11), rng.integers(8, 40, 10)))
    data = {"y": rng.poisson(np.exp(1.5 + rng.normal(0, 0.6, 11)[pen])), "arm": 1 * (pen > 5)}
    assert regress(data | {"Gehege": pen}, "y ~ arm", se="auto").preparation.study.units
    assert not regress(data | {"Alter": pen + 20}, "y ~ arm", se="auto").preparation.study.units


def test_the_idle_categories_of_a_wide_file_are_seldom_taken_for_units(regress):
    found = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        data = {f"c{j}": rng.integers(0, 10 + j, 150).astype(str) for j in range(8)}
        data |= {"y": rng.poisson(3, 150), "x": rng.normal(size=150)}
        found += bool(regress(data, "y ~ x", se="auto", models=("poisson",)).preparation.study.units)
    assert found <= 1


def test_rows_without_a_label_are_not_counted_as_values(regress):
    data = sites()
    labels = Column("site", Kind.COUNT, np.where(np.arange(320) % 40, data.pop("site"), np.nan))
    spec = RegressionSpec(formula="y ~ arm")
    known = regress(data, spec.formula).dataset
    result = run_regression(replace(known, columns=(*known.columns, labels)), spec, Progress())
    text = next(error_blocks(result, result.focus, Progress())).text
    assert "8 values, with about 39 rows each" in text
    assert "empty in 8 rows" in text


def test_lags_in_short_series_with_a_level_each_are_a_concern(regress):
    rng, town = np.random.default_rng(2), np.repeat(np.arange(30), 6)
    data = {"y": rng.poisson(8, 180), "town": town, "year": np.tile(np.arange(2010, 2016), 30)}
    options = {"time": "year", "series": "town", "lags": (1,), "se": "auto", "models": ("poisson",)}
    result = regress(data, "y ~ C(town)", **options)
    found = [own for own in concerns(result, result.focus, Progress()) if "too low" in own.text]
    assert [offer.spec.lags for own in found for offer in own.offers] == [()]
    assert not any("too low" in text for text in concern_texts(regress(data, "y ~ 1", **options), Progress()))


def test_a_forecast_moves_a_ready_made_square_with_its_parent(regress):
    t = np.arange(1, 61)
    y = np.random.default_rng(4).poisson(np.exp(2 + 0.08 * t - 0.001 * t**2))
    means = []
    for formula in ("y ~ t + t_sq", "y ~ t + I(t**2)"):
        result = regress({"y": y, "t": t, "t_sq": t**2}, formula, time="t", forecast=8, models=("poisson",))
        means.append(
            forecasts(result.focus, result.preparation.series.timeline, result.spec, Progress())[0].mean
        )
    assert means[0] == pytest.approx(means[1], rel=1e-5)
