import json

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit
from scipy.stats import poisson

from engine.analyses.records import result_record
from engine.analyses.reports import build_document, build_section
from engine.errors import InputError
from engine.plots.chart import Band, Line
from engine.progress import Progress
from engine.report.document import Figure, Offer
from engine.report.render.text import render_text
from engine.timeseries.clock import read_clock
from engine.timeseries.typed_time import step_from

MONTHS = np.datetime64("2015-01") + np.arange(96)
STEP, RAMP = (np.arange(96) >= 60) * 1.0, (np.arange(96) - 60).clip(0) / 12


def record(result):
    return json.loads(json.dumps(result_record(result, Progress()), allow_nan=False))


def text(result, *keys):
    return " ".join(render_text(build_document(result, keys, Progress())).split())


def lagged_counts(seed, level=1.8, memory=0.5):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=96), np.full(96, 10.0)
    for t in range(1, 96):
        y[t] = rng.poisson(np.exp(level + 0.2 * x[t] - 0.3 * STEP[t] + memory * np.log(max(y[t - 1], 1))))
    return {"t": MONTHS, "x": x, "y": y}


@pytest.fixture
def rates():
    rng = np.random.default_rng(1)
    people = rng.uniform(800, 1200, 96)
    return {"t": MONTHS, "people": people, "y": rng.poisson(people * np.exp(-3 - 0.3 * STEP - 0.1 * RAMP))}


