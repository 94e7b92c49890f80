"""Several series in one file, gaps, and lags of a rate."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from engine.analyses.records import result_record
from engine.analyses.reports import build_document, build_section, outline
from engine.errors import InputError
from engine.progress import Progress
from engine.report.document import Offer
from engine.report.render.text import render_text
from engine.timeseries.autocorrelation import correlogram
from engine.timeseries.readings import Readings


def text(result):
    keys = [topic.key for topic in outline(result)]
    return " ".join(render_text(build_document(result, keys, Progress())).split())


def ar1(rng, shape, rho):
    values = rng.normal(size=shape)
    for t in range(1, shape[-1]):
        values[..., t] = rho * values[..., t - 1] + np.sqrt(1 - rho**2) * values[..., t]
    return values


def stacked(values):
    series, steps = np.indices(values.shape)
    return Readings(values.ravel(), steps.ravel(), series.ravel())


@pytest.fixture
def towns():
    """Three towns whose series start and end apart, with a gap, in shuffled rows."""
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"town": np.repeat(list("abc"), 60), "t": np.tile(np.arange(60), 3)})
    frame["people"], frame["x"] = rng.uniform(5, 50, 180), rng.normal(size=180)
    frame["y"] = rng.poisson(frame.people * np.exp(-1.5 + 0.7 * ar1(rng, (3, 60), 0.8).ravel()))
    return frame.drop([*range(5), 90, *range(170, 180)]).sample(frac=1, random_state=0)


@pytest.fixture
def dataset(table, towns):
    return table(**{name: np.array(towns[name].tolist()) for name in towns})


@pytest.mark.parametrize("lags_of", ["rate", "count"])
def test_lags_and_held_out_rows_are_within_each_series(towns, dataset, run, lags_of):
    result = run(dataset, series="town", exposure="people", lags=(1,), holdout_last=4, lags_of=lags_of)
    rows = towns.merge(towns.assign(t=towns.t + 1), on=["town", "t"], suffixes=("", "0")).sort_values("t")
    past = np.maximum(rows.y0, 1) / (rows.people0 if lags_of == "rate" else 1)
    x = np.column_stack([np.ones(len(rows)), rows.x, np.log(past), rows.y0 == 0])
    held = rows.groupby("town").cumcount(ascending=False).to_numpy() < 4
    glm = sm.GLM(rows.y[~held], x[~held], sm.families.Poisson(), exposure=rows.people[~held]).fit()
    assert result.fits[0].coefficients("count") == pytest.approx(glm.params.to_numpy(), abs=1e-6)
    misses = rows.y[held] - glm.predict(x[held], exposure=rows.people[held])
    assert result.preparation.holdout.scores(result.fits[0]).rmse == pytest.approx(np.mean(misses**2) ** 0.5)


def test_each_series_is_forecast_from_its_own_last_rate(towns, dataset, run):
    result = run(dataset, "y ~ town", series="town", exposure="people", lags=(1,), forecast=2, holdout_last=3)
    b, steps = result.fits[0].coefficients("count"), result_record(result, Progress())["forecast"]["steps"]
    last = towns.sort_values(["town", "t"]).groupby("town").tail(1)
    rate = np.maximum(last.y, 1) / last.people
    expected = last.people * np.exp(b[0] + np.r_[0, b[1:3]] + b[3] * np.log(rate) + b[4] * (last.y == 0))
    assert [(step["series"], step["time"]) for step in steps[::2]] == [("a", "60"), ("b", "60"), ("c", "50")]
    assert [step["mean"] for step in steps[::2]] == pytest.approx(expected.tolist())
    report = text(result)
    for words in ("Twice the rate", "3 rows of each series", "30 in “b”", "The rate one step earlier"):
        assert words in report


def test_an_offset_is_lagged_like_its_exposure(towns, table, run):
    own = towns[towns.town == "a"]
    data = table(t=own.t, y=own.y, x=own.x, people=own.people, logged=np.log(own.people))
    fits = [run(data, lags=(1,), **role).fits[0] for role in ({"exposure": "people"}, {"offset": "logged"})]
    assert fits[0].loglik == pytest.approx(fits[1].loglik)


def test_an_evident_column_marks_the_series_for_checks_but_is_confirmed_for_lags(dataset, run):
    found, named = (run(dataset, exposure="people", series=name) for name in (None, "town"))
    assert found.test("ljung-box", "poisson").statistic == named.test("ljung-box", "poisson").statistic
    offers = [one for one in build_section(found, "time", Progress()).blocks if isinstance(one, Offer)]
    assert any(offer.spec.lags and offer.spec.series == "town" for offer in offers)
    for offer in offers:
        assert run(dataset, **{name: getattr(offer.spec, name) for name in offer.spec.options()}).fits
    assert run(dataset, pool_times=True).preparation.series.timeline.series_column is None
    with pytest.raises(InputError, match="--series town"):
        run(dataset, lags=(1,))


def test_two_columns_that_mark_different_series_are_not_chosen_between(table, run):
    t, first = np.repeat(np.arange(20), 2), np.tile([0, 1], 20)
    data = table(t=t, y=t % 5, first=first, second=(first + t) % 2)
    assert run(data, "y ~ 1").preparation.series.timeline.series_column is None
    with pytest.raises(InputError, match="same time and the same “half”"):
        run(table(t=t, y=t % 5, half=t // 10), "y ~ 1", series="half", lags=(1,))


@pytest.mark.parametrize(("shape", "shared"), [((30, 12), 0), ((200, 5), 0), ((6, 48), 0), ((30, 24), 1)])
def test_the_test_keeps_its_size_on_many_short_series(shape, shared):
    rng = np.random.default_rng(0)

    def noise():
        levels = rng.normal(size=(shape[0], 1))
        return stacked(levels + rng.normal(size=shape) + shared * rng.normal(size=shape[1]))

    assert np.mean([correlogram(noise(), None).rejects for _ in range(300)]) < 0.08
    assert correlogram(stacked(ar1(rng, shape, 0.5)), None).rejects


def test_gaps_do_not_shrink_a_correlation(single):
    rng = np.random.default_rng(0)
    values = np.where(rng.random(20_000) < 0.2, ar1(rng, (20_000,), 0.8), np.nan)
    found = correlogram(single(values), None)
    assert found.acf[:3] == pytest.approx([pd.Series(values).autocorr(lag) for lag in (1, 2, 3)], abs=0.01)
    assert found.pacf[:2] == pytest.approx([0.8, 0], abs=0.1)


def test_no_lag_is_offered_that_would_cost_most_of_the_rows(table, run):
    rng = np.random.default_rng(0)
    t = np.flatnonzero(rng.random(900) < 0.2)
    result = run(table(t=t, y=rng.poisson(np.exp(3 + 0.5 * ar1(rng, (900,), 0.9)[t]))), "y ~ 1")
    blocks = build_section(result, "time", Progress()).blocks
    assert "The residuals are autocorrelated" in text(result)
    assert not any(isinstance(block, Offer) and block.spec.lags for block in blocks)


def test_no_warning_is_about_a_term_that_was_added(table, run):
    rng = np.random.default_rng(0)
    y = rng.poisson(np.exp(6 + ar1(rng, (200,), 0.99)))
    result = run(table(t=np.arange(200), y=y, x=rng.normal(size=200)), lags=(1, 2, 3), models=("nb2",))
    assert (result.fits[0].notes, result.fits[0].n_params) == ((), 6)
    assert "collinear" not in text(result)
    assert "predictors that overlap" not in text(result)
    y[-2:] = 0
    result = run(table(t=np.arange(200), y=y), "y ~ 1", lags=(1,))
    (model,) = result_record(result, Progress())["models"]
    assert (model["status"], result.fits[0].notes) == ("boundary", ())
    assert "zero y (lag 1)" in model["notes"][0]
