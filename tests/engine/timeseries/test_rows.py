from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from engine.analyses.regression.run import run_regression
from engine.errors import InputError
from engine.progress import Progress


def test_lags_trend_and_waves_match_a_model_built_by_hand_in_any_row_order(table, counts, run):
    arrays = counts()
    order = np.random.default_rng(1).permutation(150)
    shuffled = table(**{name: values[order] for name, values in arrays.items()})
    fit = run(shuffled, lags=(1, 12), predictor_lags=(("x", 2),), trend=True, waves=1).fits[0]
    y, x, t = pd.Series(arrays["y"]), pd.Series(arrays["x"]), np.arange(150)
    lags = [part for j in (1, 12) for part in (np.log(y.shift(j).clip(lower=1)), y.shift(j) == 0)]
    waves = [np.sin(t * np.pi / 6), np.cos(t * np.pi / 6)]
    matrix = np.column_stack([np.ones(150), x, *lags, x.shift(2), t / 12, *waves])
    expected = sm.Poisson(y[12:], matrix[12:]).fit(disp=0)
    assert [e.estimate for e in fit.estimates] == pytest.approx(expected.params.tolist(), abs=1e-6)


@pytest.mark.parametrize("cause", ["no row", "no count", "filter", "weight"])
def test_nothing_is_lagged_across_a_gap(table, counts, run, cause):
    arrays, rest = counts(30), np.arange(30) != 10
    if cause == "no row":
        arrays = {name: values[rest] for name, values in arrays.items()}
    if cause == "no count":
        arrays["y"][10] = np.nan
    dataset = table(
        rest if cause == "filter" else None, **arrays, **({"w": rest} if cause == "weight" else {})
    )
    result = run(dataset, lags=(1,), weights="w" if cause == "weight" else None)
    assert result.preparation.series.fitted_steps.tolist() == [t for t in range(30) if t not in (0, 10, 11)]
    assert any("1 gap" in note and "Nov 2010" in note for note in result.notes)


def test_a_row_without_a_predictor_is_still_the_past_of_the_next(table, counts, run):
    arrays = counts(30)
    arrays["x"][10] = np.nan
    sample = run(table(**arrays), lags=(1,)).sample
    assert (sample.n, sample.n_dropped) == (28, 1)
    arrays["y"][10] = -99
    with pytest.raises(InputError, match="row 12"):
        run(table(**arrays), lags=(1,))


def test_repeated_times_take_no_lags_until_a_filter_picks_one_series(table, counts, run):
    one, other = counts(30), counts(30, seed=1)
    both = {name: np.concatenate([one[name], other[name]]) for name in one}
    with pytest.raises(InputError, match="same time"):
        run(table(**both), lags=(1,))
    with pytest.raises(InputError, match="A weight repeats its row"):
        run(table(**one, w=np.full(30, 2)), lags=(1,), weights="w")
    picked = run(table(np.arange(60) >= 30, **both), lags=(1,))
    assert picked.fits[0].loglik == pytest.approx(run(table(**other), lags=(1,)).fits[0].loglik)
    pooled = run(table(**both), trend=True, holdout_last=3)
    assert pooled.sample.n == 56
    assert any("repeated" in note for note in pooled.notes)


def test_nothing_is_learned_from_held_out_rows(table, counts, run):
    arrays = counts()
    group = np.where(np.arange(150) >= 145, "a new one", np.where(np.arange(150) % 2, "b", "c"))
    options = {"formula": "y ~ x + g", "models": ("ki-poisson",), "lags": (1,)}
    short = run(table(**{name: values[:110] for name, values in arrays.items()}, g=group[:110]), **options)
    arrays["y"][110:] = 17
    held = run(table(**arrays, g=group), holdout_last=40, **options)
    assert (held.fits[0].k, held.fits[0].estimates) == (short.fits[0].k, short.fits[0].estimates)
    assert held.tests == short.tests
    assert len(held.preparation.holdout.scored.y) == 35


def test_seasons_are_named_by_the_calendar_and_days_take_yearly_waves(table, run):
    t = np.datetime64("2024-01-03") + np.arange(400)
    y = np.random.default_rng(0).poisson(np.where(pd.DatetimeIndex(t).day_of_week == 6, 40, 10))
    result = run(table(t=t, y=y), "y ~ 1", season=True, waves=1)
    estimates = {e.term: e.estimate for e in result.fits[0].estimates}
    assert estimates["season[Sun]"] == pytest.approx(np.log(4), abs=0.15)
    assert result.preparation.series.timeline.terms[-1].period == 365.25


def test_a_lagged_predictor_keeps_its_transform_and_a_taken_name_is_avoided(table, counts, run):
    arrays = counts(40) | {"trend": np.arange(40) + 1, "x": np.exp(counts(40)["x"])}
    result = run(table(**arrays), "y ~ log(x)", time="trend", trend=True, predictor_lags=(("x", 1),))
    assert result.fits[0].design("count").names == ("Intercept", "log(x)", "log(x (lag 1))", "trend′")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": None, "lags": (1,)}, "need a time column"),
        ({"time": "x", "lags": (1,)}, "not evenly spaced"),
        ({"time": "y"}, "is the outcome"),
        ({"lags": (0,)}, "1 or more"),
        ({"lags": (40,)}, "too long"),
        ({"holdout_last": 40}, "too few to fit"),
        ({"waves": 7}, "room for 6"),
        ({"season": True, "period": 4.5}, "whole period"),
        ({"se": "newey-west", "cluster": "x"}, "not both"),
        ({"forecast": 10**6}, "1,000"),
    ],
)
def test_what_cannot_be_done_is_refused(table, counts, run, options, message):
    with pytest.raises(InputError, match=message):
        run(table(**counts(40)), **options)


@pytest.mark.parametrize(
    ("time", "steps", "message"),
    [
        ("paired", 3, "one row for each time"),
        ("x", 3, "not evenly spaced"),
        (None, 3, "need a time column"),
        ("t", 10**6, "1,000"),
    ],
)
def test_a_forecast_added_to_a_finished_analysis_is_checked_too(table, counts, run, time, steps, message):
    before = run(table(**counts(40), paired=np.arange(40) // 2), time=time)
    with pytest.raises(InputError, match=message):
        run_regression(before.dataset, replace(before.spec, forecast=steps), Progress(), before)


def test_adding_a_forecast_refits_nothing(table, counts, run):
    before = run(table(**counts(40)))
    after = run_regression(before.dataset, replace(before.spec, forecast=3), Progress(), before)
    assert after.fits[0] is before.fits[0]


@pytest.mark.parametrize("reference", ["a", "b", "c"])
def test_a_held_out_row_in_an_empty_cell_is_not_scored_whatever_the_reference(table, run, reference):
    g, h = np.array([*"abcbc" * 8, *"aab"]), np.array([*"uuuvv" * 8, *"vuv"])
    y = np.array([*[1, 2, 4, 3, 20] * 8, 9, 2, 5])
    options = {"time": None, "holdout_last": 3, "references": (("g", reference),)}
    result = run(table(y=y, g=g, h=h), "y ~ g * h", **options)
    assert result.preparation.holdout.scores(result.fits[0]).rmse == pytest.approx((5 / 2) ** 0.5)
    assert "1 cannot be predicted" in " ".join(result.notes)