def test_level_slope_and_total_agree_with_statsmodels(table, run, rates):
    design = np.c_[np.ones(96), np.arange(96) / 12, STEP, RAMP]
    known = sm.GLM(rates["y"], design, sm.families.Poisson(), exposure=rates["people"]).fit()
    found = record(run(table(**rates), "y ~ 1", exposure="people", intervention="Jan 2020"))["intervention"]
    assert (found["time"], found["slope_per"]) == ("Jan 2020", "year")
    assert [found["level_ratio"], found["slope_ratio"]] == pytest.approx(np.exp(known.params[2:]))
    assert [found["level_interval"], found["slope_interval"]] == pytest.approx(np.exp(known.conf_int()[2:]))

    def change(b):
        return rates["people"][60:] @ (np.exp(design[60:] @ b) - np.exp(design[60:, :2] @ b[:2]))

    assert found["change"] == pytest.approx(change(known.params))
    draws = np.random.default_rng(0).multivariate_normal(known.params, known.cov_params(), 20_000)
    assert found["change_interval"] == pytest.approx(
        np.quantile(list(map(change, draws)), [0.025, 0.975]), 0.02
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_total_and_its_ratio_agree_on_whether_there_was_an_effect(table, run, seed):
    y = np.random.default_rng(seed).poisson(np.exp(2 - 0.3 * STEP))
    found = record(run(table(t=MONTHS, y=y), "y ~ 1", intervention="2020", se="auto"))["intervention"]
    assert (np.prod(found["change_interval"]) > 0) == (found["total_p"] < 0.05)


@pytest.mark.parametrize("level", [1.8, 0.2])
def test_with_lags_each_series_feeds_its_own_past(table, run, level):
    """Against the exact Markov chain of the counts, and its gradient by differences."""
    arrays = lagged_counts(2, level)
    result = run(table(**arrays), lags=(1,), intervention="2020-01", level_only=True)
    fit, counts = result.focus, np.arange(200)

    def total(b, step):
        chances, added = counts == arrays["y"][59], 0.0
        for x in arrays["x"][60:]:
            mean = np.exp(
                b[0] + b[1] * x + b[2] * np.log(counts.clip(1)) + b[3] * (counts == 0) + b[4] * step
            )
            added, chances = added + chances @ mean, chances @ poisson.pmf(counts, mean[:, None])
        return added

    b, found = fit.parameters, record(result)["intervention"]
    assert [found["fitted"], found["without"]] == pytest.approx([total(b, 1), total(b, 0)], 0.01)
    logs = [np.log(total(b + h, 1) / total(b + h, 0)) for h in (*1e-5 * np.eye(5), 0)]
    margin = fit.errors((np.array(logs[:5]) - logs[5]) / 1e-5).margins()
    assert np.diff(np.log(found["total_interval"]))[0] / 2 == pytest.approx(margin, 0.05)
    # The whole period is nearly all long run.
    assert found["long_run_level_ratio"] == pytest.approx(np.exp(logs[5]), 0.04)


def test_long_run_ratios_agree_with_the_textbook_formula(table, run):
    arrays = lagged_counts(3)
    y, x = arrays["y"], arrays["x"]
    known = sm.GLM(y[1:], np.c_[np.ones(95), x[1:], x[:-1], np.log(y[:-1])], sm.families.Poisson()).fit()
    _, now, before, memory = known.params
    log = (now + before) / (1 - memory)
    result = run(table(**arrays), lags=(1,), predictor_lags=(("x", 1),))
    (found,) = record(result)["long_run"]
    assert (found["immediate_ratio"], found["long_run_ratio"]) == pytest.approx(np.exp([now, log]))
    # Fieller's limits are the values that a test of now + before = limit × (1 − memory) just rejects.
    low, high = np.log(found["long_run_interval"])
    assert low < log < high
    for limit in (low, high):
        assert known.t_test(([0, 1, 1, limit], limit)).pvalue == pytest.approx(0.05, 1e-4)
    assert found["long_run_p"] == pytest.approx(known.t_test([0, 1, 1, 0]).pvalue, 1e-4)
    assert "Immediate and long-run effects" in text(result, "estimates")


def test_a_series_that_never_settles_has_no_long_run(table, run):
    rng = np.random.default_rng(0)
    y = rng.poisson(np.exp(8 + np.cumsum(rng.normal(0.02, 0.02, 96))))
    result = run(table(t=MONTHS, y=y, x=rng.normal(size=96)), lags=(1,))
    assert record(result)["long_run"][0]["long_run_ratio"] is None
    assert "may never settle" in text(result, "estimates")


def test_a_hurdle_gives_the_ratio_of_overall_means(table, run):
    rng = np.random.default_rng(4)
    y = (1 + rng.poisson(4, 96)) * (rng.random(96) < 0.85 - 0.4 * STEP)
    result = run(
        table(t=MONTHS, y=y), "y ~ 1", intervention="2020", level_only=True, models=("hurdle-poisson",)
    )
    found = record(result)["intervention"]
    assert found["level_ratio"] == pytest.approx(y[60:].mean() / y[:60].mean())
    assert found["change"] == pytest.approx(y[60:].sum() - 36 * y[:60].mean())


@pytest.mark.parametrize("formula", ["y ~ town", "y ~ fe(town)", "y ~ (1 | town)"])
@pytest.mark.parametrize("lags", [(), (1,)])
def test_stacked_series_add_up(table, run, formula, lags):
    y = np.concatenate([lagged_counts(seed, 1.2 + seed / 5)["y"] for seed in range(5)])
    data = table(t=np.tile(MONTHS, 5), town=np.repeat(list("abcde"), 96), y=y)
    options = {"series": "town", "intervention": "2020", "lags": lags}
    found, known = (record(run(data, own, **options))["intervention"] for own in (formula, "y ~ town"))
    assert found["fitted"] == pytest.approx(y[np.tile(STEP, 5) > 0].sum(), 0.02)
    assert found["change_interval"] == pytest.approx(known["change_interval"], 0.03)


def test_the_summary_gives_the_finding_and_a_forecast_keeps_the_change(table, run, rates):
    result = run(table(**rates), "y ~ 1", exposure="people", intervention="2020-01", forecast=1)
    summary = text(result, "summary")
    assert "With the intervention at Jan 2020, the rate of “y” was" in summary
    assert f"{-record(result)['intervention']['change']:.0f} fewer" in summary
    b = result.focus.parameters
    assert record(result)["forecast"]["steps"][0]["mean"] == pytest.approx(
        rates["people"][-1] * np.exp(b @ [1, 8, 1, 3])
    )
    assert "time_since_intervention" in text(result, "code")


def test_an_intervention_that_other_terms_describe_has_no_estimate(table, run, rates):
    result = run(table(**rates, law=STEP), "y ~ law", intervention="2020", level_only=True)
    assert record(result)["intervention"]["level_ratio"] is record(result)["intervention"]["change"] is None
    assert "already describe it" in text(result, "summary")


@pytest.mark.parametrize(("formula", "options"), [("y ~ law", {}), ("y ~ 1", {"intervention": "2020"})])
def test_a_hold_out_of_the_whole_intervention_says_so_and_plots_what_it_scores(
    table, run, rates, formula, options
):
    result = run(table(**rates, law=STEP), formula, exposure="people", holdout_last=40, **options)
    assert any("cannot be estimated" in concern for concern in record(result)["concerns"][:1])
    offers = [b for b in build_section(result, "summary", Progress()).blocks if isinstance(b, Offer)]
    assert any(offer.spec.holdout_last == 0 for offer in offers)
    (figure,) = (b for b in build_section(result, "forecast", Progress()).blocks if isinstance(b, Figure))
    band, line = (
        next(o for o in figure.chart.panels[0].layers if isinstance(o, kind)) for kind in (Band, Line)
    )
    assert np.isfinite(band.low).all()
    error = np.sqrt(np.mean((rates["y"][56:] - line.y) ** 2))
    assert record(result)["models"][0]["holdout"]["rmse"] == pytest.approx(error)


def test_a_series_gets_the_usual_mase_and_the_json_keeps_both(table, run, rates):
    result, y = run(table(**rates), "y ~ 1", holdout_last=12), rates["y"]
    miss, found = np.abs(y[84:] - y[:84].mean()).mean(), record(result)["models"][0]["holdout"]
    assert found["naive_mase"] == pytest.approx(miss / np.abs(np.diff(y[:84])).mean())
    assert found["mase"] == pytest.approx(miss / np.abs(y[84:] - y[84:].mean()).mean())
    assert f"{found['naive_mase']:.3f}" in text(result, "forecast")
    assert f"{found['mase']:.3f}" not in text(result, "forecast")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"intervention": "2030"}, "needs times before and after it"),
        ({"intervention": "2015"}, "needs times before and after it"),
        ({"intervention": "soon"}, "Type one such as Jan 2019"),
        ({"intervention": "2019-13"}, "not a time"),
        ({"intervention": "03/04/2020"}, "two ways"),
        ({"intervention": "Nov 2022"}, "2 from it on"),
        ({"intervention": "2020", "holdout_last": 35}, "Hold out fewer rows"),
        ({"intervention": "2020", "time": None}, "need a time column"),
    ],
)
def test_refusals(table, run, rates, options, message):
    with pytest.raises(InputError, match=message):
        run(table(**rates), "y ~ 1", **options)


