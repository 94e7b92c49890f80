"""Rates and crude ratios, against hand working, SciPy and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.stats import chi2, norm

from engine.analyses.records import result_record
from engine.analyses.reports import build_document
from engine.errors import InputError
from engine.progress import Progress
from engine.report.render.text import render_text

# Doll and Hill's coronary deaths among British doctors
DOCTORS = {
    "age": ["35-44", "45-54", "55-64", "65-74", "75-84"] * 2,
    "smoker": ["no"] * 5 + ["yes"] * 5,
    "years": [18790, 10673, 5710, 2585, 1462, 52407, 43248, 28612, 12663, 5317],
    "deaths": [2, 12, 28, 28, 31, 32, 104, 206, 186, 102],
}


@pytest.fixture
def record(regress):
    return lambda *given, **options: result_record(regress(*given, effects=True, **options), Progress())


def text(result, section="estimates"):
    return " ".join(render_text(build_document(result, [section], Progress())).split())


def ratio_of(record, column, to=None):
    (found,) = (
        one
        for one in record["ratios"]
        if [change["column"] for change in one["changes"]] == [column]
        and to in (None, one["changes"][0]["to"])
    )
    return found


def log_se(ratio):
    return np.log(ratio["interval"][1] / ratio["estimate"]) / norm.ppf(0.975)


def test_rates_have_exact_limits_and_a_table_has_the_textbook_crude_ratio(record):
    found = record(DOCTORS, "deaths ~ age + smoker", exposure="years", per=1000)
    no, yes = (one for one in found["rates"] if one["column"] == "smoker")
    assert (yes["events"], yes["exposure"], no["crude_ratio"]) == (630, 142247, 1)
    limits = chi2.ppf([0.025, 0.975], [2 * 630, 2 * 631]) / 2 / 142.247
    assert [yes["rate"], yes["low"], yes["high"]] == pytest.approx([630 / 142.247, *limits])
    crude = ratio_of(found, "smoker")["crude"]
    assert crude["estimate"] == pytest.approx(yes["crude_ratio"]) == pytest.approx(1.719823)
    assert log_se(crude) == pytest.approx(np.sqrt(1 / 101 + 1 / 630), rel=1e-5)


def test_adjusted_rates_are_standardised_to_all_the_exposure(record, regress):
    rows = pd.DataFrame(DOCTORS)
    theirs = smf.poisson("deaths ~ age + smoker", rows, exposure=rows.years).fit(disp=0)
    totals = np.array(
        [theirs.predict(rows.assign(smoker=s), exposure=rows.years).sum() for s in ("no", "yes")]
    )
    for per, divisor in ((1000, rows.years.sum() / 1000), (None, 10)):
        (model,) = record(DOCTORS, "deaths ~ age + smoker", exposure="years", per=per)["models"]
        smoker = model["categories"][1]
        assert model["effects_per"] == per
        assert [one["estimate"] for one in smoker["means"]] == pytest.approx(totals / divisor)
        difference = pytest.approx(np.diff(totals)[0] / divisor)
        assert smoker["contrasts"][0]["difference"] == model["effects"][-1]["estimate"] == difference
    printed = text(regress(DOCTORS, "deaths ~ age + smoker", exposure="years"), "effects")
    assert "per 1,000 years" in printed
    assert f"yes {1000 * totals[1] / rows.years.sum():.3f}" in printed


def test_an_exposure_that_is_a_predictor_leaves_the_effects_as_counts(record, data):
    (model,) = record(data, "y ~ g + log(time)", exposure="time", per=100)["models"]
    assert model["effects_per"] is None


@pytest.mark.parametrize("per", [0, -1, np.nan, np.inf])
def test_a_rate_is_per_a_positive_number(regress, per):
    with pytest.raises(InputError, match="positive number"):
        regress(DOCTORS, "deaths ~ smoker", exposure="years", per=per)


@pytest.mark.parametrize("model", ["poisson", "nb2", "zi-nb2", "hurdle-poisson", "ki-poisson"])
def test_crude_ratios_are_the_observed_ones_with_robust_errors_in_any_model(record, data, model):
    found, rows = record(data, "y ~ x + g | x", model, exposure="time"), pd.DataFrame(data)
    for column, term, level in (("x", "x", None), ("g", "g[T.b]", "b")):
        theirs = smf.poisson(f"y ~ {column}", rows, exposure=rows.time).fit(disp=0, cov_type="HC0")
        crude = ratio_of(found, column, level)["crude"]
        assert np.log(crude["estimate"]) == pytest.approx(theirs.params[term], rel=1e-5)
        assert 1 < log_se(crude) / theirs.bse[term] < 1.06  # for leverage and t


@pytest.mark.parametrize("model", ["zi-nb2", "hurdle-poisson", "ki-poisson"])
def test_with_several_parts_the_adjusted_ratio_is_of_the_overall_mean(regress, data, model, brute_error):
    result = regress(data, "y ~ x + log(dose) + g | x + g", model, effects=True)
    found, fit = result_record(result, Progress()), result.focus
    rows = fit.sample.frame
    moves = {
        ("x", None): (rows, rows.with_column("x", data["x"] + 1)),
        ("dose", None): (rows, rows.with_column("dose", 2 * data["dose"])),
        ("g", "c"): (rows.with_column("g", 0.0), rows.with_column("g", 2.0)),
    }
    for key, frames in moves.items():

        def log_ratio(own, frames=frames):
            return np.diff([np.log(own.predictive(frame).mean().mean()) for frame in frames])

        ours = ratio_of(found, *key)["adjusted"]
        assert np.log(ours["estimate"]) == pytest.approx(log_ratio(fit)[0])
        assert log_se(ours) == pytest.approx(brute_error(fit, log_ratio)[0], rel=1e-4)


@pytest.mark.parametrize("se", ["auto", "model"])
@pytest.mark.parametrize("groups", ["(1 | site)", "fe(site)"])
def test_a_crude_ratio_allows_for_the_groups_of_the_model(record, groups, se):
    rng, site = np.random.default_rng(2), np.repeat(np.arange(80), 8)
    x = rng.normal(size=80)[site] + 0.3 * rng.normal(size=640)
    rows = pd.DataFrame(
        {"y": rng.poisson(np.exp(1 + 0.2 * x + rng.normal(0, 0.4, 80)[site])), "x": x, "site": site}
    )
    crude = ratio_of(record(dict(rows), f"y ~ x + {groups}", se=se), "x")["crude"]
    theirs = smf.poisson("y ~ x", rows).fit(disp=0, cov_type="cluster", cov_kwds={"groups": site})
    assert np.log(crude["estimate"]) == pytest.approx(theirs.params["x"], rel=1e-5)
    assert 1 < log_se(crude) / theirs.bse["x"] < 1.25


def test_frequencies_repeat_rows_and_sampling_weights_get_no_exact_limits(record, regress, data):
    w = np.random.default_rng(0).integers(1, 6, 500)
    repeated = record({name: np.repeat(own, w) for name, own in data.items()}, "y ~ g", exposure="time")
    weighted = {"exposure": "time", "weights": "w"}
    counted = record(data | {"w": w}, "y ~ g", weight_kind="frequency", **weighted)
    assert counted["rates"] == [pytest.approx(one) for one in repeated["rates"]]
    sampled = record(data | {"w": w}, "y ~ g", weight_kind="sampling", **weighted)["rates"][0]
    y, time, w = (own[data["g"] == "a"] for own in (data["y"], data["time"], w))
    rate = w @ y / (w @ time)
    assert (sampled["events"], sampled["rate"]) == (y.sum(), pytest.approx(rate))
    linearised = np.linalg.norm(w * (y - rate * time)) / (w @ y)
    assert 1 < np.log(sampled["high"] / rate) / 1.96 / linearised < 1.05


def test_the_tables_say_what_they_assume_and_appear_only_where_they_apply(regress, data):
    assert "do not vary as those do" in text(regress(data, "y ~ g + x", "nb2", exposure="time"))
    alone = text(regress(data, "y ~ g"))
    assert "Observed rates" not in alone
    assert "Crude" not in alone  # it would repeat the model's
    assert "a 1 reference" in alone
    assert "Ratios of means" not in text(regress(data, "y ~ 1"))


def test_a_level_without_events_has_a_rate_and_no_ratio(record):
    found = record(DOCTORS | {"deaths": [0, 12, 28, 28, 31, 0, 104, 206, 186, 102]}, "deaths ~ age + smoker",
                   exposure="years", references=(("age", "45-54"),))  # fmt: skip
    young = found["rates"][0]
    assert [young["rate"], young["low"], young["high"]] == pytest.approx([0, 0, -np.log(0.025) / 71197])
    assert ratio_of(found, "age", "35-44")["crude"] is ratio_of(found, "age", "35-44")["adjusted"] is None
    assert log_se(ratio_of(found, "smoker")["crude"]) == pytest.approx(np.sqrt(1 / 99 + 1 / 598), rel=1e-5)


@pytest.mark.parametrize("model", ["binomial", "zi-binomial"])
def test_with_a_total_the_crude_ratio_is_of_the_same_kind_as_the_adjusted(record, data, model):
    total = data["y"] + np.random.default_rng(0).integers(3, 12, 500)
    found = record(data | {"total": total}, "y ~ g + x", model, out_of="total")
    a, b = (data["y"][data["g"] == level].sum() / total[data["g"] == level].sum() for level in "ab")
    crude = ratio_of(found, "g", "b")["crude"]["estimate"]
    if model == "binomial":
        assert crude == pytest.approx(b / (1 - b) / (a / (1 - a)))
    else:
        assert crude == pytest.approx(b / a)


def test_top_coded_counts_have_no_observed_rate(record, data):
    found = record(data, "y ~ g + x", "nb2", exposure="time", top_coded=6)
    assert found["rates"] == []
    assert ratio_of(found, "x")["crude"] is None
    assert ratio_of(found, "x")["adjusted"]["estimate"] > 1


def test_the_ratio_for_an_exposure_that_is_a_predictor_is_still_of_rates(record, data):
    found = record(data, "y ~ x + log(time) | x", "zi-poisson", exposure="time")
    (power,) = (one["estimate"] for one in found["models"][0]["coefficients"] if one["term"] == "log(time)")
    assert ratio_of(found, "time")["adjusted"]["estimate"] == pytest.approx(2**power)


def test_a_crude_ratio_within_units_is_paired_and_a_units_own_is_not(record):
    rng, site, late = np.random.default_rng(0), np.arange(160) // 4, np.arange(160) % 2
    y = rng.poisson(np.exp(4 + rng.normal(0, 0.6, 40)[site] + rng.normal(0, 0.2, 160)))
    data = {"y": y, "when": np.array(["early", "late"])[late], "site": np.char.add("s", site.astype(str))}
    found = record(data, "y ~ when + site", "nb2", se="auto", cluster="site")
    paired = smf.poisson("y ~ when", pd.DataFrame(data)).fit(
        disp=0, cov_type="cluster", cov_kwds={"groups": site}
    )
    width = np.diff(np.log(ratio_of(found, "when")["crude"]["interval"]))[0]
    assert width == pytest.approx(2 * 2.02 * paired.bse.iloc[1], rel=0.03)
    counting_alone = 2 * 1.96 * np.sqrt(1 / y[:4].sum() + 1 / y[4:8].sum())
    assert np.diff(np.log(ratio_of(found, "site", "s1")["crude"]["interval"]))[0] > 1.3 * counting_alone