def days(dates):
    return dates.astype("datetime64[D]").astype(float)


@pytest.mark.parametrize(
    ("times", "dated", "typed", "step"),
    [
        *(
            (days(MONTHS + ends) - ends, True, typed, 51)
            for ends in (0, 1)
            for typed in ("2019-04-01", "2019-04", "April 2019", "1 Apr 2019", "4/2019", "2019Q2", "201904")
        ),
        (days(MONTHS), True, "15 March 2019", 51),
        (days(MONTHS), True, "20190401", 51),
        (np.round(2015 + np.arange(96) / 12, 2), False, "Feb 2019", 49),
        (np.round(2015 + np.arange(96) / 12, 2), False, "2019.08", 49),
        (np.arange(1990.0, 2020), False, "2004", 14),
        (np.arange(1.0, 60), False, "49", 48),
        (np.array([10.0 * y + q for y in range(2015, 2020) for q in (1, 2, 3, 4)]), False, "Q3 2016", 6),
        (np.array([10.0 * y + q for y in range(2015, 2020) for q in (1, 2, 3, 4)]), False, "20163", 6),
        (np.array([100.0 * y + w for y in (2015, 2016) for w in range(1, 53)]), False, "2016 week 5", 56),
        (np.array([100.0 * y + w for y in (2015, 2016) for w in range(1, 53)]), False, "201605", 56),
        (days(np.datetime64("2024-01-01") + 7 * np.arange(50)), True, "2024-W10", 9),
        (19_000 + np.arange(100) / 24, True, "2022-01-09 06:00", 30),
    ],
)
def test_times_as_people_type_them(times, dated, typed, step):
    assert step_from(typed, read_clock(times, dated)) == step


def test_the_summary_says_which_effect_is_immediate_and_which_is_long_run(table, run):
    result = run(table(**lagged_counts(3)), lags=(1,), intervention="2020", level_only=True)
    found, summary = record(result), text(result, "summary")
    assert f"at once (ratio {found['intervention']['level_ratio']:.2f}" in summary
    assert f"lower (ratio {found['intervention']['long_run_level_ratio']:.2f}" in summary.split("long run")[1]
    assert f"in the long run the ratio is {found['long_run'][0]['long_run_ratio']:.2f}" in summary


def test_a_gap_does_not_let_the_actual_counts_into_what_would_have_been(table, run):
    arrays = lagged_counts(3, level=3.0, memory=0.6)
    whole = run(table(**arrays), lags=(1,), intervention="2020", level_only=True)
    arrays["y"][70::3] = np.nan
    broken = run(table(**arrays), lags=(1,), intervention="2020", level_only=True)
    known, found = (record(result)["intervention"]["total_ratio"] for result in (whole, broken))
    assert found == pytest.approx(known, 0.05)


def test_several_lags_have_a_table_and_no_sentence_each(table, run):
    section = text(run(table(**lagged_counts(3)), lags=(1, 2, 3)), "time")
    assert "What earlier counts multiply the mean by" in section
    assert "earlier multiplies" not in section


def test_out_of_a_total_the_ratios_and_limits_agree_with_statsmodels(table, run):
    rng, design = np.random.default_rng(2), np.c_[np.ones(96), np.arange(96) / 12, STEP, RAMP]
    y = rng.binomial(20, expit(design @ [-1, 0.4, -0.8, -0.2]))
    known = sm.GLM(np.c_[y, 20 - y], design, sm.families.Binomial()).fit()
    result = run(table(t=MONTHS, y=y), "y ~ 1", out_of=20, models=("binomial",), intervention="2020")
    found = record(result)["intervention"]
    after, before = expit(np.array([[1, 5, 1, 0], [1, 5, 0, 0]]) @ known.params)
    assert found["level_ratio"] == pytest.approx(after / before)
    drawn = rng.multivariate_normal(known.params, known.cov_params(), 50_000).T
    changes = 20 * (expit(design[60:] @ drawn) - expit(design[60:, :2] @ drawn[:2])).sum(axis=0)
    assert found["change_interval"] == pytest.approx(np.quantile(changes, [0.025, 0.975]), abs=3)


@pytest.mark.parametrize("lags", [(), (1,)])
def test_a_proportion_extrapolated_to_its_total_is_not_taken_for_certain(table, run, lags):
    y = np.r_[10, 7, 9, 10, 9, 12, 11, np.random.default_rng(0).binomial(20, 0.5, 89)]
    options = {"out_of": 20, "models": ("binomial",), "intervention": "Aug 2015", "lags": lags}
    result = run(table(t=MONTHS, y=y), "y ~ 1", **options)
    low, high = record(result)["intervention"]["change_interval"]
    assert -20 * 89 < low < 0 < high < 20 * 89
    compared = result.preparation.series.impact(result.focus, 0, Progress()).counterfactual
    assert compared.totals.values[1] > 0.9 * 20 * 89
    assert compared.without.interval_above(0)[1].max() <= 20
